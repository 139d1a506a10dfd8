"""CSV and pasted text, in and out."""

import contextlib
import csv
import io
import re
from collections import Counter
from typing import Any

from bs4.dammit import UnicodeDammit

from xlmarkov import limits
from xlmarkov.cells.records.pairs import from_and_to
from xlmarkov.cells.results.result import shown
from xlmarkov.cells.values.cell import Cell, Rows, parse_number, settled_numbers
from xlmarkov.cells.values.dates import spells_date
from xlmarkov.cells.values.words import IDS, TIMES, word
from xlmarkov.errors import InputError

_RUNS_AS_FORMULA = re.compile(r"'*\s*[=+\-@]")
_OPEN_QUOTE = re.compile(r'[,;|\t]"[^"]*\Z')


def decode(content: bytes) -> str:
    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def parse_pasted(text: str, split: bool | None = None) -> Rows:
    """Spreadsheets copy with tabs, and end with a line break. Other text may be CSV to `split`."""
    lines = text.removesuffix("\n").removesuffix("\r").split("\n")
    tabbed = not (may_split(text) and not _are_labels(lines) if split is None else split)
    rows = parse(text, "paste", "\t" if tabbed else None) if text.strip("\r\n") else [[None]]
    return rows + [[None] * len(rows[0])] * (len(lines) - len(rows) if '"' not in text else 0)


def may_split(text: str) -> bool:
    """Whether pasted text could be CSV: lines with separators that are no decimal commas."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if "\t" in text or len(lines) < 2:
        return False
    numbers = all(parse_number(line, True) is not None for line in lines[1:])
    # A title, or a closing note, has no separator.
    separated = sum("," in line or ";" in line for line in lines)
    return not numbers and separated >= (len(lines) if len(lines) < 8 else 0.8 * len(lines))


def _are_labels(lines: list[str]) -> bool:
    """Such as "Paris, TX": spaced as prose is, with no numbers or dates, and no headings."""
    separated = [line for line in lines[:500] if re.search("[,;]", line)]
    if any(re.search(r"[,;](?! )", line) for line in separated):
        return False
    fields = [[field.strip() for field in re.split("[,;]", line)] for line in separated]
    figures = [any(parse_number(f) is not None or spells_date(f) for f in row) for row in fields]
    headed = from_and_to(fields[0]) or any(word(field) in IDS | TIMES for field in fields[0])
    return not headed and not all(figures[1:])


def parse(text: str, source: str, delimiter: str | None = None) -> Rows:
    """Rows of equal length, with None for empty fields. `source` names the text in messages."""
    return parse_lines(text, source, delimiter)[0]


def parse_lines(text: str, source: str, delimiter: str | None = None) -> tuple[Rows, list[int]]:
    """The rows, and where each would stand in a spreadsheet, counted from 0.

    Among lines with separators, one with nothing on it is no row. An empty row is written `,,`.
    """
    if "\0" in text:
        raise InputError(f"{source}: it is not a text file. Save it as CSV UTF-8.")
    text = re.sub(r"\A```\w*\s*\n|\n```\s*\Z", "", text)  # Copied from a chat or a Markdown page.
    if declared := re.match(r'"?sep=(.)"?[\r\n]+', text):
        text = text[declared.end() :]
    pasted = delimiter is not None
    delimiter = declared[1] if declared else delimiter or _delimiter(text[:20_000])
    reader, fields, began = _reader(text, delimiter), [], 1
    try:
        for row in reader:
            fields.append(row)
            began = reader.line_num + 1
    except csv.Error as error:
        problem = "a quotation mark is never closed" if "expected" in str(error) else error
        raise InputError(f"{source}, line {began}: {problem}. Check its quotes.") from None
    while fields and not fields[-1]:
        fields.pop()
    if not fields:
        raise InputError(f"{source}: it is empty.")
    width = max(map(len, fields))
    limits.require_cells(source, len(fields) * width)
    start = next((k for k, row in enumerate(fields) if len(row) > 1 and not pasted), len(fields))
    lines = [k for k, row in enumerate(fields) if row or k < start]
    distinct = list({field for row in fields for field in row})
    cells = {field: _cell(field) for field in distinct} | settled_numbers(distinct, delimiter)
    rows = (fields[k] for k in lines)
    return [[*map(cells.__getitem__, row), *[None] * (width - len(row))] for row in rows], lines


def _reader(text: str, delimiter: str) -> Any:
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _delimiter(sample: str) -> str:
    """The separator that splits most lines alike. Commas come last: they may be decimal."""
    scores = {}
    for delimiter in "\t;|,":
        rows: list[list[str]] = []
        with contextlib.suppress(csv.Error):  # The sample may end inside quotes.
            for row in _reader(sample, delimiter):
                rows += [row] * bool(row)
        # Under the wrong separator, a quoted field is cut open.
        intact = [row for row in rows if not any(_OPEN_QUOTE.search(field) for field in row)]
        widths = Counter(len(row) for row in intact if len(row) > 1)
        if 2 * widths.total() >= max(len(rows), 1):
            scores[delimiter] = max(widths.values()) / len(rows)
    lines = [line for line in sample.splitlines() if line.strip()]
    headed = len(lines) > 2 and "," not in lines[0]
    if headed and all(parse_number(line.strip(), True) is not None for line in lines[1:-1]):
        return ";"  # One column, perhaps with decimal commas.
    return max(scores, key=scores.__getitem__, default=",")


def _cell(field: str) -> Cell:
    guarded = field.startswith("'") and _RUNS_AS_FORMULA.match(field)
    return field[1:] if guarded else field or None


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
