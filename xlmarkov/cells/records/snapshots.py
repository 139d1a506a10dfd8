"""The fixed dates at which to take a log's states."""

from typing import NamedTuple

import numpy as np

from xlmarkov import limits
from xlmarkov.cells.block import Range
from xlmarkov.cells.records.clock import DAYS_IN, as_dates, last_days, period_of
from xlmarkov.cells.records.events import EventLog
from xlmarkov.cells.values.cell import as_label
from xlmarkov.cells.values.scalars import Bounds, keyword, read_number
from xlmarkov.core.arrays import Array, Floats, Ints, floats, ints, objects
from xlmarkov.errors import InputError

_ADJECTIVES = {"daily": "day", "annual": "year"} | {f"{unit}ly": unit for unit in DAYS_IN}


class Periods(NamedTuple):
    """The first period by whose end each row has happened, and the time that ends each."""

    seen_in: Ints
    ends: Array


def read_step(step: Range) -> str | float:
    name = _ADJECTIVES.get(keyword(step), keyword(step).removesuffix("s"))
    if name in (*DAYS_IN, "event"):
        return name
    try:
        return read_number(step, "step", Bounds(1e-30, 1e30))
    except InputError as error:
        raise InputError(f"{error} It may also be {', '.join(DAYS_IN)} or event.") from None


def periods_of(log: EventLog, step: str | float, start: float | None, end: float) -> Periods:
    """Those that end from `start` to `end`."""
    clock, times = log.clock, log.histories.times
    edges = floats([times.min() if start is None else max(start, times.min()), end])
    if isinstance(step, str):
        clock.require_dates("step", step, "Give the step as a number, in the times' own unit.")
        # A date with no time of day stands for the whole day.
        past = np.floor(end) + 1 if clock.whole_days else end + 1e-8
        first, stop = period_of(floats([edges[0], past]), step)
        seen_in = period_of(times, step)
    else:
        limits.require("step", abs(edges).max() / step, 1e15, "steps from 0", "Use a longer one.")
        seen_in, first = _multiples(times, step), _multiples(edges, step)[0]
        stop = 1 - _multiples(-edges, step)[1]
    if stop <= first:
        raise InputError(
            "step: no period ends within these times. Use a shorter step, or a later `end`."
        )
    limits.require("step", stop - first, limits.RECORDS, "periods", "Use a longer one.")
    numbers = np.arange(first, stop)
    if isinstance(step, str):
        return Periods(seen_in - first, as_dates(last_days(numbers, step)))
    if clock.times.dated and step % 1 == 0:
        return Periods(seen_in - first, as_dates(floats(numbers * step)))
    return Periods(seen_in - first, objects(as_label(float(f"{n * step:.15g}")) for n in numbers))


def _multiples(times: Floats, step: float) -> Ints:
    """The first multiple at or after each time. 0.3 is the third multiple of 0.1."""
    ratios = (times / step).clip(-2e15, 2e15)
    return ints(np.ceil(ratios - 1e-9 - 4e-16 * abs(ratios)))
