"""Recalculates a workbook on the embedded engine, with no spreadsheet program."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import formualizer

from xlmarkov.cells.values.cell import NOT_AVAILABLE, Cell, CellError, Rows
from xlmarkov.errors import InputError
from xlmarkov.formulas import CATALOGUE
from xlmarkov.hosts import xlsx
from xlmarkov.hosts.engine_input import address, plain_formula, position, prepare
from xlmarkov.hosts.sheets import FAILED, INFINITE, sheet_result

_ERRORS = {
    "Na": NOT_AVAILABLE, "Value": FAILED, "Num": INFINITE, "Div": "#DIV/0!", "Ref": "#REF!",
    "Name": "#NAME?", "Null": "#NULL!", "Spill": "#SPILL!",
}  # fmt: skip
_CAUSES = {
    "Name": "a function or name is not known",
    "Spill": "the cells that the result needs are not empty",
    "Circ": "the formula depends on itself",
    "NImpl": "the embedded engine lacks a function that it uses",
}


@dataclass(frozen=True)
class Outcome:
    sheet: str
    cell: str
    formula: str
    rows: Rows
    failure: str | None


def recalculate(content: bytes, source: str, only_sheet: str | None = None) -> Iterator[Outcome]:
    """The result of every formula, sheet by sheet in reading order."""
    with xlsx.opened(content, source) as archive:
        prepared, layouts = prepare(archive)
        book = formualizer.Workbook.from_bytes(prepared)
        for title, layout in layouts.items():
            for name, extent, headings, options in layout.tables:
                book.add_table(name, title, extent, headings, **options)
    shown = [title for title in layouts if (only_sheet or title).casefold() == title.casefold()]
    if not shown:
        raise InputError(f'{source}: it has no sheet "{only_sheet}". It has {", ".join(layouts)}.')
    messages: dict[str, str] = {}
    for name in CATALOGUE:
        book.register_function(name, partial(_call, name, messages))
    last_row = max(layout.last_row for layout in layouts.values())
    formulas = {}
    for title, layout in layouts.items():
        for row, column in layout.formulas:
            stored = "=" + (book.get_formula(title, row, column) or "").removeprefix("=")
            formulas[title, row, column] = plain = plain_formula(stored, last_row)
            if plain != stored:
                book.set_formula(title, row, column, plain)
    try:
        book.evaluate_all()
    except formualizer.ExcelEvaluationError as error:
        raise InputError(f"{source}: the embedded engine cannot calculate it: {error}") from None
    for (title, row, column), formula in formulas.items():
        if title in shown:
            yield _outcome(book, title, row, column, formula, messages)


def _call(name: str, messages: dict[str, str], *arguments: Any) -> Rows:
    cells = [_rows(each) if isinstance(each, list) else _argument(each) for each in arguments]
    rows = sheet_result(name, cells, _engine_error)
    if isinstance(rows[0][0], dict) and rows[0][0]["kind"] == "Value":
        messages[name] = rows[0][0]["message"] = rows[0][1]
    return rows


def _engine_error(text: str) -> dict[str, str]:
    kind = next(kind for kind, shown in _ERRORS.items() if shown == text)
    return {"type": "Error", "kind": kind}


def _cell(value: Any) -> Cell:
    return CellError(_ERRORS.get(value["kind"], "#CALC!")) if isinstance(value, dict) else value


def _argument(value: Any) -> Cell:
    if isinstance(value, dict) and value.get("message", "").partition(":")[0] in CATALOGUE:
        return [[_cell(value), value["message"]]]
    return _cell(value)


def _rows(rows: Rows) -> Rows:
    return [[_cell(value) if type(value) is dict else value for value in row] for row in rows]


def _outcome(
    book: Any, title: str, row: int, column: int, formula: str, messages: dict[str, str]
) -> Outcome:
    cell, quoted_title = address(row, column), title.replace("'", "''")
    spill = book.inspect_cell(f"'{quoted_title}'!{cell}").to_dict()["cell"]["spill"]
    extent = spill and spill["extent"] and spill["extent"].rpartition("!")[2].rpartition(":")[2]
    bottom, right = position(extent) if extent else (row, column)
    rows = [
        [book.get_value(title, r, c) for c in range(column, right + 1)]
        for r in range(row, bottom + 1)
    ]
    corner, failure = rows[0][0], None
    # From our own formulas, #N/A and #NUM! are answers: undefined and infinite.
    ours = formula[1:].partition("(")[0] in CATALOGUE
    if isinstance(corner, dict) and not (ours and corner["kind"] in ("Na", "Num")):
        beside = rows[0][1] if len(rows[0]) == 2 and isinstance(rows[0][1], str) else None
        inner = next((text for name, text in messages.items() if f"{name}(" in formula), None)
        cause = beside or (corner["kind"] in ("Value", "Spill") and inner)
        cause = cause or _CAUSES.get(corner["kind"]) or corner.get("message") or ""
        failure = f"{_cell(corner)} {cause}".strip()
    return Outcome(title, cell, formula, _rows(rows), failure)
