"""What a single cell holds, whichever host it came from."""

import datetime
import enum
import functools
import math
import re
import sys
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

type Cell = Any
type Rows = list[list[Cell]]
type Label = str | int | float | bool

NOT_AVAILABLE = "#N/A"
# Excel's CVErr numbers. Through COM an error arrives as the integer COM_ERROR_BASE + number.
ERROR_NUMBERS = {
    "#NULL!": 2000, "#DIV/0!": 2007, "#VALUE!": 2015, "#REF!": 2023, "#NAME?": 2029,
    "#NUM!": 2036, NOT_AVAILABLE: 2042, "#GETTING_DATA": 2043, "#SPILL!": 2045, "#CONNECT!": 2046,
    "#BLOCKED!": 2047, "#UNKNOWN!": 2048, "#FIELD!": 2049, "#CALC!": 2050, "#BUSY!": 2051,
}  # fmt: skip
COM_ERROR_BASE = -2146828288
_COM_ERRORS = {COM_ERROR_BASE + number: text for text, number in ERROR_NUMBERS.items()}

_PLAIN = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")
_DECIMAL_COMMA = re.compile(r"[+-]?(?:\d+|[1-9]\d{0,2}(?:[. ']\d{3})+),\d+(?:[eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([, '])\d{3}(?:\1\d{3})*(?:\.\d+)?")
_DOT_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:\.\d{3})+")
_CODE = re.compile(r"0\d+|\d+[eE]\d+|\+\d+|\d+\.|.*[ '$£€¥].*")  # Such as 007 and 2E1.
_MONEY = re.compile(r"([+-]?)([$£€¥]) ?(.+)|(.+?) ?[$£€¥]")
_ESCAPE = re.compile(r"_x(00[01][0-9A-F])_")  # How .xlsx files write control characters.
_SPOILED = re.compile(
    r"\W{0,2}\d[\d\W]*(?:[^\W\d]{1,2}[\d\W]*)?|n/?a|nan|null|\W{1,3}", re.IGNORECASE
)
HALF_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}  # East Asian forms.
_NUMERALS = HALF_WIDTH | str.maketrans("\u2212\u00a0\u202f\u2019", "-  '")
_TRUTHS = {"true": 1.0, "false": 0.0}
_INVISIBLE = "\ufeff\u200b"


class Kind(enum.IntEnum):
    NUMBER = 0
    BLANK = 1
    UNDEFINED = 2  # #N/A or NaN
    TEXT = 3
    DATE = 4
    ERROR = 5


@dataclass(frozen=True)
class CellError:
    """A true error in a sheet, such as #N/A."""

    text: str

    def __str__(self) -> str:
        return self.text


class Doubtful(str):
    """Text such as `12.345`, from a file in which its point may separate thousands."""


def interpret(cell: Cell, decimal_comma: bool | None = None) -> tuple[Kind, float]:
    """A cell's kind and, for a number, its value."""
    if isinstance(cell, str):
        text = tidy(cell)
        if not text:
            return Kind.BLANK, math.nan
        if text not in ERROR_NUMBERS:
            number = parse_number(text, decimal_comma)
            if number is None or (type(cell) is Doubtful and decimal_comma is None):
                return Kind.TEXT, math.nan
            cell = number
    if cell is None:
        return Kind.BLANK, math.nan
    if error := error_text(cell):
        return Kind.UNDEFINED if error == NOT_AVAILABLE else Kind.ERROR, math.nan
    if isinstance(cell, float | int | Real | Decimal | np.bool_):
        return Kind.NUMBER, float(cell)
    if isinstance(cell, datetime.date | datetime.time | datetime.timedelta | np.datetime64):
        return Kind.DATE, math.nan
    return Kind.TEXT, math.nan


def error_text(cell: Cell) -> str | None:
    """The error that a cell shows, if any."""
    if isinstance(cell, str):
        return cell.strip() if cell.strip() in ERROR_NUMBERS else None
    if isinstance(cell, float | np.floating | Decimal):
        return None if math.isfinite(cell) else NOT_AVAILABLE if math.isnan(cell) else "#NUM!"
    if isinstance(cell, int):
        return "#NUM!" if abs(cell) > sys.float_info.max else _COM_ERRORS.get(cell)
    if isinstance(cell, CellError):
        return cell.text
    return NOT_AVAILABLE if type(cell).__name__ in ("NAType", "NaTType") else None


def tidy(text: str) -> str:
    if "_x00" in text:
        text = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
    if text.isascii():
        return text.strip()
    return unicodedata.normalize("NFC", text).strip(_INVISIBLE).replace("\u00a0", " ").strip()


def parse_number(text: str, decimal_comma: bool | None = None) -> float | None:
    """The number that text spells: 0.25, 41%, 4,2, $1,200 or 1,234.5.

    `1,234` is a number only when `decimal_comma` says what its comma means.
    """
    if text[4:5] == "-" == text[7:8]:  # ISO dates are common, and slow to rule out below.
        return None
    if not text.isascii():
        text = text.translate(_NUMERALS)
    if text[:1].isalpha():
        return _TRUTHS.get(text.lower())
    if money := _MONEY.fullmatch(text):
        text = money[4] or money[1] + money[3]
        if money[2] in ("$", "£", "¥") and decimal_comma is None:
            decimal_comma = False
        elif decimal_comma is None and _DOT_GROUPED.fullmatch(text) and text.count(".") == 1:
            return None
    percent = text.endswith("%")
    text = text.removesuffix("%").rstrip()
    if decimal_comma and _DOT_GROUPED.fullmatch(text):
        text = text.replace(".", "")
    elif not _PLAIN.fullmatch(text):
        comma, grouped = _DECIMAL_COMMA.fullmatch(text), _GROUPED.fullmatch(text)
        if comma and (decimal_comma or not grouped):
            text = re.sub(r"[. ']", "", text).replace(",", ".")
        elif grouped and (decimal_comma is False or not comma):
            text = re.sub(r"[, ']", "", text)
        elif text.count(".") > 1 and _DOT_GROUPED.fullmatch(text):
            text = text.replace(".", "")
        else:
            return None
    # Shifting the exponent keeps 7.1% identical to 0.071; dividing by 100 does not.
    return (
        float(f"{text}e-2") if percent and "e" not in text.lower() else float(text) / 100**percent
    )


def could_head(cell: Cell) -> bool:
    """Whether a cell above numbers is a heading, not a mistyped one of them (12x, <5, n/a)."""
    if interpret(cell)[0] != Kind.TEXT:
        return False
    text = tidy(str(cell))
    return text in ("#", "%") or len(text) > 24 or not _SPOILED.fullmatch(text)


def comma_style(texts: list[str]) -> bool | None:
    """Whether these texts write decimals with a comma; None if they do not show."""
    return _decimal_mark(texts) if any("," in text for text in texts) else None


def _decimal_mark(texts: list[str]) -> bool | None:
    styles = set()
    for text in (text.translate(_NUMERALS).strip().removesuffix("%").strip() for text in texts):
        comma, grouped = _DECIMAL_COMMA.fullmatch(text), _GROUPED.fullmatch(text)
        if comma and not grouped:
            styles.add(True)
        elif not comma and (grouped or _PLAIN.fullmatch(text)):
            points = "," in text or ("." in text and not _DOT_GROUPED.fullmatch(text))
            styles.update([False] * points)
    return styles.pop() if len(styles) == 1 else None


def settled_numbers(fields: list[str], separator: str) -> dict[str, Cell]:
    """The fields of a file that only the whole of it can explain: `1,234` and `12.345`."""
    unclear = [f for f in fields if "," in f or ("." in f and _DOT_GROUPED.fullmatch(f.strip()))]
    if not unclear:
        return {}
    if (style := _decimal_mark(fields)) is not None:
        numbers = {field: parse_number(field.strip(), style) for field in unclear}
        return {f: x for f, x in numbers.items() if x not in (None, parse_number(f.strip()))}
    # Semicolons come with decimal commas; and 678 beside 12.345 looks like counts.
    hundreds = any(len(field) == 3 and field.isdecimal() for field in fields)
    if separator == ";" or (separator != "," and hundreds):
        return {field: Doubtful(field) for field in unclear if field.count(".") == 1}
    return {}


def as_label(cell: Cell) -> Label:
    """The label that a number, text or date stands for: 1, 1.0 and "1" are all 1."""
    if isinstance(cell, str):
        return _text_label(str(cell))
    if isinstance(cell, bool | np.bool_):
        return bool(cell)
    if isinstance(cell, int | np.integer):
        return int(cell)
    if isinstance(cell, Real | Decimal):
        value = float(cell)
        return int(value) if value.is_integer() and abs(value) < 1e18 else value
    if isinstance(cell, np.datetime64):
        cell = cell.astype("M8[us]").item()
    if isinstance(cell, datetime.datetime):
        return cell.replace(tzinfo=None).isoformat(" ").removesuffix(" 00:00:00")
    return str(cell)


@functools.lru_cache(1024)  # A table's labels are looked up many times each.
def _text_label(cell: str) -> Label:
    text = tidy(cell)
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    numeral = text.endswith("%") or (text[-1:].isdigit() and not text[0].isalpha())
    number = parse_number(text) if numeral else None
    if number is None or not math.isfinite(number) or _CODE.fullmatch(text):
        return text
    if text.isdecimal():
        return int(text) if len(text) < 16 else text
    return as_label(number)


def spelled(label: Cell) -> str:
    """A label as a sheet shows it."""
    return str(label).upper() if isinstance(label, bool) else str(label)


def quoted(cell: Cell) -> str:
    """A cell's content for a message, cut short."""
    text = error_text(cell) or (tidy(cell) if isinstance(cell, str) else spelled(as_label(cell)))
    return f'"{text if len(text) <= 30 else text[:27] + "..."}"'
