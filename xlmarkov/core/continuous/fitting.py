"""Maximum-likelihood rates of a continuous-time chain, with proportional effects of covariates."""

import numpy as np
import scipy

from xlmarkov import limits
from xlmarkov.core import progress
from xlmarkov.core.arrays import Flags, Floats, Ints, floats, ints
from xlmarkov.core.chains.generators import balanced
from xlmarkov.core.continuous.histories import Episodes
from xlmarkov.core.continuous.likelihoods import DatedMove, Panel
from xlmarkov.core.continuous.uniformization import Gaps
from xlmarkov.core.inference import ConfidenceLimits, critical_z
from xlmarkov.core.regression.design import Design
from xlmarkov.core.regression.estimates import Estimate
from xlmarkov.core.regression.fits import MoveFit, Status, collected, with_effects
from xlmarkov.errors import About

_FEW_EVENTS = 12
_FAST = 1.0  # Moves in a typical gap, past which the likelihood may have several peaks.


def fit_changes(spells: Episodes, allowed: Flags, design: Design) -> MoveFit:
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
            fits.append(with_effects(Estimate(move, start, held), design, 0.0))
    return collected(moves, fits, design, 0.0)


def _occurrence_exposure(moves: Ints, events: Floats, exposures: Floats) -> MoveFit:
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
    return MoveFit(moves, logs, ints(status), loglik, lambda: errors, limits_at)


def fit_visits(visits: Episodes, allowed: Flags, dated: Flags, design: Design) -> MoveFit:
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
        best = with_effects(Estimate(full, start, held), design, gap)
    return collected(moves, [best], design, gap)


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


def generator_of(fit: MoveFit, size: int, values: Floats | None = None) -> Floats:
    """(states, states), where the covariates stand this far, (covariates,), from reference."""
    logs = fit.logs[:, 0] + (0 if values is None else fit.logs[:, 1:] @ values)
    rates = np.zeros((size, size))
    rates[tuple(fit.moves.T)] = np.exp(logs)
    return balanced(rates)
