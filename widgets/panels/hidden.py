import datetime
from collections import Counter
from dataclasses import replace
from typing import Any

import ipywidgets

from xlmarkov.cells.block import Range
from xlmarkov.cells.records.series import likely_family
from xlmarkov.cells.results.result import Table, shown
from xlmarkov.cells.sheet_form import sheet_form
from xlmarkov.cells.source import Source
from xlmarkov.core.hidden.families import FAMILIES
from xlmarkov.errors import InputError
from xlmarkov.hosts.calls import Call
from xlmarkov.samples import datasets
from xlmarkov.widgets.inputs.control import Control
from xlmarkov.widgets.inputs.fields import Choice, Field
from xlmarkov.widgets.inputs.grid import Grid
from xlmarkov.widgets.inputs.record_grid import RecordsGrid
from xlmarkov.widgets.inputs.versions import fresh
from xlmarkov.widgets.outputs.figures import counted, figure
from xlmarkov.widgets.outputs.views import Answer, View
from xlmarkov.widgets.panel import Views
from xlmarkov.widgets.panels.observed import ObservedPanel

# The model's marks. One that the user passed or typed has none, and only Fit replaces it.
_FITTED, _DUE, _OUTDATED = "fitted", "waiting for a fit", "fitted before the last edit"
_CAVEATS = {
    _OUTDATED: " Press Fit to bring the model up to date.",
    "": " This is the model as you gave it; press Fit for one fitted to these data.",
}


class HiddenPanel(ObservedPanel):
    """Decodes a series with a hidden model, which is fitted unless you give one."""

    title = "Hidden"
    question = "Paste or upload a series. Which regime was each row in?"

    def __init__(
        self,
        data: Range = None,
        model: Range = None,
        family: str | None = None,
        ids: Range = None,
        times: Range = None,
        *,
        states: int = 2,
        stays: str | None = None,
    ) -> None:
        grid = RecordsGrid(
            Source(data, ids, times), _wet_weeks() if data is None else None, "series"
        )
        self._model = Grid("model", model, datasets.WET_WEEKS_MODEL if data is None else None)
        self._family = Choice("family", list(FAMILIES), family, "to suit the data")
        self._comparing, self._mark_before_fit = False, ""
        self._series = (grid.version.lineage, grid.roles)
        self._suited: tuple[object, str] = (None, "normal")
        super().__init__(
            grid,
            self._family,
            Field("states", states, "hidden"),
            Choice("stays", ("poisson", "negbin"), stays, "geometric (Markov)"),
            self._model,
        )

    def side(self) -> list[Any]:
        fit, compare = (ipywidgets.Button(description=name) for name in ("Fit", "Compare states"))
        fit.on_click(self._press_fit)
        compare.on_click(lambda _: self.compare())
        *above, model = super().side()
        return [*above, ipywidgets.HBox([fit, compare]), model]

    def fit(self) -> None:
        """Fit the chosen family, and put the result in the model grid, where Undo still works."""
        self._mark(_DUE)
        self.refresh()

    def _press_fit(self, _: object) -> None:
        self.fit()
        self.edits.made()

    def compare(self) -> None:
        """Add a card that scores each number of states."""
        self._comparing = True
        self.refresh()

    def cancel(self) -> None:
        self._comparing = False
        if self._model.version.mark == _DUE and not self._model.blank:
            self._model.mark(self._mark_before_fit)
        super().cancel()

    def _mark(self, mark: str) -> None:
        if (old := self._model.version.mark) != _DUE:
            self._mark_before_fit = _OUTDATED if old == _FITTED else old
        self._model.mark(mark)

    def follow(self, changed: Control | None) -> None:
        """A new series or a new choice is fitted at once; one edited cell is only decoded."""
        series, self._series = self._series, (self.data.version.lineage, self.data.roles)
        mark = self._model.version.mark
        if changed is self._model and not self._model.blank:
            if self._model.before.mark == _DUE != mark:
                self._model.tell("The fit was stopped, because you changed the model.")
        elif self._model.blank or (
            mark and changed and (changed is not self.data or series != self._series)
        ):
            self._mark(_DUE)
        elif changed and mark == _FITTED:
            self._mark(_OUTDATED)

    def _family_for(self, data: Any, beside: dict[str, Any]) -> Any:
        key = (data, *beside.values())
        if self._family.blank and key != self._suited[0]:
            try:
                named = {"data": data} | beside
                blocks = {k: replace(each.block, name=k) for k, each in named.items() if each}
                self._suited = (key, likely_family(**{"data": None} | blocks))
            except InputError:  # The fit will say what is wrong.
                self._suited = (key, "normal")
            self._family.offer(list(FAMILIES), f"to suit the data: {self._suited[1]}")
        return self._suited[1] if self._family.blank else self._family

    def _fit(self, data: Any, beside: dict[str, Any]) -> Call:
        given = data, self.inputs["states"], self._family_for(data, beside)
        if self["stays"]:
            return self.call("HSMM_FIT", *given, self.inputs["stays"], **beside)
        return self.call("HMM_FIT", *given, **beside)

    def _fitted_model(self, fit: Call) -> Any:
        if self._model.version.mark != _DUE:
            return self._model
        self.show_header(news="Fitting")
        if fit.failure:
            return fit
        with self._jobs.if_current():
            self._model.mark(self._mark_before_fit)
            self._model.become(fresh(sheet_form(fit.value, "model"), _FITTED))
            self.edits.worked_out()
        return self._model

    def views(self) -> Views:
        data, beside = self.records()
        model = self._fitted_model(self._fit(data, beside))

        def on_data(formula: str, **more: Any) -> Call:
            return self.call(formula, data, model, **beside, **more)

        several = [h for h, role in zip(self.data.headings, self.data.roles) if role == "data"]
        for k, heading in enumerate(several if len(several) > 1 else [None]):
            which, name = {"series": k + 1} if k else {}, f": {shown(heading or k + 1)}"
            name *= len(several) > 1
            calls = on_data("HMM_VITERBI"), on_data("HMM_SPLIT", **which)
            yield View(
                f"Series by state{name * bool(k)}",
                calls,
                y_title=shown(several[k] if several else None),
                first_drawn=1,
                wide=True,
            )
            yield View(f"Fitted laws{name * bool(k)}", (on_data("HMM_HISTOGRAM", **which),))
        yield View("Chance of each state", (on_data("HMM_POSTERIOR"),))
        yield View("Spells", (spells := on_data("HMM_SPELLS"),), "table")
        yield View("Stays", (self.call("HMM_STAYS", model),))
        yield View("Long-run shares of time", (self.call("MC_STATIONARY", model),), "shaded")
        yield View("Summary", (on_data("HMM_SUMMARY"),), "table")
        yield Answer((spells,), self._latest_spell)
        if self._comparing:
            most = max(self["states"] + 1, 4) if isinstance(self["states"], int) else 4
            choice = self.call("HMM_SELECT", data, most, self._family_for(data, beside), **beside)
            yield View("Number of states", (choice,), "table")
            yield Answer((choice,), _best_size)

    def exported_views(self) -> list[View | Answer]:
        fit = [View("Fit", (self._fit(*self.records()),), "table")]
        return [*self.views(), *fit * (self._model.version.mark == _FITTED)]

    def _latest_spell(self, spells: Table) -> str:
        last = dict(zip(spells.top or (), spells.body[-1].tolist()))
        since = shown(last["first"], 15)
        if "times" not in self.data.roles and spells.notes["step"] == "row":
            since = f"step {since}"
        ending = f"The series has been in {shown(last['state'])} since {since}"
        ending += f" ({counted(last['length'], 'step')})"
        if "id" in last and len(latest := dict(zip(spells["id"], spells["state"]))) > 1:
            tally = Counter(latest.values()).most_common()
            ending = f"Of {len(latest):,} ids, " + ", ".join(
                f"{n:,} ended in {s}" for s, n in tally
            )
        kind = shown(self._model.version.rows[0][0]).partition(" (")[0]
        stale = _CAVEATS.get(self._model.version.mark, "")
        found = f"The {kind} model finds {counted(len(spells), 'spell')} in all."
        return f"{ending}. {found}{stale}"


def _best_size(scores: Table) -> str:
    best = scores["best"].argmax()
    return (
        f"BIC prefers {counted(scores['states'][best], 'state')} ({figure(scores['BIC'][best])})."
    )


def _wet_weeks() -> list[list[Any]]:
    heading, *counts = datasets.seattle_wet_weeks()
    start = datasets.seattle_rain()[0][0]
    return [
        ["week", *heading],
        *([start + datetime.timedelta(weeks=k), *n] for k, n in enumerate(counts)),
    ]
