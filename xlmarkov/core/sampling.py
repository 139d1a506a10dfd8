"""Draws from discrete laws in constant time, by Walker's alias method."""

from typing import NamedTuple

import numpy as np

from xlmarkov.core.arrays import Array, Floats, Ints, floats, ints
from xlmarkov.core.backend.compiling import inlined, kernel


class AliasTable(NamedTuple):
    """Alias tables: `cuts`, `(laws, outcomes)`, and the pair of `outcomes` on each cut's sides."""

    cuts: Floats
    outcomes: Array


def alias_table(laws: Floats) -> AliasTable:
    """The alias tables of `(laws, outcomes)` chances. Undefined rows must never be drawn from."""
    return AliasTable(*_alias_tables(floats(np.nan_to_num(laws))))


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
    scaled = uniform * table.cuts.shape[1]
    column = np.int64(scaled)
    at = (np.uint64(row), np.uint64(column))
    # A lookup, not a branch, which the processor would guess wrong half the time.
    return int(table.outcomes[at[0], np.uint64(2 * column + (scaled - column >= table.cuts[at]))])


@kernel
def _alias_tables(laws: Floats) -> tuple[Floats, Array]:
    size = laws.shape[1]
    # Rounded, so that noise cannot break a tie another way and rearrange the table.
    cuts, outcomes = (
        np.rint(laws * (size * 2.0**36)) / 2.0**36,
        np.empty((len(laws), 2 * size), np.int32),
    )
    aliases = outcomes[:, 1::2]
    short, tall = np.empty(size, np.int32), np.empty(size, np.int32)
    for row in range(len(laws)):
        shorts = talls = likeliest = 0
        for j in range(size):
            outcomes[row, 2 * j] = j
            likeliest = j if laws[row, j] > laws[row, likeliest] else likeliest
            if cuts[row, j] < 1.0:
                short[shorts], shorts = j, shorts + 1
            else:
                tall[talls], talls = j, talls + 1
        # Whatever rounding leaves over goes to a state that is possible.
        aliases[row] = likeliest
        while shorts and talls:
            low, high = short[shorts - 1], tall[talls - 1]
            aliases[row, low] = high
            cuts[row, high] -= 1.0 - cuts[row, low]
            if cuts[row, high] < 1.0:
                short[shorts - 1], talls = high, talls - 1
            else:
                shorts -= 1
    return cuts, outcomes
