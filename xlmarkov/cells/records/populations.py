"""Offspring laws, generation sizes, and counts with immigration."""

import re

import numpy as np

from xlmarkov import limits
from xlmarkov.cells.block import Block, Range, as_block
from xlmarkov.cells.data import read_data
from xlmarkov.cells.layouts import holds_counts
from xlmarkov.cells.records.amounts import read_amount_records
from xlmarkov.cells.records.sequences import read_observed, several_columns
from xlmarkov.cells.records.series import read_series
from xlmarkov.cells.records.steps import as_steps
from xlmarkov.cells.source import Source
from xlmarkov.cells.tables.vectors import read_tally
from xlmarkov.cells.values.cell import Kind, quoted
from xlmarkov.cells.values.labels import States
from xlmarkov.cells.values.probabilities import rescaled_rows
from xlmarkov.cells.values.scalars import Bounds, is_single, read_number
from xlmarkov.cells.values.words import word
from xlmarkov.core.arrays import Floats, Ints, first, floats, ints
from xlmarkov.core.branching import offspring
from xlmarkov.core.branching.immigration import CountMoves
from xlmarkov.core.chains.counting import distinct_rows
from xlmarkov.errors import InputError

_MEAN, _POSITIVE = Bounds(0, 1e9), Bounds(1e-9, 1e15)
_LAWS = {
    "poisson": (offspring.PoissonOffspring, {"m": _MEAN}),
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
        raise block.error(
            f"{quoted(block.values[0, 0])} is not a distribution. Write one of {forms}."
        )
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
    steps = as_steps(records := read_amount_records(Source(as_block(source).trimmed())))
    column = records.data if steps.slots is None else records.data.part(np.argsort(steps.slots))
    if steps.bounds[-1] != column.shape[0]:
        raise column.error("a generation is skipped. Give the size of every one.")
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
    if source.layout is None and source.states is None:
        seen = read_series(source.data, source.ids, source.times, "poisson")
        if seen.records.data.shape[1] > 1:
            raise several_columns(seen.records.data, seen.records.data.top, set(), "counts")
        counts, bounds = seen.observations.values[0, seen.observations.columns], seen.steps.bounds
        _require_small(np.nanmax(counts))
    else:
        observed = read_observed(source, most=limits.STEPS)
        counts = np.append(_sizes(observed.states), np.nan)[observed.sequences.codes]
        bounds = observed.sequences.bounds
    return np.insert(counts, bounds[1:-1], np.nan)


def _require_small(count: float) -> None:
    if count > _LARGEST_COUNT:
        raise InputError(f"data: a count is past the limit of {_LARGEST_COUNT:,.0f}.")


def _sizes(states: States) -> Ints:
    odd = np.array([isinstance(x, str | float) or x < 0 for x in states.labels])
    if odd.any():
        label = states.name(first(odd))
        raise InputError(f"data: the label {label} must be a number of individuals.")
    _require_small(max(map(float, states.labels)))
    return ints(states.labels)


def read_moves(source: Source, whole: bool = True) -> CountMoves:
    """From a series of counts, or a table of how often each count followed each."""
    if holds_counts(source):
        given = read_data(source)
        counts = given.evidence(whole=whole)
        if counts.order != 1:
            raise InputError("data: each row's label must be a number of individuals.")
        sizes = _sizes(given.states) - (given.bare and source.states is None)
        before, after = np.nonzero(counts.table)
        return CountMoves(sizes[before], sizes[after], counts.table[before, after])
    series = read_counts_in_order(source)
    pairs = np.column_stack([series[:-1], series[1:]])
    kinds, place = distinct_rows(ints(pairs[~np.isnan(pairs.sum(axis=1))]))
    if not len(kinds):
        raise InputError("data: there is nothing to count. It needs two counts in a row.")
    return CountMoves(ints(kinds[:, 0]), ints(kinds[:, 1]), floats(np.bincount(place)))
