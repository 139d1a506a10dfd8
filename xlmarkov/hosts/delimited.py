"""CSV and pasted text, in and out."""

import csv
import io
import re
from collections import Counter

from bs4.dammit import UnicodeDammit

from xlmarkov.cells.table import shown
from xlmarkov.cells.values.cell import Cell, Rows, comma_style, parse_number
from xlmarkov.errors import InputError

_RUNS_AS_FORMULA = re.compile(r"'*\s*[=+\-@]")


def decode(content: bytes) -> str:
    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def parse_pasted(text: str) -> Rows:
    """Spreadsheets copy with tabs, and end with a line break. Other text is read as CSV."""
    lines = text.removesuffix("\n").removesuffix("\r").split("\n")
    numbers = all(
        parse_number(line.strip(), True) is not None for line in lines[1:] or lines if line.strip()
    )
    tabbed = (
        "\t" in text
        or numbers
        or not all(re.search("[,;]", line) for line in lines)
        or len(lines) == 1
    )
    rows = parse(text, "paste", "\t" if tabbed else None) if text.strip("\r\n") else [[None]]
    return rows + [[None] * len(rows[0])] * (len(lines) - len(rows) if '"' not in text else 0)


def parse(text: str, source: str, delimiter: str | None = None) -> Rows:
    """Rows of equal length, with None for empty fields. `source` names the text in messages."""
    if "\0" in text:
        raise InputError(f"{source}: it is not a text file. Save it as CSV UTF-8.")
    text = re.sub(r"\A```\w*\s*\n|\n```\s*\Z", "", text)  # Copied from a chat or a Markdown page.
    if declared := re.match(r'"?sep=(.)"?[\r\n]+', text):
        text = text[declared.end() :]
    delimiter = declared[1] if declared else delimiter or _delimiter(text[:20_000])
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        fields = list(reader)
    except csv.Error as error:
        raise InputError(f"{source}, line {reader.line_num}: {error}. Check its quotes.") from None
    while fields and not fields[-1]:
        fields.pop()
    if not fields:
        raise InputError(f"{source}: it is empty.")
    distinct = {field for row in fields for field in row}
    if any(field.count("\n") > 5 for field in distinct):
        raise InputError(f"{source}: a quotation mark is never closed. Check its quotes.")
    style = comma_style(list(distinct))
    cells = {field: _cell(field, style) for field in distinct}
    width = max(map(len, fields))
    return [[*map(cells.__getitem__, row), *[None] * (width - len(row))] for row in fields]


def _delimiter(sample: str) -> str:
    """The separator that splits most lines alike. Commas come last: they may be decimal."""
    lines = [line for line in sample.splitlines() if line.strip()]
    for delimiter in "\t;|":
        widths = Counter(len(row) > 1 for row in csv.reader(lines, delimiter=delimiter))
        if widths[True] >= max(widths[False], 1):
            return delimiter
    headed = len(lines) > 1 and "," not in lines[0]
    one_column = headed and all(
        parse_number(line.strip(), True) is not None for line in lines[1:-1]
    )
    return ";" if one_column and len(lines) > 2 else ","


def _cell(field: str, decimal_comma: bool | None) -> Cell:
    if field.startswith("'") and _RUNS_AS_FORMULA.match(field):
        return field[1:]
    # The whole file shows what a comma means better than any one column does.
    if decimal_comma is not None and ("," in field or "." in field):
        number = parse_number(field.strip(), decimal_comma)
        if number is not None and number != parse_number(field.strip()):
            return number
    return field or None


def format_csv(rows: Rows) -> str:
    """Full precision. Text that a spreadsheet would run gets a leading apostrophe."""
    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows(map(_field, row) for row in rows)
    return output.getvalue()


def _field(cell: Cell) -> str:
    if isinstance(cell, str):
        return f"'{cell}" if _RUNS_AS_FORMULA.match(cell) else cell
    if isinstance(cell, float) and cell == cell:
        return repr(cell).removesuffix(".0")
    return shown(cell)
