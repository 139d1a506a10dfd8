"""A column of times as real times: every reading that its cells allow."""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from xlmarkov.cells.block import Block, factorize
from xlmarkov.cells.values import dates
from xlmarkov.cells.values.cell import Cell, Kind, as_label, quoted, tidy
from xlmarkov.cells.values.dates import EPOCH, Spelling
from xlmarkov.cells.values.words import mentions
from xlmarkov.core.arrays import Array, Flags, Floats, Ints, first, floats, ints, objects

_SERIAL_DATES = (3_000, 110_000)  # Plain numbers in this range may be dates, 1908 to 2201.
_SURELY_DATES = 25_000  # From 1968, a message shows them as dates.
_COUNTER_CYCLES = ((1, 12), (0, 23), (1, 24), (1, 52), (1, 53), (0, 99))
_PERIODS = {"semester": 2, "half": 2, "quarter": 4, "month": 12, "week": 53, "day": 366}
_PERIOD_NAMES = {2: "half-year", 3: "term", 4: "quarter", 12: "month"}


@dataclass(frozen=True)
class Times:
    """One reading. With the `unit` "day", the values are serial dates."""

    values: Floats
    name: str
    unit: str = ""
    literal: bool = False
    """Whether these are just the numbers in the cells."""
    weak: bool = False
    """Whether plain numbers often look like this, so that it must explain a gap to be chosen."""
    weekdays: bool = True
    """Whether the day of the week is known."""
    absolute: Floats | None = None
    """For zoned times, the same moments with no clock changes."""

    @property
    def dated(self) -> bool:
        """Whether to show them as dates."""
        counters = self.literal and self.values.min() < _SURELY_DATES
        return self.unit == "day" and self.weekdays and not counters


def shown_time(block: Block, row: int) -> str:
    """A row's time for a message. A sheet shows serial numbers as dates."""
    cells = block.values[row].tolist()
    if len(cells) > 1:
        return quoted("-".join(str(as_label(cell)) for cell in cells))
    if isinstance(cells[0], int | float) and _SURELY_DATES < cells[0] < _SERIAL_DATES[1]:
        return quoted(dates.moment_of(cells[0]))
    return quoted(cells[0])


def read_times(block: Block, members: Ints) -> list[Times]:
    """The readings of rows that all have a time. `members` says which rows run together."""
    if block.shape[1] > 1:
        return _joined(block, members)
    if block.values.dtype.kind == "M":
        return [Times(_serial(block.values[:, 0]), "dates", "day")]
    kinds, numbers = block.kinds[:, 0], block.loose_numbers[:, 0]
    if (errors := kinds == Kind.ERROR).any():
        raise block.not_a_number(first(errors))
    if (written := kinds != Kind.NUMBER).any():
        return _written(block, written, members)
    found = [*_spelled_in_digits(block, numbers, members), *_from_numbers(numbers, members)]
    if isinstance(cell := block.values[0, 0], str) and "." in cell and dates.spellings(tidy(cell)):
        # As text, 2023.1 and 2023.10 are different months.
        as_text = _written(block, ~written, members, quiet=True)
        found = [*(replace(times, weak=True) for times in as_text), *found]
    return found


def _serial(moments: Array) -> Floats:
    return floats((moments - np.datetime64(EPOCH)) / np.timedelta64(1, "D"))


def _from_numbers(numbers: Floats, members: Ints) -> list[Times]:
    """The numbers as they are and, if they wrap as months or hours do, running on."""
    low, high = numbers.min(), numbers.max()
    unit = "day" if _SERIAL_DATES[0] < low and high < _SERIAL_DATES[1] else ""
    plain = Times(numbers, "plain numbers", unit, literal=True)
    if low >= 0 and high < 1 and _is_whole(numbers * 1440):
        onward = _run_on(numbers, 1, members)
        if onward is not None and onward.max() >= 1 and not _repeats(numbers, members):
            return [Times(onward, "clock times", "day", weekdays=False)]
    elif (float(low), float(high)) in _COUNTER_CYCLES and _is_whole(numbers):
        onward = _run_on(numbers, high - low + 1, members)
        if onward is not None and onward.max() > high and not _repeats(numbers, members):
            wrapped = Times(onward, f"running on from {high:g} to {low:g}")
            return [replace(plain, literal=False), wrapped]
    return [plain]


def _is_whole(numbers: Floats) -> bool:
    return bool((abs(numbers - np.rint(numbers)) < 1e-6).all())


def _repeats(numbers: Floats, members: Ints) -> bool:
    return len(np.unique(members * 128.0 + numbers)) < len(numbers)


def _run_on(values: Floats, cycle: float, members: Ints) -> Floats | None:
    """Times that come round again, with cycles added; None unless the rows run one way."""
    order = np.argsort(members, kind="stable")
    within, moves = np.diff(members[order]) == 0, np.diff(values[order])
    for sign in (1, -1) if within.any() else ():
        gaps = (sign * moves[within]) % cycle
        steady = len(gaps) > 4 and (gaps < 1.001 * gaps.min()).mean() >= 0.8
        if gaps.min() > 0 and gaps.min() < cycle / 2 and (steady or gaps.max() < cycle / 2):
            turns = np.append(0, np.cumsum(within & (sign * moves < 0)))
            starts = np.maximum.accumulate(np.where(np.append(True, ~within), turns, 0))
            turns = sign * (turns - starts)
            onward = np.empty(len(values))
            onward[order] = values[order] + cycle * (turns - turns.min())
            return onward
    return None


def _unwrapped(values: Floats, cycle: float, members: Ints) -> Floats:
    """Times of day, or days with no year. Out of order, they start after any long pause."""
    if (onward := _run_on(values, cycle, members)) is not None:
        return onward
    distinct = np.unique(values)
    pauses = np.diff(distinct, append=distinct[0] + cycle)
    if pauses[-1] < cycle / 12 < pauses.max() or pauses[:-1].max(initial=0) > cycle / 2:
        return floats(values + cycle * (values <= distinct[pauses.argmax()]))
    return values


def _written(block: Block, rows: Flags, members: Ints, quiet: bool = False) -> list[Times]:
    """Dates and text, among which any plain numbers are serial dates."""
    cells, place = factorize(block.values[rows, 0].tolist())
    cells = [tidy(cell) if isinstance(cell, str) else cell for cell in cells]
    texts = [cell for cell in cells if isinstance(cell, str)]
    found: list[Times] = []
    # If the first text is the odd one out, the last shows how the others are written.
    failed, spellings = 0, [dates.ISO]
    if texts:
        spellings = list(dates.spellings(texts[0]) or dates.spellings(texts[-1]))
        failed = cells.index(texts[0]) * (not spellings)
    for spelling in spellings:
        moments = _parsed(cells, spelling)
        if len(moments) < len(cells):
            failed = max(failed, len(moments))
        elif spelling.calendar and spelling.cycle != "week":
            found.append(_on_calendar(block, rows, moments, place, spelling, members))
        elif rows.all() and len(texts) == len(cells):
            found += _counted(block, floats(moments)[place], spelling, members)
    if not found and not quiet:
        problem = "is not a time like the others. Use numbers, or dates such as 2024-01-31."
        row = int(np.flatnonzero(rows)[first(place == failed)])
        raise block.error(f"{quoted(cells[failed])} {problem}", row)
    return found


def _parsed(cells: list[Cell], spelling: Spelling) -> list[Cell]:
    """The moments, as far as the first cell that does not fit."""
    moments = []
    for cell in cells:
        if not isinstance(cell, str) and not dates.spells_date(cell):
            break
        try:
            moments.append(spelling.parse(cell) if isinstance(cell, str) else cell)
        except ValueError:
            break
    return moments


def _counted(block: Block, numbers: Floats, spelling: Spelling, members: Ints) -> list[Times]:
    if spelling.cycle:
        week = 5 if numbers.max() < 5 else 7
        return [Times(_unwrapped(numbers, week, members), spelling.name, "weekday")]
    return [*_spelled_in_digits(block, numbers, members), *_from_numbers(numbers, members)]


def _on_calendar(
    block: Block, rows: Flags, moments: list[Cell], place: Ints, spelling: Spelling, members: Ints
) -> Times:
    def days(absolute: bool) -> Floats:
        values = block.loose_numbers[:, 0].copy()
        values[rows] = floats([dates.days_of(moment, absolute) for moment in moments])[place]
        return values

    wall = days(False)
    if spelling.cycle == "day" or isinstance(moments[0], datetime.time):
        return Times(_unwrapped(wall % 1, 1, members), spelling.name, "day", weekdays=False)
    if spelling.cycle == "year" and rows.all():
        return _without_year(wall, spelling.name, members)
    zoned = getattr(moments[0], "tzinfo", None) is not None
    return Times(wall, spelling.name, "day", absolute=days(True) if zoned else None)


def _without_year(days: Floats, name: str, members: Ints) -> Times:
    """Days given in the stand-in leap year. Without a 29 February, they move to the next."""
    leap_day = dates.days_of(datetime.date(dates.LEAP_YEAR, 2, 29))
    leap = bool((np.floor(days) == leap_day).any())
    days = days if leap else days + 365 + (days < leap_day)
    return Times(_unwrapped(days, 365 + leap, members), name, "day", weekdays=False)


def calendar_days(year: Array, month: Array, day: Array) -> Floats | None:
    """Serial dates, if every one exists."""
    if not ((year >= 1000) & (year < 2500) & (month >= 1) & (month <= 12) & (day >= 1)).all():
        return None
    months = ints(12 * (year - 1970) + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + ints(np.minimum(day, 32) - 1)
    return _serial(days) if (days.astype("M8[M]") == months).all() else None


def _spelled_in_digits(block: Block, numbers: Floats, members: Ints) -> Iterator[Times]:
    """The dates that numbers such as 20241, 2024.01, 240131, 31012024 and 31.01 may spell."""
    low, high = numbers.min(), numbers.max()
    yield from (replace(times, weak=True) for times in _rarer_spellings(numbers))
    if low < 1 or high >= 32_000_000 or not _is_whole(numbers * 100):
        return
    whole = _is_whole(numbers)
    for scale in (10, 100):
        if low / scale**whole >= 1800 and high / scale**whole < 2200:
            scaled = numbers if whole else numbers * scale
            year, part = np.divmod(ints(np.rint(scaled)), scale)
            if whole and part.max() > 12 and np.isin(part, (10, 20, 30, 40)).all():
                part, scale = part // 10, 10  # Terms coded 202310, 202320.
            if _is_whole(scaled) and part.min() >= 1 and part.max() <= (4 if scale == 10 else 53):
                yield from _periods(block, year, part, block.top and block.top[0], scale == 100)
                if part.max() <= 12:
                    return
    digits = ints(np.rint(numbers * 100 ** (not whole)))
    if not whole and high < 32:
        a, b = np.divmod(digits, 100)
        for name, month, day in (("day-month", b, a), ("month-day", a, b)):
            if (days := calendar_days(0 * a + dates.LEAP_YEAR, month, day)) is not None:
                yield _without_year(days, name, members)
        for name, year, month in (("month-year", b, a), ("year-month", a, b)):
            if (days := calendar_days(_in_full(year), month, 0 * a + 1)) is not None:
                yield Times(days, name, "day", weak=True)
    elif whole and low >= 10_101:
        yield from _run_together(digits)


def _in_full(year: Ints) -> Ints:
    return year + np.where(year < 69, 2000, 1900)


def _rarer_spellings(numbers: Floats) -> Iterator[Times]:
    """1.2024, 12024, 2401, 2024031, 2024013109, 845 for a quarter to nine, and Unix times."""
    low, high = float(numbers.min()), float(numbers.max())
    numbers = numbers * 10_000 if low > 1.18 and high < 12.22 else numbers
    if numbers.min() < 0 or not 100 < numbers.max() < 1e13 or not _is_whole(numbers):
        return
    digits = ints(np.rint(numbers))
    low, high, one = float(digits.min()), float(digits.max()), np.ones(len(digits), np.int64)
    found: dict[str, Floats | None] = {}
    if low > 11_800 and high < 122_200:
        found["month-year"] = calendar_days(digits % 10_000, digits // 10_000, one)
    if high < 10_000:
        found["year-month"] = calendar_days(_in_full(digits // 100), digits % 100, one)
    if high < 2400 and (digits % 100).max() < 60 and not (digits % 5).any():
        found["clock times"] = digits // 100 / 24 + digits % 100 / 1440
    if low > 1_800_000 and high < 2_200_000 and (abs(digits % 1000 - 183.5) < 183).all():
        new_year = calendar_days(digits // 1000, one, one)
        found["days of the year"] = None if new_year is None else new_year + digits % 1000 - 1
    if low > 1e8 and not (digits % 3600).any():
        found["Unix times"] = 25_569 + digits / (86_400 if high < 1e10 else 86_400_000)
    if low > 1.8e9:
        hours, minutes = np.divmod(digits, 100) if high > 1e11 else (digits, 0 * one)
        days = calendar_days(hours // 10**6, hours // 10**4 % 100, hours // 100 % 100)
        found["dates and hours"] = (
            None if days is None else days + hours % 100 / 24 + minutes / 1440
        )
    yield from (Times(days, name, "day") for name, days in found.items() if days is not None)


def _run_together(digits: Ints) -> Iterator[Times]:
    span = 10_000 if digits.max() >= 1_000_000 else 100
    front, back = digits // (100 * span), digits // span % 100
    for name, year, month, day in (
        ("year-first", digits // 10_000, digits // 100 % 100, digits % 100),
        ("day-first", digits % span, back, front),
        ("month-first", digits % span, front, back),
    ):
        full_year = year if span > 100 else _in_full(year)
        if full_year.min() >= 1800 and (days := calendar_days(full_year, month, day)) is not None:
            yield Times(days, name, "day")


def _periods(block: Block, year: Ints, part: Ints, heading: Cell, padded: bool) -> Iterator[Times]:
    """A year and a numbered part of it. The heading or the largest part says how many there are."""
    most, years = int(part.max()), len(np.unique(year))
    told = [n for name, n in _PERIODS.items() if most <= n and mentions(heading, frozenset([name]))]
    count = next(iter(told), next((n for n in (12, 53) if most <= n), 366))
    if not told and most <= 4:
        count = 12 if padded else 4
        if years > 1 and part.min() == 1 < most < count:
            if mentions(heading, frozenset(["term"])) or (not padded and (most == 2 or years > 2)):
                count = most
            else:
                raise block.error(
                    f"a year may have {most} terms, or {count} {_PERIOD_NAMES[count]}s of which "
                    'the last are skipped. Head the column "term", "quarter" or "month".'
                )
    if count <= 12:
        yield Times(floats(year * count + part), f"{_PERIOD_NAMES[count]}s", _PERIOD_NAMES[count])
        return
    new_year = (year - 1970).astype("M8[Y]").astype("M8[D]")
    if count == 366:
        yield Times(_serial(new_year + part - 1), "days of the year", "day")
        return
    mondays = np.busday_offset(new_year + np.timedelta64(3, "D"), 0, "backward", "Mon")
    yield Times(_serial(mondays + 7 * (part - 1)), "ISO weeks", "day")
    # Other calendars have a week 53 in other years, or never.
    long_years = np.unique(year[part == 53])
    weeks = 52 * year + np.searchsorted(long_years, year) + part
    yield Times(floats(weeks), "weeks", "week")


def _joined(block: Block, members: Ints) -> list[Times]:
    """Year, month and day in columns of their own; or a date and a time of day."""
    columns = [block.column(k) for k in range(block.shape[1])]
    numbers = [_month_or_number(column) for column in columns]
    years = [k for k, x in enumerate(numbers) if x.min() >= 1000 and x.max() < 2500]
    found: list[Times] = []
    if len(years) == 1 and len(columns) <= 4 and all(map(_is_whole, numbers)):
        others = [k for k in range(len(columns)) if k != years[0]]
        parts = [_Part(columns[k], ints(numbers[k])) for k in others]
        found = list(_from_parts(block, ints(numbers[years[0]]), parts, years[0] == 0))
    elif len(columns) == 2 and len(years) == 1:  # Such as 2024 and Q1.
        pairs = block.values[:, [years[0], 1 - years[0]]].tolist()
        texts = objects(f"{as_label(year)} {part}" for year, part in pairs)
        return read_times(replace(columns[1 - years[0]], values=texts[:, None]), members)
    elif len(columns) == 2:
        clock = read_times(columns[1], np.arange(len(members)))[-1]
        hours = clock.values / 24 if clock.values.max() > 1 and clock.literal else clock.values % 1
        days = [each for each in read_times(columns[0], members) if each.unit == "day"]
        found = [replace(day, values=day.values + hours) for day in days if hours.max() <= 1]
    if not found:
        raise block.error(
            f"its {len(columns)} columns do not all make dates. Give one column; or the year (in "
            "four digits), a month from 1 to 12 and a day that it has. Or, for the rows as they "
            'stand, set `times` to "rows".'
        )
    return found


@dataclass(frozen=True)
class _Part:
    column: Block
    numbers: Ints

    @property
    def heading(self) -> Cell:
        """Names of months speak for themselves."""
        named = self.column.kinds[0, 0] == Kind.TEXT
        return "month" if named else self.column.top and self.column.top[0]


def _month_or_number(column: Block) -> Floats:
    """A column's numbers, or the numbers of its months; NaN if it holds neither."""
    if not column.kinds.any():
        return column.loose_numbers[:, 0]
    cells, place = factorize(column.values[:, 0].tolist())
    names = [dates.spellings(tidy(str(cell))) for cell in cells]
    if not all(found and found[0].name == "month" for found in names):
        return np.full(len(place), np.nan)
    moments: list[Cell] = [found[0].parse(tidy(cell)) for found, cell in zip(names, cells)]
    return floats([moment.month for moment in moments])[place]


def _from_parts(block: Block, year: Ints, parts: list[_Part], year_first: bool) -> Iterator[Times]:
    if len(parts) == 1:
        if parts[0].numbers.min() >= 1 and parts[0].numbers.max() <= 366:
            yield from _periods(block, year, parts[0].numbers, parts[0].heading, True)
        return
    a, b = parts[:2]
    hours = parts[2].numbers / 24 if len(parts) > 2 else 0.0
    orders = [("month before day", a, b), ("day before month", b, a)]
    headed = [order for order in orders if mentions(order[1].heading, frozenset(["month"]))]
    for name, month, day in headed or orders:
        if (days := calendar_days(year, month.numbers, day.numbers)) is not None:
            yield Times(days + hours, name, "day")
            if year_first:
                return
