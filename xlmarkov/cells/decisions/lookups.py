"""Tables to look values up in, such as a life table: a key, and then a column for each name."""

import re

import numpy as np

from xlmarkov.cells.block import Block, Range
from xlmarkov.cells.decisions.headed import small_table
from xlmarkov.cells.values.cell import Kind, quoted
from xlmarkov.cells.values.words import word
from xlmarkov.core.arrays import Floats, first, floats

_NUMBER = r"\d+(?:\.\d+)?"
_BAND = re.compile(
    rf"({_NUMBER}) ?(?:\+|and over|or more|(?:[-\u2013]|to) ?{_NUMBER})|(?:>=|\u2265) ?({_NUMBER})"
    rf"|(?:<=?|\u2264|under) ?{_NUMBER}"
)


class Lookups:
    """A column is read when it is first used, so others may hold notes."""

    def __init__(self, source: Range = None) -> None:
        self.tables: list[Floats] = []
        self.columns: dict[str, int] = {}
        self._numbers: dict[str, int] = {}
        self._block = block = small_table(source)
        if block is None:
            return
        if min(block.shape) < 2 or (block.kinds[0, 1:] == Kind.NUMBER).all():
            raise block.error("it needs headings, a first column of keys, and a column of values.")
        for k, heading in enumerate(block.values[0, 1:], 1):
            name = word(heading).replace(" ", "_")
            if name and self.columns.setdefault(name, k) != k:
                raise block.error(f"the heading {quoted(heading)} is repeated. Rename one.", k)

    def add(self, keys: Floats, entries: Floats) -> int:
        self.tables.append(floats([keys, entries]))
        return len(self.tables) - 1

    def number(self, name: str) -> int:
        if name not in self._numbers:
            assert self._block is not None
            body = self._block.part(slice(1, None))
            self._numbers[name] = self.add(*_column(body, self.columns[name]))
        return self._numbers[name]


def _column(body: Block, place: int) -> tuple[Floats, Floats]:
    """In order of the keys. A column may be shorter than the keys, but have no holes."""
    body = body.part(np.flatnonzero((body.kinds[:, 1:] != Kind.BLANK).any(axis=1)))
    keys, column = _keys(body.column(0)), body.column(place)
    order = np.argsort(keys, kind="stable")
    if (twice := np.diff(keys[order]) == 0).any():
        raise body.column(0).error("this key is repeated. Keep one row.", order[first(twice) + 1])
    entries = column.numbers(blank=np.nan)[order, 0]
    filled = np.flatnonzero(~np.isnan(entries))
    if not len(filled):
        raise column.error("a column that is used has no values. Fill it in.")
    span = slice(filled[0], filled[-1] + 1)
    if (holes := np.isnan(entries[span])).any():
        raise column.not_a_number(order[span][first(holes)])
    return keys[order][span], entries[span]


def _keys(column: Block) -> Floats:
    """A band such as 35-44 or 85+ has its lower end for a key."""
    keys = column.loose_numbers[:, 0].copy()
    for row in np.flatnonzero(column.kinds[:, 0] != Kind.NUMBER).tolist():
        cell = column.values[row, 0]
        if not isinstance(cell, str) or not (band := _BAND.fullmatch(word(cell))):
            problem = "is no key. Write a number, or a band like <1, 35-44 or 85+."
            blank = column.kinds[row, 0] == Kind.BLANK
            raise (
                column.not_a_number(row)
                if blank
                else column.error(f"{quoted(cell)} {problem}", row)
            )
        keys[row] = float(band[1] or band[2] or -np.inf)
    return keys
