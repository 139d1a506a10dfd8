"""A panel as a workbook with live formulas and charts, and such a workbook as inputs again."""

import re
from collections.abc import Sequence

from xlmarkov.cells.sheet_form import sheet_form
from xlmarkov.cells.values.cell import Rows
from xlmarkov.charts.plots import HeatMap, Plot
from xlmarkov.files import xlsx
from xlmarkov.hosts.calls import Call, Input
from xlmarkov.widgets.inputs.control import Control, State
from xlmarkov.widgets.inputs.grid import Grid
from xlmarkov.widgets.outputs.views import Answer, View
from xlmarkov.workbooks.page import Page
from xlmarkov.workbooks.writer import workbook

_ROLES = "_columns"


def exported(
    title: str, answer: str, controls: Sequence[Control], views: Sequence[View | Answer]
) -> bytes:
    """A formula that fails is written too, with its message."""
    front = Page("Charts", title, f"When it was exported: {answer}" * bool(answer))
    data = Page("Data", "Data", "Edit the yellow cells. Results beside them go row for row.")
    results = Page("Results", "Results", "Each block is one formula.")
    captions: dict[Call, str] = {}
    for view in sorted(views, key=lambda each: isinstance(each, Answer)):
        for call in view.calls:
            captions.setdefault(call, f"{view.title}: " if isinstance(view, View) else "")
    sources = [source for call in captions for source in call.sources()]
    beside = [call for call in captions if not call.failure and call.table.timeline]
    for control in controls:
        page = data if isinstance(control, Grid) else front
        used = control.input in sources
        if control.blank and not used:  # It would look as if typing there did something.
            continue
        page.add(control.label + " (for the panel only)" * (not used), control.input)
        page.names[f"{title}.{control.name}"] = control.input
        if roles := control.state.get("roles"):
            name = f"{title}.{control.name}{_ROLES}"
            front.names[name] = front.input("What each column is (for the panel only)", [roles])
        if page is data:
            page.next_lane()
        for call in beside if control.name == "data" else ():
            data.add(captions.pop(call) + call.formula.name, call)
            data.next_lane()
    own = {control.input for control in controls}
    for given in dict.fromkeys(s for s in sources if isinstance(s, Input) and s not in own):
        page = front if len(given.cells) == 1 else data
        page.add(given.name.replace("_", " "), given)
        if page is data:
            page.next_lane()
    for call, caption in captions.items():
        heat = not call.failure and isinstance(call.table.chart, HeatMap)
        results.add(caption + call.formula.name, call, heat=heat)
        results.next_lane()
    _add_charts(front, [view for view in views if isinstance(view, View)])
    return workbook([front, results, data])


def _add_charts(page: Page, views: list[View]) -> None:
    working = [view for view in views if not any(call.failure for call in view.calls)]
    drawn = {view.calls[view.first_drawn :]: view for view in working if not view.picture}
    charted = [(calls, view) for calls, view in drawn.items() if isinstance(view.chart, Plot)]
    for lane in (charted[::2], charted[1::2]):
        page.next_lane()
        for calls, view in lane:
            page.chart(view.title, *calls, x_title=view.x_title, y_title=view.y_title)


def imported(title: str, content: bytes, source: str) -> dict[str, State]:
    """The inputs in an export of this kind of panel; none if the workbook is something else."""
    found: dict[str, Rows] = {}
    for name, reference in xlsx.contents(content, source)[1].items():
        if name.startswith(f"{title}."):
            found[name.removeprefix(f"{title}.")] = _cells(content, source, reference)
    return {
        name: {"cells": cells, "roles": found.get(name + _ROLES, [[]])[0]}
        for name, cells in found.items()
        if not name.endswith(_ROLES)
    }


def _cells(content: bytes, source: str, reference: str) -> Rows:
    """With any rows that were typed in below a table since."""
    ends = re.fullmatch(r"Data!\$([A-Z]+)\$(\d+)(?::\$([A-Z]+)\$(\d+))?", reference)
    if not ends:
        return sheet_form(xlsx.stored_values(content, source, reference).rows, "data")
    top, height = int(ends[2]) - 1, int(ends[4] or ends[2]) - int(ends[2]) + 1
    rows = xlsx.stored_values(content, source, f"Data!{ends[1]}:{ends[3] or ends[1]}").rows[top:]
    while len(rows) > height and all(cell is None for cell in rows[-1]):
        rows.pop()
    return sheet_form(rows, "data")
