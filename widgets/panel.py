"""What all panels share: the answer on top, inputs on the left and results on the right."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import ipywidgets
import numpy as np
import traitlets

from xlmarkov.cells.block import Range
from xlmarkov.cells.results.result import Table
from xlmarkov.core import progress
from xlmarkov.errors import InputError
from xlmarkov.files.output import write_file
from xlmarkov.files.sources import read_bytes
from xlmarkov.hosts.calls import Call, Input
from xlmarkov.widgets import advice, export
from xlmarkov.widgets.base import AnyWidget, VBox, static
from xlmarkov.widgets.edits import Edits
from xlmarkov.widgets.inputs.control import Control, State
from xlmarkov.widgets.inputs.grid import Grid
from xlmarkov.widgets.jobs import Jobs, Superseded
from xlmarkov.widgets.outputs.shelf import Failures, Shelf
from xlmarkov.widgets.outputs.views import Answer, View

Views = Iterator[View | Answer]


class _Header(AnyWidget):
    _esm = static("elements.js", "header.js")
    _css = static("panel.css")
    state = traitlets.Dict().tag(sync=True)


class Panel(VBox):
    """`panel["name"]` reads or sets an input, and `panel.results` holds the answers."""

    title = question = ""
    speaks_of_formulas: ClassVar = False

    def __init__(self, *controls: Control) -> None:
        self.inputs = {control.name: control for control in controls}
        self._jobs = Jobs(self._show_busy, self._show_share)
        self._shelf = Shelf()
        self._calls: dict[object, Any] = {}
        self._used: dict[object, Any] = {}
        self._exporting = False
        self._header = _Header()
        self._header.on_msg(lambda _, request, __: self._receive(request["action"]))
        self._side = ipywidgets.VBox().add_class("xm-inputs")
        body = ipywidgets.HBox([self._side, self._shelf.widget]).add_class("xm-body")
        super().__init__([self._header, body])
        self.add_class("xm-panel")
        self.arrange()
        self.follow(None)
        self.edits = Edits(self.title.lower(), self.states, self.restore, self.show_header)
        self.refresh()

    # What each panel says for itself.

    def views(self) -> Views:
        """Runs off the main thread, and may look at results. It must not raise their errors."""
        raise NotImplementedError

    def follow(self, changed: Control | None) -> None:
        """Bring other inputs into line with one that changed, or with all. It must be quick."""

    def side(self) -> list[Any]:
        return [control.widget for control in self.inputs.values()]

    def finish(self, views: list[View | Answer]) -> None:
        """Called when all the results are shown."""

    def advisable(self) -> set[str]:
        """The controls that a message may name."""
        return set(self.inputs)

    def exported_views(self) -> list[View | Answer]:
        return list(self.views())

    # For programs.

    def __getitem__(self, name: str) -> Any:
        return self._control(name).value

    def __setitem__(self, name: str, value: Range) -> None:
        control = self._control(name)
        control.set(value)
        self.follow(control)
        self.edits.passed(self.state_name(control), isinstance(control, Grid))
        self.refresh()

    def _control(self, name: str) -> Control:
        if name not in self.inputs:
            raise InputError(f'this panel has no input "{name}". Use {", ".join(self.inputs)}.')
        return self.inputs[name]

    @property
    def results(self) -> dict[str, Table | float]:
        """Each card's first result, by title. Waits for any calculation that is under way."""
        self._jobs.wait()
        return dict(self._shelf.results)

    @property
    def errors(self) -> dict[str, str]:
        self._jobs.wait()
        return dict(self._shelf.errors)

    @property
    def answer(self) -> str:
        self._jobs.wait()
        return "" if self._header.state.get("stale") else str(self._header.state["answer"])

    def export(self, path: str | PathLike[str], replace: bool = False) -> None:
        """Write a workbook with the edited data, live formulas and charts."""
        if not self.answer:
            self.refresh()
        self._jobs.wait()
        write_file(Path(path), self._workbook(), replace)

    def load(self, path: str | PathLike[str]) -> None:
        """Take all the inputs from a workbook that such a panel exported."""
        if not self._load(read_bytes(str(path)), str(path)):
            raise InputError(f"{path}: it is no export of a {self.title} panel.")

    # Inputs.

    def arrange(self) -> None:
        for control in self.inputs.values():
            control.changed = lambda control=control: self._changed(control)  # type: ignore[misc]
            if isinstance(control, Grid):
                control.loads = self._load
        self._side.children = self.side()
        self.show_header(title=self.title, question=self.question)

    def _changed(self, control: Control | None) -> None:
        self.follow(control)
        self.refresh()
        self.edits.made()

    def states(self) -> dict[str, State]:
        return {name: control.state for name, control in self.inputs.items()}

    def state_name(self, control: Control) -> str:
        return control.name

    def restore(self, states: dict[str, State], complete: bool = False) -> None:
        """If the states are `complete`, nothing else that the user entered is kept."""
        for name, control in self.inputs.items():
            if name in states or complete:
                control.restore(states.get(name, {"cells": [[None]]}))
        self.follow(None)

    def _load(self, content: bytes, name: str) -> bool:
        if states := export.imported(self.title, content, name):
            self.restore(states, True)
            self._changed(None)
        return bool(states)

    def _receive(self, action: str) -> None:
        with self._jobs.lock:
            if action == "cancel":
                self.cancel()
            elif action in ("Reset", "Undo reset"):
                (self.edits.reset if action == "Reset" else self.edits.undo_reset)()
                self.refresh()
            elif action == "export":
                # A job under way, such as a fit, goes on, and exports when it is done.
                self._exporting = True
                if not self._jobs.busy:
                    self.refresh()

    # Calculation.

    def call(self, name: str, /, *ordered: Any, **named: Any) -> Call:
        """A formula on controls or other values. One that is unchanged keeps its result."""
        given = Call(name, *ordered, **named)
        arguments = {}
        for argument, value in zip(given.formula.arguments, given.arguments):
            value = value.input if isinstance(value, Control) else value
            blank = isinstance(value, Input) and value.cells == [[None]]
            arguments[argument.name] = None if blank and not argument.required else value
        call: Call = self._remembered((name, *arguments.values()), Call(name, **arguments))
        return call

    def derived(self, name: str, rows: list[list[Any]]) -> Input:
        """Cells that the panel supplies, such as the points of an axis."""
        given: Input = self._remembered((name, *map(tuple, rows)), Input(name, rows))
        return given

    def _remembered(self, key: object, new: Any) -> Any:
        self._used[key] = self._calls.setdefault(key, new)
        return self._used[key]

    def refresh(self) -> None:
        with self._jobs.lock:
            self._shelf.outdate()
            self._jobs.start(self._work)

    def cancel(self) -> None:
        with self._jobs.lock:
            self._jobs.stop()
            self._exporting = False
            self._grey_pending()
            self.show_header(busy=False, problem="Cancelled. Change an input to calculate again.")

    def _work(self) -> None:
        progress.listener.set(lambda news: self.show_header(news=news.capitalize()))
        try:
            with np.errstate(all="ignore"):
                self._compute()
            self._end("")
        except InputError as error:
            with self._jobs.if_current():
                self._shelf.errors[self.title] = str(error)
                self._grey_pending()
            self._end(str(error))
        except Superseded:
            raise
        except Exception as fault:
            # A thread's traceback is shown nowhere, and old results would pass for current.
            self._grey_pending()
            self._end(f"A fault in xlmarkov: {fault!r}")
            raise

    def _end(self, problem: str) -> None:
        while True:
            with self._jobs.if_current():
                if problem or not self._exporting:
                    self._jobs.stop()
                    self._exporting = False
                    return self.show_header(busy=False, news="", problem=problem)
            content = self._workbook()
            with self._jobs.if_current():
                self._exporting = False
                self._header.send({"name": f"{self.title.lower()}.xlsx"}, [content])

    def _compute(self) -> None:
        self._used, views, sentences = {}, list[View | Answer](), list[str]()
        failed: Failures = []
        for view in self.views():
            views.append(view)
            failure = next(filter(None, (call.failure for call in view.calls)), None)
            with self._jobs.if_current():
                if failure:
                    found = advice.complaint(
                        failure, view.calls, self.advisable(), self.speaks_of_formulas
                    )
                    failed.append((view, found))
                elif isinstance(view, Answer):
                    sentences.append(view.words(*(call.value for call in view.calls)))
                else:
                    self._shelf.show(view)
        with self._jobs.if_current():
            self._calls = self._used
            self._shelf.complain(failed, self.inputs.values())
            self._shelf.keep_only([view.title for view in views if isinstance(view, View)])
            self.show_header(
                answer=" ".join(filter(None, sentences)), examples=self._examples(), stale=False
            )
            self.finish(views)

    def _workbook(self) -> bytes:
        controls = list(self.inputs.values())
        return export.exported(
            self.title, self._header.state["answer"], controls, self.exported_views()
        )

    # The header.

    def _examples(self) -> str:
        used = {
            source
            for call in self._calls.values()
            if isinstance(call, Call)
            for source in call.sources()
        }
        grids = [c for c in self.inputs.values() if isinstance(c, Grid) and c.input in used]
        names = [grid.label for grid in grids if grid.is_example]
        if len(names) == len(grids):
            return "Example" * bool(names)
        return f"With example {' and '.join(names)}" * bool(names)

    def _grey_pending(self) -> None:
        self._shelf.grey_pending()
        self.show_header(stale=True)

    def _show_busy(self) -> None:
        if not self._exporting or not self._shelf.results:
            self._grey_pending()
        self.show_header(busy=True, share=0, problem="")

    def _show_share(self, share: float) -> None:
        if abs(share - self._header.state.get("share", 0)) > 0.03:
            self.show_header(share=share)

    def show_header(self, **changes: Any) -> None:
        with self._jobs.lock:
            self._header.state = {"answer": ""} | self._header.state | changes
