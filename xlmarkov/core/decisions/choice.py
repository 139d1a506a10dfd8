"""Which strategy is worth its cost, and how sure that is."""

from typing import NamedTuple

import numpy as np

from xlmarkov import limits
from xlmarkov.core.arrays import Floats, Ints, floats, ints
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.errors import About

FRONTIER, DOMINATED, EXTENDED = range(3)
_ALIKE = 1e-12  # Two strategies with the same survival differ by rounding.


class Frontier(NamedTuple):
    """By rising cost, each `(strategies,)`. Extras are over the frontier's last cheaper one."""

    order: Ints
    status: Ints
    extra_cost: Floats
    extra_effect: Floats
    ratio: Floats


def frontier(costs: Floats, effects: Floats) -> Frontier:
    """Strong and extended dominance, by the monotone chain for a convex hull."""
    costs, effects = _snapped(costs), _snapped(effects)
    order = np.lexsort((-effects, costs))
    costs, effects = costs[order], effects[order]
    status, hull = np.full(len(order), FRONTIER), [0]
    twin = np.append(False, (np.diff(costs) == 0) & (np.diff(effects) == 0))

    def ratio(cheap: int, dear: int) -> float:
        return float((costs[dear] - costs[cheap]) / (effects[dear] - effects[cheap]))

    for k in np.flatnonzero(~twin)[1:].tolist():
        if effects[k] <= effects[hull[-1]]:
            status[k] = DOMINATED
            continue
        while len(hull) > 1 and ratio(hull[-2], hull[-1]) > ratio(hull[-1], k) * (1 + 1e-9):
            status[hull.pop()] = EXTENDED
        hull.append(k)
    first_alike = np.maximum.accumulate(np.where(twin, 0, np.arange(len(order))))
    status, place = status[first_alike], np.searchsorted(hull, first_alike) - 1
    rival = np.array(hull)[place]
    cost, effect = (np.where(place < 0, np.nan, each - each[rival]) for each in (costs, effects))
    ratios = np.where(status == FRONTIER, cost / np.where(effect == 0, np.nan, effect), np.nan)
    return Frontier(ints(order), ints(status), cost, effect, ratios)


def _snapped(values: Floats) -> Floats:
    """With those that only rounding tells apart made equal."""
    order = np.argsort(values)
    ranked = values[order]
    apart = np.append(True, np.diff(ranked) > _ALIKE * abs(ranked[1:]))
    return floats(ranked[apart][np.cumsum(apart) - 1][np.argsort(order)])


def lead(benefits: Floats, best: int) -> Floats:
    """One strategy's net benefit over the best of the others, from `(strategies, cases)`."""
    return floats(benefits[best] - np.delete(benefits, best, axis=0).max(axis=0))


class Acceptability(NamedTuple):
    """How sure the choice is, at each threshold."""

    chances: Floats
    """(thresholds, strategies). Strategies that tie share the draw."""
    evpi: Floats
    """(thresholds,): the expected value of perfect information."""


def acceptability(costs: Floats, effects: Floats, thresholds: Floats) -> Acceptability:
    """From `costs` and `effects`, each `(draws, strategies)`."""
    limits.require_work(About.DATA, 10.0 * costs.size * len(thresholds))
    chosen = np.argmax(thresholds[:, None] * effects.mean(axis=0) - costs.mean(axis=0), axis=1)
    found = Acceptability(np.zeros((len(thresholds), costs.shape[1])), np.zeros(len(thresholds)))
    _tally(floats(costs), floats(effects), floats(thresholds), ints(chosen), found)
    return Acceptability(found.chances / len(costs), found.evpi / len(costs))


@kernel
def _tally(
    costs: Floats, effects: Floats, thresholds: Floats, chosen: Ints, found: Acceptability
) -> None:
    draws, strategies = costs.shape
    chances, regrets = found
    for t, threshold in enumerate(thresholds):
        for d in range(draws):
            best, scale, ties = -np.inf, 0.0, 0
            for s in range(strategies):
                best = max(best, threshold * effects[d, s] - costs[d, s])
                scale = max(scale, abs(threshold * effects[d, s]), abs(costs[d, s]))
            near = best - _ALIKE * scale
            for s in range(strategies):
                ties += threshold * effects[d, s] - costs[d, s] >= near
            for s in range(strategies):
                benefit = threshold * effects[d, s] - costs[d, s]
                chances[t, s] += (benefit >= near) / ties
                regrets[t] += best - benefit if s == chosen[t] and benefit < near else 0.0
