"""Which reading a log's times have, when there is no regular step to go by."""

import contextlib
from dataclasses import replace

import numpy as np

from xlmarkov.cells.block import Block
from xlmarkov.cells.records.clock import Clock, on_calendar
from xlmarkov.cells.records.midnight import past_midnight
from xlmarkov.cells.records.spacing import find_spacing
from xlmarkov.cells.records.stamps import MONTHS_IN, compact, period_named, without_utc
from xlmarkov.cells.records.times import Times, read_times, shown_time
from xlmarkov.cells.values import words
from xlmarkov.cells.values.cell import Cell
from xlmarkov.core.arrays import Ints
from xlmarkov.errors import InputError

_ENOUGH = 8  # Rows, for their order or their digits to be no accident.
_DATE_HEADINGS = (words.CALENDAR - {"timestamp"}) | {"datum", "fecha"}
# Under these headings, numbers are never dates. An empty unit is one that they do not give.
_STOPWATCH = {
    "second": "seconds secs sec",
    "minute": "minutes mins min",
    "hour": "hours hrs",
    "": "elapsed duration ms milliseconds",
}
_COUNTED = {unit: f"{unit}s" for unit in ("day", "week", "month", "quarter", "year")}


def read_clock(block: Block, members: Ints) -> Clock:
    block = without_utc(block)
    if stamps := compact(block):
        return Clock(stamps)
    readings = read_times(block, members)
    if _are_times_of_day(plain := readings[-1]):
        values = past_midnight(block, plain.values, members)
        return Clock(Times(values, "clock times", "day", weekdays=False))
    heading = block.top[0] if block.top and block.shape[1] == 1 else None
    dates, counts = words.mentions(heading, _DATE_HEADINGS), _unit_in(heading, _COUNTED)
    unit = None if words.mentions(heading, frozenset(["date"])) else _unit_in(heading, _STOPWATCH)
    if plain.literal and unit is not None:
        return Clock(replace(plain, unit=""), counts=unit or counts or "")
    times = _favoured(block, readings, members)
    if not times.literal:
        return Clock(on_calendar(times), period_named(block, times))
    if times.dated:
        return Clock(times, counts="day" * (dates or counts == "day"))
    return Clock(times if counts is None else replace(times, unit=""), counts=counts or "")


def _unit_in(heading: Cell, units: dict[str, str]) -> str | None:
    named = (u for u, names in units.items() if words.mentions(heading, frozenset(names.split())))
    return next(named, None)


def _are_times_of_day(times: Times) -> bool:
    """A sheet passes them as fractions of a day: whole seconds, but no round decimals."""
    values = times.values
    if not times.literal:
        return times.unit == "day" and not times.weekdays and bool(values.max() < 10_000)
    if values.min() < 0 or values.max() >= 1:
        return False
    seconds, decimals = (abs(x - np.rint(x)).max() < 1e-6 for x in (values * 86_400, values * 1e5))
    return bool(seconds and not decimals)


def _favoured(block: Block, readings: list[Times], members: Ints) -> Times:
    """The reading that the evidence favours. With no step to go by, doubt is refused."""
    likely = [each for each in readings if not each.weak] or readings
    if (plain := likely[-1]).literal:
        likely = [each for each in likely[:-1] if _plainly_spelled(each, plain)] or [plain]
    if all(np.array_equal(each.values, likely[0].values) for each in likely[1:]):
        return likely[0]
    with contextlib.suppress(InputError):
        if regular := find_spacing(block, readings, members).times:
            return regular
    order = np.argsort(members, kind="stable")
    within = np.diff(members[order]) == 0
    turns = [np.sign(np.diff(each.values[order])[within]) for each in likely]
    tidy = [each for each, turn in zip(likely, turns) if not (1 in turn and -1 in turn)]
    if len(tidy) == 1 and within.sum() >= _ENOUGH:
        return tidy[0]
    raise block.error(
        f"times such as {shown_time(block, 0)} could be {likely[0].name} or {likely[1].name}. "
        "Write them as 2024-01-31."
    )


def _plainly_spelled(times: Times, plain: Times) -> bool:
    """Whether numbers such as 20240131, 202401 or 2024.01 are more than an accident."""
    if plain.values.min() > 110_000 and len(np.unique(plain.values[:1000])) > 1:
        return True
    return times.unit in MONTHS_IN and len(np.unique(plain.values)) >= _ENOUGH
