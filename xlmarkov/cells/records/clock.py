"""Real times that need no regular step: their units, and other times beside them."""

from dataclasses import dataclass

import numpy as np

from xlmarkov.cells.block import Block, Range, as_block
from xlmarkov.cells.records.stamps import (
    MONTHS_IN,
    compact,
    has_time_of_day,
    period_named,
    without_utc,
)
from xlmarkov.cells.records.times import Times, read_times
from xlmarkov.cells.values.cell import Kind, quoted
from xlmarkov.cells.values.dates import EPOCH
from xlmarkov.cells.values.scalars import Bounds, keyword, read_cell, read_number
from xlmarkov.core.arrays import Array, Flags, Floats, Ints, floats, ints
from xlmarkov.errors import InputError

DAYS_IN = {"day": 1.0, "week": 7.0, "month": 365.25 / 12, "quarter": 365.25 / 4, "year": 365.25}
LAST_DAY = 2_958_465  # 31 December 9999.
UNITS = {"second": 1 / 86_400, "minute": 1 / 1440, "hour": 1 / 24} | DAYS_IN
_DAY_ZERO = np.datetime64(EPOCH, "D")


@dataclass(frozen=True)
class Clock:
    """The reading of a column of times. Dates are serial numbers, as a sheet holds them."""

    times: Times
    period: str = ""
    """What each time names, if it is longer than a day. Its value is the first day of that."""
    counts: str = ""
    """The unit of plain numbers, if their heading gives it."""

    @property
    def surely_dates(self) -> bool:
        """Plain numbers such as 36000 may as well be seconds, unless their heading tells."""
        return self.times.dated and (not self.times.literal or self.counts == "day")

    @property
    def own_unit(self) -> str:
        """What the times count, if a user who names a unit can be taken to know it."""
        values = self.times.values
        if self.counts or self.times.unit == "day":
            return self.counts or "day"
        return "year" * bool(self.times.literal and 1900 <= values.min() <= values.max() <= 2100)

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

    @property
    def _may_be_seconds(self) -> bool:
        """Serial dates with times of day would not all be round decimals."""
        if self.counts or not (self.times.literal and self.times.unit == "day"):
            return False
        scaled = 1000 * self.times.values
        return bool(abs(scaled - np.rint(scaled)).max() < 1e-6)

    def moment(self, source: Range, name: str) -> float:
        """One time, spelled as the column's are or in any clear way. A period is its first day."""
        return self._moment(source, name)[0]

    def closing(self, source: Range) -> float:
        """The last time that `end` takes in. A period, or a date alone, counts in full."""
        end, period = self._moment(source, "end")
        end = last_day(end, period)
        whole = end % 1 == 0 and not has_time_of_day(read_cell(source, "end"))
        timed = self.times.dated and not self.whole_days
        return float(np.nextafter(end + 1, 0)) if timed and whole else end

    def _moment(self, source: Range, name: str) -> tuple[float, str]:
        read_cell(source, name)
        block = as_block(source, name)
        block = without_utc(block) if self.times.absolute is None else block
        if block.kinds[0, 0] == Kind.NUMBER:
            number = float(block.loose_numbers[0, 0])
            if self.may_be_dates and (stamp := compact(block)):
                return float(stamp.values[0]), ""
            if self.times.literal:
                # Beside serial dates, 20231231 is a date too, and not one 55,000 years on.
                if self.times.dated and number > 180_000:
                    try:
                        return _CALENDAR._moment(block, name)
                    except InputError:
                        if self.surely_dates:
                            raise
                return number, ""
        found = self.reading_of(block, name)
        time = float(on_calendar(found).values[0])
        if self.times.name == "clock times" and time < self.times.values.min():
            time += self.times.values.max() >= 1
        return time, period_named(block, found)

    def reading_of(self, block: Block, name: str) -> Times:
        """The one reading of a cell that goes with the column's."""
        readings = read_times(block, np.zeros(1, np.int64))
        found = [each for each in readings if each.name == self.times.name]
        if not found and self.times.name == "clock times":
            found = [each for each in readings if 0 <= each.values[0] < 1]
        if not found and self.may_be_dates:
            found = [each for each in readings if on_calendar(each).dated and not each.weak]
            found = [each for each in found if each.literal] or found
        if len({float(on_calendar(each).values[0]) for each in found}) != 1:
            like = "a date such as 2024-01-31" if self.times.dated else "one like the times"
            cell = quoted(block.values[0, 0])
            raise InputError(f"{name}: {cell} is not clearly a time. Give {like}.")
        return found[0]

    def length_of(self, unit: str, name: str) -> float:
        """How many of the times' own units make this one."""
        if UNITS[unit] < 1 and self._may_be_seconds:
            raise InputError(
                f'{name}: "{unit}" needs the times\' own unit, but they could be dates or not. '
                'Head their column "date", "seconds", "minutes" or "hours".'
            )
        if self.own_unit:
            return UNITS[unit] / UNITS[self.own_unit]
        remedy = f"Give how many of their units make one {unit}: 1 if they count {unit}s."
        if self.times.literal and (least := self.times.values.min()) > 1e8:
            k = int(np.searchsorted([1e11, 1e14, 1e17], least))
            each, scale = ("", "milli", "micro", "nano")[k], f"e{3 * k}" * (k > 0)
            remedy += f" A Unix time t in {each}seconds is the date t/86400{scale}+25569."
        raise InputError(f'{name}: "{unit}" needs dates, but the times are not. {remedy}')

    def unit(self, per: Range) -> tuple[float, str]:
        """The length of the unit that rates are for, and its name."""
        own = self.counts or "day" * (self.times.unit == "day" and not self.times.literal)
        if per is None:
            return 1.0, own
        if (name := unit_named(per)) in UNITS:
            return self.length_of(name, "per"), name
        try:
            length = read_number(per, "per", Bounds(1e-30, 1e30))
        except InputError as error:
            raise InputError(f"{error} It may also be {', '.join(UNITS)}.") from None
        return length, own if length == 1 else f"{length:g}" + f" {own}s" * bool(own)


_CALENDAR = Clock(Times(np.zeros(1), "dates", "day"))


def unit_named(source: Range) -> str:
    """A word such as years, yearly or annual, as the unit's own name."""
    word = keyword(source)
    return {"daily": "day", "annual": "year"}.get(word, word.removesuffix("ly").removesuffix("s"))


def on_calendar(times: Times) -> Times:
    """A numbered period as the date on which it starts."""
    if times.unit not in MONTHS_IN:
        return times
    months = ints(times.values - 1) * MONTHS_IN[times.unit] - 12 * 1970
    return Times(_serial(months.astype("M8[M]")), times.name, "day")


def _serial(dates: Array) -> Floats:
    return floats((dates.astype("M8[D]") - _DAY_ZERO).astype(np.int64))


def period_of(days: Floats, unit: str) -> Ints:
    """The number of the day, week (Monday to Sunday), month, quarter or year of each date."""
    whole = ints(np.floor(days + 1e-9))
    if unit not in MONTHS_IN:
        return ints((whole - 2) // int(DAYS_IN[unit]))
    return ints((_DAY_ZERO + whole).astype("M8[M]").astype(np.int64) // MONTHS_IN[unit])


def last_days(periods: Ints, unit: str) -> Floats:
    if unit not in MONTHS_IN:
        return floats((periods + 1) * DAYS_IN[unit] + 1)
    return _serial(((periods + 1) * MONTHS_IN[unit]).astype("M8[M]")) - 1


def last_day(start: float, period: str) -> float:
    """That of the period that begins on this day. With no period, the time itself."""
    if period not in MONTHS_IN:
        return start + 6 * (period == "week")
    return float(last_days(period_of(floats([start]), "month") + MONTHS_IN[period] - 1, "month")[0])


def read_date(source: Range, name: str) -> int:
    """One day, with no column of times to say how it is spelled."""
    block = as_block(source, name)
    read_cell(block, name)
    if block.kinds[0, 0] == Kind.NUMBER:
        plain = read_times(block, np.zeros(1, np.int64))[-1]
        if plain.literal and plain.unit == "day":
            return int(plain.values[0])
    try:
        return int(on_calendar(_CALENDAR.reading_of(block, name)).values[0] // 1)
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
