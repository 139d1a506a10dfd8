"""Model blocks: the corner names the kind, and parameter columns are found by heading."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from xlmarkov.cells.tables.sheet import Sheet
from xlmarkov.cells.values.cell import Cell, quoted, tidy
from xlmarkov.cells.values.labels import States
from xlmarkov.cells.values.probabilities import rescaled_rows
from xlmarkov.cells.values.words import word
from xlmarkov.core.arrays import Floats, first
from xlmarkov.errors import InputError


@dataclass(frozen=True)
class Column:
    """A parameter column. The heading `corr:a:b` has the name `corr` and the suffix `a:b`."""

    heading: Cell
    name: str
    suffix: str
    values: Floats


@dataclass(frozen=True)
class ModelBlock:
    kind: str
    states: States
    transitions: Sheet
    columns: list[Column]

    @property
    def has_stays(self) -> bool:
        return any(c.name.startswith("stay") for c in self.columns)

    def error(self, problem: str) -> InputError:
        return self.transitions.error(problem)

    def named(self, name: str) -> list[Column]:
        return [column for column in self.columns if column.name == name]

    def only(self, *names: str) -> None:
        """Refuse a column that this kind of model does not have, rather than ignore it."""
        for column in self.columns:
            if column.name not in names:
                raise self.error(
                    f"column {quoted(column.heading)} is neither a state nor a parameter of a "
                    f"{self.kind} model ({', '.join(names)}). Check its spelling."
                )

    def column(self, name: str) -> Column:
        if len(found := self.named(name)) != 1:
            raise self.error(f'a {self.kind} model needs one column headed "{name}". Add it.')
        return found[0]

    def checked(
        self, column: Column, low: float, high: float = np.inf, strict: bool = False
    ) -> Floats:
        """A column's values, which must all be given and lie within the bounds."""
        values = column.values
        inside = (values > low) & (values < high) if strict else (values >= low) & (values <= high)
        if not inside.all():
            wanted = f" {'above' if strict else 'of at least'} {low:g}" if low > -np.inf else ""
            wanted += f" and {'below' if strict else 'at most'} {high:g}" if high < np.inf else ""
            state = self.states.name(first(~inside))
            raise self.error(f"{quoted(column.heading)} of {state} must be a number{wanted}.")
        return values

    def laws(self, values: Floats, what: str) -> Floats:
        """Rows of probabilities, in which a blank is 0."""
        values = np.nan_to_num(values)
        rows, _, wrong = rescaled_rows(values)
        if (wrong := wrong | (values < 0).any(axis=1)).any():
            owner = (
                f" of {self.states.name(first(wrong))}" if len(values) == len(self.states) else ""
            )
            raise self.error(
                f"the {what}{owner} must be 0 or more and sum to 1, "
                f"not {values[first(wrong)].sum():.10g}. Mend them."
            )
        return rows

    def numbered(self, name: str) -> Floats:
        """The columns `name:1`, `name:2`, ... side by side, in that order."""
        columns = {column.suffix: column.values for column in self.named(name)}
        wanted = [str(k + 1) for k in range(max(len(columns), 1))]
        if set(columns) != set(wanted):
            raise self.error(f"it needs columns {name}:1, {name}:2, ... with none left out.")
        return np.column_stack([columns[key] for key in wanted])

    def initial(self) -> Floats | None:
        if not self.named("initial"):
            return None
        return np.asarray(self.laws(self.column("initial").values[None], "initial chances")[0])


def is_model(sheet: Sheet) -> bool:
    return all(name in _kinds() for name in _kind(sheet).split(", "))


def _kinds() -> Collection[str]:
    from xlmarkov.cells.models.kinds import KINDS  # Kinds read tables, which must know blocks.

    return KINDS


def _kind(sheet: Sheet) -> str:
    kind = word(sheet.corner).partition(" (")[0].partition(" per ")[0]
    return ", ".join(name.strip() for name in kind.split(","))


def split_model(sheet: Sheet) -> ModelBlock:
    """Separate the transition matrix from the parameters."""
    if not is_model(sheet) or sheet.left is None or sheet.top is None:
        raise sheet.error(
            f"it is not a model block. Its corner cell must name the kind: {', '.join(_kinds())}."
        )
    states = States.declared(sheet.left, sheet.block.name)
    is_state = np.array([states.find(heading) is not None for heading in sheet.top])
    if is_state.sum() < len(states):
        headed = {states.find(heading) for heading in sheet.top}
        absent = next(code for code in range(len(states)) if code not in headed)
        raise sheet.error(f"state {states.name(absent)} has no column. Add one, or check labels.")
    parameters = sheet.keeping(columns=~is_state)
    columns: list[Column] = []
    for heading, values in zip(parameters.top or (), parameters.numbers(np.nan, undefined=True).T):
        name, _, suffix = str(heading).partition(":")
        column = Column(heading, word(name).replace(" ", "_"), tidy(suffix), values)
        if any((other.name, other.suffix) == (column.name, column.suffix) for other in columns):
            raise sheet.error(f"column {quoted(heading)} is repeated. Keep one.")
        columns.append(column)
    block = ModelBlock(_kind(sheet), states, sheet.keeping(columns=is_state), columns)
    if block.kind == "chain":
        block.only("at", "effect")
    return block
