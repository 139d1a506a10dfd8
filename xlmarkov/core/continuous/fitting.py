"""Maximum-likelihood rates of a continuous-time chain, with proportional effects of covariates."""

import enum
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy

from xlmarkov import limits
from xlmarkov.core import progress
from xlmarkov.core.arrays import Flags, Floats, Ints, floats, ints
from xlmarkov.core.chains.generators import balanced
from xlmarkov.core.continuous.estimates import Estimate
from xlmarkov.core.continuous.histories import Episodes
from xlmarkov.core.continuous.likelihoods import DatedMove, Panel
from xlmarkov.core.continuous.uniformization import Gaps
from xlmarkov.core.covariates import Design
from xlmarkov.core.inference import ConfidenceLimits, critical_z
from xlmarkov.errors import About

_FEW_EVENTS = 12
_FAST = 1.0  # Moves in a typical gap, past which the likelihood may have several peaks.
_TOO_FAST = 5.0


class Status(enum.IntEnum):
    """What the data say about a rate or an effect."""

    ESTIMATED = 0
    ZERO = 1
    """A rate whose best value is 0."""
    UNIDENTIFIED = 2
    """A rate for which other values fit as well."""
    TOO_FAST = 3
    """A rate whose likelihood rises for ever."""
    HELD = 4
    """An effect that has no estimate, and is taken as none."""
    EXTREME = 5
    """A category's effect, where the move is never made on one side."""


@dataclass(frozen=True)
class RateFit:
    """`logs`, `errors` and `status` are (moves, terms): the log rate, and then each log ratio."""

    moves: Ints
    logs: Floats
    status: Ints
    loglik: float
    errors: Callable[[], Floats]
    limits: Callable[[float], ConfidenceLimits[Floats]]
    """At a level of confidence, on the scale of `logs`."""

    @property
    def parameter_count(self) -> int:
        """A rate at 0 counts, and a held effect does not."""
        return int(np.count_nonzero(self.status != Status.HELD))

    def generator(self, size: int, values: Floats | None = None) -> Floats:
        """(states, states), where the covariates stand this far, (covariates,), from reference."""
        logs = self.logs[:, 0] + (0 if values is None else self.logs[:, 1:] @ values)
        rates = np.zeros((size, size))
        rates[tuple(self.moves.T)] = np.exp(logs)
        return balanced(rates)


def fit_changes(spells: Episodes, allowed: Flags, design: Design) -> RateFit:
    """From dated changes. `allowed` is (states, states), and the design is by spell."""
    size, moves = len(allowed), ints(np.argwhere(allowed))
    events = spells.counts(size)[tuple(moves.T)]
    exposures = floats(np.bincount(spells.origins, spells.lengths, size))[moves[:, 0]]
    if not design.width:
        return _occurrence_exposure(moves, events, exposures)
    limits.require_work(
        About.DATA, 20.0 * len(spells.rows) * size * design.width**2 + 1e7 * len(moves)
    )
    terms, lengths, fits = design.terms, spells.lengths, []
    for origin in np.unique(moves[:, 0]):
        own = spells.origins == origin
        own_terms, own_lengths, ends = floats(terms[:, own]), lengths[own], spells.ends[own]
        for k in np.flatnonzero(moves[:, 0] == origin):
            progress.report(k / len(moves))
            start = np.zeros((1, len(terms)))
            start[0, 0] = np.log(max(events[k], 1) / (exposures[k] or 1.0))
            floors = np.exp(start[:, 0]) * (events[k] == 0)
            totals = own_terms @ (ends == moves[k, 1])
            move = DatedMove(own_terms, floors, own_lengths, totals)
            held = (np.arange(len(terms)) > 0)[None] & (events[k] == 0)
            fits.append(_with_effects(Estimate(move, start, held), design, 0.0))
    return _result(moves, fits, design, 0.0)


def _occurrence_exposure(moves: Ints, events: Floats, exposures: Floats) -> RateFit:
    """Moves over time at risk. A few events get exact Poisson limits (Garwood's)."""
    logs = np.log(events / exposures)[:, None]
    status = np.select([exposures == 0, events == 0], [Status.UNIDENTIFIED, Status.ZERO])[:, None]
    errors = np.where(events > 0, events**-0.5, np.nan)[:, None]

    def limits_at(level: float) -> ConfidenceLimits[Floats]:
        tail, few = (1 - level) / 2, events < _FEW_EVENTS
        lower, upper = (logs + sign * critical_z(level) * errors for sign in (-1, 1))
        least = np.nan_to_num(scipy.special.gammaincinv(events[few], tail))
        most = scipy.special.gammainccinv(events[few] + 1, tail)
        lower[few, 0], upper[few, 0] = np.log(np.array([least, most]) / exposures[few])
        return ConfidenceLimits(lower, upper)

    loglik = float(events[events > 0] @ (logs[events > 0, 0] - 1))
    return RateFit(moves, logs, ints(status), loglik, lambda: errors, limits_at)


def fit_visits(visits: Episodes, allowed: Flags, dated: Flags, design: Design) -> RateFit:
    """From states seen at visits. Entries to the `dated` states, (states,), are timed exactly."""
    size, moves, terms = len(allowed), ints(np.argwhere(allowed)), design.terms
    limits.require(About.DATA, len(moves) * len(terms), 1000, "rates and effects", "Merge states.")
    exposures = np.bincount(visits.origins, visits.lengths, size)
    floors = 1 / np.where(exposures > 0, exposures, exposures.sum())[moves[:, 0]]
    plain = _panel(visits, terms[:1], floors, floats(~dated), moves)
    crude = (visits.counts(size)[tuple(moves.T)] + 0.5) * floors
    gap = float(np.median(visits.lengths))

    def climbed_from(rates: Floats) -> Estimate:
        return Estimate(
            plain, np.log(rates + floors)[:, None], np.zeros((len(moves), 1), bool)
        ).climbed()

    best = climbed_from(crude)
    if np.bincount(moves[:, 0], best.rates).max() * gap > _FAST:
        rng = np.random.default_rng(0)
        starts = [crude * 3, *(crude * rng.lognormal(0.5, 1.0, (4, len(moves))))]
        for other in map(climbed_from, starts):
            best = other if other.loglik > best.loglik + 1e-4 else best
    if design.width:
        zero = best.rates == 0
        start, held = np.zeros((len(moves), len(terms))), np.zeros((len(moves), len(terms)), bool)
        start[:, 0], held[zero, 1:] = np.log(np.where(zero, floors, best.rates)), True
        full = _panel(visits, terms, floors * zero, floats(~dated), moves)
        best = _with_effects(Estimate(full, start, held), design, gap)
    return _result(moves, [best], design, gap)


def _panel(visits: Episodes, terms: Floats, floors: Floats, living: Floats, moves: Ints) -> Panel:
    """Gaps that are alike count once, and those of like length go together."""
    kinds = visits.origins * (len(living) + 1) + visits.ends
    keys = np.vstack([terms[1:], kinds, visits.lengths])
    order = np.lexsort(keys)
    starts = np.flatnonzero(np.append(True, np.diff(keys[:, order]).any(axis=0)))
    limits.require_cells(About.DATA, 2.0 * len(starts) * len(moves) * len(terms))
    limits.require_work(About.DATA, 200.0 * len(starts) * len(moves) * (len(moves) + len(living)))
    own, weights = order[starts], floats(np.diff(starts, append=len(order)))
    gaps = Gaps(visits.origins[own], visits.lengths[own], visits.ends[own], living, moves)
    return Panel(floats(terms[:, own]), floors, gaps, weights)


def _with_effects(start: Estimate, design: Design, gap: float) -> Estimate:
    """The fit, with each effect that has no estimate held at 0: the loosest of a move first."""
    while True:
        found = start.climbed()
        # A category in which a move is never made has a rate of 0, which is a fair answer.
        loose = found.runaway & (
            ~np.append(True, design.indicators) | _too_fast(found, gap)[:, None]
        )
        loose = np.where(found.blind[:, 1:].any(), found.blind, loose)
        loose[:, 0] = False
        if not loose.any():
            return found
        failing = np.flatnonzero(loose.any(axis=1))
        sizes = np.where(found.blind, np.arange(loose.shape[1]), abs(found.coefficients))
        held = start.held.copy()
        held[failing, np.where(loose, sizes, -1)[failing].argmax(axis=1)] = True
        start = replace(start, held=held)


def _too_fast(found: Estimate, gap: float) -> Flags:
    if not gap:
        return np.zeros(len(found.rates), bool)
    fast = found.likelihood.lifted(found.coefficients.ravel()).max(axis=1) * gap > _TOO_FAST
    return np.asarray(fast & found.runaway.any(axis=1) if fast.any() else fast)


def _result(moves: Ints, fits: list[Estimate], design: Design, gap: float) -> RateFit:
    """From estimates for runs of the moves, in the covariates' own units."""
    units = np.append(1.0, design.scales)
    status = np.vstack([_status(each, gap) for each in fits])
    logs = np.vstack(
        [np.column_stack([np.log(each.rates), each.coefficients[:, 1:]]) for each in fits]
    )
    owners = [(each, move) for each in fits for move in range(len(each.rates))]

    def limits_at(level: float) -> ConfidenceLimits[Floats]:
        found = np.full((2, *status.shape), np.nan)
        for k, term in np.argwhere(~np.isin(status, (Status.HELD, Status.UNIDENTIFIED))):
            with progress.stage(k / len(owners), (k + 1) / len(owners)):
                found[:, k, term] = owners[k][0].limits(owners[k][1], term, level)
        return ConfidenceLimits(*(found / units))

    errors = partial(_errors, fits, units)
    return RateFit(moves, logs / units, status, sum(f.loglik for f in fits), errors, limits_at)


def _errors(fits: list[Estimate], units: Floats) -> Floats:
    return floats(np.vstack([np.where(f.runaway, np.nan, f.errors) for f in fits]) / units)


def _status(found: Estimate, gap: float) -> Ints:
    status = np.where(found.held, Status.HELD, Status.ESTIMATED)
    if status.shape[1] > 1:
        status[:, 1:][found.runaway[:, 1:]] = Status.EXTREME
    lost = found.blind[:, 0] | (not found.converged and found.runaway[:, 0])
    kinds = [Status.TOO_FAST, Status.UNIDENTIFIED, Status.ZERO]
    status[:, 0] = np.select([_too_fast(found, gap), lost, found.rates == 0], kinds)
    return ints(status)
