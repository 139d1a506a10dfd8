"""Formulas as trees, which can be both computed and written as a sheet would show them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from xlmarkov.cells.block import Block, as_block
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.values.cell import Cell, Rows, spelled
from xlmarkov.cells.values.scalars import is_omitted
from xlmarkov.errors import InputError
from xlmarkov.formulas.catalogue import lookup
from xlmarkov.hosts.sheets import FAILED


class Input:
    """Cells that the user may edit."""

    def __init__(self, name: str, cells: Rows) -> None:
        self.name, self.cells = name, cells

    @cached_property
    def block(self) -> Block:
        return as_block(self.cells, self.name)


class Copy(Input):
    """Columns of an input, side by side. In a workbook they are links to it."""

    def __init__(self, name: str, original: Input, columns: list[int]) -> None:
        super().__init__(name, [[row[k] for k in columns] for row in original.cells])
        self.original, self.columns = original, columns


@dataclass(frozen=True, eq=False)
class Slice:
    """Some rows and columns of an input or a result."""

    whole: Input | Call
    rows: slice
    columns: slice
    name: str = ""

    @property
    def cells(self) -> Rows:
        return [row[self.columns] for row in self.whole.cells[self.rows]]

    @cached_property
    def block(self) -> Block:
        """It keeps its place in the whole, so that messages name the cells that the user sees."""
        return self.whole.block.part(self.rows, self.columns)


def column_of(whole: Input | Call, column: int) -> Slice:
    return Slice(whole, slice(None), slice(column, column + 1))


class Call:
    """One formula with its arguments: inputs, other calls or plain values."""

    def __init__(self, name: str, /, *ordered: Any, **named: Any) -> None:
        self.formula = lookup(name)
        names = (argument.name for argument in self.formula.arguments)
        self.arguments = self.formula.positional(dict(zip(names, ordered)) | named)

    @property
    def named(self) -> dict[str, Any]:
        return dict(zip((each.name for each in self.formula.arguments), self.arguments))

    def _given(self, name: str, argument: Any) -> Any:
        if isinstance(argument, Input) and is_omitted(argument.cells):
            return None
        # Beside columns that have their headings, a result needs its own.
        if isinstance(argument, Call) and not any(isinstance(a, Slice) for a in self.arguments):
            return argument.value
        if isinstance(argument, Input | Slice | Call):
            return replace(argument.block, name=name)
        return argument

    @cached_property
    def _outcome(self) -> Table | float | InputError:
        try:
            return self.formula(**{k: self._given(k, a) for k, a in self.named.items()})
        except InputError as error:
            return error

    @property
    def failure(self) -> InputError | None:
        return outcome if isinstance(outcome := self._outcome, InputError) else None

    @property
    def value(self) -> Table | float:
        if isinstance(outcome := self._outcome, InputError):
            raise outcome
        return outcome

    @property
    def table(self) -> Table:
        return self.value if isinstance(self.value, Table) else Table(np.array([self.value]))

    @cached_property
    def cells(self) -> Rows:
        """As a sheet shows them, after a failure too."""
        return [[FAILED, str(self.failure)]] if self.failure else self.table.cells

    @property
    def block(self) -> Block:
        return as_block(self.cells)

    def sources(self) -> Iterator[Input | Call]:
        """All that it depends on, and last itself."""
        for argument in self.arguments:
            source = argument.whole if isinstance(argument, Slice) else argument
            if isinstance(source, Call):
                yield from source.sources()
            elif isinstance(source, Input):
                yield source
        yield self

    def text(self, reference: Callable[[Input | Slice | Call], str | None]) -> str:
        """The formula without its equals sign. A call with no reference is written out in place."""

        def written(argument: Any) -> str:
            if isinstance(argument, Input | Slice | Call) and (place := reference(argument)):
                return place
            return argument.text(reference) if isinstance(argument, Call) else literal(argument)

        return f"{self.formula.name}({', '.join(map(written, self.arguments))})"


def literal(value: Cell) -> str:
    """A value as it is typed inside a formula."""
    if isinstance(value, list):
        return (
            "{" + ";".join(",".join(literal(cell) or '""' for cell in row) for row in value) + "}"
        )
    if isinstance(value, str):
        return '"' + value.replace('"', '""') + '"'
    return "" if value is None else spelled(value)
