"""Corrections to the engine's text functions, which know the case only of ASCII letters."""

import re

from xlmarkov.cells.values.cell import Cell, quoted
from xlmarkov.hosts.engine.functions.calls import WorksheetFunction, corrects
from xlmarkov.hosts.engine.values import (
    LONGEST_TEXT,
    VALUE,
    Value,
    first_error,
    to_number,
    to_text,
)

_FORMATS = re.compile(
    r"[$£€]?(#,##)?0+(\.0+#*)?%?|@|general|([ymdhs][-/ .:,]*)+( am/pm)?", re.IGNORECASE
)


def _recased(text: str, upper: bool) -> str:
    """Letter by letter: Excel leaves ß, which has no single capital."""
    changed = (letter.upper() if upper else letter.lower() for letter in text)
    return "".join(new if len(new) == 1 else old for old, new in zip(text, changed))


@corrects("UPPER", "LOWER")
def _case(call: WorksheetFunction, text: str) -> str:
    return _recased(text, call.name == "UPPER")


@corrects("PROPER")
def _proper(call: WorksheetFunction, text: str) -> str:
    return re.sub(r"[^\W\d_]+", lambda w: _recased(w[0][0], True) + _recased(w[0][1:], False), text)


@corrects("TRIM")
def _trim(call: WorksheetFunction, text: str) -> str:
    """Spaces only, where the engine also takes tabs, line ends and no-break spaces."""
    return re.sub(" +", " ", text.strip(" "))


@corrects("LEN", "LEFT", "RIGHT", "MID", "FIND", "SEARCH", "REPLACE")
def _counting(call: WorksheetFunction, *cells: Cell) -> Cell:
    wide = any(type(cell) is str and max(cell, default="") > "\uffff" for cell in cells)
    call.require(not wide, "of text with an emoji or the like")  # Excel counts those as two.
    if call.name == "SEARCH":
        return call(*(_recased(cell, False) if type(cell) is str else cell for cell in cells))
    if call.name == "REPLACE" and len(cells) == 4 and cells[1] > len(cells[0]) and cells[2] >= 0:
        return cells[0] + cells[3]
    return call(*cells)


@corrects("CHAR", "CODE")
def _code(call: WorksheetFunction, cell: Cell) -> Cell:
    number = ord(cell[:1] or " ") if type(cell) is str else cell
    call.require(number < 128 or 160 <= number < 256, "beyond Latin-1")
    return call(cell)


@corrects("REPT")
def _repeated(call: WorksheetFunction, text: str, times: float) -> Cell:
    if times < 0 or len(text) * int(times) > LONGEST_TEXT:
        return VALUE
    return text and text * int(times)


@corrects("CONCAT")
def _concat(call: WorksheetFunction, *values: Value) -> Cell:
    return _textjoin(call, "", True, *values)


@corrects("TEXTJOIN")
def _textjoin(call: WorksheetFunction, between: str, skip_empty: bool, *values: Value) -> Cell:
    """The engine would write 0.1+0.2 with 17 digits."""
    cells = (cell for value in values for cell in call.library.cells(value))
    texts = [to_text(cell) for cell in cells]
    if error := first_error(texts):
        return error
    joined = between.join(text for text in texts if text or not skip_empty)
    return joined if len(joined) <= LONGEST_TEXT else VALUE


@corrects("TEXT")
def _text(call: WorksheetFunction, cell: Cell, pattern: str) -> Cell:
    call.require(_FORMATS.fullmatch(pattern), f"with the format {quoted(pattern)}")
    number = VALUE if type(cell) is bool else to_number(cell)
    if type(number) is not float:
        return to_text(cell)
    if pattern.lower() in ("@", "general"):
        call.require(len(to_text(number)) <= 10, "of a long number with no set format")
        return to_text(cell if pattern == "@" else number)
    return call(number, pattern)
