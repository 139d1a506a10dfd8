"""Offspring laws, generation sizes, and counts with immigration."""

import re

import numpy as np

from xlmarkov.cells.block import Block, Range, as_block
from xlmarkov.cells.data import counts_of
from xlmarkov.cells.records.rows import as_column, read_records
from xlmarkov.cells.records.series import read_series
from xlmarkov.cells.source import Source
from xlmarkov.cells.tables.finding import read_sheet
from xlmarkov.cells.tables.vectors import read_tally
from xlmarkov.cells.values.cell import Kind, quoted
from xlmarkov.cells.values.labels import word
from xlmarkov.cells.values.probabilities import rescaled_rows
from xlmarkov.cells.values.scalars import Bounds, is_single, read_number
from xlmarkov.core.arrays import Floats, first, floats, ints
from xlmarkov.core.branching import offspring
from xlmarkov.core.branching.immigration import Moves
from xlmarkov.core.chains.counting import distinct_rows
from xlmarkov.errors import InputError

_MEAN, _POSITIVE = Bounds(0, 1e9), Bounds(1e-9, 1e15)
_LAWS = {
    "poisson": (offspring.Poisson, {"m": _MEAN}),
    "binomial": (offspring.Binomial, {"n": Bounds(1, 1e9), "p": Bounds(0, 1)}),
    "negbin": (offspring.NegativeBinomial, {"m": _MEAN, "k": _POSITIVE}),
    "geometric": (offspring.ModifiedGeometric, {"m": _MEAN, "h": _POSITIVE}),
}
_LARGEST_COUNT = 1e7


def read_offspring(source: Range) -> offspring.Offspring:
    block = as_block(source)
    if is_single(block) and block.kinds[0, 0] == Kind.TEXT:
        return _named_law(block)
    rows, _, wrong = rescaled_rows((chances := read_tally(block))[None])
    if wrong[0]:
        raise block.error(
            f"it sums to {chances.sum():.10g}, not 1. Give the chances of 0, 1, 2, ... children, "
            'or text such as "poisson(1.5)".'
        )
    return offspring.Listed(rows[0])


def _named_law(block: Block) -> offspring.Offspring:
    match = re.fullmatch(r"(\w+) ?\((.*)\)", word(block.values[0, 0]))
    if not match or match[1] not in _LAWS:
        forms = ", ".join(f"{name}({', '.join(names)})" for name, (_, names) in _LAWS.items())
        raise block.error(f"{quoted(block.values[0, 0])} is not a law. Write one of {forms}.")
    kind, parameters = _LAWS[match[1]]
    # With decimal commas, people separate the values by semicolons or add a space.
    splits = (re.split(separator, match[2]) for separator in (";", ", ", ","))
    texts = next((split for split in splits if len(split) == len(parameters)), None)
    if texts is None:
        raise block.error(f"write {match[1]}({', '.join(parameters)}), with decimal points.")
    values = [
        read_number(text, f"{block.name}, {name}", bounds, whole=name == "n")
        for text, (name, bounds) in zip(texts, parameters.items())
    ]
    if match[1] == "geometric":
        require_geometric(block.name, *values)
    law: offspring.Offspring = kind(*values)
    return law


def require_geometric(name: str, mean: float, h: float) -> None:
    if mean * h > (1 + h) * (1 + 1e-12):
        raise InputError(f"{name}: with h = {h:g}, the mean is at most 1 + 1/h = {1 + 1 / h:.6g}.")


def read_generations(source: Range) -> tuple[Floats, Floats]:
    """The sizes of the generations that had members, and of those that followed them."""
    column = read_records(as_column(as_block(source).trimmed()), measured=True).data
    sizes = column.numbers()
    column.refuse(
        (sizes < 0) | (sizes % 1 != 0) | (sizes > 1e15), "is not a whole number of individuals."
    )
    revived = np.append(False, (sizes[:-1] == 0) & (sizes[1:] > 0))
    column.refuse(revived, "follows a generation of 0, but an extinct line stays extinct. Mend it.")
    if len(sizes) < 2 or sizes[0] == 0:
        raise column.error("it needs the sizes of at least two generations, the first above 0.")
    alive = sizes[:-1, 0] > 0
    return sizes[:-1, 0][alive], sizes[1:, 0][alive]


def read_counts_in_order(source: Source) -> Floats:
    """Counts of individuals, with NaN where one is missing and between sequences."""
    seen = read_series(as_column(source.data), source.ids, source.times, "poisson").observations
    if np.nanmax(seen.values) > _LARGEST_COUNT:
        raise InputError(f"data: a count is past the limit of {_LARGEST_COUNT:,.0f}.")
    return np.insert(seen.values[0, seen.columns], seen.bounds[1:-1], np.nan)


def read_moves(source: Source) -> Moves:
    """From a series of counts, or a table of how often each count followed each."""
    block = as_block(source.data)
    if min(block.shape) == 1 or source.companions:
        series = read_counts_in_order(source)
        pairs = np.column_stack([series[:-1], series[1:]])
        kinds, place = distinct_rows(ints(pairs[~np.isnan(pairs.sum(axis=1))]))
        moves = Moves(ints(kinds[:, 0]), ints(kinds[:, 1]), floats(np.bincount(place)))
    else:
        sheet = read_sheet(block)
        counts, states = counts_of(sheet)
        odd = np.array(
            [isinstance(x, str | float) or not 0 <= x <= _LARGEST_COUNT for x in states.labels]
        )
        if odd.any() or counts.order != 1:
            raise block.error(
                f"the label {states.name(first(odd))} must be a number of individuals."
            )
        sizes = ints(states.labels) - sheet.bare
        before, after = np.nonzero(counts.table)
        moves = Moves(sizes[before], sizes[after], counts.table[before, after])
    if not len(moves.counts):
        raise block.error("there is nothing to count. It needs two counts in a row.")
    return moves
