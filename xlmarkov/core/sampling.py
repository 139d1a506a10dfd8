"""Draws from discrete laws in constant time, by Walker's alias method."""

import numpy as np

from xlmarkov.core.arrays import Floats, Ints, floats, ints
from xlmarkov.core.backend.compiling import inlined, kernel

type AliasTable = Ints
"""`(laws, outcomes)`. An entry's high bits are a cut, and its low bits the outcome above it."""

_CUT_BITS, _ALIAS_BITS = 36, 26
_ALIAS_MASK = 2**_ALIAS_BITS - 1


def alias_table(laws: Floats) -> AliasTable:
    """The alias tables of `(laws, outcomes)` chances. Undefined rows must never be drawn from."""
    return _alias_tables(floats(np.nan_to_num(laws)))


def draws(law: Floats, count: int, rng: np.random.Generator) -> Ints:
    """`(count,)` draws from one law, `(outcomes,)`, by inversion."""
    cumulative = np.cumsum(law)
    return np.asarray(np.searchsorted(cumulative, rng.random(count) * cumulative[-1], "right"))


def draws_by_row(laws: Floats, rows: Ints, rng: np.random.Generator) -> Ints:
    """One draw for each of `rows`, `(draws,)`, from that row of `laws`, `(laws, outcomes)`."""
    return _draw_each(alias_table(laws), ints(rows), rng.random(len(rows)))


@kernel
def _draw_each(table: AliasTable, rows: Ints, uniforms: Floats) -> Ints:
    drawn = np.empty(len(rows), np.int64)
    for k in range(len(rows)):
        drawn[k] = draw(table, rows[k], uniforms[k])
    return drawn


@inlined
def draw(table: AliasTable, row: int, uniform: float) -> int:
    """The outcome of one row's law that a uniform number picks, by the alias method."""
    scaled = np.int64(uniform * table.shape[1] * 2.0**_CUT_BITS)
    column = scaled >> _CUT_BITS
    entry = table[np.uint64(row), np.uint64(column)]
    # A mask, not a branch, which the processor would guess wrong half the time.
    above = (entry - ((scaled - (column << _CUT_BITS) + 1) << _ALIAS_BITS)) >> 63
    return int(column ^ ((entry & _ALIAS_MASK ^ column) & above))


@kernel
def _alias_tables(laws: Floats) -> AliasTable:
    size, whole = laws.shape[1], 2**_CUT_BITS
    table, cuts = np.empty(laws.shape, np.int64), np.empty(size, np.int64)
    short, tall = np.empty(size, np.int32), np.empty(size, np.int32)
    for row in range(len(laws)):
        shorts = talls = likeliest = 0
        for j in range(size):
            # Rounded, so that noise cannot break a tie another way and rearrange the table.
            cuts[j] = np.rint(laws[row, j] * (size * 2.0**_CUT_BITS))
            likeliest = j if laws[row, j] > laws[row, likeliest] else likeliest
            if cuts[j] < whole:
                short[shorts], shorts = j, shorts + 1
            else:
                tall[talls], talls = j, talls + 1
        # Whatever rounding leaves over goes to a state that is possible.
        table[row] = likeliest
        while shorts and talls:
            low, high = short[shorts - 1], tall[talls - 1]
            table[row, low] = high
            cuts[high] -= whole - cuts[low]
            if cuts[high] < whole:
                short[shorts - 1], talls = high, talls - 1
            else:
                shorts -= 1
        for j in range(size):
            table[row, j] |= min(cuts[j], whole) << _ALIAS_BITS
    return table
