from typing import Any

import ipywidgets

from xlmarkov.cells.block import Range
from xlmarkov.cells.sheet_form import entered
from xlmarkov.cells.values.scalars import is_omitted
from xlmarkov.formulas.catalogue import CATALOGUE, Argument, lookup
from xlmarkov.hosts.calls import Call
from xlmarkov.widgets.cards import View
from xlmarkov.widgets.grid import Grid
from xlmarkov.widgets.panel import Panel


class FormulaPanel(Panel):
    """Any formula, with an input for each argument. It opens on the formula's own example."""

    title = "Formula"

    def __init__(self, name: str = "MC_MLE", /, *ordered: Range, **named: Range) -> None:
        self._formula = lookup(name)
        self._choice = ipywidgets.Dropdown(
            options=list(CATALOGUE), value=self._formula.name, description="formula"
        )
        self._choice.observe(self._switch, "value")
        given = dict(zip((each.name for each in self._formula.arguments), ordered)) | named
        super().__init__(**self._controls(given))

    def _controls(self, given: dict[str, Any]) -> dict[str, Any]:
        self.question, values = self._formula.summary, given or self._formula.example
        return {
            each.name: _control(each, values.get(each.name)) for each in self._formula.arguments
        }

    def _switch(self, _: object) -> None:
        self._formula = lookup(self._choice.value)
        self.inputs, self._cards = self._controls({}), {}
        self.arrange()

    def arrange(self) -> None:
        super().arrange()
        shown = self._side.children[len(self._roles.lists) :]
        # Optional ranges that are empty wait behind a fold.
        spare = [
            k for k, each in enumerate(shown) if isinstance(each, Grid) and is_omitted(each.cells)
        ]
        folded = [shown[j] for k in spare for j in (k - 1, k)]
        fold = ipywidgets.Accordion([ipywidgets.VBox(folded)], titles=["More ranges"])
        self._side.children = [
            self._choice,
            *(each for each in shown if each not in folded),
            *[fold] * bool(folded),
        ]

    def views(self) -> list[View]:
        values = {
            name: (None if is_omitted(each.cells) else each.input)
            if isinstance(each, Grid)
            else entered(each.value)
            for name, each in self.inputs.items()
        }
        return [View("Result", (Call(self._formula.name, **values),), wide=True)]


def _control(argument: Argument, value: Any) -> Any:
    if argument.kind == "range":
        return Grid(argument.name, value)
    if argument.choices:
        return ipywidgets.Dropdown(
            options=["", *argument.choices], value=value or "", tooltip=argument.help
        )
    hint = "" if argument.default is None else str(argument.default)
    text = "" if value is None else str(value)
    return ipywidgets.Text(text, placeholder=hint, tooltip=argument.help, continuous_update=False)
