"""A grid of records, with a list above each column that says what it is taken for."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

from xlsxwriter.utility import xl_col_to_name

from xlmarkov.cells.block import Range
from xlmarkov.cells.layouts import has_columns
from xlmarkov.cells.records.pairs import from_and_to
from xlmarkov.cells.records.roles import DATA, IGNORED, propose_roles, with_columns
from xlmarkov.cells.results.result import shown
from xlmarkov.cells.source import Source
from xlmarkov.cells.tables.lists import lists_moves
from xlmarkov.cells.values import words
from xlmarkov.cells.values.cell import Cell
from xlmarkov.hosts.calls import Copy, Input, Slice
from xlmarkov.widgets.inputs.control import State
from xlmarkov.widgets.inputs.grid import Grid, Request
from xlmarkov.widgets.inputs.versions import Version

_NAMES = {
    "ids": "id",
    "times": "time",
    "weights": "weight",
    "groups": "group",
    "covariates": "covariate",
    "regressors": "regressor",
}
_SEVERAL = (DATA, IGNORED, "times", "covariates", "regressors")
_SETTLED_ROWS = 100  # In a longer table, an edit below the headings does not reopen the proposal.


class RecordsGrid(Grid):
    """`holds` names the data: a "state", or else an amount. `extra` are roles beyond id and time.

    Among several columns of amounts, one whose heading is in `usual` is the data.
    """

    def __init__(
        self,
        source: Source,
        example: Range,
        holds: str = "state",
        extra: Sequence[str] = (),
        usual: frozenset[str] = frozenset(),
    ) -> None:
        self._measured, self._usual = holds != "state", usual
        roles = ("ids", "times", *(() if self._measured else ("from", "to")), *extra, IGNORED)
        self._offered = {DATA: holds} | {role: _NAMES.get(role, role) for role in roles}
        self.roles, self._proposal = list[str](), list[str]()
        self._chosen: WeakKeyDictionary[Version, list[str]] = WeakKeyDictionary()
        self._latest: tuple[list[Cell], list[str]] = ([], [])
        self._sources: dict[tuple[int, ...], Input | Slice] = {}
        cells, self._fixed = None, dict[str, list[int]]()
        if source.data is not None:
            cells, self._fixed = with_columns(source, self._measured)
        self._first_headings: list[Cell] | None = None
        super().__init__("data", cells, example)

    @property
    def headings(self) -> list[Cell]:
        width = self.version.shape[1]
        return [None] * width if self._head is None else self.version.rows[self._head]

    def taken_for(self, role: str) -> list[str]:
        """The names of the columns with a role."""
        columns = [k for k, each in enumerate(self.roles) if each == role]
        return [shown(self.headings[k]) or f"column {xl_col_to_name(k)}" for k in columns]

    def each(self, role: str) -> list[Input | Slice]:
        return [self._columns([k]) for k, each in enumerate(self.roles) if each == role]

    def together(self, *roles: str) -> Input | Slice:
        return self._columns([k for k, each in enumerate(self.roles) if each in roles])

    @property
    def state(self) -> State:
        return super().state | {"roles": self.roles}

    def restore(self, state: State) -> None:
        super().restore(state)
        roles = state.get("roles") or []
        if len(roles) == self.version.shape[1] and set(roles) <= set(self._offered):
            self._choose(roles)
            if roles == self._proposal:
                del self._chosen[self.version]
                self._latest = ([], [])
            self.show()

    def _study(self, before: Version) -> None:
        now, self._sources = self.version, {}
        typed = now.lineage is before.lineage and now.shape[1] == before.shape[1]
        head = 0 if self._head is None else self._head + 1
        long = typed and now is not before and min(now.shape[0], before.shape[0]) > _SETTLED_ROWS
        if long and self.roles and now.rows[:head] == before.rows[:head]:
            if before in self._chosen:
                self._choose(self.roles)
            return
        super()._study(before)
        block = self.input.block
        if self._first_headings is None:
            self._first_headings = self.headings
        fixed = self._fixed if self.headings == self._first_headings else {}
        if self._edges or not (fixed or has_columns(block) or self._has_series()):
            self.roles = []
            return
        self._proposal = self._narrowed(propose_roles(block, self._measured, fixed))
        chosen = self._choices_from(before)
        self.roles = chosen or self._proposal
        if chosen:
            self._choose(chosen)

    def _choose(self, roles: list[str]) -> None:
        self.roles = self._chosen[self.version] = roles
        self._latest = (self.headings, roles)

    def _choices_from(self, before: Version) -> list[str] | None:
        """They follow their columns through edits, and pass to a table with the same headings."""
        now, (headings, latest) = self.version, self._latest
        width, roles = now.shape[1], self._chosen.get(before)
        if now.lineage is not before.lineage or not roles:
            alike = any(headings) and headings == self.headings
            return self._chosen.get(now) or (latest if alike else None)
        if width == len(roles):
            return roles
        if now in self._chosen:
            return self._chosen[now]
        if now.reshaping and width < len(roles):
            return list(now.reshaping([roles])[0])
        return [*roles, *[IGNORED] * width][:width]

    def _has_series(self) -> bool:
        height, width = self.version.shape
        return self._measured and 1 < width < height and self._head is not None

    def _narrowed(self, roles: list[str]) -> list[str]:
        data = [k for k, role in enumerate(roles) if role == DATA]
        usual = [k for k in data if words.mentions(self.headings[k], self._usual)]
        if len(usual) == 1 and "times" in roles:
            return [IGNORED if k in data and k not in usual else r for k, r in enumerate(roles)]
        return roles

    def _act(self, request: Request, buffers: Sequence[Any], other_paste: Request | None) -> None:
        if request["action"] != "role":
            return super()._act(request, buffers, other_paste)
        role, column = request["role"], request["column"]
        if role in self._offered and column < len(self.roles):
            single = role not in _SEVERAL
            roles = [IGNORED if single and each == role else each for each in self.roles]
            self._choose([*roles[:column], role, *roles[column + 1 :]])
        return None

    def _details(self) -> dict[str, Any]:
        return {"roles": self.roles, "offered": self._offered}

    def arguments(self, layout: Input | None = None) -> tuple[Input | Slice | None, dict[str, Any]]:
        """The data, and the arguments that go with them, as a formula takes them."""
        taken = {role: [k for k, r in enumerate(self.roles) if r == role] for role in self._offered}
        named: dict[str, Any] = {} if layout is None else {"layout": layout}
        ends = taken.get("from", []) + taken.get("to", [])
        if len(taken[DATA]) == len(self.roles) or self._is_list(taken):
            return self.input, named
        # A pair holds its own order.
        beside = ("weights", "groups", "covariates") if ends else _NAMES
        named |= {role: self._columns(taken[role]) for role in beside if taken.get(role)}
        if ends and taken[DATA]:  # The formulas ask what the other columns are.
            return self._columns(sorted(ends + taken[DATA])), named | {"layout": "pairs"}
        if ends:
            return self._pair(ends), named | {"layout": "pairs"}
        return self._columns(taken[DATA]) if taken[DATA] else None, named

    def _is_list(self, taken: dict[str, list[int]]) -> bool:
        """Whether these are moves with their counts, which the reader takes as they are."""
        listed = all(taken.get(role) for role in ("from", "to", "weights"))
        if not (listed and self.roles == self._proposal and lists_moves(self.input.block)):
            return False
        moves = [(row[taken["from"][0]], row[taken["to"][0]]) for row in self.version.rows]
        return len({*moves}) >= sum(None not in move for move in moves)

    def _pair(self, ends: list[int]) -> Input | Slice:
        """The reader takes the left column as the origins, unless the headings say otherwise."""
        backwards = from_and_to([self.headings[k] for k in sorted(ends)]) == (1, 0)
        if len(ends) < 2 or backwards == (ends[0] > ends[1]):
            return self._columns(sorted(ends))
        if (key := (-1, *ends)) not in self._sources:
            self._sources[key] = Copy("pairs", self.input, ends)
            if self._head is not None:
                self._sources[key].cells[self._head] = ["from", "to"]
        return self._sources[key]

    def _columns(self, chosen: list[int]) -> Input | Slice:
        """A range is one rectangle, so columns that lie apart are copied."""
        if (key := tuple(chosen)) not in self._sources:
            if chosen[-1] - chosen[0] == len(chosen) - 1:
                # Named as the columns of an Excel table are: data[status].
                first, last = (
                    shown(self.headings[k]) or xl_col_to_name(k) for k in (key[0], key[-1])
                )
                name = f"data[{first}]" if len(key) == 1 else f"data[[{first}]:[{last}]]"
                self._sources[key] = Slice(
                    self.input, slice(None), slice(key[0], key[-1] + 1), name
                )
            else:
                roles = "_".join(dict.fromkeys(self.roles[k] for k in chosen))
                self._sources[key] = Copy(f"chosen_{roles}", self.input, chosen)
        return self._sources[key]
