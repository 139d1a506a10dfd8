"""One result of a panel: its title, its formula, and its picture."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from html import escape
from typing import Any

import ipywidgets

from xlmarkov.hosts.calls import Call, Input, Part
from xlmarkov.widgets import pictures
from xlmarkov.widgets.base import VBox
from xlmarkov.widgets.plots import Figure, Plot

_PLACE = re.compile(r"(\w+): (\w+)(?:, row (\d+))?(?:, column (\d+))?")


@dataclass(frozen=True)
class View:
    """`picture` gets the value of each call, and gives HTML or a plot."""

    title: str
    calls: tuple[Call, ...]
    picture: Callable[..., str | Plot] = pictures.table
    wide: bool = False

    def formulas(self) -> list[str]:
        return ["=" + call.text(_name) for call in self.calls]

    def inputs(self) -> list[Input]:
        sources = (
            a.whole if isinstance(a, Part) else a for call in self._walk() for a in call.arguments
        )
        return [source for source in sources if isinstance(source, Input)]

    def _walk(self) -> Iterator[Call]:
        pending = list(self.calls)
        while pending:
            yield (call := pending.pop())
            pending += [argument for argument in call.arguments if isinstance(argument, Call)]

    def blame(self, message: str) -> tuple[Input, tuple[int, int] | None] | None:
        """The input that a message is about, and the cell if it names one."""
        if not (match := _PLACE.match(message)):
            return None
        for call in (call for call in self._walk() if call.formula.name == match[1]):
            given = dict(zip((each.name for each in call.formula.arguments), call.arguments))
            source, top, left = given.get(match[2]), 0, 0
            if isinstance(source, Part):
                top, left, source = source.rows.start, source.columns.start, source.whole
            if isinstance(source, Input):
                row, column = (int(number or 1) - 1 for number in (match[3], match[4]))
                return source, (top + row, left + column) if match[3] or match[4] else None
        return None


def _name(source: Input | Part | Call) -> str | None:
    if isinstance(source, Part):
        column = f"INDEX({_name(source.whole)}, 0, {source.columns.start + 1})"
        return f"DROP({column}, {source.rows.start})" if source.rows.start else column
    return source.name if isinstance(source, Input) else None


class Card(VBox):
    def __init__(self, view: View) -> None:
        self._heading, self._problem, self._body = (ipywidgets.HTML() for _ in range(3))
        self._figure: Figure | None = None
        self._content: Any = self._body
        self.shown_for: tuple[list[str], list[Input]] | None = None
        super().__init__([self._heading, self._problem, self._body])
        self.add_class("xm-card").add_class("xm-span" if view.wide else "xm-single")
        self._head(view)

    def _head(self, view: View) -> None:
        formulas = "".join(f"<code>{escape(text)}</code>" for text in view.formulas())
        self._heading.value = f"<h4>{escape(view.title)}</h4>{formulas}"

    def show(self, view: View, picture: str | Plot) -> None:
        self._head(view)
        self._problem.value = ""
        if isinstance(picture, Plot):
            self._content = self._figure = self._figure or Figure()
            self._figure.show(picture)
        else:
            self._content, self._body.value = self._body, picture
        self._content.remove_class("xm-stale")
        self.children = (self._heading, self._problem, self._content)
        self.shown_for = (view.formulas(), view.inputs())

    def grey(self, message: str = "") -> None:
        """Keep the old picture, but not looking current."""
        self._problem.value = f'<div class="xm-message">{escape(message)}</div>' * bool(message)
        self._content.add_class("xm-stale")
        self.shown_for = None
