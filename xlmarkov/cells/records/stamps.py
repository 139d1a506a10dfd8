"""How logs stamp their rows: in digits alone, with a zone's name, or with a whole period."""

import datetime
import re
from dataclasses import replace

import numpy as np

from xlmarkov.cells.block import Block, factorize
from xlmarkov.cells.records.times import Times, calendar_days
from xlmarkov.cells.values.cell import Cell, Kind
from xlmarkov.core.arrays import ints, objects

MONTHS_IN = {"month": 1, "quarter": 3, "term": 4, "half-year": 6, "year": 12}
_UTC = re.compile(r"(?<=[\dM])\s*(?:UTC|GMT)\s*$", re.IGNORECASE)
_PERIOD_READINGS = {
    "year-month": "month", "month-year": "month", "year": "year", "years": "year",
    "weeks": "week", "ISO weeks": "week",
}  # fmt: skip
_PANDAS_PERIODS = {"W": "week", "M": "month", "Q": "quarter", "Y": "year", "A": "year"}


def without_utc(block: Block) -> Block:
    """The times without "UTC", if all of their text ends with it."""
    if block.values.dtype != object or block.shape[1] > 1:
        return block
    if not _UTC.search(str(block.values[0, 0])):
        return block
    cells, place = factorize(block.values[:, 0].tolist())
    if not all(_UTC.search(cell) for cell in cells if isinstance(cell, str) and cell.strip()):
        return block
    plain = objects(_UTC.sub("", cell) if isinstance(cell, str) else cell for cell in cells)
    return replace(block, values=plain[place][:, None])


def compact(block: Block) -> Times | None:
    """Numbers such as 2023013115, 202301311530 and 20230131153000, if that is what they are."""
    if block.shape[1] > 1 or block.values.dtype.kind == "M":
        return None
    if block.part(slice(1)).kinds[0, 0] != Kind.NUMBER:
        return None
    numbers = block.loose_numbers[:, 0]
    if not 1.9e7 < numbers.min() <= numbers.max() < 2.2e13 or numbers.max() < 1.9e9:
        return None
    digits = ints(numbers) * 100 ** (3 - np.searchsorted([1e8, 1e10, 1e12], numbers))
    year = digits // 10**10
    month, day, hour, minute, second = (digits // 100**k % 100 for k in (4, 3, 2, 1, 0))
    if (numbers % 1).any() or year.min() < 1900 or year.max() >= 2200:
        return None
    months = ints(12 * (year - 1970) + month - 1).astype("M8[M]")
    lengths = ints((months + np.timedelta64(1, "M")).astype("M8[D]") - months.astype("M8[D]"))
    valid = (month >= 1) & (month <= 12) & (day >= 1) & (day <= lengths)
    valid &= (hour < 24) & (minute < 60) & (second < 60)
    if numbers.max() > 1e11 and valid.mean() >= 0.75:  # Ten digits may be a Unix time.
        block.refuse(~valid, "is not a date and time, as the others are. Mend it.")
    if not valid.all() or (days := calendar_days(year, month, day)) is None:
        return None
    return Times(days + (3600 * hour + 60 * minute + second) / 86_400, "timestamps", "day")


def period_named(block: Block, times: Times) -> str:
    """The period, such as a month, that each cell names; nothing if they name days or moments."""
    cell = block.values[0, 0]
    if times.unit in MONTHS_IN:
        return times.unit
    if block.frame is not None:
        cell = np.ravel(block.frame.iloc[:1].astype(object))[0]
    if hasattr(cell, "start_time"):
        return _PANDAS_PERIODS.get(cell.freqstr[0], "")
    if isinstance(cell, np.datetime64):
        return {"M": "month", "Y": "year"}.get(np.datetime_data(cell.dtype)[0], "")
    text = cell.strip().casefold() if isinstance(cell, str) else ""
    if times.name == "periods":
        return "quarter" if "q" in text else "half-year"
    if re.fullmatch(r"\d{4}-?w\d\d", text):
        return "week"
    return _PERIOD_READINGS.get(times.name, "") * times.weekdays


def has_time_of_day(cell: Cell) -> bool:
    """Whether a cell says when in the day it is, even if that is midnight."""
    if isinstance(cell, np.datetime64):
        return np.datetime_data(cell.dtype)[0] not in ("Y", "M", "W", "D")
    if isinstance(cell, str):
        return bool(re.search(r":|\dT\d|\d{10}", cell))
    if isinstance(cell, int | float | np.integer):
        return bool(cell > 1e9)
    return isinstance(cell, datetime.datetime | datetime.time | datetime.timedelta)
