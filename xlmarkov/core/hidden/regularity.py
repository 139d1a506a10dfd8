"""Tells real optima from those that an unbounded likelihood makes out of a few points."""

import math
from dataclasses import dataclass, replace

import numpy as np

from xlmarkov.core.arrays import Flags, Floats
from xlmarkov.core.hidden import passes
from xlmarkov.core.hidden.em import Problem
from xlmarkov.core.hidden.families.emission import FEW_OFF_ATOM
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.observations import Observations

LUCK = 5.0  # The log-likelihood that a search for the tightest cluster can add to a fair price.
_SAMPLE = 100_000
_MANY_COPIES = 5
# In steps of the data's resolution: wide enough that a density at a rounded value is its chance.
_BLUR = 0.6


@dataclass(frozen=True)
class Collapse:
    """The best of the collapsed runs, scored with no state narrower than the data's resolution."""

    loglik: float
    repeated: tuple[int, int] | None
    """The series and a column of the value that it collapsed on to, if that has many copies."""


def _gaps(data: Observations) -> list[Floats]:
    return [np.diff(np.unique(x[~np.isnan(x)][:_SAMPLE])) for x in data.values]


def floors(data: Observations) -> Floats:
    """A small share of the least gap between two values of each series."""
    return np.array([max(1e-3 * gap.min(), 1e-11) if len(gap) else 1e-11 for gap in _gaps(data)])


def is_unbounded(model: HiddenModel) -> bool:
    """Whether a state could shrink on to one value of any series."""
    return any(emission.spreads() is not None for emission in model.emissions)


def _spreads(model: HiddenModel) -> Floats:
    """(states, series); infinite for a series that has none."""
    none, found = np.full((model.size, 1), np.inf), (each.spreads() for each in model.emissions)
    return np.hstack([none if spread is None else spread for spread in found])


def _held_spreads(model: HiddenModel) -> Flags:
    none = np.ones((model.size, 1), bool)
    return np.hstack([none if e.spreads() is None else e.held_spreads() for e in model.emissions])


def is_collapsed(problem: Problem, model: HiddenModel, weights: Floats) -> bool:
    """Whether a fitted spread rests on a few points, or on one repeated value."""
    held = _held_spreads(model)
    needed = 1.5 + (len(model.marginals) if model.emissions[0].joint else 1)
    for k, (x, marginal) in enumerate(zip(problem.data.values, model.marginals)):
        if held[:, k].all():
            continue
        seen = ~np.isnan(x) & (x != marginal.atom)
        spreads, place = marginal.spreads(), None
        assert spreads is not None
        if not np.diff(np.sort(x[seen])).all():
            place = np.unique(x[seen], return_inverse=True)[1]
        for state, row in enumerate(weights if seen.all() else weights[:, seen]):
            # A state that is nearly all on the atom has no spread to speak of.
            if held[state, k] or (marginal.atom is not None and row.sum() < FEW_OFF_ATOM):
                continue
            mass, narrow = row.sum(), spreads[state, 0] < 0.02 * spreads.max()
            by_value = row if place is None else np.bincount(place, row)
            if mass < needed + 3 * narrow or by_value.max() > 0.9 * mass:
                return True
    return False


def has_spike(problem: Problem, model: HiddenModel, expected: passes.ExpectedCounts) -> bool:
    """Whether a narrow state is only a chance cluster within a wider one.

    A real regime, however rare, lies apart or persists: the likelihood falls far when it is given
    another state's emission. A spike does not earn the BIC price of that and of moving in and out.
    """
    count, spreads = problem.data.count, _spreads(model)
    parameters = sum(not d.reciprocal for each in model.emissions for d in each.domains) + 2
    price = parameters / 2 * math.log(count) + LUCK
    for state, mass in enumerate(expected.weights.sum(axis=1)):
        free = ~_held_spreads(model)[state]
        ratios = (spreads[state] / spreads)[:, free].min(axis=1, initial=1.0)
        narrow = ratios < (0.5 if mass < min(30, count / 10) else 0.25)
        for host in np.flatnonzero(narrow):
            rows = np.where(np.arange(model.size) == state, host, np.arange(model.size))
            merged = replace(
                model, emissions=tuple(emission.taking(rows) for emission in model.emissions)
            )
            if expected.loglik - passes.loglik(merged, problem.data) < price:
                return True
    return False


def has_repeats(data: Observations) -> bool:
    """Whether any value has enough copies to draw a state on to it."""
    return any(
        np.unique(x[~np.isnan(x)][:_SAMPLE], return_counts=True)[1].max(initial=0) >= _MANY_COPIES
        for x in data.values
    )


def best_collapse(problem: Problem, models: list[HiddenModel]) -> Collapse:
    """What the collapsed runs could score if the values are taken as rounded."""
    data = problem.data
    noise = _BLUR * np.array([np.median(gap) if len(gap) else 1.0 for gap in _gaps(data)])

    def blurred(model: HiddenModel) -> HiddenModel:
        pieces = zip(model.emissions, np.split(noise, len(model.emissions)))
        return replace(model, emissions=tuple(emission.blurred(sds) for emission, sds in pieces))

    model = max(
        models, key=lambda each: np.nan_to_num(passes.loglik(blurred(each), data), nan=-np.inf)
    )
    state, series = np.unravel_index(np.argmin(_spreads(model)), (model.size, len(noise)))
    x = data.values[series]
    x = x if (atom := model.marginals[series].atom) is None else np.where(x == atom, np.nan, x)
    column = int(
        np.argmin(np.nan_to_num(abs(x - model.marginals[series].means()[state]), nan=np.inf))
    )
    # Series in a fixed relation also collapse a joint family, but on to no one value.
    alone = model.marginals[series].spreads()
    repeated = alone is not None and alone[state, 0] < noise[series]
    repeated &= (x == x[column]).sum() >= _MANY_COPIES
    best = -np.inf
    for _ in range(10):
        loglik, point = problem.step(problem.run_from(blurred(model)).point)
        best, model = max(best, loglik), problem.model(point)
    return Collapse(best, (int(series), column) if repeated else None)
