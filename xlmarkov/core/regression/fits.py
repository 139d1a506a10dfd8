"""Fitted rates or odds of moves with their effects, and what the data could not give."""

import enum
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from xlmarkov.core import progress
from xlmarkov.core.arrays import Flags, Floats, Ints, floats, ints
from xlmarkov.core.inference import ConfidenceLimits
from xlmarkov.core.regression.design import Design
from xlmarkov.core.regression.estimates import Estimate

_TOO_FAST = 5.0  # Moves in a typical gap between visits.
_MATERIAL = 4.0  # In log-likelihood: an effect that gains this much is not to be left out.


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
    CAPPED = 6
    """An effect that separates the moves, so that its likelihood rises for ever."""


@dataclass(frozen=True)
class MoveFit:
    """`logs`, `errors` and `status` are (moves, terms): the log rate, and then each log ratio."""

    moves: Ints
    logs: Floats
    status: Ints
    loglik: float
    errors: Callable[[], Floats]
    limits: Callable[[float], ConfidenceLimits[Floats]]
    """At a level of confidence, on the scale of `logs`."""

    def effects(self, size: int) -> Floats:
        """The log ratios, (covariates, states, states)."""
        logs = np.zeros((self.logs.shape[1] - 1, size, size))
        logs[:, self.moves[:, 0], self.moves[:, 1]] = self.logs[:, 1:].T
        return logs

    @property
    def parameter_count(self) -> int:
        """A rate at 0 counts, and a held effect does not."""
        return int(np.count_nonzero(self.status != Status.HELD))


def with_effects(start: Estimate, design: Design, gap: float, cap: float = 0.0) -> Estimate:
    """The fit, with each effect that has no estimate held at 0: the loosest of a move first.

    `gap` is the typical time between visits, or 0 where no move can go unseen. An effect that
    matters, but has no maximum, is held at `cap` instead.
    """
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
        held, coefficients = start.held.copy(), start.coefficients.copy()
        held[chosen := (failing, np.where(loose, sizes, -1)[failing].argmax(axis=1))] = True
        coefficients[chosen] = 0.0
        start = replace(start, held=held, coefficients=coefficients.copy())
        if cap and found.loglik > start.climbed().loglik + _MATERIAL:
            own = found.coefficients[chosen]
            coefficients[chosen] = own * min(cap / abs(own).max(), 1.0)
            start = replace(start, coefficients=coefficients)


def _too_fast(found: Estimate, gap: float) -> Flags:
    if not gap:
        return np.zeros(len(found.rates), bool)
    fast = found.likelihood.lifted(found.coefficients.ravel()).max(axis=1) * gap > _TOO_FAST
    return np.asarray(fast & found.runaway.any(axis=1) if fast.any() else fast)


def collected(moves: Ints, fits: list[Estimate], design: Design, gap: float) -> MoveFit:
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
    return MoveFit(moves, logs / units, status, sum(f.loglik for f in fits), errors, limits_at)


def _errors(fits: list[Estimate], units: Floats) -> Floats:
    return floats(np.vstack([np.where(f.runaway, np.nan, f.errors) for f in fits]) / units)


def _status(found: Estimate, gap: float) -> Ints:
    kinds = [Status.ESTIMATED, Status.HELD]
    status = np.select([~found.held, found.coefficients == 0], kinds, Status.CAPPED)
    if status.shape[1] > 1:
        status[:, 1:][found.runaway[:, 1:]] = Status.EXTREME
    lost = found.blind[:, 0] | (not found.converged and found.runaway[:, 0])
    kinds = [Status.TOO_FAST, Status.UNIDENTIFIED, Status.ZERO]
    status[:, 0] = np.select([_too_fast(found, gap), lost, found.rates == 0], kinds)
    return ints(status)
