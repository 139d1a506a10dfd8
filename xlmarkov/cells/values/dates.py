"""The ways in which one cell can spell a time."""

import datetime
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from xlmarkov.cells.values.cell import Cell, parse_number, tidy

EPOCH = datetime.datetime(1899, 12, 30)  # Day 0 of spreadsheets' serial dates.
LEAP_YEAR = 2000  # Stands in for a year that is not written.
MOMENTS = (datetime.date, datetime.time, datetime.timedelta, np.datetime64)

_DAY = datetime.timedelta(days=1)
_WEEKDAYS = "(?:mon|tues?|wed|wednes|thu|thurs?|fri|sat|satur|sun)(?:day)?"
_DECORATION = re.compile(rf"^(?:{_WEEKDAYS})\W+(?=.*\d)|(?<=\d)(?:st|nd|rd|th)\b|(?<=\bsep)t\b|'")
_YEAR, _PERIOD = r"(?:fy ?)?(?P<year>\d{4}|\d\d)", r"(?P<kind>[qhs]) ?(?P<part>[1-4])"
_PERIODS = [re.compile(f"{_YEAR} ?{_PERIOD}"), re.compile(f"{_PERIOD} ?{_YEAR}")]
_PERIODS += [re.compile(f"(?P<part>[1-4])(?P<kind>[qh]) ?{_YEAR}")]
_SEASON = re.compile(r"(?:fy ?)?(\d{4}) (\d\d|\d{4})")
_NUMBERED = re.compile(r"(\D*)(\d{1,15})(\D*)")
_CLOCKS = (" %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p", " %H:%M:%S %f")


def _with_month_names(*forms: str) -> list[str]:
    return [form.replace("%b", month) for month in ("%b", "%B") for form in forms]


_DATES = [
    "%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d", "%Y %m", "%m %Y",
    "%m %y", "%y %m", "%Ym%m", "fy%y", "fy %y", *_with_month_names(
        "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y", "%b %Y", "%Y %b %d", "%Y %b", "%b %y",
        "%y %b", "%d%b%Y", "%d%b%y", "%b%Y", "%b%y",
    ),
]  # fmt: skip
_YEARLESS = ["%d %m", "%m %d", *_with_month_names("%d %b", "%b %d", "%d%b", "%b%d", "%b")]


@dataclass(frozen=True)
class Spelling:
    """One way to read text. `parse` gives a moment or a number, or raises ValueError."""

    name: str
    parse: Callable[[str], datetime.datetime | float]
    cycle: str = ""
    """What comes round again unwritten: the "year", the "week" or the "day"."""
    calendar: bool = True


def _words(text: str) -> str:
    return re.sub(r"[-/.,\s]+", " ", _DECORATION.sub("", text.casefold())).strip()


def _formatted(form: str, text: str) -> datetime.datetime:
    return datetime.datetime.strptime(_words(text), form)


def _yearless(form: str, text: str) -> datetime.datetime:
    return _formatted(f"%Y {form}", f"{LEAP_YEAR} {_words(text)}")


def _period(text: str) -> datetime.datetime:
    """2024Q1, Q1-24, 1Q24, FY24 Q1 or 2024-H2."""
    if not (match := next(filter(None, (p.fullmatch(_words(text)) for p in _PERIODS)), None)):
        raise ValueError(text)
    year = datetime.datetime.strptime(match["year"], "%y" if len(match["year"]) == 2 else "%Y")
    return year.replace(month=1 + (int(match["part"]) - 1) * (3 if match["kind"] == "q" else 6))


def _week(text: str) -> datetime.datetime:
    return datetime.datetime.strptime(f"{_words(text).replace(' ', '')} 1", "%Gw%V %u")


def _season(text: str) -> datetime.datetime:
    """A year that runs into the next: 2020/21."""
    match = _SEASON.fullmatch(_words(text))
    if not match or not str(int(match[1]) + 1).endswith(match[2]):
        raise ValueError(text)
    return datetime.datetime(int(match[1]), 1, 1)


def _weekday(text: str) -> float:
    if not re.fullmatch(_WEEKDAYS, _words(text)):
        raise ValueError(text)
    return float("mon tue wed thu fri sat sun".index(_words(text)[:3]) // 4)


def _numbered(like: str, text: str) -> float:
    """The number in a label such as `Wave 3`, whose words must be those of `like`."""
    ours, theirs = (_NUMBERED.fullmatch(_words(each).replace(" ", "")) for each in (text, like))
    if not ours or not theirs or ours.group(1, 3) != theirs.group(1, 3):
        raise ValueError(text)
    return float(ours[2])


def _name(form: str) -> str:
    fields = {"y": "year", "m": "month", "b": "month", "d": "day"}
    names = [fields[letter.lower()] for letter in re.findall("%([YymbBd])", form)]
    return f"{names[0]}-first" if len(names) == 3 else "-".join(names)


def _candidates(text: str) -> Iterator[Spelling]:
    yield Spelling("periods", _period)
    yield Spelling("weeks", _week)
    yield Spelling("years", _season)
    yield Spelling("weekdays", _weekday, "week")
    for clock in _CLOCKS if ":" in text else [""]:
        for form in _DATES:
            yield Spelling(_name(form), partial(_formatted, form + clock))
        for form in _YEARLESS:
            yield Spelling(_name(form), partial(_yearless, form + clock), "year")
        if clock:
            yield Spelling("clock times", partial(_formatted, clock.strip()), "day")


def _fits(spelling: Spelling, text: str) -> bool:
    try:
        spelling.parse(text)
    except ValueError:
        return False
    return True


ISO = Spelling("ISO dates", datetime.datetime.fromisoformat)
_MONTHS = "(?:jan|feb|mar|apr|may|ju[nl]|aug|sep|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|t?ember|ober)?"
# strptime keeps only five patterns compiled, so trying every form on other text is slow.
_DATE_LIKE = re.compile(rf"(?:[\d :]|[qhswm](?= ?\d)|fy|[ap]m|{_WEEKDAYS}|{_MONTHS})+")


@lru_cache(maxsize=1024)
def spellings(text: str) -> tuple[Spelling, ...]:
    """The ways of writing a time that fit this text."""
    if len(text) > 40:
        return ()
    if _fits(ISO, text):
        return (ISO,)
    found = []
    if _DATE_LIKE.fullmatch(_words(text)):
        found = [spelling for spelling in _candidates(text) if _fits(spelling, text)]
    numbered = Spelling("numbers", partial(_numbered, text), calendar=False)
    if not found and parse_number(text) is None and _fits(numbered, text):
        found = [numbered]
    return tuple(found)


def spells_date(cell: Cell) -> bool:
    """Whether a cell is a date or a time of day, or text that plainly writes one."""
    if not isinstance(cell, str):
        return isinstance(cell, MOMENTS) or hasattr(cell, "start_time")
    text = tidy(cell)
    return parse_number(text) is None and any(each.calendar for each in spellings(text))


def spells_time(cell: Cell, like: Cell) -> bool:
    """Whether a cell is a date, or is numbered as `like` is: `Wave 1` and `Wave 6`."""
    if isinstance(cell, str) and isinstance(like, str):
        return spells_date(cell) or any(_fits(each, tidy(cell)) for each in spellings(tidy(like)))
    return spells_date(cell)


def days_of(moment: Cell, absolute: bool = False) -> float:
    """Days since the epoch, on the wall clock or in `absolute` time."""
    if type(moment) is datetime.datetime and moment.tzinfo is None:
        return (moment - EPOCH) / _DAY
    moment = getattr(moment, "start_time", moment)  # A pandas period.
    if isinstance(moment, np.datetime64):
        moment = moment.astype("M8[us]").item()
    if isinstance(moment, datetime.timedelta):
        return float(moment / _DAY)
    if isinstance(moment, datetime.time):
        moment = datetime.datetime.combine(EPOCH, moment)
    if not isinstance(moment, datetime.datetime):
        moment = datetime.datetime.combine(moment, datetime.time())
    offset = (absolute and moment.utcoffset()) or datetime.timedelta()
    return float((moment.replace(tzinfo=None) - offset - EPOCH) / _DAY)


def moment_of(days: float) -> datetime.datetime:
    return EPOCH + datetime.timedelta(seconds=round(days * 86_400))
