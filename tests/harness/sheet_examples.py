"""Runs a page's examples as the sheet that they describe.

- A table headed by column letters, with row numbers down its side, fills those cells.
  `<!-- A1: seattle_rain -->` fills them from `xlmarkov.samples.datasets`, and `<!-- clear -->`
  empties the sheet.
- An `excel` block holds a formula. With `F1: =...`, it stays in that cell, and is `F1#` later.
- A table right after the block is its result, to the digits shown. `...` stands for rows or last
  columns left out, and an empty first row is only Markdown's. `gives **0.5**` is one number.
- ``In Python: `...` `` must give the same, with its names bound to the formula's ranges in order.
- A picture in `pictures/` is the `.plot()` of the Python line before it. To draw them all again:
  `python tests/harness/sheet_examples.py docs/*.md`.
"""

import ast
import datetime
import io
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import xlsxwriter
from xlsxwriter.utility import xl_cell_to_rowcol

import xlmarkov
from xlmarkov.cells.sheet_form import entered
from xlmarkov.cells.values.cell import parse_number, spelled
from xlmarkov.formulas.catalogue import cells_of
from xlmarkov.hosts.engine.recalculation import recalculate
from xlmarkov.samples import datasets

SPARE = "AAA1"
_PARTS = re.compile(
    r"```excel\n(?P<formula>.*?)```|```.*?```|(?P<table>(?:^\|[^\n]*\n)+)|<!-- (?P<order>.*?) -->"
    r"|In Python:\s`(?P<python>[^`]+)`|(?P<number>^(?:This |That |It )?gives \*\*[^*]+)"
    r"|!\[[^]]*\]\((?P<picture>pictures/[^)]+)",
    re.DOTALL | re.MULTILINE,
)
_RANGE = re.compile(
    r'"[^"]*"|\b([A-Z]{1,2}\d+#|[A-Z]{1,2}\d*:[A-Z]{1,2}\d*|[A-Z]{1,2}\d+)(?![\w(])'
)


@dataclass
class Example:
    cells: dict
    place: str
    formula: str
    shown: list | None = None
    python: str | None = None
    picture: str | None = None


def examples(page):
    found, cells, last_end = [], {}, None
    for part in _PARTS.finditer(page):
        follows = last_end is not None and not page[last_end : part.start()].strip()
        last_end = None
        if part["formula"]:
            for line in re.split(r"\n(?=\S)", part["formula"].strip()):
                place, formula = re.fullmatch(r"(?:(\w+): )?(=.*)", " ".join(line.split())).groups()
                cells = cells | {xl_cell_to_rowcol(place): formula} if place else cells
                found.append(Example(cells, place or SPARE, formula))
            last_end = part.end()
        elif part["table"]:
            top, _, *rows = map(_row, part["table"].splitlines())
            if (
                not top[0]
                and all(re.fullmatch("[A-Z]{1,2}", c) for c in top[1:])
                and rows[0][0].isdigit()
            ):
                cells = cells | {
                    xl_cell_to_rowcol(letter + row[0]): _typed(text)
                    for row in rows
                    for letter, text in zip(top[1:], row[1:], strict=True)
                }
            elif follows:
                found[-1].shown = [top, *rows] if any(top) else rows
        elif part["number"] and follows:
            found[-1].shown = [[part["number"].partition("**")[2]]]
        elif part["python"]:
            found[-1].python = " ".join(part["python"].split())
        elif part["picture"]:
            found[-1].picture = part["picture"]
        elif part["order"] == "clear":
            cells = {}
        elif source := re.fullmatch(r"([A-Z]+\d+): (\w+)", part["order"] or ""):
            (top, left), rows = xl_cell_to_rowcol(source[1]), getattr(datasets, source[2])()
            cells = cells | {
                (top + i, left + j): cell
                for i, row in enumerate(rows)
                for j, cell in enumerate(row)
            }
    return found


def _row(line):
    texts = re.split(r"(?<!\\)\|", line.strip())[1:-1]
    return [re.sub(r"\\([|*_])", r"\1", text.strip()).strip("`") for text in texts]


def _typed(text):
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return datetime.date.fromisoformat(text)
    number = parse_number(text, False)
    return entered(text) if number is None else number


def book(cells):
    options = {"default_date_format": "yyyy-mm-dd", "use_future_functions": True}
    with xlsxwriter.Workbook(content := io.BytesIO(), options) as workbook:
        sheet = workbook.add_worksheet("S")
        for place, cell in cells.items():
            if str(cell).startswith("="):
                spilled = re.sub(r"\b([A-Z]+\d+)#", r"_xlfn.ANCHORARRAY(\1)", cell)
                sheet.write_dynamic_array_formula(*place, *place, spilled)
            else:
                sheet.write(*place, cell)
    return content.getvalue()


def calculated(example):
    cells = example.cells | {xl_cell_to_rowcol(example.place): example.formula}
    outcomes = {each.cell: each for each in recalculate(book(cells), "page")}
    assert not outcomes[example.place].failure, (example.formula, outcomes[example.place].failure)
    return {place: each.rows for place, each in outcomes.items()}


def in_python(example, results):
    return cells_of(_evaluated(example, results))


def _evaluated(example, results):
    names = [n for n in ast.walk(ast.parse(example.python)) if isinstance(n, ast.Name)]
    names = dict.fromkeys(n.id for n in sorted(names, key=lambda n: n.col_offset) if n.id != "xm")
    ranges = dict.fromkeys(filter(None, _RANGE.findall(example.formula)))
    scope = {
        name: _values(r, example.cells, results) for name, r in zip(names, ranges, strict=True)
    }
    return eval(example.python, {"xm": xlmarkov}, scope)


def _values(reference, cells, results):
    if reference.endswith("#"):
        return [[getattr(cell, "text", cell) for cell in row] for row in results[reference[:-1]]]
    cells = dict(cells)
    for place, rows in results.items():
        top, left = xl_cell_to_rowcol(place)
        if place != SPARE:
            cells |= {(top + i, left + j): c for i, r in enumerate(rows) for j, c in enumerate(r)}
    first, _, last = reference.partition(":")
    if first.isalpha():
        first, last = f"{first}1", f"{last}{max(row for row, _ in cells) + 1}"
    (top, left), (bottom, right) = map(xl_cell_to_rowcol, (first, last or first))
    return [[cells.get((i, j)) for j in range(left, right + 1)] for i in range(top, bottom + 1)]


def matches(shown, rows):
    if not shown:
        return not rows
    if shown[0][0] == "...":
        return any(matches(shown[1:], rows[k:]) for k in range(1, len(rows) + 1))
    if not rows:
        return False
    texts, cells = shown[0], rows[0]
    if texts[-1] == "...":
        texts, cells = texts[:-1], cells[: len(texts) - 1]
    alike = len(texts) == len(cells) and all(map(_shows, texts, cells))
    return alike and matches(shown[1:], rows[1:])


def _shows(text, cell):
    if type(cell) is float and cell - cell != 0:
        return text == ("#N/A" if cell != cell else "#NUM!")
    if type(cell) in (int, float) and (number := parse_number(text, False)) is not None:
        digits, exponent = re.search(r"(?:\.(\d+))?(?:[eE]([+-]?\d+))?%?$", text).groups()
        unit = 10.0 ** (int(exponent or 0) - len(digits or "") - 2 * text.endswith("%"))
        return abs(number - cell) <= 0.5001 * unit
    return text == ("" if cell is None else spelled(getattr(cell, "text", cell)))


def draw_pictures(page):
    for example in examples(page.read_text("utf-8")):
        if example.picture:
            figure = _evaluated(example, calculated(example)).plot().figure
            figure.set_size_inches(7, 3)
            figure.savefig(page.parent / example.picture, dpi=85, bbox_inches="tight")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        draw_pictures(Path(name))
