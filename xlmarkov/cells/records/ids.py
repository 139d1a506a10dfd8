"""Which rows belong together. Ids are compared as they are spelled."""

from dataclasses import replace
from itertools import chain

import numpy as np

from xlmarkov.cells.block import Block
from xlmarkov.cells.values.cell import Cell, as_label, quoted, spelled, tidy
from xlmarkov.cells.values.labels import (
    distinct_cells,
    is_plainly_cased,
    recoded,
    refuse_near_twins,
)
from xlmarkov.cells.values.words import hints_total
from xlmarkov.core.arrays import Ints, floats


def read_members(ids: Block) -> Ints:
    """Each row's sequence number, in order of first appearance; -1 where the id is missing."""
    if type(ids.values[0, 0]) is float and set(map(type, ids.values[:, 0].tolist())) == {float}:
        ids = replace(ids, values=floats(ids.values))  # As a sheet passes numbers.
    cells, place = distinct_cells(ids)
    if ids.values.dtype != object:
        firsts = np.full(len(cells), len(place))
        np.minimum.at(firsts, place, np.arange(len(place)))
        firsts[[cell is None for cell in cells]] = len(place)
        order = np.argsort(np.argsort(firsts))
        return recoded(place, [-1 if a is None else b for a, b in zip(cells, order.tolist())])
    numbers: dict[str, int] = {}
    codes = [-1 if c is None else numbers.setdefault(_spelling(c), len(numbers)) for c in cells]
    if any(isinstance(cell, str) for cell in cells):
        _refuse_slips(ids, list(numbers))
    return recoded(place, codes)


def _spelling(cell: Cell) -> str:
    return tidy(cell) if isinstance(cell, str) else spelled(as_label(cell))


def _refuse_slips(ids: Block, names: list[str]) -> None:
    """`Ann` and `ann` may be one person. In codes such as `001A6Vm9r`, case counts."""
    known = set(names)
    for name in names:
        member, _, last = name.rpartition(" ")
        if member and (hints_total(last) or last == "Result") and member in known:
            raise ids.error(f"{quoted(name)} marks a subtotal. Remove the subtotals.")
    seen: dict[str, str] = {}
    twins = [(one, name) for name in names if (one := seen.setdefault(name.lower(), name)) != name]
    coded = (name for name in names if not name.isalpha())
    if twins and all(is_plainly_cased(name) for name in (*chain(*twins), *coded)):
        raise ids.error(
            f"{quoted(twins[0][0])} and {quoted(twins[0][1])} differ only in case. Spell them "
            "alike if they are one; if they are two, make them differ more."
        )
    refuse_near_twins(names, ids.name)
