from collections.abc import Callable
from typing import Any

import numpy as np

from xlmarkov.cells.block import Range
from xlmarkov.cells.records.seasons import BY_MONTH
from xlmarkov.cells.results import FEW_DAYS, group_in
from xlmarkov.cells.results.result import Stacked, Table, shown
from xlmarkov.cells.source import Source
from xlmarkov.cells.values import words
from xlmarkov.cells.values.scalars import unwrapped
from xlmarkov.hosts.calls import Call
from xlmarkov.samples import datasets
from xlmarkov.widgets.inputs.fields import Choice, Field, OpenChoice
from xlmarkov.widgets.inputs.record_grid import RecordsGrid
from xlmarkov.widgets.outputs.figures import counted, figure, percent
from xlmarkov.widgets.outputs.views import Answer, View
from xlmarkov.widgets.panel import Views
from xlmarkov.widgets.panels.observed import ObservedPanel

_UNIT, _TAIL = "in the data's unit", "more than"
_NEW_YEAR = "2025-01-01"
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
        groups: Range = None,
        first_date: Range = None,
    ) -> None:
        example = [["date", "mm"], *map(list, datasets.seattle_rain())] if data is None else None
        self._total = Field("total", total, _UNIT)
        self._peak = Field("wettest_day", wettest_day, _UNIT)
        self._threshold = Field("threshold", threshold, _UNIT, note="A day is wet above this.")
        by_month = isinstance(word := unwrapped(groups), str) and words.word(word) in BY_MONTH
        source = Source(data, ids, times, beside={"groups": None if by_month else groups})
        self._seasons = Choice("seasons", ["by month"], "by month" if by_month else None, "none")
        self._group = OpenChoice("group", [], blank="all together")
        self._date = Field("first_date", first_date, hint=_NEW_YEAR)
        super().__init__(
            RecordsGrid(source, example, "amount", ("groups",), words.RAINFALL),
            self._seasons,
            self._group,
            self._date,
            Field("days", days),
            self._total,
            self._peak,
            self._threshold,
        )

    @property
    def _has_record(self) -> bool:
        return not self.data.holds_model

    @property
    def _has_whole_record(self) -> bool:
        """Whether the record's own figures are comparable: one group's are not the whole's."""
        return self._has_record and self._group.blank

    def views(self) -> Views:
        data, beside = self.records()
        beside["threshold"], days = self._threshold, self.inputs["days"]
        self._threshold.reveal(self._has_record)
        fit, seasons, beside = self._fit(data, beside)
        model, date = self._chosen(fit, seasons, data, beside)
        if self._has_record:
            yield Answer((fit,), _other_step)
        moments = self.call("RAIN_MOMENTS", model, days, date)
        if seasons:
            yield Answer((fit if self._has_record else seasons, moments), self._season_words(date))
            yield View("Seasons", (seasons,))
        elif not self._date.blank:
            yield Answer((), lambda: "The model has no seasons, so the first date plays no part.")
        found = _ONES if moments.failure else moments.table
        mean, spread = found["total_mean"], found["total_variance"] ** 0.5
        total = self._points(self._total, mean + spread, mean + 4 * spread)
        peak = self._points(self._peak, *self._rare_days(model, date, found["variance"] ** 0.5))
        windows = self.call("RAIN_WINDOWS", data, days, **beside, first_date=date)
        for title, formula, quantity, (level, axis) in (
            ("Total", "RAIN_TOTAL", "total", total),
            ("Wettest day", "RAIN_MAX", "maximum", peak),
        ):
            curves, figures = (
                (
                    self.call(formula, model, days, x, _TAIL, date),
                    self.call("RAIN_RECORD", windows, x, quantity, _TAIL),
                )
                for x in (axis, level)
            )
            # A record may be too short, or too broken, to hold one whole window.
            count = 1 + (self._has_whole_record and not curves[1].failure)
            yield View(title, curves[:count], y_title="chance of more")
            yield Answer(figures[:count], self._total_words if quantity == "total" else _peak_words)
        yield from self._days(None if date else model, data, beside)
        if self._has_record:
            yield View("Model", (model,), "table")
        yield View("Moments", (moments,), "table")

    def _fit(self, data: Any, beside: dict[str, Any]) -> tuple[Any, Call | None, dict[str, Any]]:
        """The model, its seasons if it has groups, and the arguments that read the record."""
        beside = dict(beside)
        column = beside.pop("groups", None)
        self._seasons.reveal(self._has_record and not column)
        if not self._has_record:
            seasons = self.call("RAIN_SEASONS", data)
            return data, seasons if not seasons.failure and len(seasons.table) > 1 else None, beside
        groups = column or (None if self._seasons.blank else "month")
        fit = self.call("RAIN_FIT", data, **beside, groups=groups)
        if column and not fit.failure and self.call("RAIN_STATES", data, **beside).failure:
            beside["ids"] = column  # Stations share their dates.
        return fit, self.call("RAIN_SEASONS", fit) if groups else None, beside

    def _chosen(
        self, fit: Any, seasons: Call | None, data: Any, beside: dict[str, Any]
    ) -> tuple[Any, Any]:
        """The model that answers the questions, and its first date if it follows the calendar."""
        names, yearly = list[str](), False
        if seasons and not seasons.failure:
            names = list(map(shown, seasons.table["group"].tolist()))
            yearly = "total" in (seasons.table.top or ())
        if not (seasons and seasons.failure):
            blank = "all together" if self._has_record else "the first"
            self._group.offer(names, "follow the calendar" if yearly else blank)
        dated = yearly and self._group.blank
        self._group.reveal(bool(names))
        self._date.reveal(dated or not self._date.blank)
        if dated:
            usual = self.derived("usual_first_date", [[_NEW_YEAR]])
            return fit, usual if self._date.blank else self._date
        if not names:
            return fit, None
        if self._has_whole_record:
            return self.call("RAIN_FIT", data, **beside), None
        return self.call("MC_AT", fit, names[0] if self._group.blank else self._group), None

    def _season_words(self, date: Any) -> Callable[[Table, Table], str]:
        def said(result: Table, _: Table) -> str:
            if date:
                lead = f"The days start on {_NEW_YEAR if self._date.blank else self._date.value}."
            elif self._has_whole_record:
                lead = "The groups do not make up a year, so these results are for all together."
            else:
                name = result["group"][0] if self._group.blank else self._group.value
                lead = f"These results are for the group {shown(name)} alone."
            layers = result.layers if isinstance(result, Stacked) else ()
            few = [str(group_in(each.corner)) for each in layers if FEW_DAYS in each.corner]
            return lead + f" Estimates for {', '.join(few)} rest on few days." * bool(few)

        return said

    def _rare_days(self, model: Any, date: Any, spread: float) -> tuple[float, float]:
        """Amounts that the wettest day passes about one time in ten, and one in two hundred."""
        amounts = spread * np.geomspace(0.1, 1000, 100)
        tried = self.derived("amounts", amounts[:, None].tolist())
        law = self.call("RAIN_MAX", model, self.inputs["days"], tried, _TAIL, date)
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
        """Weeks and spells come from the whole year, so a model with seasons is left out."""
        week = {"model": self.call("MC_VISITS", model, "wet", 7)} if model else {}
        states = self.call("RAIN_STATES", data, **beside)
        order = {name: value for name, value in beside.items() if name != "threshold"}
        if self._has_whole_record:
            week["record"] = self.call("MC_WINDOWS", states, "wet", 7, **order, shares=True)
        if week:
            calls, names = tuple(week.values()), tuple(week)
            yield View("Wet days in a week", calls, "chart", "wet days", "share of weeks", names)
        if self._has_whole_record:
            spells = self.call("MC_SPELLS", states, "dry", model=model, **order)
            yield View("Dry spells", (spells,), x_title="days", names=("record",))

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
