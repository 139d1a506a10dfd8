"""The recursions of a hidden Markov chain.

They multiply plain probabilities, which is fast, but an outlier can push a state below the
smallest double while later data still need it. So a weight under 1e-200 is stored as its
logarithm. That is negative, and the sign says which form a number is in.
"""

import math

import numpy as np

from xlmarkov.core.arrays import Array, Floats, Ints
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
    offset: int,
) -> tuple[float, int]:
    """The log-likelihood of these steps, and the first impossible one (or -1).

    `bounds` may reach past the evidence at either end: `predicted` carries the weights from one
    call to the next. Unless `history` is empty, it receives each step's predicted and filtered
    weights, not normalised, from row `offset` on.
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
                    history[0, offset + t, j], history[1, offset + t, j] = predicted[j], filtered[j]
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


def as_logs(weights: Floats) -> Floats:
    return np.where(weights < 0, weights, np.log(abs(weights)))


@summing_kernel
def backward(
    transition: Floats,
    bounds: Ints,
    history: Floats,
    columns: Ints,
    weights: Floats,
    firsts: Floats,
    moves: Floats,
) -> None:
    """Add up the chances of each state (by column), first state and move, given all the data.

    It passes chances back through the forward weights, so it needs no densities and no scaling.
    """
    size = len(transition)
    chances, ratios, odds = np.empty(size), np.empty(size), np.zeros((size, size))
    exact = np.zeros(size)
    for k in range(len(bounds) - 1):
        last, total = bounds[k + 1] - 1, 0.0
        for j in range(size):
            total += max(history[1, last, j], 0.0)
        for j in range(size):
            chances[j] = math.exp(_log_of(history[1, last, j]) - math.log(total))
            weights[j, columns[last]] += chances[j]
        for t in range(last - 1, bounds[k] - 1, -1):
            least = 0.0
            for j in range(size):
                predicted = history[0, t + 1, j]
                ratios[j] = chances[j] * (1.0 / predicted if predicted > 0.0 else 0.0)
                least = min(least, min(predicted, history[1, t, j]))
            if least < 0.0:
                _pass_back_in_logs(
                    transition, history[1, t], history[0, t + 1], chances, moves, exact
                )
            column = np.uint64(columns[t])
            for i in range(size):
                filtered, onward = max(history[1, t, i], 0.0), 0.0
                for j in range(size):
                    onward += transition[i, j] * ratios[j]
                    odds[i, j] += filtered * ratios[j]
                chances[i] = filtered * onward + (exact[i] if least < 0.0 else 0.0)
                weights[i, column] += chances[i]
        for j in range(size):
            firsts[j] += chances[j]
    for i in range(size):
        for j in range(size):
            moves[i, j] += odds[i, j] * transition[i, j]


@kernel
def _pass_back_in_logs(
    transition: Floats,
    filtered: Floats,
    predicted: Floats,
    chances: Floats,
    moves: Floats,
    passed: Floats,
) -> None:
    """The part of one backward step that involves a weight stored as a logarithm."""
    for i in range(len(filtered)):
        passed[i] = 0.0
        for j in range(len(filtered)):
            if min(filtered[i], predicted[j]) < 0.0 and min(chances[j], transition[i, j]) > 0.0:
                share = _log_of(filtered[i]) + math.log(transition[i, j]) - _log_of(predicted[j])
                moves[i, j] += chances[j] * math.exp(share)
                passed[i] += chances[j] * math.exp(share)


@kernel
def best_path(
    log_initial: Floats,
    log_transition: Floats,
    logs: Floats,
    steps: Ints,
    bounds: Ints,
    scores: Floats,
    origins: Array,
    path: Ints,
) -> int:
    """Viterbi's recursion over these steps. Returns the first impossible one, or -1.

    `bounds` and `scores` work as in `forward`. `path` gets the best last state of each sequence.
    """
    size = len(scores)
    reached, origin = np.empty(size), np.zeros(size, np.int64)
    for k in range(len(bounds) - 1):
        for t in range(max(bounds[k], 0), min(bounds[k + 1], len(steps))):
            for j in range(size):
                reached[j], origin[j] = scores[0] + log_transition[0, j], 0
            for i in range(1, size):
                score = scores[i]
                for j in range(size):
                    through = score + log_transition[i, j]
                    origin[j] = i if through > reached[j] else origin[j]
                    reached[j] = through if through > reached[j] else reached[j]
            top, column = -np.inf, np.uint64(steps[t])
            for j in range(size):
                scores[j] = (log_initial[j] if t == bounds[k] else reached[j]) + logs[j, column]
                origins[t, j] = origin[j]
                top = scores[j] if scores[j] > top else top
            if top < -1e3:  # Large scores would lose the digits that tell paths apart.
                if top == -np.inf:
                    return t
                for j in range(size):
                    scores[j] -= top
        if bounds[k + 1] <= len(steps):
            path[bounds[k + 1] - 1] = np.argmax(scores)
    return -1


@kernel
def trace(origins: Array, bounds: Ints, path: Ints) -> None:
    for k in range(len(bounds) - 1):
        state = path[bounds[k + 1] - 1]
        for t in range(bounds[k + 1] - 1, bounds[k], -1):
            state = path[t - 1] = origins[t, np.uint64(state)]
