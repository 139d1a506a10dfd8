import datetime
from collections import Counter
from dataclasses import replace
from typing import Any

import ipywidgets

from xlmarkov.cells.block import Range
from xlmarkov.cells.models.regression import REGRESSION
from xlmarkov.cells.records.series import likely_family
from xlmarkov.cells.results.result import Table, shown
from xlmarkov.cells.sheet_form import sheet_form
from xlmarkov.cells.source import Source
from xlmarkov.core.hidden.families import FAMILIES
from xlmarkov.errors import InputError
from xlmarkov.hosts.calls import Call
from xlmarkov.samples import datasets
from xlmarkov.widgets.inputs.control import Control
from xlmarkov.widgets.inputs.fields import Choice, Field, OpenChoice
from xlmarkov.widgets.inputs.grid import Grid
from xlmarkov.widgets.inputs.record_grid import RecordsGrid
from xlmarkov.widgets.inputs.versions import fresh
from xlmarkov.widgets.outputs.figures import counted, figure
from xlmarkov.widgets.outputs.views import Answer, View
from xlmarkov.widgets.panel import Views
from xlmarkov.widgets.panels.effects import effect_charts
from xlmarkov.widgets.panels.observed import ObservedPanel

_KINDS = [*FAMILIES, REGRESSION]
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
        depends: str | None = None,
        covariates: Range = None,
        shared: str | None = None,
        regressors: Range = None,
        lags: int | None = None,
        switching: str | None = None,
        form: str | None = None,
    ) -> None:
        beside = {"covariates": covariates, "regressors": regressors}
        source = Source(data, ids, times, beside=beside)
        grid = RecordsGrid(source, _wet_weeks() if data is None else None, "series", [*beside])
        self._model = Grid("model", model, datasets.WET_WEEKS_MODEL if data is None else None)
        self._family = OpenChoice("family", _KINDS, blank="to suit the data")
        self._family.set(family)
        self._stays = Choice("stays", ("poisson", "negbin"), stays, "geometric (Markov)")
        depends = None if depends == "state" else depends
        self._depends = Choice("depends", ("previous", "next"), depends, "on the state alone")
        self._shared = Field("shared", shared, hint="none; or such as sd")
        self._of_regression = (
            Field("lags", lags, hint="0"),
            Field("switching", switching, hint="level, lags, slopes, sd"),
            Choice("form", ("mean",), None if form == "intercept" else form, "intercept"),
        )
        self._comparing, self._mark_before_fit = False, ""
        self._series = (grid.version.lineage, grid.roles)
        self._suited: tuple[object, str] = (None, "normal")
        super().__init__(
            grid,
            self._family,
            Field("states", states, "hidden"),
            self._stays,
            self._depends,
            self._shared,
            *self._of_regression,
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
        for control in self._of_regression:
            control.reveal(self._regresses)
        self._stays.reveal(not self._regresses or not self._stays.blank)
        self._depends.reveal(not self._stays.blank)
        self._shared.reveal(not self._regresses or not self._shared.blank)
        if changed is self._model and not self._model.blank:
            if self._model.before.mark == _DUE != mark:
                self._model.tell("The fit was stopped, because you changed the model.")
        elif self._model.blank or (
            mark and changed and (changed is not self.data or series != self._series)
        ):
            self._mark(_DUE)
        elif changed and mark == _FITTED:
            self._mark(_OUTDATED)

    @property
    def _regresses(self) -> bool:
        asked = "regressors" in self.data.roles or not self._of_regression[0].blank
        return bool(asked or self._family.value == REGRESSION)

    def _family_for(self, data: Any, beside: dict[str, Any]) -> Any:
        beside = {name: beside[name] for name in ("ids", "times") if name in beside}
        key = (data, *beside.values())
        if self._family.blank and key != self._suited[0]:
            try:
                named = {"data": data} | beside
                blocks = {k: replace(each.block, name=k) for k, each in named.items() if each}
                self._suited = (key, likely_family(**{"data": None} | blocks))
            except InputError:  # The fit will say what is wrong.
                self._suited = (key, "normal")
            self._family.offer(_KINDS, f"to suit the data: {self._suited[1]}")
        return self._suited[1] if self._family.blank else self._family

    def _options(self, data: Any, beside: dict[str, Any]) -> dict[str, Any]:
        """What says which model to fit, apart from its size and its stays."""
        if not self._stays.blank and (self._regresses or "covariates" in beside or self["shared"]):
            raise InputError("Stays must be geometric with covariates, regressions or shared.")
        if not self._regresses:
            return beside | {"family": self._family_for(data, beside), "shared": self._shared}
        if self["family"] not in (None, "", "normal", REGRESSION) or not self._shared.blank:
            raise InputError(
                "For lags or regressors, choose the family regression and clear shared."
            )
        return beside | {control.name: control for control in self._of_regression}

    def _fit(self, data: Any, beside: dict[str, Any]) -> Call:
        size, options = self.inputs["states"], self._options(data, beside)
        if self._stays.blank:
            return self.call("HMM_REGRESS" if self._regresses else "HMM_FIT", data, size, **options)
        given = data, size, options["family"], self._stays
        return self.call("HSMM_FIT", *given, **beside, depends=self._depends)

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

        named = {name: value for name, value in beside.items() if name != "regressors"}
        if "regressors" in beside:
            named["covariates"] = self.data.together("covariates", "regressors")

        def on_data(formula: str, **more: Any) -> Call:
            return self.call(formula, data, model, **named, **more)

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
            if self._regresses:
                yield View("Residuals", (on_data("HMM_RESIDUALS"),))
            else:
                yield View(f"Fitted laws{name * bool(k)}", (on_data("HMM_HISTOGRAM", **which),))
        yield View("Chance of each state", (on_data("HMM_POSTERIOR"),))
        yield View("Spells", (spells := on_data("HMM_SPELLS"),), "table")
        if "covariates" in beside:
            yield from effect_charts(self, model)
        else:
            yield View("Stays", (self.call("HMM_STAYS", model),))
            yield View("Long-run shares of time", (self.call("MC_STATIONARY", model),), "shaded")
        if (self._regresses or "covariates" in beside) and self._model.version.mark == _FITTED:
            yield View("Estimates, with 95% intervals", (on_data("HMM_CI"),), "table", wide=True)
        yield View("Summary", (on_data("HMM_SUMMARY"),), "table")
        yield Answer((spells,), self._latest_spell)
        if self._comparing:
            most = max(self["states"] + 1, 4) if isinstance(self["states"], int) else 4
            options = {"family": REGRESSION} | self._options(data, beside)
            choice = self.call("HMM_SELECT", data, most, **options)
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
