"""The recursions of a hidden Markov chain.

They multiply plain probabilities, which is fast, but an outlier can push a state below the
smallest double while later data still need it. So a weight under 1e-200 is stored as its
logarithm. That is negative, and the sign says which form a number is in.
"""

import math

import numpy as np

from xlmarkov.core.arrays import Floats, Ints
from xlmarkov.core.compiling import inlined, kernel, summing_kernel
from xlmarkov.core.hidden.observations import Evidence

_TINY = 1e-200
_LOG_TINY = math.log(_TINY)
_TRUSTED = 1e-180  # A sum above this cannot feel the tiny weights that were left out of it.
_RESCALE = 1e-30
_MIXING = 1e-60  # If every move is likelier, each state is refilled at once: none can be lost.


@inlined
def _log_of(weight: float) -> float:
    return weight if weight < 0.0 else math.log(weight)


@inlined
def _from_log(log: float) -> float:
    return math.exp(log) if log > _LOG_TINY else log if log > -np.inf else 0.0


@kernel
def _weigh_in_logs(predicted: Floats, logs: Floats, column: int, filtered: Floats) -> float:
    """Weigh by one observation, scaling the largest weight to 1. Returns the scale's log."""
    top = -np.inf
    for j in range(len(predicted)):
        filtered[j] = _log_of(predicted[j]) + logs[j, column]
        top = max(top, filtered[j])
    for j in range(len(predicted)):
        filtered[j] = _from_log(filtered[j] - top)
    return top


@kernel
def _inflow_in_logs(filtered: Floats, transition: Floats, state: int) -> float:
    top, total = -np.inf, 0.0
    for i in range(len(filtered)):
        if filtered[i] != 0.0 and transition[i, state] > 0.0:
            term = _log_of(filtered[i]) + math.log(transition[i, state])
            if term > top:
                top, total = term, total * math.exp(top - term) + 1.0
            else:
                total += math.exp(term - top)
    return _from_log(top + math.log(total))


@summing_kernel
def forward(
    initial: Floats,
    transition: Floats,
    evidence: Evidence,
    bounds: Ints,
    predicted: Floats,
    history: Floats,
) -> tuple[float, int]:
    """The log-likelihood of these steps, and the first impossible one (or -1).

    `bounds` may reach past the evidence at either end: `predicted` carries the weights from one
    call to the next. Unless `history` is empty, it receives each step's predicted and filtered
    weights, not normalised.
    """
    logs, scaled, shifts, steps = evidence
    size = len(initial)
    can_lose = transition.min() < _MIXING
    filtered = np.empty(size)
    loglik = 0.0
    for k in range(len(bounds) - 1):
        if bounds[k] >= 0:
            for j in range(size):
                predicted[j] = initial[j]
        total = 1.0
        for t in range(max(bounds[k], 0), min(bounds[k + 1], len(steps))):
            column = np.uint64(steps[t])
            total, least = 0.0, 1.0
            for j in range(size):
                filtered[j] = predicted[j] * scaled[j, column]
                total += filtered[j]
            if can_lose:
                for j in range(size):
                    least = min(least, filtered[j])
            loglik += shifts[column]
            if total < _RESCALE or least < _TINY:
                scale = _weigh_in_logs(predicted, logs, steps[t], filtered)
                if scale == -np.inf:
                    return -np.inf, t
                loglik, total = loglik + scale, 0.0
                for j in range(size):
                    total += max(filtered[j], 0.0)
            if history.size:
                for j in range(size):
                    history[0, t, j], history[1, t, j] = predicted[j], filtered[j]
            for j in range(size):
                predicted[j] = 0.0
            for i in range(size):
                weight = max(filtered[i], 0.0)
                for j in range(size):
                    predicted[j] += weight * transition[i, j]
            if can_lose:
                for j in range(size):
                    if predicted[j] < _TRUSTED:
                        predicted[j] = _inflow_in_logs(filtered, transition, j)
        if bounds[k + 1] <= len(steps):
            loglik += math.log(total)
    return loglik, -1
