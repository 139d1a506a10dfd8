"""Where daily amounts fall in the year: their months or other groups, and yearly windows."""

import contextlib
from dataclasses import replace

import numpy as np

from xlmarkov.cells.block import Range, as_block
from xlmarkov.cells.records.amounts import read_days
from xlmarkov.cells.records.clock import are_anniversaries, months_of
from xlmarkov.cells.records.columns import find_headings
from xlmarkov.cells.records.steps import Steps
from xlmarkov.cells.source import Source
from xlmarkov.cells.values.labels import States, encode
from xlmarkov.cells.values.months import MONTHS, month_in
from xlmarkov.cells.values.scalars import keyword
from xlmarkov.cells.values.words import mentions
from xlmarkov.core.arrays import Flags, Floats, Ints, first, ints
from xlmarkov.core.chains.counting import MISSING, Sequences
from xlmarkov.errors import InputError

BY_MONTH = ("month", "months", "monthly")


def read_grouped_days(
    amounts: Range, ids: Range, times: Range, groups: Range, threshold: float
) -> tuple[Floats, Sequences, Ints, States]:
    """Each day's amount, state and group, and the groups' names. Each group has a move."""
    by_month = keyword(groups) in BY_MONTH
    listed = not by_month or _is_own_column(amounts, times, groups)
    source = Source(amounts, ids, times, beside={"groups": groups} if listed else {})
    if by_month:
        daily, days, steps = read_days(source, threshold)
    else:
        daily, days, steps = _read_stations_or_seasons(source, threshold)
    moved = days.arrivals()
    if not moved.any():
        raise InputError("amounts: there is nothing to count. It needs two days in a row.")
    if listed:
        codes, names = _listed_groups(steps, moved)
    # Beside dates, a column headed "month" may hold 2024-01, where January is meant.
    if not listed or (by_month and steps.times and None in map(month_in, names.labels)):
        codes, names = months_of(_dates(steps, 'groups: "month"')), MONTHS
    used = np.unique(codes[moved])
    return daily, days, ints(np.searchsorted(used, codes)), States(names.labels[k] for k in used)


def _read_stations_or_seasons(source: Source, threshold: float) -> tuple[Floats, Sequences, Steps]:
    """Stations share their dates, so their one column serves as the ids too."""
    groups = source.beside["groups"]
    apart = replace(source, ids=groups, beside={})
    if keyword(groups) and keyword(groups) == keyword(source.ids):
        return read_days(apart, threshold)
    try:
        return read_days(source, threshold)
    except InputError:
        if source.ids is None:
            with contextlib.suppress(InputError):
                return read_days(apart, threshold)
        raise


def _is_own_column(amounts: Range, times: Range, groups: Range) -> bool:
    """Whether the word heads a column of the data that is no part of the dates."""
    data, word = as_block(amounts), keyword(groups)
    parts = [] if times is None else as_block(times).values.flat[:4].tolist()
    in_dates = any(mentions(cell, frozenset([word])) for cell in parts)
    return not in_dates and find_headings(data.sheet or data, [word]) is not None


def _listed_groups(steps: Steps, needed: Flags) -> tuple[Ints, States]:
    """Months come in the calendar's order, and other text in order of appearance."""
    beside = steps.records.companions
    block = beside["groups" if "groups" in beside else "ids"]
    codes, names, _ = encode(block, names=True)
    rows = steps.arranged(np.arange(len(codes)), -1)[needed]
    if (absent := codes[rows] < 0).any():
        problem = "it is missing beside an amount. Fill in every row."
        raise block.error(problem, int(rows[first(absent)]))
    order = np.arange(len(names))
    if None not in (months := list(map(month_in, names.labels))):
        order = np.argsort(ints(months), kind="stable")
    elif names.textual:
        order = np.argsort(np.unique(codes[codes >= 0], return_index=True)[1])
    codes = np.append(np.argsort(order), MISSING)[codes]
    return steps.arranged(codes, MISSING), States(names.labels[k] for k in order)


def _dates(steps: Steps, asker: str) -> Floats:
    """Each step's serial date. A step with no row, which has no amount either, gets 0."""
    if steps.times is None or steps.times.unit != "day":
        raise InputError(
            f"{asker} needs each day's date. Put a column of dates beside the amounts. "
            "Or give them as `times`."
        )
    if steps.step != "day":
        raise InputError(f'{asker} needs a row for each day, but the step is "{steps.step}".')
    per_row = np.zeros(steps.records.data.shape[0])
    per_row[steps.records.members >= 0] = np.floor(steps.times.values + 1e-9)
    return steps.arranged(per_row, 0.0)


def yearly_window_ends(days: Sequences, steps: Steps, date: int, length: int) -> Ints:
    """The last step of each unbroken window that starts on the date's day and month."""
    starts = np.flatnonzero(are_anniversaries(_dates(steps, "first_date: it"), date))
    starts = starts[(days.codes[starts] >= 0) & (starts + length <= len(days.codes))]
    breaks = np.cumsum(~days.arrivals())
    ends = starts + length - 1
    if not len(ends := ends[breaks[ends] == breaks[starts]]):
        raise InputError(
            f"n: no year of the record has {length} days in a row from that date. "
            "Use a shorter window."
        )
    return ints(ends)
