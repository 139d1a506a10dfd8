"""The `data` of an observed chain: a sequence of states, or a table of counts."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from xlmarkov.cells import reading, results
from xlmarkov.cells.block import Block, Range, as_range
from xlmarkov.cells.layouts import holds_counts, refuse_panel, refuse_records
from xlmarkov.cells.records.sequences import Observed, read_observed
from xlmarkov.cells.source import Source, Weighting
from xlmarkov.cells.tables.edges import match_edges
from xlmarkov.cells.tables.finding import group_names, read_sheet, read_sheets
from xlmarkov.cells.tables.sheet import Sheet
from xlmarkov.cells.values import words
from xlmarkov.cells.values.cell import Cell, as_label, spelled
from xlmarkov.cells.values.labels import States, read_states
from xlmarkov.cells.values.scalars import Bounds, is_single, read_number
from xlmarkov.core.arrays import Floats, floats
from xlmarkov.core.chains import counting
from xlmarkov.core.chains.counting import Counts
from xlmarkov.core.chains.weighting import Weighted
from xlmarkov.errors import InputError


@dataclass(frozen=True)
class ChainData:
    """Either `observed` sequences, or count `tables` (several, if they were stacked)."""

    states: States
    observed: Observed | None = None
    tables: tuple[Counts, ...] = ()
    corners: tuple[Cell, ...] = ()
    groups: States | None = None
    """What stacked tables are for, unless they are steps in time."""
    bare: bool = False
    weighting: Weighting | None = "frequency"
    """What the counts add up: observations, or sizes such as balances. None if in doubt."""

    @property
    def order(self) -> int:
        """The order to use when none is asked for."""
        return self.tables[0].order if self.tables else 1

    @property
    def note(self) -> str:
        return self.observed.records.heading_note if self.observed else ""

    def counts(self, order: int | None = None, skip: int = 0) -> Counts:
        order = self.order if order is None else order
        if self.observed:
            weights = self.observed.weights()
            counts = counting.count(self.observed.sequences, order, skip=skip, weights=weights)
        elif len(self.tables) > 1:
            stacked = f"{len(self.tables)} stacked tables"
            raise InputError(f"data: it holds {stacked}. Pick one with MC_AT.")
        elif order > self.order:
            raise InputError(
                f"data: a count table of order {self.order} cannot show order {order}. "
                "Give the sequence, or rows labelled like a > b."
            )
        else:
            counts = self.tables[0].collapsed(order)
        if not counts.table.any():
            raise InputError(
                f"data: there is nothing to count. It needs {max(order, skip) + 1} "
                "observations in a row, in one sequence."
            )
        return counts

    def in_order(self) -> Observed:
        if self.observed is None:
            raise InputError("data: this needs the states in order, not a table. Give one column.")
        return self.observed

    @property
    def weighted(self) -> bool:
        """Whether the counts are sums of weights, and so no sample sizes."""
        return self.weighting != "frequency"

    def evidence(self, order: int | None = None, skip: int = 0, whole: bool = True) -> Counts:
        """Counts whose size matters, as it does to a test or an interval.

        Weighted records give the counts that would tell as much.
        """
        counts = self.counts(order, skip)
        if self.weighting is None:
            raise InputError(
                "weights: they could be sizes, such as balances, or how many there were of each "
                'row. Set `weighting` to "size" or to "frequency".'
            )
        if self.observed and self.weighted:
            return Counts(counts.histories, self.weight_sums(order, skip).effective_counts())
        if not self.observed:
            self.require_observations(counts.table, whole)
        return counts

    def require_observations(self, table: Floats, whole: bool = True) -> None:
        sums, fractional = table.sum(axis=-1), (abs(table - np.rint(table)) > 1e-6).any()
        if fractional and any((abs(sums[sums > 0] / one - 1) < 0.003).all() for one in (1, 100)):
            raise InputError(
                "data: these are probabilities, which do not show how much was observed. "
                "Give the counts or the sequence."
            )
        if self.weighted or (fractional and whole):
            raise InputError(
                f"data: these counts are {'weighted' if self.weighted else 'not whole'}, so they "
                "do not show how many transitions were seen. Give a row for each transition "
                "seen; MC_CI and other intervals take weights beside them."
                + (' For tallies, set MC_COUNTS\' weighting to "frequency".' * (not fractional))
            )

    def weight_sums(self, order: int | None = None, skip: int = 0) -> Weighted:
        sequences, weights = self.in_order().sequences, self.in_order().weights()
        assert weights is not None
        scaled, order = weights / weights.max(), 1 if order is None else order
        sums = (counting.count(sequences, order, skip=skip, weights=scaled**k) for k in (1, 2))
        return Weighted(*(counts.table for counts in sums))

    def grouped_counts(self, order: int | None = None) -> tuple[Counts, States | None]:
        """Counts with a leading axis of groups, and their names; plain counts if there are none."""
        alike = all(np.array_equal(t.histories, self.tables[0].histories) for t in self.tables)
        if len(self.tables) > 1 and order in (None, self.order) and alike:
            tables = np.stack([counts.table for counts in self.tables])
            return Counts(self.tables[0].histories, tables), self.groups or States.numbered(
                len(tables)
            )
        if not self.observed or not (groups := self.observed.groups()):
            return self.counts(order), None
        order, weights = self.counts(order).order, self.observed.weights()
        sequences = self.observed.sequences
        return counting.count_by_group(sequences, groups[0], order, weights=weights), groups[1]


def read_data(source: Source, states: States | None = None) -> ChainData:
    """In a model's `states`, those that the user lists, or those that occur."""
    if not holds_counts(source):
        observed = read_observed(source, states)
        stated = source.weighting if "weights" in observed.records.companions else None
        return ChainData(
            observed.states, observed, weighting=stated or observed.evident_weighting()
        )
    for name in source.companions:
        raise InputError(f"{name}: a table of counts has no use for it. Leave it out.")
    given, states = as_range(source.data), states or read_states(source.states)
    sheets, tables = [], []
    try:
        sheets = read_sheets(given, states)
        for sheet in sheets:
            counts, states = counts_of(sheet, states)
            tables.append(counts)
    except InputError:
        if source.layout is None and isinstance(given, Block):
            refuse_records(given)
        raise
    if source.layout is None:
        refuse_panel(sheets[0])
    assert states is not None
    reading.note(
        layout="pairs" if sheets[0].listed else "counts",
        heading="" if sheets[0].corner is None else spelled(as_label(sheets[0].corner)),
        rows=sum(sheet.listed or sheet.shape[0] for sheet in sheets),
        sequences=np.nan,
        states=len(states),
        step=np.nan,
        moves=cast(float, as_label(sum(counts.table.sum() for counts in tables))),
    )
    corners = tuple(sheet.corner for sheet in sheets)
    groups = group_names(given, sheets)
    summed = any(results.is_weighted(c) or words.names_amount(c) for c in corners)
    weighting = source.weighting or ("size" if summed else "frequency")
    return ChainData(states, None, tuple(tables), corners, groups, sheets[0].bare, weighting)


def counts_of(sheet: Sheet, states: States | None = None) -> tuple[Counts, States]:
    edges = match_edges(sheet, states)
    entries = sheet.numbers()
    sheet.refuse(entries < 0, "is negative. Counts are 0 or more.")
    sheet.refuse(entries > 1e100, "is too large to be a count.")
    table = floats(edges.spread(entries))
    histories = np.arange(len(table))[:, None] if edges.order == 1 else edges.histories
    return Counts(histories, table), edges.states


def read_prior(source: Range, counts: Counts, states: States) -> Floats | float | None:
    """Pseudo-counts: one number, or a table matched to the rows of `counts`."""
    if source is None:
        return None
    if is_single(source):
        return read_number(source, "prior", Bounds(0, 1e100))
    sheet = read_sheet(source, states)
    prior, _ = counts_of(sheet, states)
    if prior.order != counts.order:
        raise sheet.error(f"it has order {prior.order}, not {counts.order}. Label its rows alike.")
    row = counting.find_rows(prior.histories, counts.histories)
    return np.where(row[:, None] >= 0, prior.table[row], 0.0)
