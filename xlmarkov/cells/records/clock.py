"""Real times that need no regular step: which reading they have, and other times beside them."""

import contextlib
from dataclasses import dataclass

import numpy as np

from xlmarkov.cells.block import Block, Range, as_block
from xlmarkov.cells.records.spacing import find_spacing
from xlmarkov.cells.records.times import Times, read_times, shown_time
from xlmarkov.cells.values.cell import Kind, quoted
from xlmarkov.cells.values.dates import EPOCH
from xlmarkov.cells.values.scalars import Bounds, keyword, read_cell, read_number
from xlmarkov.core.arrays import Array, Flags, Floats, Ints, floats, ints
from xlmarkov.errors import InputError

DAYS_IN = {"day": 1.0, "week": 7.0, "month": 365.25 / 12, "quarter": 365.25 / 4, "year": 365.25}
LAST_DAY = 2_958_465  # 31 December 9999.
_MONTHS_IN = {"month": 1, "quarter": 3, "term": 4, "half-year": 6, "year": 12}
_ENOUGH = 8  # Rows, for their order or their digits to be no accident.
_DAY_ZERO = np.datetime64(EPOCH, "D")


@dataclass(frozen=True)
class Clock:
    """The reading of a column of times. Dates are serial numbers, as a sheet holds them."""

    times: Times

    @property
    def may_be_dates(self) -> bool:
        return self.times.unit == "day" and self.times.weekdays

    @property
    def elapsed(self) -> Floats:
        """The times, with no jump where the clocks changed."""
        wall, absolute = self.times.values, self.times.absolute
        return wall if absolute is None else absolute + (wall[0] - absolute[0])

    @property
    def whole_days(self) -> bool:
        return self.may_be_dates and not (self.times.values % 1).any()

    def moment(self, source: Range, name: str) -> float:
        """One time, spelled as the column's are or in any clear way."""
        cell, block = read_cell(source, name), as_block(source, name)
        number = block.kinds[0, 0] == Kind.NUMBER
        if number and self.times.literal:
            return float(block.loose_numbers[0, 0])
        readings = list(map(_on_calendar, read_times(block, np.zeros(1, np.int64))))
        found = [each for each in readings if each.name == self.times.name]
        if not found and self.may_be_dates:
            found = [each for each in readings if each.dated and not each.weak]
            found = [each for each in found if each.literal] or found
        if len({float(each.values[0]) for each in found}) != 1:
            like = "a date such as 2024-01-31" if self.times.dated else "one like the times"
            raise InputError(f"{name}: {quoted(cell)} is not clearly a time. Give {like}.")
        return float(found[0].values[0])

    def through(self, end: float) -> float:
        """Among times of day, a date as the end takes in all of that day."""
        timed = self.times.dated and not self.whole_days
        return float(np.nextafter(end + 1, 0)) if timed and end % 1 == 0 else end

    def require_dates(self, name: str, unit: str, remedy: str) -> None:
        if not self.may_be_dates:
            if self.times.literal and self.times.values.min() > 1e8:
                remedy += " A Unix time t in seconds is the date t/86400+25569."
            raise InputError(f'{name}: "{unit}" needs dates, but the times are not. {remedy}')

    def unit(self, per: Range) -> tuple[float, str]:
        """The length of the unit that rates are for, and its name."""
        if per is None:
            return 1.0, "day" * (
                self.times.unit == "day" and (self.times.dated or not self.times.literal)
            )
        if (name := keyword(per).removesuffix("s")) in DAYS_IN:
            if self.times.unit != "day":
                remedy = f"If they are {name}s, leave it out; if days, give {DAYS_IN[name]:g}."
                self.require_dates("per", name, remedy)
            return DAYS_IN[name], name
        try:
            length = read_number(per, "per", Bounds(1e-30, 1e30))
        except InputError as error:
            raise InputError(f"{error} It may also be {', '.join(DAYS_IN)}.") from None
        return length, f"{length:g}" + " days" * self.times.dated


def read_clock(block: Block, readings: list[Times], members: Ints) -> Clock:
    """The reading that the evidence favours. With no step to go by, doubt is refused."""
    likely = [each for each in readings if not each.weak] or readings
    if (plain := likely[-1]).literal:
        likely = [each for each in likely[:-1] if _plainly_spelled(each, plain)] or [plain]
    if all(np.array_equal(each.values, likely[0].values) for each in likely[1:]):
        return Clock(_on_calendar(likely[0]))
    with contextlib.suppress(InputError):
        if regular := find_spacing(block, readings, members).times:
            return Clock(_on_calendar(regular))
    order = np.argsort(members, kind="stable")
    within = np.diff(members[order]) == 0
    turns = [np.sign(np.diff(each.values[order])[within]) for each in likely]
    tidy = [each for each, turn in zip(likely, turns) if not (1 in turn and -1 in turn)]
    if len(tidy) == 1 and within.sum() >= _ENOUGH:
        return Clock(_on_calendar(tidy[0]))
    raise block.error(
        f"times such as {shown_time(block, 0)} could be {likely[0].name} or {likely[1].name}. "
        "Write them as 2024-01-31."
    )


def _plainly_spelled(times: Times, plain: Times) -> bool:
    """Whether numbers such as 20240131, 202401 or 2024.01 are more than an accident."""
    if plain.values.min() > 110_000 and len(np.unique(plain.values[:1000])) > 1:
        return True
    return times.unit in _MONTHS_IN and len(np.unique(plain.values)) >= _ENOUGH


def _on_calendar(times: Times) -> Times:
    """A numbered period as the date on which it starts."""
    if times.unit not in _MONTHS_IN:
        return times
    months = ints(times.values - 1) * _MONTHS_IN[times.unit] - 12 * 1970
    return Times(_serial(months.astype("M8[M]")), times.name, "day")


def _serial(dates: Array) -> Floats:
    return floats((dates.astype("M8[D]") - _DAY_ZERO).astype(np.int64))


def period_of(days: Floats, unit: str) -> Ints:
    """The number of the day, week (Monday to Sunday), month, quarter or year of each date."""
    whole = ints(np.floor(days + 1e-9))
    if unit not in _MONTHS_IN:
        return ints((whole - 2) // int(DAYS_IN[unit]))
    return ints((_DAY_ZERO + whole).astype("M8[M]").astype(np.int64) // _MONTHS_IN[unit])


def last_days(periods: Ints, unit: str) -> Floats:
    if unit not in _MONTHS_IN:
        return floats((periods + 1) * DAYS_IN[unit] + 1)
    return _serial(((periods + 1) * _MONTHS_IN[unit]).astype("M8[M]")) - 1


def read_date(source: Range, name: str) -> int:
    """One day, with no column of times to say how it is spelled."""
    block = as_block(source, name)
    read_cell(block, name)
    if block.kinds[0, 0] == Kind.NUMBER:
        plain = read_times(block, np.zeros(1, np.int64))[-1]
        if plain.literal and plain.unit == "day":
            return int(plain.values[0])
    try:
        return int(Clock(Times(np.zeros(1), "dates", "day")).moment(block, name) // 1)
    except InputError:
        raise InputError(
            f"{name}: {quoted(block.values[0, 0])} is not clearly a date. "
            "Give one such as 2024-01-31."
        ) from None


def months_of(days: Array) -> Ints:
    """Each date's month, from 0 for January."""
    return period_of(days, "month") % 12


def are_anniversaries(days: Floats, date: int) -> Flags:
    """Whether each day has that date's month and day. 1 March stands in for 29 February."""
    month = period_of(floats([date]), "month")
    into = date - last_days(month - 1, "month")
    return np.asarray(
        days - last_days(period_of(days, "year") * 12 + month % 12 - 1, "month") == into
    )


def as_dates(days: Floats) -> Array:
    """Whole days as text, which every host shows as a date and every formula reads as one."""
    return (_DAY_ZERO + ints(days)).astype(str).astype(object)
