"""What all panels share: inputs on the left, results on the right, computed off the main thread."""

import contextlib
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any

import ipywidgets
import numpy as np

from xlmarkov.cells.table import Table
from xlmarkov.core import progress
from xlmarkov.errors import InputError
from xlmarkov.hosts.calls import Input
from xlmarkov.hosts.output import write_file
from xlmarkov.widgets.base import AnyWidget, VBox, static
from xlmarkov.widgets.cards import Card, View
from xlmarkov.widgets.grid import Grid
from xlmarkov.widgets.roles import Roles
from xlmarkov.workbooks.page import Page
from xlmarkov.workbooks.writer import workbook

_PATIENCE = 0.25  # Seconds before old results are greyed and the progress bar appears.


class _Superseded(Exception):
    """The inputs changed again, or the user cancelled."""


class _Download(AnyWidget):
    _esm = static("download.js")
    _css = static("panel.css")


class Panel(VBox):
    """`panel["name"]` reads or sets an input, and `panel.results` holds the answers."""

    title = question = ""

    def __init__(self, **inputs: Any) -> None:
        self.inputs = inputs
        self._cards: dict[str, Card] = {}
        self._results: dict[str, Table | float] = {}
        self._errors: dict[str, str] = {}
        self._lock, self._worker = threading.RLock(), ThreadPoolExecutor(1)
        self._job: Future[None] | None = None
        self._ticket = object()
        self._bar = ipywidgets.FloatProgress(max=1, layout={"width": "140px"})
        cancel, download = (
            ipywidgets.Button(description="Cancel", layout={"width": "80px"}),
            _Download(),
        )
        cancel.on_click(lambda _: self.cancel())
        download.on_msg(self._download)
        self._busy = ipywidgets.HBox([self._bar, cancel], layout={"display": "none"})
        self._heading = ipywidgets.HTML()
        self._roles = Roles(self.refresh)
        self._shelf = ipywidgets.Box().add_class("xm-cards")
        self._side = ipywidgets.VBox().add_class("xm-inputs")
        header = ipywidgets.HBox([self._heading, self._busy, download]).add_class("xm-header")
        super().__init__([header, ipywidgets.HBox([self._side, self._shelf]).add_class("xm-body")])
        self.add_class("xm-panel")
        self.arrange()

    def views(self) -> list[View]:
        raise NotImplementedError

    def actions(self) -> list[Any]:
        """Buttons to show below the inputs."""
        return []

    def arrange(self) -> None:
        """Show `inputs`, and compute."""
        self._announce(self.question)
        shown_inputs = [*self._roles.lists.values()]
        for name, widget in self.inputs.items():
            if isinstance(widget, Grid):
                widget.changed = self.refresh
                shown_inputs += [ipywidgets.HTML(f"<h4>{escape(name)}</h4>"), widget]
            else:
                widget.description = name.replace("_", " ")
                widget.observe(lambda _: self.refresh(), "value")
                shown_inputs.append(widget)
        self._side.children = [*shown_inputs, *self.actions()]
        self.refresh()

    def _announce(self, text: str, style: str = "") -> None:
        self._heading.value = (
            f'<h3>{escape(self.title)}</h3><p><span class="{style}">{escape(text)}</span></p>'
        )

    def __getitem__(self, name: str) -> Any:
        widget = self.inputs[name]
        return widget.cells if isinstance(widget, Grid) else widget.value

    def __setitem__(self, name: str, value: Any) -> None:
        widget = self.inputs[name]
        setattr(widget, "cells" if isinstance(widget, Grid) else "value", value)

    def given(self, name: str) -> Input:
        grid: Grid = self.inputs[name]
        return grid.input

    def records(self, name: str) -> tuple[Any, dict[str, Any]]:
        """An input that may hold records: its data, and their `ids` and `times`."""
        return self._roles.arguments(self.given(name))

    @property
    def results(self) -> dict[str, Table | float]:
        """Each card's first result, by title. Waits for any calculation that is under way."""
        self._wait()
        return dict(self._results)

    @property
    def errors(self) -> dict[str, str]:
        self._wait()
        return dict(self._errors)

    def _wait(self) -> None:
        finished = None
        while (job := self._job) is not finished and job:
            job.result()
            finished = job

    def refresh(self) -> None:
        with self._lock:
            views = self.views()
            self._cards = {view.title: self._cards.get(view.title) or Card(view) for view in views}
            self._shelf.children = tuple(self._cards.values())
            due = [v for v in views if self._cards[v.title].shown_for != (v.formulas(), v.inputs())]
            current = {view.title for view in views} - {view.title for view in due}
            for view in due:
                self._cards[view.title].shown_for = None
            self._results = {title: self._results[title] for title in current}
            self._errors = {}
            self.start(lambda: self._compute(due))

    def start(self, work: Any) -> None:
        """Run `work` off the main thread, in place of whatever is running."""
        with self._lock:
            ticket = self._ticket = object()
            self._job = self._worker.submit(self._run, work, ticket)

    def cancel(self) -> None:
        with self._lock:
            self._ticket = object()
            self._grey_pending("Cancelled. Change an input to calculate again.")

    def _grey_pending(self, message: str = "") -> None:
        for title, card in self._cards.items():
            if title not in self._results and title not in self._errors:
                card.grey(message)

    def _run(self, work: Any, ticket: object) -> None:
        self._running = ticket

        def watch(share: float) -> None:
            if ticket is not self._ticket:
                raise _Superseded
            if self._busy.layout.display is None and abs(share - self._bar.value) > 0.02:
                self._bar.value = share

        def show_busy() -> None:
            with self._lock:
                if ticket is self._ticket and not timer.finished.is_set():
                    self._busy.layout.display = None
                    self._grey_pending()

        (timer := threading.Timer(_PATIENCE, show_busy)).start()
        try:
            with contextlib.suppress(_Superseded), progress.watched(watch):
                watch(0.0)
                work()
        except InputError as error:
            self._announce(str(error), "xm-message")
        except Exception as fault:
            # A thread's traceback is shown nowhere, and old results would pass for current.
            self._announce(f"A fault in xlmarkov: {fault!r}", "xm-message")
            self._grey_pending()
            raise
        finally:
            with self._lock:
                timer.cancel()
                self._busy.layout.display = "none"

    @contextlib.contextmanager
    def if_current(self) -> Any:
        """Guards what a job shows: a stale result must never replace a newer one."""
        with self._lock:
            if self._running is not self._ticket:
                raise _Superseded
            yield

    def _compute(self, views: list[View]) -> None:
        faults: dict[Input, tuple[str, tuple[int, int] | None]] = {}
        for view in views:
            try:
                values = [call.value for call in view.calls]
                with np.errstate(all="ignore"):
                    picture = view.picture(*values)
            except InputError as error:
                message, blamed = str(error), view.blame(str(error))
                with self.if_current():
                    repeated = message in self._errors.values() or (blamed and blamed[1])
                    self._errors[view.title] = message
                    self._cards[view.title].grey("" if repeated else message)
                if blamed and (blamed[1] or not self._results):
                    faults.setdefault(blamed[0], (message, blamed[1]))
                continue
            with self.if_current():
                self._results[view.title] = values[0]
                self._cards[view.title].show(view, picture)
        with self.if_current():
            self._announce(self.question)
            for grid in (each for each in self.inputs.values() if isinstance(each, Grid)):
                grid.mark(*faults.get(grid.input, ()))

    def export(self, path: str | PathLike[str], replace: bool = False) -> None:
        """Write a workbook with the edited data and live formulas."""
        write_file(Path(path), self._workbook(), replace)

    def _workbook(self) -> bytes:
        done = self.results
        views = [view for view in self.views() if view.title in done]
        page = Page(self.title, self.title, self.question)
        grids = [each.input for each in self.inputs.values() if isinstance(each, Grid)]
        for given in dict.fromkeys([*grids, *(each for view in views for each in view.inputs())]):
            page.add(given.name, given)
            page.next_lane()
        placed = set()
        for view in views:
            for call in (call for call in view.calls if call not in placed):
                placed.add(call)
                page.add(f"{view.title}: {call.formula.name}", call)
                page.next_lane()
        return workbook([page])

    def _download(self, button: Any, *_: Any) -> None:
        try:
            button.send({"name": f"{self.title.lower()}.xlsx"}, [self._workbook()])
        except InputError as error:
            self._announce(str(error), "xm-message")


def slider(value: int, low: int, high: int) -> Any:
    return ipywidgets.IntSlider(value, min=low, max=max(high, value))
