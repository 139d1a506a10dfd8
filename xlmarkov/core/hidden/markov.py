"""The recursions of a hidden Markov chain.

They multiply plain probabilities, which is fast, but an outlier can push a state below the
smallest double while later data still need it. So a weight under 1e-200 is stored as its
logarithm. That is negative, and the sign says which form a number is in.
"""

import math
from typing import NamedTuple

import numpy as np

from xlmarkov.core.arrays import Array, Floats, Ints, floats
from xlmarkov.core.backend.compiling import inlined, kernel, summing_kernel
from xlmarkov.core.backend.lanes import Lanes, add_scaled, keep_best, local, padded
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


class Moves(NamedTuple):
    """A chain as the kernels take it: also widened to its lanes, and so transposed."""

    initial: Floats
    transition: Floats
    wide: Floats
    wide_backward: Floats
    can_lose: bool

    @classmethod
    def of(cls, initial: Floats, transition: Floats, lanes: Lanes) -> "Moves":
        wide = padded(transition, lanes), padded(transition.T, lanes)
        return cls(initial, floats(transition), *wide, bool(transition.min() < _MIXING))


class History(NamedTuple):
    """Each step's weights before and after its observation, not normalised. May be empty."""

    predicted: Floats
    filtered: Floats


@summing_kernel
def forward(
    lanes: Lanes,
    chain: Moves,
    evidence: Evidence,
    bounds: Ints,
    carried: Floats,
    history: History,
    first_row: int,
    direction: int,
) -> tuple[float, int]:
    """The log-likelihood of these steps, and the first impossible one (or -1).

    `bounds` may reach past the evidence at either end: `carried` takes the predicted weights from
    one call to the next. Step t fills row `first_row + direction * t` of the history.
    """
    logs, scaled, shifts, steps = evidence
    initial, transition, wide, _, can_lose = chain
    predictions, filters = history
    size, width = len(initial), len(lanes)
    predicted, filtered, spare = local(lanes), local(lanes), np.zeros(size)
    loglik = 0.0
    for k in range(len(bounds) - 1):
        for j in range(width):
            if j < size:
                predicted[j] = initial[j] if bounds[k] >= 0 else carried[j]
        total = 1.0
        for t in range(max(bounds[k], 0), min(bounds[k + 1], len(steps))):
            column, total, least = np.uint64(steps[np.uint64(t)]), 0.0, 1.0
            for j in range(width):
                filtered[j] = predicted[j] * scaled[np.uint64(min(j, size - 1)), column]
                total += filtered[j]
            loglik += shifts[column]
            if can_lose:
                for j in range(width):
                    least = min(least, filtered[j] + (j >= size))
            if rescaled := total < _RESCALE or least < _TINY:
                for j in range(width):
                    if j < size:
                        carried[j] = predicted[j]
                scale = _weigh_in_logs(carried, logs, steps[t], spare)
                if scale == -np.inf:
                    return -np.inf, t
                loglik, total = loglik + scale, 0.0
                for j in range(width):
                    filtered[j] = spare[j] if j < size else 0.0
                    total += max(filtered[j], 0.0)
            if len(filters):
                row = np.uint64(first_row + direction * t)
                for j in range(width):
                    if j < size:
                        predictions[row, j], filters[row, j] = predicted[j], filtered[j]
            if can_lose or rescaled:
                for j in range(width):
                    if j < size:
                        spare[j] = filtered[j]
                    filtered[j] = max(filtered[j], 0.0)
            for j in range(width):
                predicted[j] = filtered[0] * wide[j]
            for i in range(1, width):
                add_scaled(lanes, predicted, 0, filtered[i], wide, i * width)
            if can_lose:
                for j in range(width):
                    if j < size and predicted[j] < _TRUSTED:
                        predicted[j] = _inflow_in_logs(spare, transition, j)
        if bounds[k + 1] <= len(steps):
            loglik += math.log(total)
    for j in range(width):
        if j < size:
            carried[j] = predicted[j]
    return loglik, -1


def as_logs(weights: Floats) -> Floats:
    return np.where(weights < 0, weights, np.log(abs(weights)))


@summing_kernel
def backward(
    lanes: Lanes,
    chain: Moves,
    bounds: Ints,
    history: History,
    first_row: int,
    direction: int,
    junction: Floats,
    columns: Ints,
    weights: Floats,
    firsts: Floats,
    moves: Floats,
) -> None:
    """Turn the filtered weights into each state's chance given all the data.

    It passes chances back through the forward weights, so it needs no densities and no scaling.
    `junction`, unless empty, holds the predicted weights and the chances one step past the end.
    Unless `weights` is empty, it adds up the chances there by column, and those of each move.
    """
    _, transition, _, wide_backward, _ = chain
    predictions, filters = history
    size, width = len(transition), len(lanes)
    chances, ratios, onward, filtered = local(lanes), local(lanes), local(lanes), local(lanes)
    odds, later, exact = np.zeros(width * width), np.zeros(size), np.zeros(size)
    for k in range(len(bounds) - 1):
        for t in range(bounds[k + 1] - 1, bounds[k] - 1, -1):
            row, last = np.uint64(first_row + direction * t), t == bounds[k + 1] - 1
            if last and not len(junction):
                total = 0.0
                for j in range(size):
                    total += max(filters[row, j], 0.0)
                for j in range(width):
                    if j < size:
                        weight = filters[row, j]
                        chances[j] = (weight if weight >= 0 else math.exp(weight)) / total
            else:
                following = np.uint64(first_row + direction * (t + 1))
                if last:
                    for j in range(width):
                        chances[j] = junction[1, j] if j < size else 0.0
                least = 0.0
                for j in range(width):
                    if j < size:
                        predicted = junction[0, j] if last else predictions[following, j]
                        weight = filters[row, j]
                        ratios[j] = chances[j] * (1.0 / predicted if predicted > 0.0 else 0.0)
                        filtered[j], least = max(weight, 0.0), min(least, min(predicted, weight))
                if least < 0.0:
                    for j in range(width):
                        if j < size:
                            later[j] = chances[j]
                    ahead = junction[0] if last else predictions[following]
                    _pass_back_in_logs(transition, filters[row], ahead, later, moves, exact)
                for i in range(width):
                    onward[i] = ratios[0] * wide_backward[i]
                for j in range(1, width):
                    add_scaled(lanes, onward, 0, ratios[j], wide_backward, j * width)
                for i in range(width):
                    chances[i] = filtered[i] * onward[i]
                if least < 0.0:
                    for i in range(width):
                        chances[i] += exact[i] if i < size else 0.0
                if len(weights):
                    for i in range(width):
                        add_scaled(lanes, odds, i * width, filtered[i], ratios, 0)
            if len(weights):
                column = np.uint64(columns[row])
                for j in range(width):
                    if j < size:
                        weights[j, column] += chances[j]
            else:
                for j in range(width):
                    if j < size:
                        filters[row, j] = min(chances[j], 1.0)
        for j in range(width):
            if j < size:
                firsts[j] += chances[j]
    for i in range(size):
        for j in range(size):
            moves[i, j] += odds[i * width + j] * transition[i, j]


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
    lanes: Lanes,
    log_initial: Floats,
    log_wide: Floats,
    evidence: Evidence,
    bounds: Ints,
    carried: Floats,
    origins: Array,
    path: Ints,
) -> int:
    """Viterbi's recursion over these steps. Returns the first impossible one, or -1.

    `bounds` and `carried` work as in `forward`. `path` gets the best last state of each sequence.
    """
    logs, _, _, steps = evidence
    size, width = len(carried), len(lanes)
    scores, reached, origin = local(lanes), local(lanes), local(lanes)
    for k in range(len(bounds) - 1):
        for j in range(width):
            scores[j] = carried[j] if j < size else -np.inf
        for t in range(max(bounds[k], 0), min(bounds[k + 1], len(steps))):
            for j in range(width):
                reached[j], origin[j] = scores[0] + log_wide[j], 0.0
            for i in range(1, width):
                keep_best(lanes, reached, origin, i, scores[i], log_wide, i * width)
            if t == bounds[k]:
                for j in range(width):
                    reached[j] = log_initial[j]
            row = np.uint64(t)
            top, column = -np.inf, np.uint64(steps[row])
            for j in range(width):
                scores[j] = reached[j] + logs[np.uint64(min(j, size - 1)), column]
                origins[row, j] = origin[j]
                top = scores[j] if scores[j] > top else top
            if top < -1e3:  # Large scores would lose the digits that tell paths apart.
                if top == -np.inf:
                    return t
                for j in range(width):
                    scores[j] -= top
        for j in range(width):
            if j < size:
                carried[j] = scores[j]
        if bounds[k + 1] <= len(steps):
            path[bounds[k + 1] - 1] = np.argmax(carried)
    return -1


@kernel
def trace(origins: Array, bounds: Ints, path: Ints) -> None:
    for k in range(len(bounds) - 1):
        state = path[bounds[k + 1] - 1]
        for t in range(bounds[k + 1] - 1, bounds[k], -1):
            state = path[np.uint64(t - 1)] = origins[np.uint64(t), np.uint64(state)]
