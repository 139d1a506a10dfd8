from typing import Any

import numpy as np

from xlmarkov.cells.block import Range
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.cells.values import words
from xlmarkov.hosts.calls import Call
from xlmarkov.samples import datasets
from xlmarkov.widgets.inputs.fields import Field
from xlmarkov.widgets.inputs.record_grid import RecordsGrid
from xlmarkov.widgets.outputs.figures import counted, figure, percent
from xlmarkov.widgets.outputs.views import Answer, View
from xlmarkov.widgets.panel import Views
from xlmarkov.widgets.panels.observed import ObservedPanel

_UNIT, _TAIL = "in the data's unit", "more than"
_ONES = dict.fromkeys(("variance", "total_mean", "total_variance"), 1.0)  # For when a fit fails.


class RainPanel(ObservedPanel):
    """Wet days, totals, maxima and dry spells, from daily amounts or from a rain model block."""

    title = "Rain"
    question = "Paste or upload daily amounts, or a model block. How wet can a month get?"

    def __init__(
        self,
        data: Range = None,
        ids: Range = None,
        times: Range = None,
        *,
        days: int = 30,
        total: float | None = None,
        wettest_day: float | None = None,
        threshold: float = 0,
    ) -> None:
        example = [["date", "mm"], *map(list, datasets.seattle_rain())] if data is None else None
        self._total = Field("total", total, _UNIT)
        self._peak = Field("wettest_day", wettest_day, _UNIT)
        self._threshold = Field("threshold", threshold, _UNIT, note="A day is wet above this.")
        super().__init__(
            RecordsGrid(Source(data, ids, times), example, "amount", usual=words.RAINFALL),
            Field("days", days),
            self._total,
            self._peak,
            self._threshold,
        )

    @property
    def _has_record(self) -> bool:
        return not self.data.holds_model

    def views(self) -> Views:
        data, beside = self.records()
        beside["threshold"], days = self._threshold, self.inputs["days"]
        self._threshold.reveal(self._has_record)
        model = self.call("RAIN_FIT", data, **beside) if self._has_record else data
        if self._has_record:
            yield Answer((model,), _other_step)
        moments = self.call("RAIN_MOMENTS", model, days)
        found = _ONES if moments.failure else moments.table
        mean, spread = found["total_mean"], found["total_variance"] ** 0.5
        total = self._points(self._total, mean + spread, mean + 4 * spread)
        peak = self._points(self._peak, *self._rare_days(model, found["variance"] ** 0.5))
        windows = self.call("RAIN_WINDOWS", data, days, **beside)
        for title, formula, quantity, (level, axis) in (
            ("Total", "RAIN_TOTAL", "total", total),
            ("Wettest day", "RAIN_MAX", "maximum", peak),
        ):
            curves, figures = (
                (
                    self.call(formula, model, days, x, _TAIL),
                    self.call("RAIN_RECORD", windows, x, quantity, _TAIL),
                )
                for x in (axis, level)
            )
            # A record may be too short, or too broken, to hold one whole window.
            count = 1 + (self._has_record and not curves[1].failure)
            yield View(title, curves[:count], y_title="chance of more")
            yield Answer(figures[:count], self._total_words if quantity == "total" else _peak_words)
        yield from self._days(model, data, beside)
        yield View("Moments", (moments,), "table")

    def _rare_days(self, model: Any, spread: float) -> tuple[float, float]:
        """Amounts that the wettest day passes about one time in ten, and one in two hundred."""
        amounts = spread * np.geomspace(0.1, 1000, 100)
        tried = self.derived("amounts", amounts[:, None].tolist())
        law = self.call("RAIN_MAX", model, self.inputs["days"], tried, _TAIL)
        chances = np.zeros(100) if law.failure else law.table["exact"]
        usual, far = (amounts[np.argmax(chances <= share * chances[0])] for share in (0.1, 0.005))
        return usual, far

    def _points(self, field: Field, usual: float, far: float) -> tuple[Any, Any]:
        """The amount asked about, and an axis for the chart."""
        field.hint(figure(default := float(f"{usual:.2g}")))
        axis = [[float(f"{x:.3g}")] for x in np.linspace(0, far, 30)]
        level = self.derived(f"usual_{field.name}", [[default]]) if field.blank else field
        return level, self.derived(f"{field.name}_axis", axis)

    def _days(self, model: Any, data: Any, beside: dict[str, Any]) -> Views:
        week: tuple[Call, ...] = (self.call("MC_VISITS", model, "wet", 7),)
        states = self.call("RAIN_STATES", data, **beside)
        order = {name: value for name, value in beside.items() if name != "threshold"}
        if self._has_record:
            week += (self.call("MC_WINDOWS", states, "wet", 7, **order, shares=True),)
        yield View(
            "Wet days in a week", week, "chart", "wet days", "share of weeks", ("model", "record")
        )
        if self._has_record:
            spells = self.call("MC_SPELLS", states, "dry", model=model, **order)
            yield View("Dry spells", (spells,), x_title="days", names=("record",))
            yield View("Model", (model,), "table")

    def _total_words(self, law: Table, record: Table | None = None) -> str:
        light = self._has_record and self._threshold.value
        counting = f", counting only days above {figure(light)}" * bool(light)
        chance = f"the chance of more than {figure(law['x'][0], 6)} is {percent(law['exact'][0])}"
        return f"In {counted(self['days'], 'day')}{counting}, {chance}{_seen(record)}."


def _other_step(model: Table) -> str:
    step = model.notes["step"]
    if not isinstance(step, str) or step in ("row", "day", "weekday"):
        return ""
    return f'These records are not daily: read "day" as "{step}" throughout.'


def _peak_words(law: Table, record: Table | None = None) -> str:
    chance = percent(law["exact"][0])
    return (
        f"The chance of a day with more than {figure(law['x'][0], 6)} is {chance}{_seen(record)}."
    )


def _seen(record: Table | None) -> str:
    if record is None:
        return ""
    periods = counted(record["out_of"][0], "such period")
    return f" (in the record, {record['windows'][0]:,.0f} of {periods})"
