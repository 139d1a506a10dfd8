import re
from html import escape
from typing import Any, ClassVar

import ipywidgets

from xlmarkov.cells.block import Range
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.values.cell import spelled
from xlmarkov.errors import InputError
from xlmarkov.formulas.catalogue import CATALOGUE, Argument, Formula, lookup
from xlmarkov.hosts.calls import Input
from xlmarkov.widgets.inputs.control import Control, Place, State
from xlmarkov.widgets.inputs.fields import Choice, Field
from xlmarkov.widgets.inputs.grid import Grid
from xlmarkov.widgets.outputs.figures import counted, figure, p_value
from xlmarkov.widgets.outputs.views import Answer, View
from xlmarkov.widgets.panel import Panel, Views

# Arguments that hold the same thing under another name.
_ALIKE = {"amounts": "data", "sizes": "data", "paths": "data", "model": "matrix"}


class _Picker(Control):
    """The catalogue, to search or to browse by group."""

    def __init__(self, chosen: str) -> None:
        super().__init__("formula", [[chosen]])
        groups = dict.fromkeys(formula.category for formula in CATALOGUE.values())
        self._search = ipywidgets.Text(description="search", placeholder="such as long run")
        self._group = ipywidgets.Dropdown(description="group", options=["All", *groups])
        self._list = ipywidgets.Select(rows=5, layout={"width": "auto"})
        self._found = ipywidgets.HTML().add_class("xm-note")
        fields = [
            ipywidgets.Box([each]).add_class("xm-field") for each in (self._search, self._group)
        ]
        above = ipywidgets.HBox([*fields, self._found])
        self.widget = ipywidgets.VBox([above, self._list]).add_class("xm-picker")
        self._listing = False
        self._filter()
        for each in (self._search, self._group):
            each.observe(lambda _: self._filter(), "value")
        self._list.observe(self._pick, "value")

    @property
    def value(self) -> str:
        return str(self.input.cells[0][0])

    def set(self, value: Range) -> None:
        name = lookup(str(value[0][0] if isinstance(value, list) else value)).name
        self.input = Input(self.name, [[name]])
        self._filter()

    def _filter(self) -> None:
        wanted = _searchable(self._search.value).split()
        among = [f for f in CATALOGUE.values() if self._group.value in ("All", f.category)]
        found = [
            formula
            for fields in (("name", "summary"), ("name", "summary", "details", "category"))
            for formula in among
            if all(w in _searchable(" ".join(getattr(formula, f) for f in fields)) for w in wanted)
        ]
        options = {f"{formula.name}: {formula.summary}": formula.name for formula in found}
        self._listing, self._list.options = True, list(options.items())
        self._list.value = self.value if self.value in options.values() else None
        self._listing, self._found.value = False, counted(len(options), "formula")

    def _pick(self, _: object) -> None:
        if not self._listing and self._list.value:
            self.input = Input(self.name, [[self._list.value]])
            self.changed()

    def complain(self, message: str = "", place: Place = None) -> None:
        """Any formula in the list is a valid choice."""


def _searchable(text: str) -> str:
    return text.casefold().replace("-", " ")


class FormulaPanel(Panel):
    """Any formula, with an input for each argument. It opens on the formula's own example."""

    title = "Formula"
    speaks_of_formulas: ClassVar = True

    def __init__(self, name: str = "MC_MLE", /, *ordered: Range, **named: Range) -> None:
        self._formula = lookup(name)
        self._picker, self._about = _Picker(self._formula.name), ipywidgets.HTML()
        self._kept: dict[str, State] = {}
        """The user's own cells, by argument, which outlast a change of formula."""
        try:
            given = self._formula.bind(ordered, named)
        except InputError as error:
            raise InputError(f"{self._formula.name}: {error}") from None
        super().__init__(self._picker, *self._controls(given, own=bool(given)))
        self.children: tuple[Any, ...] = (
            self._header,
            self._picker.widget,
            self._about,
            self.children[1],
        )

    def _controls(self, given: dict[str, Range], own: bool) -> list[Control]:
        """Beside the user's `own` data, only the arguments that are needed get an example."""
        formula, self.question = self._formula, self._formula.summary
        self._untouched: dict[str, State] = {}
        controls = []
        for argument in formula.arguments:
            example = formula.example.get(argument.name) if argument.required or not own else None
            controls.append(control := _control(argument, given.get(argument.name), example))
            if argument.name not in given:
                self._untouched[argument.name] = control.state
        return controls

    def _key(self, argument: Argument) -> str:
        names = {each.name for each in self._formula.arguments}
        alike = _ALIKE.get(argument.name, argument.name)
        name = argument.name if alike in names or argument.kind != "range" else alike
        return " ".join([name, argument.kind, *argument.choices])

    def _own(self) -> dict[str, State]:
        """What is kept, brought up to date with what is shown."""
        kept = dict(self._kept)
        for argument in self._formula.arguments:
            state = self.inputs[argument.name].state
            if state != self._untouched.get(argument.name):
                kept[self._key(argument)] = state
            else:
                kept.pop(self._key(argument), None)
        return kept

    def follow(self, changed: Control | None) -> None:
        if self._picker.value != self._formula.name:
            self._switch(self._own())

    def _switch(self, kept: dict[str, State]) -> None:
        self._formula, self._kept = lookup(self._picker.value), kept
        states = {a.name: kept[k] for a in self._formula.arguments if (k := self._key(a)) in kept}
        controls = self._controls({}, own=any(state.get("mark") == "" for state in states.values()))
        for control in controls:
            if control.name in states:
                control.restore(states[control.name])
        old = [control.widget for control in self.inputs.values() if control is not self._picker]
        self.inputs = {control.name: control for control in (self._picker, *controls)}
        self.arrange()
        for widget in old:
            widget.close()

    def states(self) -> dict[str, State]:
        return {"formula": self._picker.state} | self._own()

    def state_name(self, control: Control) -> str:
        keys = (self._key(a) for a in self._formula.arguments if a.name == control.name)
        return next(keys, control.name)

    def restore(self, states: dict[str, State], complete: bool = False) -> None:
        """Kept edits go by key, and an export by the names of its formula's arguments."""
        kept = {} if complete else self._own()
        if "formula" in states:
            self._picker.restore(states["formula"])
        self._formula = lookup(self._picker.value)
        keys = {argument.name: self._key(argument) for argument in self._formula.arguments}
        self._switch(kept | {keys.get(n, n): s for n, s in states.items() if n != "formula"})

    def side(self) -> list[Any]:
        formula = self._formula
        details = "".join(f"<p>{escape(part)}</p>" for part in formula.details.split("\n\n"))
        details = re.sub(r"`([^`]+)`", r"<code>\1</code>", details)
        self._about.value = f"<b>{escape(formula.signature)}</b>{details}"
        # Optional ranges that are empty wait behind a fold.
        spare = [a.name for a in formula.arguments if a.kind == "range" and not a.required]
        spare = [name for name in spare if self.inputs[name].blank]
        folded = ipywidgets.VBox([self.inputs[name].widget for name in spare])
        fold = ipywidgets.Accordion([folded], titles=[f"More: {', '.join(spare)}"])
        _, *shown = (c.widget for c in self.inputs.values() if c.name not in spare)
        return [*shown, *[fold] * bool(spare)]

    def views(self) -> Views:
        formula: Formula = self._formula
        given = {a.name: self.inputs[a.name] for a in formula.arguments if a.name in self.inputs}
        call = self.call(formula.name, **given)
        yield View("Result", (call,), "table", wide=True, switchable=False)
        if not call.failure and call.table.chart:
            yield View("Chart", (call,), wide=True, switchable=False)
        yield Answer((call,), lambda result: f"{formula.name} gives {_gist(result)}")


def _control(argument: Argument, value: Range, example: Range) -> Control:
    if argument.kind == "range":
        return Grid(argument.name, value, example, argument.help)
    value = example if value is None else value
    default = "" if argument.default is None else spelled(argument.default)
    if argument.choices:
        blank = "" if argument.required else f"default: {default or 'none'}"
        return Choice(argument.name, argument.choices, value, blank, argument.help)
    return Field(argument.name, value, hint=default, note=argument.help)


def _gist(result: Table | float) -> str:
    if not isinstance(result, Table):
        return f"{figure(result, 6)}."
    height, width = result.body.shape
    is_test = result.top is None and "p" in (result.left or ()) and result.body.dtype == object
    gist = (
        p_value(result["p"])
        if is_test
        else f"{counted(height, 'row')} of {counted(width, 'column')}"
    )
    return f"{gist}. {result.notes.warning}".strip()
