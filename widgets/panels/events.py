import datetime
from typing import Any

import numpy as np

from xlmarkov.cells import frames
from xlmarkov.cells.block import Range
from xlmarkov.cells.records.clock import UNITS
from xlmarkov.cells.records.follow_up import Scheme
from xlmarkov.cells.results.result import Table, shown
from xlmarkov.cells.source import Source
from xlmarkov.cells.values.cell import Kind, as_label, interpret
from xlmarkov.cells.values.words import word
from xlmarkov.formulas.catalogue import choices_of
from xlmarkov.hosts.calls import Call
from xlmarkov.samples import datasets
from xlmarkov.widgets.inputs.control import Control
from xlmarkov.widgets.inputs.fields import Choice, Field, Lines
from xlmarkov.widgets.inputs.grid import Grid
from xlmarkov.widgets.inputs.record_grid import RecordsGrid
from xlmarkov.widgets.outputs.diagrams import rates_diagram
from xlmarkov.widgets.outputs.figures import counted, figure, percent
from xlmarkov.widgets.outputs.views import Answer, View
from xlmarkov.widgets.panel import Views
from xlmarkov.widgets.panels.observed import ObservedPanel

# They hold only for the example: with the user's own log, the formulas ask.
_EXAMPLE = {
    "observed": "changes",
    "end": datasets.RATING_LOG_END,
    "absorbing": "D",
    "censored": "NR",
}
_HINTS = {"end": 'a time, or "last"', "absorbing": "such as dead", "censored": "such as lost"}
_UNITS = ("year", "month", "day", "hour", "minute")
_SCHEMES = (
    "changes: every change is dated. visits: the state is seen only at these times. "
    "deaths: visits, with dated deaths."
)


class EventsPanel(ObservedPanel):
    """Fits the rates of a continuous-time chain to dated changes or irregular visits."""

    title = "Events"
    question = "Paste or upload a log with an id, a time and a state in each row."

    def __init__(
        self,
        data: Range = None,
        ids: Range = None,
        times: Range = None,
        observed: str | None = None,
        *,
        allowed: Range = None,
        covariates: Range = None,
        absorbing: Range = None,
        censored: Range = None,
        end: Range = None,
        per: Range = None,
        states: Range = None,
        horizon: float = 1,
        values: Range = None,
    ) -> None:
        if isinstance(end, datetime.datetime):  # A field would show midnight as the whole day.
            end = end.isoformat(" ")
        if frames.is_pandas(covariates):
            covariates = _with_named_levels(covariates, None)
        elif frames.is_pandas(data) and isinstance(covariates, str | list | tuple):
            headings = covariates.split(",") if isinstance(covariates, str) else covariates
            data = _with_named_levels(data, set(map(word, headings)))
        source = Source(data, ids, times, beside={"covariates": covariates})
        example = datasets.rating_log() if data is None else None
        self._observed = Choice("observed", choices_of(Scheme), observed, "choose one", _SCHEMES)
        self._hinted: dict[str, Field | Lines] = {
            "end": Field("end", end),
            "absorbing": Lines("absorbing", absorbing),
            "censored": Lines("censored", censored),
        }
        self._per = Field("per", per, hint="to suit the dates")
        self._horizon = Field("horizon", horizon, "in that unit")
        self._values = Grid(
            "values", values, note="Covariates under their headings. Blank: the references."
        )
        super().__init__(
            RecordsGrid(source, example, extra=("covariates",)),
            self._observed,
            *self._hinted.values(),
            self._per,
            self._horizon,
            Lines("states", states, "as found; or one a line"),
            self._values,
            Grid(
                "allowed",
                allowed,
                note="1 for each direct transition. Blank: the transitions seen.",
            ),
        )

    @property
    def _on_example(self) -> bool:
        """Whether most rows are still the example's."""
        example = {tuple(map(as_label, row)) for row in datasets.rating_log()}
        rows = self.data.version.rows[: len(example)]
        return sum(tuple(map(as_label, row[:3])) in example for row in rows) > len(example) / 2

    def follow(self, changed: Control | None) -> None:
        example = self._on_example
        self._observed.offer(
            choices_of(Scheme), "changes, in the example" if example else "choose one"
        )
        for name, control in self._hinted.items():
            control.hint(_EXAMPLE[name] if example else _HINTS[name])
        self._values.widget.layout.display = None if "covariates" in self.data.roles else "none"

    def views(self) -> Views:
        data, given = self.records()
        example = _EXAMPLE if self._on_example else {}
        for name in ("observed", *self._hinted):
            blank = self.inputs[name].blank
            given[name] = example[name] if blank and example else self.inputs[name]
        given["ids"] = given.get("ids", "")
        given["allowed"] = None if self.inputs["allowed"].blank else self.inputs["allowed"]
        given["per"] = self._suitable_unit(data, given) if self._per.blank else self._per
        model = self.call("CTMC_FIT", data, **given)
        rates = self._at_values(model) if "covariates" in given else model
        ahead = self.call("MC_FROM_GENERATOR", rates, self._horizon)
        yield View("Matrix over the horizon", (ahead,), "shaded")
        yield View("State diagram", (rates,), picture=rates_diagram)
        yield Answer((rates, ahead), self._outlook)
        fitted = self.call("CTMC_FIT", data, **given, show="prevalence")
        yield View("Observed and fitted", (fitted,), x_title=_since_entry(model), wide=True)
        intervals = self.call("CTMC_FIT", data, **given, show="intervals")
        yield View("Rates, with 95% intervals", (intervals,), "table", wide=True)
        yield Answer((intervals,), _caveats)

    def _suitable_unit(self, data: Any, given: dict[str, Any]) -> str | None:
        """The longest unit that a typical stay half fills, by a fit that costs next to nothing."""
        plain = {
            name: given.get(name) for name in ("ids", "times", "absorbing", "censored", "states")
        }
        end = "last" if self._hinted["end"].blank else given["end"]
        rough = self.call("CTMC_FIT", data, **plain, observed="changes", end=end)
        if rough.failure or _unit(rough.table) != "day":
            return None
        leaving = -rough.table.body.diagonal()
        stay = np.median(1 / leaving[leaving > 0])
        return next((unit for unit in _UNITS if UNITS[unit] <= 2 * stay), "second")

    def _at_values(self, model: Call) -> Call:
        if not self._values.blank or model.failure:
            return self.call("MC_AT", model, self._values)
        return self.call("MC_AT", model, self.derived("references", _references(model.table)))

    def _outlook(self, rates: Table, ahead: Table) -> str:
        names, leaving = list(map(shown, ahead.top or ())), -rates.body.diagonal()
        unit = _unit(rates)
        span = counted(float(np.ravel(self._horizon.input.block.loose_numbers)[0]), unit or "unit")
        ending = np.flatnonzero(leaving == 0)
        if len(ending) == 1 and len(names) > 1:
            passing = np.flatnonzero(leaving > 0)
            risks = ahead.body[passing, ending[0]]
            low, high = (
                f"{percent(risks[k])} from {names[passing[k]]}"
                for k in (risks.argmin(), risks.argmax())
            )
            found = f"The chance of reaching {names[ending[0]]} within {span} "
            if low == high and len(passing) > 1:
                low = high = f"{percent(risks[0])} from every state"
            found += f"is {low}." if low == high else f"runs from {low} to {high}."
        else:
            k = int(leaving.argmax())
            stay = f"{figure(1 / leaving[k], 3)} {unit or 'unit'}s"
            found = f"Stays are shortest in {names[k]}: {stay} on average."
        at = "your" if not self._values.blank else "the reference"
        return found + f" That is at {at} values of the covariates." * (
            "covariates" in self.data.roles
        )


def _with_named_levels(table: Any, headings: set[str] | None) -> Any:
    """A grid has no column types, so the categories 1 and 2 of `site` become site 1 and site 2."""

    def named(column: Any) -> Any:
        wanted = headings is None or word(column.name) in headings
        if not (wanted and frames.is_categorical(column)):
            return column
        return column.cat.rename_categories(
            lambda x: f"{column.name} {as_label(x)}" if interpret(x)[0] == Kind.NUMBER else x
        )

    return named(table) if table.ndim == 1 else table.apply(named)


def _references(model: Table) -> list[list[Any]]:
    columns = [str(name) for name in model.top or () if str(name).startswith("at:")]
    pairs = [(name[3:], float(model[name][0])) for name in columns]
    plain = [(name, value) for name, value in pairs if "=" not in name]
    levels = [name.split("=", 1) for name, value in pairs if "=" in name and value == 1]
    return [list(row) for row in zip(*plain, *((name, as_label(level)) for name, level in levels))]


def _unit(rates: Table) -> str:
    note = rates.corner.partition("(per ")[2].rstrip(")").split(";")[0]
    return note if note.isalpha() else ""


def _since_entry(model: Call) -> str:
    unit = "" if model.failure else _unit(model.table)
    return f"{f'{unit}s' if unit else 'time'} since each id's first row"


def _caveats(intervals: Table) -> str:
    if "note" not in (intervals.top or ()):
        return ""
    return "Some rates or effects are at a limit or unknown: see the notes beside them."
