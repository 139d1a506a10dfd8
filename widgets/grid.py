"""An editable grid of cells. The browser shows one page, and sends edits back."""

import csv
import io
from collections.abc import Callable, Sequence
from typing import Any

import traitlets

from xlmarkov.cells.block import Range
from xlmarkov.cells.sheet_form import entered, sheet_form
from xlmarkov.cells.table import shown
from xlmarkov.cells.values.cell import Cell, Rows, spelled
from xlmarkov.errors import InputError
from xlmarkov.hosts import delimited, files
from xlmarkov.hosts.calls import Input
from xlmarkov.widgets.base import AnyWidget, static
from xlmarkov.widgets.sheet import Sheet

STATE_ACTIONS = ("Add state", "Remove state")
ROW_ACTIONS = ("Add row", "Remove row")


class Grid(AnyWidget):
    """`grid.cells` reads or sets its contents as a list of rows."""

    _esm = static("grid.js")
    label = traitlets.Unicode().tag(sync=True)
    view = traitlets.Dict().tag(sync=True)
    actions = traitlets.List().tag(sync=True)
    brushes = traitlets.List().tag(sync=True)
    page_rows = traitlets.Int(12).tag(sync=True)

    def __init__(self, label: str, cells: Range, brushes: Sequence[tuple[str, str]] = ()) -> None:
        self._sheet = Sheet([[None]] if cells is None else sheet_form(cells, label))
        self._offset = 0
        self._fault: tuple[str, tuple[int, int] | None] = ("", None)
        self.input = Input(label, self._sheet.rows)
        self.changed: Callable[[], None] = lambda: None
        more = (STATE_ACTIONS if self._labelled else ROW_ACTIONS) * (not brushes)
        super().__init__(label=label, actions=["Undo", "Redo", *more], brushes=list(brushes))
        self.add_class("xm-compact" if brushes else "xm-roomy")
        self.on_msg(self._receive)
        self._show()

    @property
    def cells(self) -> Rows:
        return [list(row) for row in self._sheet.rows]

    @cells.setter
    def cells(self, source: Range) -> None:
        self._sheet.replace(sheet_form(source, self.label))
        self._after_edit()

    @property
    def _labelled(self) -> bool:
        """Whether the same states run along the top and down the side."""
        rows = self._sheet.rows
        return (
            len(rows) > 1
            and isinstance(rows[0][0], str | None)
            and rows[1][0] is not None
            and rows[1][0] in rows[0][1:]
        )

    def mark(self, message: str = "", cell: tuple[int, int] | None = None) -> None:
        """Show a formula's message, at a cell if it names one."""
        if (message, cell) != self._fault:
            self._fault = (message, cell)
            self._show(cell[0] if cell else None)

    def _receive(self, _: Any, message: dict[str, Any], buffers: list[Any]) -> None:
        try:
            self.act(message, buffers)
        except InputError as error:
            self.mark(str(error))

    def act(self, message: dict[str, Any], buffers: Sequence[Any] = ()) -> None:
        """Carry out one request from the browser."""
        sheet = self._sheet
        row, column = (
            min(message.get("row", 0), len(sheet.rows) - 1),
            min(message.get("column", 0), sheet.width - 1),
        )
        match message["action"]:
            case "show":
                return self._show(row)
            case "select all":
                self.view = self.view | {"whole": _tab_separated(sheet.rows)}
                return None
            case "upload":
                cells = files.read_table(bytes(buffers[0]), message["name"])
                sheet.replace(sheet_form(cells, self.label))
            case "paste" | "fill":
                self._write(message)
            case "undo":
                sheet.undo()
            case "redo":
                sheet.redo()
            case "add row":
                sheet.insert_row(row)
            case "remove row":
                sheet.remove_row(row)
            case "add state":
                sheet.add_state()
            case "remove state":
                sheet.remove_state(row, column)
        return self._after_edit()

    def _write(self, message: dict[str, Any]) -> None:
        text, everything = message["text"], message.get("everything")
        block = (
            sheet_form(delimited.parse_pasted(text), self.label)
            if message["action"] == "paste"
            else [[entered(text)]]
        )
        if everything and (message["action"] == "paste" or not self.brushes):
            self._sheet.replace(block)
        elif everything:
            self._sheet.put(0, 0, [block[0] * self._sheet.width] * len(self._sheet.rows))
        else:
            if len(block) == len(block[0]) == 1:
                height, width = (
                    message["bottom"] - message["top"],
                    message["right"] - message["left"],
                )
                block = [block[0] * (width + 1)] * (height + 1)
            self._sheet.put(message["top"], message["left"], block)

    def _after_edit(self) -> None:
        # The view is sent even if nothing changed, to overwrite what the browser showed at once.
        self._show(force=True)
        if self.input.cells is not self._sheet.rows:
            self.input = Input(self.label, self._sheet.rows)
            self.changed()

    def _show(self, row: int | None = None, force: bool = False) -> None:
        rows, size = self._sheet.rows, self.page_rows
        self._offset = min(self._offset if row is None else row, len(rows) - 1) // size * size
        page, heads = rows[self._offset : self._offset + size], self._labelled
        shaded = heads or bool(self.brushes)
        numbers = [[abs(c) if type(c) in (int, float) else 0 for c in line] for line in page]
        largest = max(max(line[heads:], default=0) for line in numbers) or 1
        self.view = {
            "rows": [[shown(cell, 4) for cell in line] for line in page],
            "exact": [list(map(_exact, line)) for line in page],
            "shades": [[round(0.45 * shaded * x / largest, 2) for x in line] for line in numbers],
            "offset": self._offset,
            "height": len(rows),
            "width": self._sheet.width,
            "heads": heads,
            "message": self._fault[0],
            "fault": self._fault[1],
            "edits": self.view.get("edits", 0) + force,
        }


def _exact(cell: Cell) -> str:
    return "" if cell is None else spelled(cell)


def _tab_separated(rows: Rows) -> str:
    csv.writer(text := io.StringIO(), "excel-tab").writerows(map(_exact, row) for row in rows)
    return text.getvalue()
