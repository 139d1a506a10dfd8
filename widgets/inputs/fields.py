"""Inputs that are typed or chosen. What is typed reaches the formulas as a cell would."""

from collections.abc import Sequence
from html import escape
from typing import Any

import ipywidgets

from xlmarkov.cells.block import Range, as_block
from xlmarkov.cells.sheet_form import entered
from xlmarkov.cells.values.cell import Cell, Rows, spelled
from xlmarkov.cells.values.scalars import is_omitted, read_cell, read_choice, unwrapped
from xlmarkov.hosts.calls import Input
from xlmarkov.widgets.inputs.control import Control, Place


class _Labelled(Control):
    def __init__(self, name: str, entry: Any, value: Range, unit: str, note: str) -> None:
        super().__init__(name, [[None]])
        self._entry, self._setting, self._note = entry, False, note
        entry.description = self.label
        self._below = ipywidgets.HTML()
        beside = [ipywidgets.HTML(escape(unit)).add_class("xm-unit")] if unit else []
        self.widget = ipywidgets.Box([entry, *beside, self._below.add_class("xm-below")])
        self.widget.add_class("xm-field")
        self.set(value)
        self.complain()
        entry.observe(self._typed, "value")

    @property
    def value(self) -> Any:
        return self.input.cells[0][0]

    def _cells(self) -> Rows:
        return [[entered(self._entry.value)]]

    def _text(self, value: Range) -> str:
        if isinstance(text := unwrapped(value), str):  # Even an error, which the formulas report.
            return text
        return (
            "" if value is None or text is None else spelled(entered(read_cell(value, self.name)))
        )

    def set(self, value: Range) -> None:
        text, self._setting = self._text(value), True
        self._entry.value = text
        self.input, self._setting = Input(self.name, self._cells()), False

    def _typed(self, _: object) -> None:
        if not self._setting:
            self.input = Input(self.name, self._cells())
            self.changed()

    def complain(self, message: str = "", place: Place = None) -> None:
        problem = f'<div class="xm-message" role="alert">{escape(message)}</div>' * bool(message)
        self._below.value = problem + escape(self._note)

    def hint(self, default: Cell) -> None:
        """Say what a blank stands for."""
        self._entry.placeholder = spelled(default)

    def reveal(self, visible: bool) -> None:
        self.widget.layout.display = None if visible else "none"


class Field(_Labelled):
    def __init__(
        self, name: str, value: Range = None, unit: str = "", hint: str = "", note: str = ""
    ) -> None:
        entry = ipywidgets.Text(placeholder=hint, continuous_update=False)
        super().__init__(name, entry, value, unit, note)


class Share(Field):
    """Shown in percent. 0.03 and 3% are both welcome."""

    def _text(self, value: Range) -> str:
        text = super()._text(value)
        number = entered(text)
        percent = f"{100 * number:.12g}%" if isinstance(number, int | float) else ""
        return percent if percent and entered(percent) == number else text


class Lines(_Labelled):
    """A list with one label on each line, so that a label may hold any character."""

    def __init__(self, name: str, value: Range = None, hint: str = "") -> None:
        entry = ipywidgets.Textarea(placeholder=hint, continuous_update=False, rows=1)
        super().__init__(name, entry, value, "", "")

    @property
    def value(self) -> list[Cell]:
        return [] if self.blank else [row[0] for row in self.input.cells]

    def _cells(self) -> Rows:
        labels = self._entry.value.replace("\t", "\n").splitlines()
        return [[entered(label)] for label in labels if label.strip()] or [[None]]

    def _text(self, value: Range) -> str:
        cells = [] if is_omitted(value) else as_block(value, self.name).values.ravel().tolist()
        return "\n".join(spelled(entered(cell)) for cell in cells if entered(cell) is not None)


class Choice(_Labelled):
    """`blank` names the choice of none, if there is one."""

    def __init__(
        self,
        name: str,
        options: Sequence[str],
        value: Range = None,
        blank: str = "",
        note: str = "",
    ) -> None:
        self._options, self._blank = tuple(options), blank
        super().__init__(name, ipywidgets.Dropdown(options=self._listed), value, "", note)

    @property
    def _listed(self) -> list[tuple[str, str]]:
        return [(self._blank, "")] * bool(self._blank) + [(each, each) for each in self._options]

    def _text(self, value: Range) -> str:
        if is_omitted(value):
            return self._listed[0][1]
        text = super()._text(value)
        return text if text in self._options else read_choice(text, self.name, self._options)

    def offer(self, options: Sequence[str], blank: str) -> None:
        """New options. The choice stays if it is among them."""
        if (tuple(options), blank) != (self._options, self._blank):
            chosen, self._setting = self._entry.value, True
            self._options, self._blank = tuple(options), blank
            self._entry.options = self._listed
            self.set(chosen if chosen in options else None)


class OpenChoice(Choice):
    """Its options come from the data, so a kept choice arrives before them."""

    def set(self, value: Range) -> None:
        if (text := _Labelled._text(self, value)) and text not in self._options:
            self.offer([*self._options, text], self._blank)
        super().set(value)
