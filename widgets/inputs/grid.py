"""An editable grid of cells. The browser shows a window on it, and sends edits back."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, ClassVar

import traitlets

from xlmarkov.cells.block import Range
from xlmarkov.cells.records.roles import heading_row
from xlmarkov.cells.sheet_form import entered, sheet_form
from xlmarkov.cells.values.cell import Rows
from xlmarkov.errors import InputError
from xlmarkov.files import delimited, sources
from xlmarkov.hosts.calls import Input
from xlmarkov.widgets.base import AnyWidget, static
from xlmarkov.widgets.inputs import versions
from xlmarkov.widgets.inputs.control import Control, Place, State
from xlmarkov.widgets.inputs.states import GridLayout
from xlmarkov.widgets.inputs.uploads import Uploads
from xlmarkov.widgets.inputs.versions import EXAMPLE, UndoHistory, Version, fresh
from xlmarkov.widgets.inputs.window import Window, tab_separated

Request = dict[str, Any]
_CHANCES = ("matrix", "model", "guess")


class _GridWidget(AnyWidget):
    _esm = static("elements.js", "kernel.js", "grid_tools.js", "grid.js")
    view = traitlets.Dict().tag(sync=True)


class Grid(Control):
    """It holds `cells`; or, without them, an `example` that the first paste replaces."""

    page: ClassVar = (12, 26)

    def __init__(
        self, name: str, cells: Range = None, example: Range = None, note: str = ""
    ) -> None:
        self._example = None if example is None else sheet_form(example, name)
        if cells is None:
            self._history = UndoHistory(
                fresh(self._example or [], EXAMPLE if self._example else "")
            )
        else:
            self._history = UndoHistory(fresh(sheet_form(cells, name)))
        super().__init__(name, self.version.rows)
        self.note, self.reading, self.before = note, "", self.version
        self.loads: Callable[[bytes, str], bool] = lambda *_: False
        """Is offered each uploaded workbook, and says whether it was an export that it loaded."""
        self._window, self._notice, self._heard = Window(*self.page), "", None
        self._fault: tuple[str, Place] = ("", None)
        self._other_paste: Request | None = None
        self._uploads = Uploads(name)
        self._edges: GridLayout | None = None
        self._head: int | None = None
        self.widget = _GridWidget()
        self.widget.on_msg(lambda _, request, buffers: self.receive(request, buffers))
        self._study(self.version)
        self.show()

    @property
    def version(self) -> Version:
        return self._history.now

    @property
    def is_example(self) -> bool:
        return self.version.mark == EXAMPLE

    @property
    def was_typed_in(self) -> bool:
        """Whether the last change kept the table, and did not replace it whole."""
        return self.version.lineage is self.before.lineage

    @property
    def holds_model(self) -> bool:
        return bool(self._edges and self._edges.model)

    @property
    def value(self) -> Rows:
        return [list(row) for row in self.version.rows]

    def set(self, value: Range, mark: str = "") -> None:
        self.become(fresh([[None]] if value is None else sheet_form(value, self.name), mark))

    def become(self, version: Version) -> None:
        """Change the cells from code. The user can undo it."""
        before = self.version
        self._history.add(version)
        self._settle(before)
        self.show()

    @property
    def state(self) -> State:
        typed = {"typed": sorted(map(list, self.version.typed))} if self.version.typed else {}
        return super().state | {"mark": self.version.mark} | typed

    def restore(self, state: State) -> None:
        """An export has no marks, but an example that it holds unchanged is still one."""
        mark = state.get("mark", EXAMPLE * (state["cells"] == self._example))
        typed = frozenset((row, column) for row, column in state.get("typed", ()))
        self.become(replace(fresh(sheet_form(state["cells"], self.name), mark), typed=typed))

    def complain(self, message: str = "", place: Place = None) -> None:
        if (message, place) != self._fault:
            self._fault = (message, place)
            if place:
                self._window.reach(*place)
            self.show()

    def mark(self, mark: str) -> None:
        self._history.mark(mark)
        self.show()

    def tell(self, notice: str) -> None:
        self._notice = notice
        self.show()

    def read_as(self, reading: str) -> None:
        if reading != self.reading:
            self.reading = reading
            self.show()

    def receive(self, request: Request, buffers: Sequence[Any] = ()) -> None:
        """Carry out a request from the browser. Each is answered, to show that Python is there."""
        before, state, copied = self.version, self.state, None
        try:
            if request["action"] == "copy":
                copied = [request["key"], tab_separated(self._selected(request))]
            elif request["action"] == "show":
                self._window.reach(request["row"], request["column"])
            elif request["action"] != "ping":
                self._notice, self._other_paste, earlier = "", None, self._other_paste
                self._act(request, buffers, earlier)
        except InputError as error:
            self._notice = f"Nothing was changed. {error}"
        finally:
            self._heard = request.get("number")
            self._settle(before)
            self.show(copied=copied)
        if self.version is not before or self.state != state:
            self.changed()

    def _selected(self, request: Request) -> Rows:
        rows = self.version.rows[request["top"] : request["bottom"] + 1]
        return [row[request["left"] : request["right"] + 1] for row in rows]

    def _act(self, request: Request, buffers: Sequence[Any], other_paste: Request | None) -> None:
        match request["action"]:
            case "undo":
                self._history.undo()
            case "redo":
                self._history.redo()
            case "clear":
                self._history.add(fresh(self._cleared()))
            case "fill":
                self._fill(request, entered(request["text"]))
            case "paste":
                self._paste(request)
            case "paste again" if other_paste:
                self._history.undo()
                self._paste(other_paste)
            case "upload":
                self._take_upload(request, buffers[0])
            case "sheet":
                self._history.add(self._uploads.sheet(request["name"], self.version))
            case action if action in (edits := self._edits(request)):
                rows = edits[action](self.version.rows)
                version = self.version.edited(rows, {(len(rows), len(rows[0]))})
                self._history.add(replace(version, reshaping=edits[action]))

    def _cleared(self) -> Rows:
        return [[None]]

    def _edits(self, at: Request) -> dict[str, Callable[[Rows], Rows]]:
        """The buttons that suit what the grid holds, acting at the selection."""
        top, bottom, left, right = (at.get(end, 0) for end in ("top", "bottom", "left", "right"))
        if self._edges:
            return {
                "Add state": partial(self._edges.with_state, stays=self.name in _CHANCES),
                "Remove state": partial(self._edges.without_state, row=top, column=left),
            }
        edits: dict[str, Callable[[Rows], Rows]] = {
            "Add row": partial(versions.with_row, after=bottom),
            "Remove row": partial(versions.without_rows, first=top, last=bottom),
        }
        if self.version.shape[1] > 1:
            edits["Remove column"] = partial(versions.without_columns, first=left, last=right)
        return edits

    def _fill(self, at: Request, cell: Any) -> None:
        (height, width), top, left = self.version.shape, at["top"], at["left"]
        bottom, right = at["bottom"], at["right"]
        if cell is None:
            bottom, right = min(bottom, height - 1), min(right, width - 1)
        if top <= bottom and left <= right:
            self._write(top, left, [[cell] * (right - left + 1)] * (bottom - top + 1))

    def _write(self, top: int, left: int, block: Rows) -> None:
        before, single = self.version, len(block) == len(block[0]) == 1
        rows = versions.with_block(before.rows, top, left, block)
        written = set[tuple[int, int]]()
        if before.mark == EXAMPLE:
            written = {*product(range(top, top + len(block)), range(left, left + len(block[0])))}
        if single and self._edges and (twin := self._edges.twin(before.rows, top, left)):
            rows, written = versions.with_block(rows, *twin, block), written | {twin}
            if before.mark != EXAMPLE:  # Under a new name, a fitted model is still fitted.
                return self._history.add(before.having(rows))
        everything = block == [[None] * before.shape[1]] * before.shape[0]
        return self._history.add(
            fresh(self._cleared()) if everything else before.edited(rows, written)
        )

    def _paste(self, request: Request) -> None:
        text, height = request["text"], self.version.shape[0]
        pasted = delimited.parse_pasted(text, request.get("split"))
        if not text.strip():
            return
        block = sheet_form(pasted, self.name)
        if delimited.may_split(text):
            self._other_paste = request | {"split": len(block[0]) == 1}
        if self._replaced_by(block, request):
            if not self.is_example and not self.blank:
                self._notice = f"It replaced {height:,} rows. Undo brings them back."
            self._history.add(fresh(block))
        elif len(block) == len(block[0]) == 1:
            self._fill(request, block[0][0])
        else:
            self._write(request["top"], request["left"], block)

    def _replaced_by(self, block: Rows, at: Request) -> bool:
        """Whether a paste is a whole new table. Old cells left around one would join the data."""
        size, (height, width) = (len(block), len(block[0])), self.version.shape
        corner = (at["top"], at["left"])
        if at.get("everything") or (size == (1, 1) and self.version.shape == (1, 1)):
            return bool(at.get("everything")) or corner == (0, 0)
        if size == (1, 1) or at.get("own"):
            return False
        if edges := self._edges:
            body = (edges.rows[0], edges.columns[0]), (len(edges.rows), len(edges.columns))
            if (corner, size) == body and not any(isinstance(c, str) for c in block[0]):
                return False
        if self.is_example:
            return True
        one_cell = (at["bottom"], at["right"]) == corner
        new_column = size[0] == height and size[1] < width
        return corner == (0, 0) and one_cell and size[0] > 1 and not new_column

    def _take_upload(self, request: Request, piece: Any) -> None:
        name = request["name"]
        content = self._uploads.assembled(name, request["size"], request["start"], piece)
        if content is None:
            return
        if request.get("pasted"):
            self._paste(request | {"text": content.decode()})
        elif not (sources.is_workbook(name) and self.loads(content, name)):
            self._history.add(self._uploads.first_sheet(content, name, self.version))

    def _settle(self, before: Version) -> None:
        if self.version.rows is not self.input.cells:
            self.before = before
            self.input = Input(self.name, self.version.rows)
            if self.version.lineage is not before.lineage:
                self._window, self._fault = Window(*self.page), ("", None)
            elif self.version.shape < before.shape or self.version.shape[1] < before.shape[1]:
                self._window.keep_inside(self.version.rows)
            self._study(before)

    def _study(self, before: Version) -> None:
        """Find out what the cells now are. Labels may clash for a moment while they are retyped."""
        typed = self.version.lineage is before.lineage and self.version.shape == before.shape
        clashing = typed and self._edges is not None and self._edges.clash(self.version.rows)
        self._edges = self._edges if clashing else GridLayout.of(self.input.block)
        self._head = self._edges.head if self._edges else heading_row(self.input.block)

    def _details(self) -> dict[str, Any]:
        return {}

    def show(self, copied: list[str] | None = None) -> None:
        other = self._other_paste
        side = self._edges.side if self._edges else None
        self.widget.view = self._window.view(self.version.rows, self._head, side) | {
            "label": self.label,
            "mark": self.version.mark,
            "lineage": id(self.version.lineage),
            "version": id(self.version),
            "note": self.note,
            "reading": self.reading,
            "notice": self._notice,
            "offer": other and ("Split into columns" if other["split"] else "Keep as one column"),
            "sheets": self._uploads.choice(self.version),
            "actions": list(self._edits({})),
            "message": self._fault[0],
            "fault": self._fault[1],
            "heard": self._heard,
            "copied": copied,
            **self._details(),
        }
