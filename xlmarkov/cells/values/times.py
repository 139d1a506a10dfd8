"""Turns a column of times, however spelled, into whole steps."""

import datetime
import re
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from xlmarkov.cells.block import Block, factorize
from xlmarkov.cells.values.cell import Cell, Kind, quoted, tidy
from xlmarkov.core.arrays import Array, Flags, Floats, Ints, first, floats

EPOCH = datetime.datetime(1899, 12, 30)  # Day 0 of spreadsheets' serial dates.
_DAY = datetime.timedelta(days=1)
_SERIAL_DATES = (3_000, 110_000)  # Plain numbers in this range may be dates, 1908 to 2201.
_SLACK = 1e-3  # Of a step, for times stored as fractions of a day.
_FEWEST_SINGLE_STEPS = 0.2  # A rarer "step" is a coincidence among irregular times.
_QUARTER = re.compile(r"(\d{4}) ?Q([1-4])|Q([1-4]) ?(\d{4})", re.IGNORECASE)
_DATES = (
    "%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%Y %m", "%m %Y", "%YM%m",
    *(form.replace("%b", month) for month in ("%b", "%B") for form in (
        "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %Y", "%Y %b %d", "%Y %b", "%b %y", "%d%b%Y",
    )),
)  # fmt: skip
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def _iso(text: str) -> datetime.datetime:
    return datetime.datetime.fromisoformat(text)


def _words(text: str) -> str:
    return re.sub(r"[-/.,\s]+", " ", text)


def _quarter(text: str) -> datetime.datetime:
    if not (match := _QUARTER.fullmatch(_words(text))):
        raise ValueError(text)
    return datetime.datetime(int(match[1] or match[4]), 3 * int(match[2] or match[3]) - 2, 1)


def _week(text: str) -> datetime.datetime:
    return datetime.datetime.strptime(f"{_words(text)} 1", "%G W%V %u")


def _formatted(form: str, text: str) -> datetime.datetime:
    return datetime.datetime.strptime(_words(text), form)


def _spellings(text: str) -> Iterator[Callable[[str], datetime.datetime]]:
    """The ways of writing a time that fit this text."""
    if len(text) > 40 or not re.search(r"\d", text):
        return
    clocks = _CLOCKS[1:] if ":" in text else _CLOCKS[:1]
    forms = [(date + clock).strip() for date in (*_DATES, "") for clock in clocks]
    parsers: list[Callable[[str], datetime.datetime]] = [_iso, _quarter, _week]
    parsers += [partial(_formatted, form) for form in forms]
    for parse in parsers:
        try:
            parse(text)
        except ValueError:
            continue
        yield parse
        if parse is _iso:
            return


def spells_time(cell: Cell) -> bool:
    return isinstance(cell, str) and any(_spellings(tidy(cell)))


def _days(cell: Cell, absolute: bool = False) -> float:
    if isinstance(cell, np.datetime64):
        cell = cell.astype("M8[us]").item()
    if isinstance(cell, datetime.timedelta):
        return cell / _DAY
    if isinstance(cell, datetime.time):
        cell = datetime.datetime.combine(EPOCH, cell)
    if not isinstance(cell, datetime.datetime):
        cell = datetime.datetime.combine(cell, datetime.time())
    offset = (absolute and cell.utcoffset()) or datetime.timedelta()
    return float((cell.replace(tzinfo=None) - offset - EPOCH) / _DAY)


def _readings(block: Block, used: Flags) -> list[tuple[Floats, bool]]:
    """Each way to read the used rows as numbers, and whether those could be dates."""
    if block.values.dtype.kind == "M":
        days = (block.values[used, 0] - np.datetime64(EPOCH)) / np.timedelta64(1, "D")
        return [(days, True)]
    kinds, numbers = block.kinds[:, 0], block.loose_numbers[used, 0]
    if (errors := used & (kinds == Kind.ERROR)).any():
        raise block.not_a_number(first(errors))
    if not (dated := kinds[used] != Kind.NUMBER).any():
        return [_numeric_reading(block, numbers)]
    cells, place = factorize(block.values[used, 0][dated].tolist())
    cells = [cell.start_time if hasattr(cell, "start_time") else cell for cell in cells]  # Periods.
    texts = [tidy(cell) for cell in cells if isinstance(cell, str)]
    if (odd := next((cell for cell in cells if not _is_time(cell)), None)) is not None:
        raise _not_a_time(block, odd)
    readings, failed = [], texts[0] if texts else None
    for parse in _spellings(texts[0]) if texts else [_iso]:
        moments = []
        try:
            for cell in cells:
                moments.append(parse(tidy(cell)) if isinstance(cell, str) else cell)
        except ValueError:
            failed = cells[len(moments)]
            continue
        days = numbers.copy()
        # Zoned times are regular by the clock if daily, and in absolute time if hourly.
        for absolute in (False, True)[: 1 + bool(getattr(moments[0], "tzinfo", None))]:
            days[dated] = floats([_days(moment, absolute) for moment in moments])[place]
            if not (days % 1).any():
                break
        readings.append((days, True))
    if not readings:
        raise _not_a_time(block, failed)
    return readings


def _is_time(cell: Cell) -> bool:
    return isinstance(
        cell, str | datetime.date | datetime.time | datetime.timedelta | np.datetime64
    )


def _not_a_time(block: Block, cell: Cell) -> Exception:
    found = [
        isinstance(other, str) and tidy(other) == tidy(str(cell)) for other in block.values.flat
    ]
    problem = f"{quoted(cell)} is not a time like the others. Use numbers or dates (2024-01-31)."
    return block.error(problem, first(np.array(found)))


def _numeric_reading(block: Block, numbers: Floats) -> tuple[Floats, bool]:
    """Numbers as they are, unless their digits spell dates: 20241, 202401 or 20240131."""
    low, high = numbers.min(), numbers.max()
    if high < 3e7 and not (numbers % 1).any():
        whole = numbers.astype(np.int64)
        for scale, periods in ((10, 4), (100, 12), (100, 53)):
            year, part = np.divmod(whole, scale)
            if 1800 <= year.min() < year.max() < 2200 and 1 <= part.min() <= part.max() <= periods:
                if periods == 53:
                    raise block.error("these look like year and week. Write them as 2024-W01.")
                return floats(year * periods + part) - year.min() * periods, False
        year, month, day = whole // 10_000, whole // 100 % 100, whole % 100
        if 1800 <= low / 1e4 <= high / 1e4 < 2200 and (abs(month - 6.5) < 6).all() and day.all():
            dates = (12 * (year - 1970) + month - 1).astype("M8[M]").astype("M8[D]") + day - 1
            if day.max() <= 31:
                return (dates - np.datetime64(EPOCH)) / np.timedelta64(1, "D"), True
    return numbers, bool(_SERIAL_DATES[0] < low and high < _SERIAL_DATES[1])


def _scales(times: Floats, dates: bool, within: Flags) -> Iterator[Floats]:
    """The clocks that the times may be regular on, the likeliest first."""
    if dates and np.ptp(times % 1) < 1e-6 and abs(times).max() < 1e7:
        days: Array = np.datetime64(EPOCH, "D") + times.astype(np.int64)
        months = days.astype("M8[M]")
        gaps = np.diff(times)[within]
        day_of_month = (days - months).astype(np.int64)
        to_month_end = ((months + 1).astype("M8[D]") - days).astype(np.int64)
        same_day = min(np.ptp(day_of_month), np.ptp(to_month_end)) <= 4
        if gaps.min() >= 25 and (same_day or (gaps % gaps.min()).any()):
            # Members of a panel may each keep their own day of the month.
            drift = np.minimum(abs(np.diff(day_of_month)), abs(np.diff(to_month_end)))[within]
            if drift.max() <= 4:
                yield floats(months.astype(np.int64))
        if gaps.min() == 1 and np.is_busday(days).all():
            yield floats(np.busday_count(days.min(), days))
    yield times


def _steps(times: Floats, dates: bool, member: Ints) -> tuple[Ints, Ints] | tuple[int, str]:
    """The order of the rows and the steps from each to the next; or a faulty row and its fault."""
    in_order = (np.diff(member) >= 0).all() and ((np.diff(times) > 0) | (np.diff(member) > 0)).all()
    order = np.arange(len(times)) if in_order else np.lexsort((times, member))
    times, within = times[order], np.diff(member[order]) == 0
    later = order[1:][within]
    steps = np.ones(len(within), np.int64)
    if not within.any():
        return order, steps
    if (repeated := np.diff(times)[within] == 0).any():
        return int(later[first(repeated)]), "is repeated within one sequence. Mend it, or give ids."
    for scale in _scales(times, dates, within):
        gaps = np.diff(scale)[within]
        single = gaps <= gaps.min() * (1 + _SLACK)
        multiples = gaps / gaps[single].mean()
        uneven = ~(abs(multiples - np.rint(multiples)) <= _SLACK) | (multiples > 1e15)
        if not uneven.any() and single.mean() >= _FEWEST_SINGLE_STEPS:
            steps[within] = np.rint(multiples)
            return order, steps
    fault = "makes the gaps irregular. Round the times to one step, or leave `times` out."
    return int(later[first(uneven if uneven.any() else single)]), fault


def read_steps(block: Block, used: Flags, member: Ints) -> tuple[Ints, Ints]:
    """The used rows in order of sequence and time, and the steps from each to the next."""
    results = [_steps(times, dates, member) for times, dates in _readings(block, used)]
    regular = [(a, b) for a, b in results if not isinstance(a, int) and not isinstance(b, str)]
    if not regular:
        row = int(np.flatnonzero(used)[results[0][0]])
        raise block.error(f"{quoted(block.values[row, 0])} {results[0][1]}", row)
    if any(not np.array_equal(a, b) for other in regular[1:] for a, b in zip(regular[0], other)):
        raise block.error(
            f"dates such as {quoted(block.values[used, 0][0])} could be day-first or month-first. "
            "Write them as 2024-01-31."
        )
    return regular[0]
