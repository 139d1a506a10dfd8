"""What the panels for observed data share: a grid of records, and a line on how it was read."""

from typing import Any

from xlmarkov.cells import frames
from xlmarkov.cells.block import Range
from xlmarkov.cells.source import Layout
from xlmarkov.formulas.catalogue import choices_of
from xlmarkov.hosts.calls import Call
from xlmarkov.widgets.advice import ROLES
from xlmarkov.widgets.inputs.control import Control
from xlmarkov.widgets.inputs.fields import Choice, Lines
from xlmarkov.widgets.inputs.record_grid import RecordsGrid
from xlmarkov.widgets.outputs.figures import reading
from xlmarkov.widgets.outputs.views import Answer, View
from xlmarkov.widgets.panel import Panel


def state_controls(data: Range, states: Range, layout: str | None) -> tuple[Control, Control]:
    """`states` and `layout`. A grid has no column types, so a declared order is listed."""
    if states is None and frames.is_pandas(data):
        frame: Any = data
        columns = [frame] if frame.ndim == 1 else [column for _, column in frame.items()]
        orders = [order for order in map(frames.ordered_categories, columns) if order]
        states = orders[0] if len(orders) == 1 else None
    return (
        Lines("states", states, "as found; or one a line"),
        Choice("layout", choices_of(Layout), layout, "automatic"),
    )


class ObservedPanel(Panel):
    def __init__(self, data: RecordsGrid, *controls: Control) -> None:
        self.data = data
        super().__init__(data, *controls)

    def records(self) -> tuple[Any, dict[str, Any]]:
        """The data, and the arguments that say how to read them."""
        layout = self.inputs.get("layout")
        data, beside = self.data.arguments(layout.input if layout else None)
        states = self.inputs.get("states")
        return data, beside | ({"states": states} if isinstance(states, Lines) else {})

    def advisable(self) -> set[str]:
        return super().advisable() | ({ROLES} if self.data.roles else set())

    def finish(self, views: list[View | Answer]) -> None:
        calls = (c for view in views for call in view.calls for c in call.sources())
        done = (call for call in calls if isinstance(call, Call) and not call.failure)
        notes = next(filter(None, (getattr(call.value, "notes", None) for call in done)), None)
        ids, weights, ignored = map(self.data.taken_for, ("ids", "weights", "ignored"))
        self.data.read_as(reading(notes, bool(ids), weights, ignored) if notes else "")
