"""A cohort model as one program: a copy of the chain for each strategy, sharing what they can."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from xlmarkov import limits
from xlmarkov.cells.decisions.definitions import (
    ONE_STRATEGY,
    Parameter,
    Settings,
    Strategies,
    in_order,
)
from xlmarkov.cells.decisions.language import ModelParser
from xlmarkov.cells.decisions.lookups import Lookups
from xlmarkov.cells.decisions.transitions import Expressions, Row
from xlmarkov.cells.models.kinds import Process
from xlmarkov.cells.tables.rewards import Earners, RewardTable, no_rewards
from xlmarkov.cells.values.cell import quoted
from xlmarkov.cells.values.written import Written
from xlmarkov.core.arrays import Floats, floats, ints
from xlmarkov.core.chains.rewards import Weights
from xlmarkov.core.decisions import cohort, evaluation
from xlmarkov.core.decisions.cohort import (
    AT_START,
    IN_STATE,
    ON_MOVE,
    OPENING,
    ROW_SUM,
    Cohort,
    Course,
)
from xlmarkov.core.decisions.evaluation import BY_DRAW, LESS, LOOKUP, WHEN, Schedule
from xlmarkov.core.expressions import MULTIPLY
from xlmarkov.errors import InputError

type Variation = Callable[[str, int], int]
"""Gives the node of a parameter in an analysis, from its name and the node of its value."""
type Scope = Mapping[str, int]
type Chances = dict[tuple[int, int], int]
type Case = Callable[[int], str]
_ONE_CASE = np.zeros((1, 1))


def _is_rest(cell: Written) -> bool:
    return [*map(str.casefold, cell.tokens)] == ["rest"]


def _unnamed(case: int) -> str:
    return ""


def _as_given(name: str, node: int) -> int:
    return node


class _Entry(NamedTuple):
    """A row of a cohort's moves or payments, and the cell in each layer that it came from."""

    row: tuple[int, int, int, int]
    cells: list[Written | None]


@dataclass
class Model:
    """`start` and `inflow` are by origin."""

    transitions: Process | Expressions
    rewards: RewardTable
    worth: Weights
    start: Floats
    inflow: Floats | None = None
    parameters: dict[str, Parameter] = field(default_factory=dict)
    strategies: Strategies = ONE_STRATEGY
    lookups: Lookups = field(default_factory=Lookups)
    shares: dict[int, Written] = field(default_factory=dict)
    """What `start` is multiplied by, in each state."""

    def __post_init__(self) -> None:
        self.parser, self.cycles = ModelParser(self.lookups), len(self.worth.early)
        if isinstance(self.transitions, Expressions):
            self._shows = np.arange(len(self.transitions.states))
            self._spread: Callable[[Floats], Floats] = floats
        else:
            lifted = self.transitions.lifted(self.cycles + 1)
            self._shows, self._spread = lifted.shows, lifted.spread
            self._fixed = self._of_numbers(self.transitions.matrices(lifted)[: self.cycles])

    def scope(self, settings: Settings, vary: Variation = _as_given) -> dict[str, int]:
        """The node of each name."""
        scope = dict(self.parser.clocks)
        for name in in_order(self.parameters, settings):
            setting = settings.get(name)
            if setting is None or name in setting.names:
                scope[name] = vary(name, self.parser.read(self.parameters[name].value, scope))
            if setting is not None:
                scope[name] = self.parser.read(setting, scope)
        return scope

    def course(self) -> Course:
        """With the strategies along the second of three axes."""
        schedule, built, entries = self._built(_as_given)
        with self._blaming(entries, _unnamed):
            present, earned = cohort.course(schedule, built, np.zeros(1))
        count, size = len(self.strategies.labels), len(self.transitions.states)
        present = present.reshape(self.cycles + 1, count, -1)
        if len(self._shows) != size or (self._shows != np.arange(size)).any():
            present = present @ (self._shows[:, None] == np.arange(size))
        return Course(present, earned.reshape(self.cycles, count, -1))

    def totals(
        self, vary: Variation = _as_given, inputs: Floats = _ONE_CASE, case: Case = _unnamed
    ) -> Floats:
        """(rewards, strategies, cases), for `inputs`, (inputs, cases). `case` words one of them."""
        schedule, built, entries = self._built(vary)
        with self._blaming(entries, case):
            found = cohort.totals(schedule, built, inputs)
        return found.reshape(len(self.strategies.labels), -1, inputs.shape[1]).swapaxes(0, 1)

    def _built(self, vary: Variation) -> tuple[Schedule, Cohort, list[_Entry]]:
        moves, payments, size = list[_Entry](), list[_Entry](), len(self._shows)
        rewards, count = list(self.rewards.cells()), len(self.strategies.labels)
        for k, settings in enumerate(self.strategies.settings):
            scope, first = self.scope(settings, vary), k * size
            chances: Chances = {}
            for origin, end, node, cells in self._moves(scope):
                goes_on = end != ROW_SUM and self._shows[origin] == self._shows[end]
                row = (first + origin, end if end == ROW_SUM else first + end, node, int(goes_on))
                moves.append(_Entry(row, cells))
                chances[origin, end] = node
            for state, reward, node, when, cell in self._payments(rewards, scope, chances):
                row = (first + state, k * len(self.rewards.names) + reward, node, when)
                payments.append(_Entry(row, [cell]))
            for state, node in self._row(self.shares, scope, _is_rest).items():
                if state != ROW_SUM:
                    payments.append(_Entry((first + state, 0, node, OPENING), [self.shares[state]]))
            limits.require(
                "matrix", len(moves) * count / (k + 1), 10**6, "transitions", "Merge states."
            )
        table = ints([entry.row for entry in moves + payments])
        schedule, table[:, 2] = evaluation.scheduled(
            self.parser.nodes, self.lookups.tables, table[:, 2], self.cycles + 1
        )
        for entry, node in zip(moves + payments, table[:, 2].tolist()) if self.shares else ():
            share = entry.cells[0]
            if share and share in self.shares.values() and schedule.varies[node] > BY_DRAW:
                raise share.error(f"{share.shown} changes with the cycle or stay. Mend it.")
        parts = table[: len(moves)], table[len(moves) :]
        shows = (self._shows + size * np.arange(count)[:, None]).ravel()
        joining = np.zeros(len(self.start)) if self.inflow is None else self.inflow
        built = Cohort(
            *parts,
            cohort.tunnel_rows(schedule, *parts, shows),
            np.tile(self._spread(self.start), count),
            np.tile(self._spread(joining), count),
            Weights(*(floats(np.tile(each, count)) for each in self.worth)),
        )
        return schedule, built, moves + payments

    def _of_numbers(self, stack: Floats) -> Chances:
        """A chance that varies over a stack is looked up by the cycle."""
        parser, possible, chances = self.parser, np.argwhere(stack.any(axis=0)), {}
        limits.require_expressions("matrix", len(possible))
        for origin, end in possible.tolist():
            if ((entries := stack[:, origin, end]) == entries[0]).all():
                chances[origin, end] = parser.number(float(entries[0]))
            else:
                table = self.lookups.add(np.arange(1.0, len(stack) + 1), entries)
                chances[origin, end] = parser.apply(LOOKUP, parser.clocks["cycle"], constant=table)
        return chances

    def _moves(self, scope: Scope) -> Iterator[tuple[int, int, int, list[Written | None]]]:
        if not isinstance(given := self.transitions, Expressions):
            for (origin, end), node in self._fixed.items():
                yield origin, end, node, [None]
            return
        parser, layers = self.parser, given.layers[: self.cycles]
        for origin in range(len(given.states)):
            rows = [layer.get(origin, {}) for layer in layers]
            nodes = [
                self._row(row, scope, given.is_rest) if row else {origin: parser.one}
                for row in rows
            ]
            # The rest and the sum are checked last, so that the cell at fault is the one named.
            ends = sorted(dict.fromkeys(end for row in nodes for end in row), key=ROW_SUM.__eq__)
            for end in ends:
                absent = parser.one if end == ROW_SUM else parser.zero
                node = nodes[-1].get(end, absent)
                for k in range(len(nodes) - 1, 0, -1):
                    by_then = parser.apply(LESS, parser.clocks["cycle"], parser.number(k + 1.0))
                    node = parser.either(by_then, nodes[k - 1].get(end, absent), node)
                cells = [
                    next(iter(row.values()), None) if end == ROW_SUM else row.get(end)
                    for row in rows
                ]
                yield origin, end, node, cells

    def _row(self, row: Row, scope: Scope, is_rest: Callable[[Written], bool]) -> dict[int, int]:
        rests = [end for end, cell in row.items() if is_rest(cell)]
        if len(rests) > 1:
            raise row[rests[1]].error("its row already has a cell for the rest. Keep one.")
        nodes = {
            end: self.parser.read(cell, scope) for end, cell in row.items() if end not in rests
        }
        total = self.parser.total(list(nodes.values()))
        if rests:
            return nodes | {rests[0]: self.parser.one_minus(total)}
        return nodes if total == self.parser.one else nodes | {ROW_SUM: total}

    def _payments(
        self, rewards: list[tuple[Earners, int, Written]], scope: Scope, chances: Chances
    ) -> Iterator[tuple[int, int, int, int, Written]]:
        shows = self._shows.tolist()
        for earners, reward, cell in rewards:
            node, paid = self.parser.read(cell, scope), set(earners.moves)
            for state in (k for k, shown in enumerate(shows) if shown in earners.states):
                yield state, reward, node, AT_START if earners.once else IN_STATE, cell
            for (origin, end), chance in chances.items() if paid else ():
                if end != ROW_SUM and (shows[origin], shows[end]) in paid:
                    # What a move would pay is no matter when it cannot be made.
                    expected = self.parser.apply(
                        WHEN, chance, self.parser.apply(MULTIPLY, chance, node)
                    )
                    yield origin, reward, expected, ON_MOVE, cell

    @contextmanager
    def _blaming(self, entries: list[_Entry], case: Case) -> Iterator[None]:
        try:
            yield
        except cohort.InvalidEntry as fault:
            (state, end, _, _), cells = entries[fault.entry]
            strategy, state = divmod(state, len(self._shows))
            when = f"in cycle {fault.cycle}" + f" (stay {fault.stay})" * (fault.stay > 1)
            if self.strategies.block is not None:
                when += f" of {quoted(self.strategies.labels[strategy])}"
            cell = cells[min(fault.cycle, len(cells)) - 1]
            assert cell is not None  # Numbers that were read as a matrix are valid.
            raise self._refusal(cell, state, end, fault.value, when + case(fault.draw)) from None

    def _refusal(self, cell: Written, state: int, end: int, value: float, when: str) -> InputError:
        if not abs(value) < 1e300:
            keys = "a key below its table's first row, or " * bool(self.lookups.columns)
            return cell.error(
                f"{cell.shown} has no finite value {when}. Look for {keys}a division by 0, or a "
                "log, rate or power out of its range."
            )
        if cell in self.shares.values():
            return cell.error(f"{cell.shown} is {value:.6g} {when}. A head count is 0 or more.")
        if end == ROW_SUM:
            row = self.transitions.states.name(state)
            return cell.block.error(
                f'row {row} sums to {value:.10g} {when}, not 1. Write "rest" in one of its cells.'
            )
        if isinstance(self.transitions, Expressions) and self.transitions.is_rest(cell):
            advice = f"The other chances in its row add up to {1 - value:.6g}: lower them."
        elif cell.number is not None and value > 1:
            advice = f"For a percentage, write {value:g}%."
        else:
            advice = "To scale a chance, write prob(rate(p) * ratio); to cap it, min(1, p)."
            advice = advice if value > 1 else "Mend it, or what it depends on."
        digits = 6 if abs(value - 1) > 1e-5 else 15
        return cell.error(f"{cell.shown} is {value:.{digits}g} {when}, outside 0 to 1. {advice}")


def head_counts(given: Process | Expressions, start: Floats, steps: int) -> Floats:
    """A forecast with no rewards, (steps + 1, states)."""
    if not isinstance(given, Expressions):
        return given.forecast(start, steps).present
    limits.require_cells("steps", 4 * steps + steps * len(start))
    nothing = Weights(*np.zeros((3, max(steps, 1), 1)))
    return Model(given, no_rewards(len(start)), nothing, start).course().present[: steps + 1, 0]
