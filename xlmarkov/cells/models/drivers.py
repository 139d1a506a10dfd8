"""The columns that a block names, and their values in a headed table."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from xlmarkov.cells.block import Block, Range, as_block
from xlmarkov.cells.records.columns import dated_column, find_headings, listed
from xlmarkov.cells.records.covariates import Covariates, not_a_value
from xlmarkov.cells.records.times import read_times
from xlmarkov.cells.values.cell import Kind, as_label, quoted
from xlmarkov.cells.values.dates import spells_date
from xlmarkov.cells.values.labels import States, distinct_cells
from xlmarkov.core.arrays import Floats, Ints, first, objects


@dataclass(frozen=True)
class Drivers:
    """Covariates or regressors: `age`, or `plan=gold` for a category."""

    names: list[str] = field(default_factory=list)
    references: Floats = field(default_factory=lambda: np.zeros(0))
    baselines: list[str] = field(default_factory=list)
    """The categories that the others are compared with."""

    @classmethod
    def of(cls, covariates: Covariates) -> Drivers:
        return cls(covariates.names, covariates.design.references, covariates.baselines)

    @property
    def headings(self) -> list[str]:
        return list(dict.fromkeys(name.partition("=")[0] for name in self.names))

    def columns(self, prefix: str, values: Any, baseline: Any) -> dict[str, Any]:
        """A block's column for each name, with a baseline before its category's others."""
        columns: dict[str, Any] = {}
        for name, own in zip(self.names, values):
            for base in self.baselines:
                if base.partition("=")[0] == name.partition("=")[0]:
                    columns.setdefault(f"{prefix}:{base}", baseline)
            columns[f"{prefix}:{name}"] = own
        return columns

    def typed(self, source: Range) -> Block:
        """A table of its own: headed columns, names beside values, or "age=70, plan=gold"."""
        table = as_block(source).with_edges().trimmed()
        if table.shape == (1, 1) and "=" in str(table.values[0, 0]):
            pairs = (text.partition("=")[::2] for text in table.values[0, 0].split(","))
            table = Block(
                table.name, objects(cell for pair in pairs for cell in pair).reshape(-1, 2)
            )
        known = States(dict.fromkeys([*self.names, *self.headings]))
        edges = (table.values[0], table.values[:100, 0])
        across, down = (len({*map(known.find, edge)} - {None}) for edge in edges)
        beside = table.kinds[0, -1] == Kind.NUMBER or table.shape[0] == 1
        if table.shape[1] == 2 and down + bool(beside) > across:
            return table.flipped()
        _require_oldest_first(table)
        return table

    def values(self, table: Block, rows: Ints | None = None) -> Floats:
        """Past the references, (rows, names). Rows that are not asked for may be blank."""
        columns = [self._column(table, name, rows) for name in self.names]
        return np.column_stack(columns) - self.references

    def _column(self, table: Block, name: str, rows: Ints | None) -> Floats:
        heading, _, level = name.partition("=")
        column = _under(table, name)
        numeric, column = column is not None, column or (_under(table, heading) if level else None)
        if column is None:
            needed = listed(list(self.headings))
            raise table.error(
                f"it has no {quoted(heading)}. Give values under the headings {needed}."
            )
        column = column if rows is None else column.part(rows)
        if column.absent.any():
            raise column.error(
                f"{quoted(heading)} is blank or missing. Fill it in.", first(column.absent)
            )
        if numeric:
            if column.kinds.any():
                raise not_a_value(column, first(column.kinds != Kind.NUMBER))
            column.refuse(abs(column.numbers()) > 1e100, "is too large. Check its unit.")
            return column.numbers()[:, 0]
        own, closed = (
            [n.partition("=")[2] for n in names if n.startswith(f"{heading}=")]
            for names in (self.names, self.baselines)
        )
        levels, (cells, place) = States(map(as_label, [*closed, *own])), distinct_cells(column)
        codes = [levels.find(cell) for cell in cells]
        # A typed block may leave its baseline unnamed.
        if None in codes and closed:
            raise column.error(
                levels.unknown(cells[codes.index(None)]), first(place == codes.index(None))
            )
        return np.array([float(code == levels.find(level)) for code in codes])[place]


def _require_oldest_first(table: Block) -> None:
    """Data are sorted by their dates, but these rows are steps as they stand."""
    if (k := dated_column(table)) is None:
        return
    rows = np.flatnonzero(list(map(spells_date, table.values[:, k])))
    readings = read_times(table.column(k).part(rows), np.zeros(len(rows), np.int64))
    if all((np.diff(times.values) < 0).any() for times in readings):
        raise table.error("its dates are out of order. Sort it oldest first, or leave them out.")


def _under(table: Block, heading: str) -> Block | None:
    found = find_headings(table, [heading])
    if found is None or len(found[1]) > 1 or found[0] == table.shape[0]:
        return None
    return table.below(found[0]).column(found[1][0])
