"""The recursions of a hidden Markov chain: forward, backward and Viterbi.

The move out of a row follows matrix `which[row]`. With None, the kernel is compiled for one matrix.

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
from xlmarkov.core.hidden.observations import Likelihoods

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


class PaddedChain(NamedTuple):
    """A chain as the kernels take it. `wide` is the matrices padded to the lanes, and flat."""

    initial: Floats
    matrices: Floats
    wide: Floats
    wide_transposed: Floats
    can_lose: bool

    @classmethod
    def of(cls, initial: Floats, matrices: Floats, lanes: Lanes) -> "PaddedChain":
        """From (states,) and (matrices, states, states)."""
        wide = padded(matrices, lanes), padded(matrices.swapaxes(1, 2), lanes)
        return cls(initial, floats(matrices), *wide, bool(matrices.min() < _MIXING))


class Span(NamedTuple):
    """A kernel's step t is row `first_row + direction * t` of the data. `bounds` are in steps."""

    bounds: Ints
    first_row: int
    direction: int


class History(NamedTuple):
    """Each row's weights before and after its observation, (steps, states), not normalised."""

    predicted: Floats
    filtered: Floats
    kept: bool


class Junction(NamedTuple):
    """If a span `continues`, the predicted weights and smoothed chances one step past its end."""

    continues: bool
    predicted: Floats
    smoothed: Floats


class Tallies(NamedTuple):
    """Expected counts of states by column of the data, of first states, and of moves by matrix."""

    columns: Ints
    """(steps,)"""
    weights: Floats
    """(states, columns)"""
    firsts: Floats
    """(states,)"""
    moves: Floats
    """(matrices, states, states)"""


@summing_kernel
def forward(
    lanes: Lanes,
    chain: PaddedChain,
    which: Ints | None,
    likelihoods: Likelihoods,
    span: Span,
    carried: Floats,
    history: History,
) -> tuple[float, int]:
    """The forward algorithm: these steps' log-likelihood, and the first impossible one (or -1).

    The span's bounds may reach past the likelihoods at either end: `carried` takes the predicted
    weights from one call to the next.
    """
    logs, scaled, shifts, steps = likelihoods
    initial, matrices, wide, _, can_lose = chain
    predictions, filters, kept = history
    bounds, first_row, direction = span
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
            row, matrix = np.uint64(first_row + direction * t), 0
            if which is not None:
                matrix = which[row]
            if kept:
                for j in range(width):
                    if j < size:
                        predictions[row, j], filters[row, j] = predicted[j], filtered[j]
            if can_lose or rescaled:
                for j in range(width):
                    if j < size:
                        spare[j] = filtered[j]
                    filtered[j] = max(filtered[j], 0.0)
            at = matrix * width * width
            for j in range(width):
                predicted[j] = filtered[0] * wide[np.uint64(at + j)]
            for i in range(1, width):
                add_scaled(lanes, predicted, 0, filtered[i], wide, at + i * width)
            if can_lose:
                for j in range(width):
                    if j < size and predicted[j] < _TRUSTED:
                        predicted[j] = _inflow_in_logs(spare, matrices[matrix], j)
        if bounds[k + 1] <= len(steps):
            loglik += math.log(total)
    for j in range(width):
        if j < size:
            carried[j] = predicted[j]
    return loglik, -1


def as_logs(weights: Floats) -> Floats:
    """The logarithms of weights in either form."""
    return np.where(weights < 0, weights, np.log(abs(weights)))


@summing_kernel
def backward(
    lanes: Lanes,
    chain: PaddedChain,
    which: Ints | None,
    span: Span,
    history: History,
    junction: Junction,
    tallies: Tallies | None,
) -> None:
    """The backward pass of smoothing: each state's chance at each step, given all the data.

    It passes chances back through the forward weights, so it needs no densities and no scaling.
    They are added to the tallies; with None, it is compiled to write them over `history.filtered`.
    """
    _, matrices, _, wide_backward, _ = chain
    predictions, filters, _ = history
    bounds, first_row, direction = span
    continues, predicted_past, smoothed_past = junction
    if tallies is not None:
        columns, weights, firsts, moves = tallies
    else:
        moves = np.empty(matrices.shape)
    size, width = matrices.shape[1], len(lanes)
    chances, ratios, onward, filtered = local(lanes), local(lanes), local(lanes), local(lanes)
    odds, later, exact = np.zeros(len(wide_backward)), np.zeros(size), np.zeros(size)
    for k in range(len(bounds) - 1):
        for t in range(bounds[k + 1] - 1, bounds[k] - 1, -1):
            row, last = np.uint64(first_row + direction * t), t == bounds[k + 1] - 1
            if last and not continues:
                total = 0.0
                for j in range(size):
                    total += max(filters[row, j], 0.0)
                for j in range(width):
                    if j < size:
                        weight = filters[row, j]
                        chances[j] = (weight if weight >= 0 else math.exp(weight)) / total
            else:
                following, matrix = np.uint64(first_row + direction * (t + 1)), 0
                if which is not None:
                    matrix = which[row]
                at = matrix * width * width
                if last:
                    for j in range(width):
                        chances[j] = smoothed_past[j] if j < size else 0.0
                least = 0.0
                for j in range(width):
                    if j < size:
                        predicted = predicted_past[j] if last else predictions[following, j]
                        weight = filters[row, j]
                        ratios[j] = chances[j] * (1.0 / predicted if predicted > 0.0 else 0.0)
                        filtered[j], least = max(weight, 0.0), min(least, min(predicted, weight))
                if least < 0.0:
                    for j in range(width):
                        if j < size:
                            later[j] = chances[j]
                    ahead = predicted_past if last else predictions[following]
                    _pass_back_in_logs(
                        matrices[matrix], filters[row], ahead, later, moves[matrix], exact
                    )
                for i in range(width):
                    onward[i] = ratios[0] * wide_backward[np.uint64(at + i)]
                for j in range(1, width):
                    add_scaled(lanes, onward, 0, ratios[j], wide_backward, at + j * width)
                for i in range(width):
                    chances[i] = filtered[i] * onward[i]
                if least < 0.0:
                    for i in range(width):
                        chances[i] += exact[i] if i < size else 0.0
                if tallies is not None:
                    for i in range(width):
                        add_scaled(lanes, odds, at + i * width, filtered[i], ratios, 0)
            if tallies is not None:
                column = np.uint64(columns[row])
                for j in range(width):
                    if j < size:
                        weights[j, column] += chances[j]
            else:
                for j in range(width):
                    if j < size:
                        filters[row, j] = min(chances[j], 1.0)
        if tallies is not None:
            for j in range(width):
                if j < size:
                    firsts[j] += chances[j]
    for matrix in range(len(matrices)):
        for i in range(size):
            for j in range(size):
                at = (matrix * width + i) * width + j
                moves[matrix, i, j] += odds[at] * matrices[matrix, i, j]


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


class PaddedLogs(NamedTuple):
    """The logs of the first state's chances and of the matrices, padded to the lanes with -inf."""

    initial: Floats
    wide: Floats


@kernel
def viterbi(
    lanes: Lanes,
    chain: PaddedLogs,
    entering: Ints | None,
    likelihoods: Likelihoods,
    bounds: Ints,
    carried: Floats,
    pointers: tuple[Array, Ints],
) -> int:
    """Viterbi's recursion over these steps. Returns the first impossible one, or -1.

    The move into step t follows matrix `entering[t]`. `bounds` and `carried` work as in `forward`.
    `pointers` get each state's best origin, (steps, lanes), and each sequence's best last state.
    """
    (log_initial, log_wide), (origins, path) = chain, pointers
    logs, _, _, steps = likelihoods
    size, width = len(carried), len(lanes)
    scores, reached, origin = local(lanes), local(lanes), local(lanes)
    for k in range(len(bounds) - 1):
        for j in range(width):
            scores[j] = carried[j] if j < size else -np.inf
        for t in range(max(bounds[k], 0), min(bounds[k + 1], len(steps))):
            at = 0
            if entering is not None:
                at = entering[t] * width * width
            for j in range(width):
                reached[j], origin[j] = scores[0] + log_wide[np.uint64(at + j)], 0.0
            for i in range(1, width):
                keep_best(lanes, reached, origin, i, scores[i], log_wide, at + i * width)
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
    """Backtracking: fills in the path from each sequence's last state."""
    for k in range(len(bounds) - 1):
        state = path[bounds[k + 1] - 1]
        for t in range(bounds[k + 1] - 1, bounds[k], -1):
            state = path[np.uint64(t - 1)] = origins[np.uint64(t), np.uint64(state)]
