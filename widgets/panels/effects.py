"""The cards that show how covariates drive the moves."""

from collections.abc import Iterator
from typing import Any

from xlmarkov.widgets.outputs.views import View
from xlmarkov.widgets.panels.observed import ObservedPanel

_MOST_CHARTS = 6


def effect_charts(panel: ObservedPanel, model: Any) -> Iterator[View]:
    """Over each covariate's range in the data, with the others at their references."""
    grid = panel.data
    for name, column in [*zip(grid.taken_for("covariates"), grid.each("covariates"))][
        :_MOST_CHARTS
    ]:
        curve = panel.call("MC_EFFECT", model, name, column)
        yield View(f"Chance of each move, by {name}", (curve,), x_title=name)
