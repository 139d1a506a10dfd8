"""The lists that say which columns of a grid are the data, the ids and the times."""

from collections.abc import Callable
from typing import Any

import ipywidgets

from xlmarkov.cells.block import as_block
from xlmarkov.cells.layouts import record_headings
from xlmarkov.cells.records.columns import likely_roles
from xlmarkov.cells.table import shown
from xlmarkov.hosts.calls import Input, column_of

_SAMPLE_ROWS = 100
_NONE = -1


class Roles:
    """The reader proposes, and the user can change it. The lists show only for records."""

    def __init__(self, changed: Callable[[], None]) -> None:
        self.lists = {
            role: ipywidgets.Dropdown(description=label, layout={"display": "none"})
            for role, label in (("data", "column"), ("ids", "ids"), ("times", "times"))
        }
        self._headings: list[Any] = []
        self._choosing = False
        for choice in self.lists.values():
            choice.observe(lambda _: None if self._choosing else changed(), "value")

    def arguments(self, source: Input) -> tuple[Any, dict[str, Any]]:
        """The data, and the `ids` and `times` that go with them, as a formula takes them."""
        self._offer(source)
        chosen = {r: c.value for r, c in self.lists.items() if c.value not in (None, _NONE)}
        rest = [k for k in range(len(self._headings)) if k not in chosen.values()]
        if "data" not in chosen and len(rest) != 1:
            return source, {role: self._headings[k] for role, k in chosen.items()}
        data = chosen.pop("data") if "data" in chosen else rest[0]
        return column_of(source, data), {r: column_of(source, k) for r, k in chosen.items()}

    def _offer(self, source: Input) -> None:
        sample = as_block(source.cells[:_SAMPLE_ROWS])
        if (headings := record_headings(sample)) == self._headings:
            return
        self._headings, self._choosing = headings, True
        likely = likely_roles(sample, headings) if headings else {}
        columns = [(f"{k + 1}: {shown(cell)}", k) for k, cell in enumerate(headings)]
        for role, choice in self.lists.items():
            choice.options = [("the rest" if role == "data" else "none", _NONE), *columns]
            choice.value = likely.get(role, _NONE)
            choice.layout.display = None if headings else "none"
        self._choosing = False
