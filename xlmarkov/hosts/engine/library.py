"""formualizer, as a store of cells and a library of worksheet functions."""

import math
from collections.abc import Sequence
from typing import Any

import formualizer

from xlmarkov.cells.values.cell import Cell, CellError, Rows, spelled
from xlmarkov.hosts.engine.areas import Area
from xlmarkov.hosts.engine.values import OMITTED, Doubt, Value, as_rows, require_size, simplest

_ERRORS = {
    "Na": "#N/A", "Value": "#VALUE!", "Num": "#NUM!", "Div": "#DIV/0!", "Ref": "#REF!",
    "Name": "#NAME?", "Null": "#NULL!", "Spill": "#SPILL!", "Calc": "#CALC!",
}  # fmt: skip
_KINDS = {text: kind for kind, text in _ERRORS.items()}
_SCRATCH = "scratch sheet, with a name too long for Excel"
_BLANK = Area(_SCRATCH, 1, 2, 1, 2)


class Library:
    def __init__(self, constants: bytes) -> None:
        options = formualizer.EvaluationConfig()
        options.enable_parallel = False
        config = formualizer.WorkbookConfig(eval_config=options, enable_changelog=False)
        self._book = formualizer.Workbook.from_bytes(constants, config=config)
        self._book.set_temporal_egress("serial")
        self._book.add_sheet(_SCRATCH)
        # Results come back through a function, since the engine spills 10,000 cells at most.
        self._kept: list[Any] = []
        self._book.register_function("KEEP", self._kept.append)
        self._arrays: list[Rows] = []

    def read(self, area: Area) -> Value:
        if area.is_cell:
            return _cell(self._book.get_value(area.sheet, area.top, area.left))
        require_size(*area.shape)
        return _rows(self._book.sheet(area.sheet).get_values(formualizer.RangeAddress(*area)))

    def rows(self, value: Value) -> Rows:
        return as_rows(self.read(value) if isinstance(value, Area) else value)

    def cells(self, value: Value) -> list[Cell]:
        return [cell for row in self.rows(value) for cell in row]

    def write(self, area: Area, rows: Rows) -> None:
        cells = [[_error(c) if type(c) is CellError else c for c in row] for row in rows]
        self._book.set_values(area.sheet, area.top, area.left, cells)

    def _held(self, arguments: Sequence[Value]) -> list[Value]:
        """The arguments, with their arrays put on the scratch sheet unless they are still there."""
        arrays = [rows for rows in arguments if type(rows) is list]
        fresh = list(map(id, arrays)) != list(map(id, self._arrays))
        held, left = list(arguments), _BLANK.right + 1
        for k, rows in enumerate(arguments):
            if type(rows) is list:
                held[k] = area = Area(_SCRATCH, 1, left, len(rows), left + len(rows[0]) - 1)
                if not area.on_sheet:
                    raise Doubt("its arrays are larger than a sheet.")
                if fresh:
                    self._arrays = []
                    self.write(area, rows)
                left = area.right + 1
        self._arrays = arrays or self._arrays
        return held

    def call(self, name: str, arguments: Sequence[Value]) -> Value:
        """The engine's own answer. It takes arrays only where a range is usual."""
        arguments = self._held(arguments)
        self._kept.clear()
        try:
            formula = f"=KEEP({name}({','.join(map(_spelled, arguments))}))"
            self._book.set_formula(_SCRATCH, 1, 1, formula)
            result = self._book.evaluate_cell(_SCRATCH, 1, 1)
        except BaseException as fault:
            # A panic in the engine is not an Exception.
            if not isinstance(fault, Exception) and type(fault).__name__ != "PanicException":
                raise
            raise Doubt(f"the embedded engine failed on {name}: {fault}") from None
        rows = as_rows(self._kept.pop() if self._kept else result)
        if not rows or not rows[0]:
            raise Doubt(f"the embedded engine gives nothing for {name}.")
        corner = rows[0][0]
        if type(corner) is dict and corner["kind"] not in _ERRORS.keys() - {"Name"}:
            raise Doubt(f"the embedded engine lacks this use of {name}.")
        if type(corner) is float and not math.isfinite(corner):
            raise Doubt(f"the embedded engine finds no number for this {name}.")
        return simplest(_rows(rows))


def _error(error: CellError) -> dict[str, str]:
    return {"type": "Error", "kind": _KINDS.get(error.text, "Calc")}


def _cell(value: Any) -> Cell:
    if type(value) is dict:
        return CellError(_ERRORS.get(value["kind"], "#CALC!"))
    return float(value) if type(value) is int else value


def _rows(rows: Rows) -> Rows:
    return [[value if type(value) is float else _cell(value) for value in row] for row in rows]


def _spelled(value: Value) -> str:
    if type(value) is str:
        return '"' + value.replace('"', '""') + '"'
    return "" if value is OMITTED else spelled(_BLANK if value is None else value)
