"""A log of dated events, with no model: its states at fixed dates, and its matrix."""

from typing import Annotated

import numpy as np

from xlmarkov import samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.records.clock import last_day
from xlmarkov.cells.records.events import EventLog, read_events
from xlmarkov.cells.records.snapshots import follows_wall_clock, periods_of, read_step
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.cells.values.cell import as_label
from xlmarkov.charts.declared import MATRIX, Chart
from xlmarkov.core.arrays import Array, Ints, objects
from xlmarkov.core.continuous.aalen_johansen import aalen_johansen
from xlmarkov.errors import InputError
from xlmarkov.formulas.arguments import Absorbing, Censored, Declared, EventIds, Events, EventTimes
from xlmarkov.formulas.catalogue import formula


@formula(
    chart=Chart("dots", "state", "time", "state", labels=True),
    data=samples.RATING_LOG,
    ids="id",
    times="date",
    step="year",
)
def mc_snapshots(
    data: Events,
    ids: EventIds,
    times: EventTimes,
    step: Annotated[
        Range,
        '"minute", "hour", "day", "week", "month", "quarter" or "year"; a number, for snapshots at '
        'its multiples; or "event" to put the rows in order and number them.',
    ],
    start: Annotated[Range, "The earliest time to list. Default: each id's first row."] = None,
    end: Annotated[Range, "When the log was closed. Default: the latest time in it."] = None,
    absorbing: Absorbing = None,
    censored: Censored = None,
    states: Declared = None,
) -> Table:
    """Turns a log of dated events into each id's state at the end of each period.

    The state is the last one on or before that date. Weeks end on Sunday, and a period that is
    unfinished at `end` is left out. An unknown state is blank. The result feeds any formula for
    chains, with "id" and "time" as its `ids` and `times`.
    """
    pace, source = read_step(step), Source(data, ids, times, states)
    log = read_events(source, absorbing, censored, wall_clock=follows_wall_clock(pace))
    begin = None if start is None else log.clock.moment(start, "start")
    close = last_day(log.latest, log.clock.period) if end is None else log.clock.closing(end)
    if begin is not None and begin > close:
        raise InputError("start: it is after the end. Give an earlier one.")
    log = log.until(close)
    if pace == "event":
        rows = np.flatnonzero(log.histories.times >= (-np.inf if begin is None else begin))
        if not len(rows):
            raise InputError("start: no row falls after it. Give an earlier one.")
        members = log.histories.members[rows]
        return _listed(log, rows, 1 + np.arange(len(rows)) - np.searchsorted(members, members))
    periods = periods_of(log, pace, begin, close)
    rows, numbers = log.histories.snapshots(periods.seen_in, len(periods.ends))
    return _listed(log, rows, periods.ends[numbers])


def _listed(log: EventLog, rows: Ints, times: Array) -> Table:
    members, codes = log.histories.members, log.histories.codes[rows]
    names = np.ones(members[-1] + 1, object)
    if (given := log.records.companions.get("ids")) is not None:
        last = log.histories.last
        cells = given.values[log.rows[last], 0].tolist()
        names[members[last]] = objects(c if isinstance(c, str) else as_label(c) for c in cells)
    body = np.empty((len(rows), 3), object)
    body[:, 0], body[:, 1] = names[members[rows]], times
    body[:, 2] = objects([*log.states.labels, np.nan])[codes]
    blank = (codes < 0)[:, None] & [False, False, True]
    return Table(body, ["id", "time", "state"], blank=blank if blank.any() else None)


@formula(
    chart=MATRIX,
    data=samples.RATING_LOG,
    ids="id",
    times="date",
    start="2021-12-31",
    end="2023-12-31",
)
def ctmc_empirical(
    data: Events,
    ids: EventIds,
    times: EventTimes,
    start: Annotated[Range, "The time that the rows of the matrix start from."],
    end: Annotated[Range, "The time that its columns are for. The log must be complete to then."],
    absorbing: Absorbing = None,
    censored: Censored = None,
    states: Declared = None,
) -> Table:
    """The transition matrix between two times, from dated changes (Aalen-Johansen).

    It uses ids that enter late or are censored, and does not assume constant rates. A state that
    nobody is in during that time has an undefined row, unless it is absorbing. Times well
    outside those of the log are refused.
    """
    log = read_events(Source(data, ids, times, states), absorbing, censored)
    clock, size = log.clock, len(log.states)
    begin, close = clock.moment(start, "start"), clock.closing(end)
    if close <= begin:
        raise InputError("end: it is not after the start. Give a later one.")
    _require_covered(log, begin, close)
    log = log.until(close)
    spells = log.histories.spells(close)
    matrix = aalen_johansen(spells, np.eye(size), begin, np.array([close]))[0]
    occupied = np.bincount(spells.origins[spells.stops > begin], minlength=size) > 0
    matrix[~occupied & ~log.absorbing] = np.nan
    return results.matrix(matrix, log.states, note=log.records.heading_note)


def _require_covered(log: EventLog, begin: float, close: float) -> None:
    """A log may open and close in a lull, but a long silence is no evidence that nobody moved."""
    histories, clock = log.histories, log.clock
    times = np.unique(clock.elapsed)
    latest = last_day(log.latest, clock.period)
    lull = max(
        2 * np.diff(times).max(initial=0), 0.05 * (min(close, latest) - max(begin, times[0]))
    )
    if begin >= log.latest:
        raise InputError("start: no row falls after it. Give an earlier one.")
    if begin < (np.floor(times[0]) if clock.surely_dates else times[0]) - lull:
        first_row = log.records.data.row_name(int(log.rows[histories.times.argmin()]))
        raise InputError(
            f"start: it is long before the log begins, at {first_row}. Give a later one."
        )
    followed = ~np.append(log.absorbing, True)[histories.codes[histories.last]]
    if close > (np.floor(latest) + 1 if clock.surely_dates else latest) + lull and followed.any():
        raise InputError(
            "end: it is long after the log's last time. Give an earlier one. If nothing did change "
            "until then, add a row at that time that repeats an id's state."
        )
