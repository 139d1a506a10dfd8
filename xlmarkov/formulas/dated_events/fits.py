"""The rates of a continuous-time chain, from dated changes or irregular visits."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from xlmarkov import samples
from xlmarkov.cells import reading, results
from xlmarkov.cells.block import Range
from xlmarkov.cells.models.drivers import Drivers
from xlmarkov.cells.models.effects import effect_columns
from xlmarkov.cells.models.kinds.rates import RATES
from xlmarkov.cells.records.covariates import Covariates, read_covariates
from xlmarkov.cells.records.follow_up import FollowUp, Scheme, read_follow_up
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.cells.values.cell import spelled
from xlmarkov.cells.values.labels import States
from xlmarkov.charts.declared import MODEL, Chart
from xlmarkov.core.arrays import Flags, first, ints
from xlmarkov.core.continuous import fitting, prevalence
from xlmarkov.core.regression.fits import MoveFit, Status
from xlmarkov.errors import InputError
from xlmarkov.formulas import move_fits
from xlmarkov.formulas.arguments import (
    Absorbing,
    Censored,
    CovariateColumns,
    Declared,
    EventIds,
    Events,
    EventTimes,
    Level,
)
from xlmarkov.formulas.catalogue import formula

_NAMES_WIDTH = 90


@formula(
    chart=(
        Chart(
            "line",
            "share",
            "time",
            ("observed:*", "expected:*"),
            styles={"observed:*": "dots"},
            paired=True,
        ),
        move_fits.INTERVALS,
        MODEL,
    ),
    data=samples.RATING_LOG,
    ids="id",
    times="date",
    observed="changes",
    absorbing="D",
    end="2023-12-31",
    per="year",
)
def ctmc_fit(
    data: Events,
    ids: EventIds,
    times: EventTimes,
    observed: Annotated[
        Scheme,
        '"changes" if every change is dated; "visits" if the state is seen only at these times; '
        '"deaths" for visits, with entries to absorbing states dated.',
    ],
    allowed: Annotated[
        Range,
        'A table with 1 for each direct transition, a list of from and to, or "all". '
        "Default: the transitions seen.",
    ] = None,
    covariates: CovariateColumns = None,
    absorbing: Absorbing = None,
    censored: Censored = None,
    end: Annotated[
        Range,
        'When follow-up ended: a time, or "last" for each id\'s last row. "changes" needs it. With '
        '"deaths", a time says that those with no dated death were alive then.',
    ] = None,
    per: Annotated[
        Range,
        'The unit of the rates: a word from "second" to "year", or a number of the times\' units. '
        "Default: one unit, which is a day for dates.",
    ] = None,
    show: Annotated[
        Literal["model", "intervals", "summary", "prevalence"],
        'The "model" block, its "intervals", its "summary", or the "prevalence" of each state.',
    ] = "model",
    states: Declared = None,
    level: Level = 0.95,
) -> Table:
    """Fits the rates of a continuous-time chain to a log of changes or visits, at any times.

    It needs no starting values. A transition takes the covariates of the row that it leaves, and
    their effects are hazard ratios. The corner names any rate at zero; a rate that the data cannot
    identify is refused by name. `prevalence` is by time since each id's first row.
    """
    source = Source(data, ids, times, states, beside={"covariates": covariates})
    study = read_follow_up(source, observed, allowed, absorbing, censored, end, per)
    log, episodes = study.log, study.episodes
    moved = (episodes.ends >= 0) & (episodes.ends != episodes.origins)
    given = read_covariates(
        log.records.companions.get("covariates"), log.rows[episodes.rows], moved
    )
    if observed == "changes":
        fit = fitting.fit_changes(episodes, study.allowed, given.design)
    else:
        fit = fitting.fit_visits(episodes, study.allowed, study.dated, given.design)
    shown = _Shown(fit, study, given)
    if show == "intervals":
        return move_fits.intervals(fit, log.states, ["rate", *given.names], level)
    if show == "summary":
        return move_fits.summary(fit.loglik, fit.parameter_count, len(episodes.rows))
    shown.require_identified()
    return shown.block() if show == "model" else shown.prevalence(observed)


@dataclass(frozen=True)
class _Shown:
    fit: MoveFit
    study: FollowUp
    covariates: Covariates

    @property
    def states(self) -> States:
        return self.study.log.states

    def _named(self, moves: Flags) -> str:
        return move_fits.named(self.fit, self.states, moves)

    def require_identified(self) -> None:
        status = self.fit.status[:, 0]
        if (fast := status == Status.TOO_FAST).any():
            raise InputError(
                f"data: the rate of {self._named(fast)} is unidentified: the visits are too far "
                "apart to show how fast it is. Merge those states. Or rule the transition out "
                "in `allowed`."
            )
        if (lost := status == Status.UNIDENTIFIED).any():
            origin = self.fit.moves[first(lost), 0]
            empty = origin not in self.study.episodes.origins
            cause = (
                f"no time is seen in {self.states.name(origin)}"
                if empty
                else "other values fit as well"
            )
            raise InputError(
                f"data: the rate of {self._named(lost)} is unidentified: {cause}. Rule some "
                "transitions out in `allowed`. Or give more data."
            )

    def block(self) -> Table:
        fit, states, log = self.fit, self.states, self.study.log
        unseen = self.study.unseen
        zero = fit.status[:, 0] == Status.ZERO
        stuck = ~self.study.allowed.any(axis=1) & ~log.absorbing & ~unseen
        repeats = reading.current().get("repeated_times", 0)
        notes = [
            f"per {self.study.unit}" * bool(self.study.unit),
            f"at zero: {self._named(zero)}" * bool(zero.any()),
            *move_fits.effect_notes(fit, states, self.covariates.names),
            self._listed("never left", stuck),
            self._listed("never seen, so left out", unseen),
            f"{repeats:,} repeated time{'s' * (repeats > 1)}" * bool(repeats),
            log.records.heading_note,
        ]
        corner = results.noted(RATES, "; ".join(filter(None, notes))[:240])
        kept = np.flatnonzero(~unseen)
        shown = States(states.labels[code] for code in kept)
        effects = fit.effects(len(states))[:, kept][:, :, kept]
        ends = ints(np.searchsorted(kept, fit.moves[:, 1]))
        columns = effect_columns(Drivers.of(self.covariates), shown, effects, ends)
        rates = fitting.generator_of(fit, len(states))[np.ix_(kept, kept)]
        return results.model_block(corner, shown, rates, columns)

    def _listed(self, title: str, flags: Flags) -> str:
        """As many names as a corner has room for, and a count of the rest."""
        names = [spelled(self.states.labels[code])[:30] for code in np.flatnonzero(flags)]
        room = int(np.searchsorted(np.cumsum([len(name) + 2 for name in names]), _NAMES_WIDTH))
        more = f" and {len(names) - room} more" * (room < len(names))
        return f"{title}: {', '.join(names[:room])}{more}" * bool(names)

    def prevalence(self, observed: Scheme) -> Table:
        study, names = self.study, list(map(spelled, self.states.labels))
        spells = prevalence.since_entry(study.episodes, study.log.histories.members)
        if observed != "changes":
            spells = prevalence.at_midpoints(spells, np.flatnonzero(study.dated))
        found = prevalence.prevalence(spells, self.fit, self.covariates.design, len(names))
        return results.listing(
            ("time", found.times),
            ("at_risk", found.at_risk),
            *zip((f"observed:{name}" for name in names), found.observed.T),
            *zip((f"expected:{name}" for name in names), found.expected.T),
        )
