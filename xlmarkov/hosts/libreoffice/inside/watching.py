"""Binds a workbook's formulas when it opens, after it changes, and before it is saved."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import uno

from . import sizing
from .binding import Binder
from .cells import used_area
from .interfaces import implementing
from .settings import MODULE

SMALL_BOOK = 20_000  # Cells. In a larger book, only the selection is searched after a change.
_SAVING = ("OnSave", "OnSaveAs", "OnCopyTo")
_watchers: list[Watcher] = []
_asked_early = threading.Event()


def maybe_skipped(name: str, given: Any) -> list[int]:
    """The places where a 0 may be a skipped argument. A call does not say which cell made it."""
    zeros = [k for k, each in enumerate(given) if each == 0]
    area = next((each for each in given if hasattr(each, "RangeAddress")), None)
    if zeros and area and not any(each.holds(area) for each in _watchers):
        _asked_early.set()  # Calc can calculate a workbook before it says that it is open.
        return zeros
    return [k for k in zeros if any((name, k) in each.binder.left_skipped for each in _watchers)]


def _service(name: str) -> Any:
    return uno.getComponentContext().ServiceManager.createInstance(f"com.sun.star.{name}")


class Watcher:
    """The method names in camel case are UNO's."""

    def __init__(self, book: Any) -> None:
        self.book, self.binder = book, Binder(book)
        self.later = _service("awt.AsyncCallback")
        self.changed: Any = None  # The selection at the first change not yet looked at.
        self.busy = self.waiting = self.basic_running = False
        _watchers.append(self)
        book.addModifyListener(self)
        book.addDocumentEventListener(self)
        with self._unnoticed():
            self.binder.bind_all()
            if _asked_early.is_set() or self.binder.left_skipped:
                _asked_early.clear()
                book.calculateAll()

    def holds(self, area: Any) -> bool:
        """A range does not name its workbook, but another's list refuses it."""
        try:
            self.book.createInstance("com.sun.star.sheet.SheetCellRanges").insertByName("", area)
        except uno.getClass("com.sun.star.lang.IllegalArgumentException"):
            return False
        return True

    def documentEventOccured(self, event: Any) -> None:
        if event.EventName in _SAVING:
            with self._unnoticed():
                self.binder.bind_all()

    def modified(self, event: Any) -> None:
        # Calc is still in the middle of the change.
        if not (self.busy or self.waiting):
            self.changed, self.waiting = self.book.CurrentSelection, True
            self.later.addCallback(self, None)

    def notify(self, nothing: None) -> None:
        if self not in _watchers:
            return
        # Calc handles events while Basic runs, perhaps for the very cell that would be replaced.
        if self._in_basic():
            threading.Timer(0.1, self.later.addCallback, (self, None)).start()
            return
        selections, self.waiting = (self.changed, self.book.CurrentSelection), False
        self._resize(selections[-1])
        ends = map(used_area, self.book.Sheets)
        with self._unnoticed():
            if sum((end.EndRow + 1) * (end.EndColumn + 1) for end in ends) <= SMALL_BOOK:
                self.binder.bind_all()
            else:
                self.binder.bind(s for s in selections if hasattr(s, "queryContentCells"))

    def _resize(self, entered: Any) -> None:
        with self._unnoticed():
            refused = sizing.was_refused(entered, self.binder)
            area = refused and sizing.needed_area(entered, self.binder)
        if area and area.RangeAddress != entered.RangeAddress:
            sizing.move(entered, area, self.book)

    def disposing(self, event: Any) -> None:
        if self in _watchers and event.Source == self.book:
            _watchers.remove(self)

    def _in_basic(self) -> bool:
        """The command that stops Basic is enabled only while it runs."""
        url = uno.createUnoStruct("com.sun.star.util.URL")
        url.Complete = ".uno:BasicStop"
        _, url = _service("util.URLTransformer").parseStrict(url)
        view = self.book.CurrentController
        if command := view and view.Frame.queryDispatch(url, "", 0):
            command.addStatusListener(self, url)
            command.removeStatusListener(self, url)
        return self.basic_running

    def statusChanged(self, event: Any) -> None:
        self.basic_running = event.IsEnabled

    @contextmanager
    def _unnoticed(self) -> Iterator[None]:
        """Our changes are no reason to save, and are made in a read-only workbook too."""
        book, self.busy = self.book, True
        modified, editable = book.isModified(), book.IsChangeReadOnlyEnabled
        book.IsChangeReadOnlyEnabled = True
        try:
            yield
        finally:
            book.IsChangeReadOnlyEnabled = editable
            if book.isModified() != modified:
                book.setModified(modified)
            self.busy = False


_Listener = implementing(
    Watcher,
    "com.sun.star.util.XModifyListener",
    "com.sun.star.document.XDocumentEventListener",
    "com.sun.star.awt.XCallback",
    "com.sun.star.frame.XStatusListener",
)


class Job:
    """LibreOffice runs it for each new or opened document."""

    def __init__(self, context: Any) -> None:
        pass

    def execute(self, arguments: Any) -> None:
        environment = next(each.Value for each in arguments if each.Name == "Environment")
        book = next((each.Value for each in environment if each.Name == "Model"), None)
        new = hasattr(book, "Sheets") and not any(each.book == book for each in _watchers)
        # If the extension was installed alone, there is nothing to move formulas to.
        module = _service("util.PathSubstitution").substituteVariables(f"$(user)/{MODULE}", True)
        if new and Path(uno.fileUrlToSystemPath(module)).exists():
            _Listener(book)
