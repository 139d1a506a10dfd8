"""The fixed dates at which to take a log's states."""

from typing import NamedTuple

import numpy as np

from xlmarkov import limits
from xlmarkov.cells.block import Range
from xlmarkov.cells.records.clock import (
    DAYS_IN,
    UNITS,
    Clock,
    as_dates,
    last_day,
    last_days,
    period_of,
    unit_named,
)
from xlmarkov.cells.records.events import EventLog
from xlmarkov.cells.records.stamps import MONTHS_IN
from xlmarkov.cells.values.cell import as_label
from xlmarkov.cells.values.dates import EPOCH
from xlmarkov.cells.values.scalars import Bounds, read_number
from xlmarkov.core.arrays import Array, Floats, Ints, floats, ints, objects
from xlmarkov.errors import InputError


class Periods(NamedTuple):
    """The first period by whose end each row has happened, and the time that ends each."""

    seen_in: Ints
    ends: Array


def read_step(step: Range) -> str | float:
    name = unit_named(step)
    if name in (*UNITS, "event"):
        return name
    try:
        return read_number(step, "step", Bounds(1e-30, 1e30))
    except InputError as error:
        raise InputError(f"{error} It may also be {', '.join(UNITS)} or event.") from None


def periods_of(log: EventLog, step: str | float, start: float | None, end: float) -> Periods:
    """Those that end from `start` to `end`."""
    clock, times = log.clock, log.histories.times
    stamped = clock.surely_dates or (clock.times.dated and isinstance(step, str))
    edges = floats([times.min() if start is None else max(start, times.min()), end])
    if isinstance(step, str) and not (step in DAYS_IN and clock.may_be_dates):
        step = _as_number(clock, step)
    if isinstance(step, str):
        if step in MONTHS_IN and _are_months(np.append(clock.times.values, end)):
            end = last_day(end, "month")
        # A date with no time of day stands for the whole day.
        past = np.floor(end) + 1 if clock.whole_days else end + 1e-8
        first, stop = period_of(floats([edges[0], past]), step)
        seen_in = period_of(times, step)
    else:
        limits.require("step", abs(edges).max() / step, 1e15, "steps from 0", "Use a longer one.")
        seen_in, first = _multiples(times, step), _multiples(edges, step)[0]
        if clock.times.dated and np.nextafter(end, np.inf) % 1 == 0:
            edges[1] -= 1e-6  # The midnight after a day is not part of it.
        stop = 1 - _multiples(-edges, step)[1]
    if stop <= first:
        raise InputError(
            "step: no period ends within these times. Use a shorter step, or a later `end`."
        )
    limits.require("step", stop - first, limits.RECORDS, "periods", "Use a longer one.")
    numbers = np.arange(first, stop)
    if isinstance(step, str):
        return Periods(seen_in - first, as_dates(last_days(numbers, step)))
    if clock.surely_dates and step % 1 == 0:
        return Periods(seen_in - first, as_dates(floats(numbers * step)))
    if stamped and abs(step * 86_400 - round(step * 86_400)) < 1e-9 < step * 86_400:
        return Periods(seen_in - first, _as_stamps(clock, floats(numbers * step)))
    return Periods(seen_in - first, objects(as_label(float(f"{n * step:.15g}")) for n in numbers))


def _as_number(clock: Clock, step: str) -> float:
    if step in DAYS_IN and clock.times.unit == "day":
        raise InputError(
            f'step: "{step}" needs full dates, but the times are not. Give it as a number of days.'
        )
    return clock.length_of(step, "step")


def _are_months(days: Floats) -> bool:
    """A sheet turns 2023-12 into 1 December, so a monthly log has only firsts of months."""
    firsts = (last_days(period_of(d, "month") - 1, "month") + 1 == d for d in (days[-9:], days))
    return all(each.all() for each in firsts) and len(np.unique(days)) > 2


def _as_stamps(clock: Clock, days: Floats) -> Array:
    """As text. Zoned times keep the first row's offset, so that no hour is skipped or repeated."""
    moments = np.datetime64(EPOCH, "s") + ints(np.rint(days * 86_400))
    zone = ""
    if (absolute := clock.times.absolute) is not None:
        minutes = round(1440 * (clock.times.values[0] - absolute[0]))
        zone = f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"
    return objects(text.replace("T", " ") + zone for text in moments.astype(str).tolist())


def follows_wall_clock(step: str | float) -> bool:
    """Days end at local midnight. Shorter steps must not feel the clocks change."""
    return step in DAYS_IN if isinstance(step, str) else step >= 1


def _multiples(times: Floats, step: float) -> Ints:
    """The first multiple at or after each time. 0.3 is the third multiple of 0.1."""
    ratios = (times / step).clip(-2e15, 2e15)
    return ints(np.ceil(ratios - 1e-9 - 4e-16 * abs(ratios)))
