"""The recursions of a hidden Markov chain: forward, backward and Viterbi.

The move out of a row follows matrix `which[row]`, or the only matrix if `which` is empty.

They multiply plain probabilities, which is fast, but an outlier can push a state below the
smallest double while later data still need it. So a step that leaves any state almost no inflow is
taken again in logarithms, and a weight under 1e-200 is then stored as its logarithm. That is
negative, and the sign says which form a number is in.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from xlmarkov.core.arrays import Array, Floats, Ints, floats
from xlmarkov.core.backend.compiling import inlined, kernel
from xlmarkov.core.backend.lanes import (
    Lanes,
    Vector,
    aligned,
    any_of,
    gather,
    live,
    load,
    local,
    packed,
    spread,
    store,
    stride,
    where,
)
from xlmarkov.core.hidden.observations import Likelihoods

_LOG_TINY = math.log(1e-200)
_TRUSTED = 1e-180  # A sum above this cannot feel the tiny weights that were left out of it.
_BOOST = 2.0**100  # Weights that have all shrunk by this much are scaled up, without rounding.
_LOG_BOOST = math.log(_BOOST)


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


@kernel
def _mend_in_logs(predicted: Floats, filtered: Floats, matrices: Floats, matrix: int) -> None:
    for j in range(len(predicted)):
        if predicted[j] < _TRUSTED:
            predicted[j] = _inflow_in_logs(filtered, matrices[matrix], j)


class PackedChain(NamedTuple):
    """A chain as the kernels take it. `strips` is the matrices, packed for the lanes."""

    initial: Floats
    matrices: Floats
    strips: Floats
    transposed_strips: Floats

    @classmethod
    def of(cls, initial: Floats, matrices: Floats, lanes: Lanes) -> PackedChain:
        """From (states,) and (matrices, states, states)."""
        matrices, width = floats(matrices), len(lanes)
        strips = packed(matrices, width, False, 0.0), packed(matrices, width, True, 0.0)
        return cls(floats(initial), matrices, *strips)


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


@inlined
def _product(lanes: Lanes, weights: Any, strips: Floats, at: int, size: int) -> Vector:
    """One block of a vector times a matrix. Four sums take turns, so that none waits."""
    a = b = c = d = spread(lanes, -0.0)
    for i in range(live(lanes, size)):
        a, b, c, d = b, c, d, a + load(lanes, strips, at + i * stride(lanes)) * weights[i]
    return (a + b) + (c + d)


@kernel
def forward(
    lanes: Lanes,
    chain: PackedChain,
    which: Ints,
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
    initial, matrices, strips, _ = chain
    predictions, filters, kept = history
    bounds, first_row, direction = span
    size, width, step, gap = len(initial), len(lanes), stride(lanes), scaled.shape[1]
    predicted, previous, filtered, exact = local(lanes), local(lanes), local(lanes), np.zeros(size)
    loglik = 0.0
    for k in range(len(bounds) - 1):
        in_logs = False
        for j in range(size):
            carried[j] = initial[j] if bounds[k] >= 0 else carried[j]
            in_logs |= carried[j] < 0.0
        for b in range(0, width, step):
            store(predicted, b, gather(lanes, carried, b, 1, size - b))
            store(filtered, b, spread(lanes, 1 / size))
        for t in range(max(bounds[k], 0), min(bounds[k + 1], len(steps))):
            column, row, large = steps[np.uint64(t)], first_row + direction * t, False
            matrix = which[row] if len(which) else 0
            loglik += shifts[np.uint64(column)]
            for b in range(0, width, step):
                before = load(lanes, predicted, b)
                after = before * gather(lanes, scaled, b * gap + column, gap, size - b)
                store(previous, b, before)
                store(filtered, b, after)
                large |= any_of(after > 1 / _BOOST)
            for b in range(0, width, step):
                inflow = _product(lanes, filtered, strips, (matrix * width + b) * width, size)
                store(predicted, b, inflow)
                in_logs |= any_of(inflow < _TRUSTED)
            if not (large or in_logs):
                loglik -= _LOG_BOOST
                for b in range(0, width, step):
                    after = load(lanes, filtered, b) * _BOOST
                    store(filtered, b, after)
                    store(predicted, b, load(lanes, predicted, b) * _BOOST)
            elif in_logs:
                for b in range(0, width, step):
                    store(carried, b, load(lanes, previous, b), size - b)
                scale, in_logs = _weigh_in_logs(carried, logs, column, exact), False
                if scale == -np.inf:
                    return -np.inf, t
                loglik += scale
                for b in range(0, width, step):
                    after = load(lanes, exact, b, size - b)
                    store(filtered, b, where(after < 0.0, 0.0, after))
                for b in range(0, width, step):
                    inflow = _product(lanes, filtered, strips, (matrix * width + b) * width, size)
                    store(carried, b, inflow, size - b)
                _mend_in_logs(carried, exact, matrices, matrix)
                for b in range(0, width, step):
                    inflow = gather(lanes, carried, b, 1, size - b)
                    store(predicted, b, inflow)
                    store(filtered, b, load(lanes, exact, b, size - b))
                    in_logs |= any_of(inflow < 0.0)
            if kept:
                for b in range(0, width, step):
                    store(predictions, row * size + b, load(lanes, previous, b), size - b)
                    store(filters, row * size + b, load(lanes, filtered, b), size - b)
        for b in range(0, width, step):
            store(carried, b, load(lanes, predicted, b), size - b)
            store(exact, b, load(lanes, filtered, b), size - b)
        if bounds[k + 1] <= len(steps):
            loglik += math.log(_plain_sum(exact))
    return loglik, -1


@kernel
def _plain_sum(weights: Floats) -> float:
    total = 0.0
    for weight in weights:
        total += max(weight, 0.0)
    return total


def as_logs(weights: Floats) -> Floats:
    """The logarithms of weights in either form."""
    return np.where(weights < 0, weights, np.log(abs(weights)))


@kernel
def backward(
    lanes: Lanes,
    chain: PackedChain,
    which: Ints,
    span: Span,
    history: History,
    junction: Junction,
    tallies: Tallies,
) -> None:
    """The backward pass of smoothing: each state's chance at each step, given all the data.

    It passes chances back through the forward weights, so it needs no densities and no scaling.
    They are added to the tallies; if those have no columns, they overwrite `history.filtered`.
    """
    _, matrices, _, strips = chain
    predictions, filters, _ = history
    bounds, first_row, direction = span
    continues, predicted_past, smoothed_past = junction
    columns, weights, firsts, moves = tallies
    size, width, step, counting = matrices.shape[1], len(lanes), stride(lanes), len(columns) > 0
    chances, ratios, filtered, predicted = local(lanes), local(lanes), local(lanes), local(lanes)
    odds, later, ahead = aligned(counting * len(strips)), np.zeros(size), np.zeros(size)
    exact = np.zeros(size)
    for k in range(len(bounds) - 1):
        last = bounds[k + 1] - 1
        for b in range(0, width, step):
            store(chances, b, load(lanes, smoothed_past, b, size - b))
            store(predicted, b, load(lanes, predicted_past, b, size - b))
        for t in range(last, bounds[k] - 1, -1):
            row = first_row + direction * t
            if t == last and not continues:
                _as_chances(filters, row, exact)
                for b in range(0, width, step):
                    store(chances, b, load(lanes, exact, b, size - b))
            else:
                matrix, in_logs = which[row] if len(which) else 0, False
                for b in range(0, width, step):
                    inflow = load(lanes, predicted, b)
                    weight = load(lanes, filters, row * size + b, size - b)
                    in_logs |= any_of(inflow < 0.0) | any_of(weight < 0.0)
                    inverse = where(inflow > 0.0, spread(lanes, 1.0) / inflow, 0.0)
                    store(ratios, b, load(lanes, chances, b) * inverse)
                    store(filtered, b, where(weight < 0.0, 0.0, weight))
                if in_logs:
                    for b in range(0, width, step):
                        store(later, b, load(lanes, chances, b), size - b)
                        store(ahead, b, load(lanes, predicted, b), size - b)
                    _pass_back_in_logs(
                        matrices[matrix], filters[row], ahead, later, moves[matrix], exact
                    )
                for b in range(0, width, step):
                    at = (matrix * width + b) * width
                    passed = load(lanes, filtered, b) * _product(lanes, ratios, strips, at, size)
                    if in_logs:
                        passed = passed + load(lanes, exact, b, size - b)
                    store(chances, b, passed)
                    if counting:
                        ratio = load(lanes, ratios, b)
                        for i in range(live(lanes, size)):
                            place = at + i * step
                            store(odds, place, load(lanes, odds, place) + ratio * filtered[i])
            for b in range(0, width, step):
                store(predicted, b, load(lanes, predictions, row * size + b, size - b))
                if not counting:
                    passed = load(lanes, chances, b)
                    store(filters, row * size + b, where(passed > 1.0, 1.0, passed), size - b)
            if counting:
                column = np.uint64(columns[np.uint64(row)])
                for j in range(live(lanes, size)):
                    if j < size:
                        weights[np.uint64(j), column] += chances[j]
        for j in range(live(lanes, size)):
            if j < size and last >= bounds[k]:
                firsts[j] += chances[j]
    for matrix in range(counting * len(matrices)):
        for i in range(size):
            for j in range(size):
                at = (matrix * width + j - j % step) * width + i * step + j % step
                moves[matrix, i, j] += odds[at] * matrices[matrix, i, j]


@kernel
def _as_chances(filters: Floats, row: int, chances: Floats) -> None:
    total = _plain_sum(filters[row])
    for j, weight in enumerate(filters[row]):
        chances[j] = (weight if weight >= 0 else math.exp(weight)) / total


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


class PackedLogs(NamedTuple):
    """The logs of the first state's chances, and of the matrices, packed for the lanes."""

    initial: Floats
    strips: Floats

    @classmethod
    def of(cls, initial: Floats, matrices: Floats, lanes: Lanes) -> PackedLogs:
        """From the chances: (states,) and (matrices, states, states)."""
        return cls(np.log(initial), packed(floats(np.log(matrices)), len(lanes), False, -np.inf))


@inlined
def _best_moves(
    lanes: Lanes, scores: Any, strips: Floats, at: int, size: int
) -> tuple[Vector, Vector]:
    """Each best score of one block, and its origin. The two halves of the origins take turns."""
    step, half = stride(lanes), (live(lanes, size) + 1) // 2
    early = load(lanes, strips, at) + scores[0]
    late = load(lanes, strips, at + half * step) + scores[half]
    state = from_early = from_late = spread(lanes, 0.0)
    for i in range(1, half):
        one = load(lanes, strips, at + i * step) + scores[i]
        other = load(lanes, strips, at + (half + i) * step) + scores[half + i]
        state = state + 1.0
        from_early, early = where(one > early, state, from_early), where(one > early, one, early)
        from_late, late = where(other > late, state, from_late), where(other > late, other, late)
    return where(late > early, late, early), where(late > early, from_late + half, from_early)


@kernel
def viterbi(
    lanes: Lanes,
    chain: PackedLogs,
    entering: Ints,
    likelihoods: Likelihoods,
    bounds: Ints,
    carried: Floats,
    pointers: tuple[Array, Ints],
) -> int:
    """Viterbi's recursion over these steps. Returns the first impossible one, or -1.

    The move into step t follows matrix `entering[t]`. `bounds` and `carried` work as in `forward`.
    `pointers` get each state's best origin, flat (steps, states) with room for `lanes` after it,
    and each sequence's best last state.
    """
    (log_initial, strips), (origins, path) = chain, pointers
    logs, _, _, steps = likelihoods
    size, width, step, gap = len(carried), len(lanes), stride(lanes), logs.shape[1]
    scores, reached = local(lanes), local(lanes)
    for k in range(len(bounds) - 1):
        for b in range(0, width, step):
            store(scores, b, gather(lanes, carried, b, 1, size - b))
        for t in range(max(bounds[k], 0), min(bounds[k + 1], len(steps))):
            column, matrix = steps[np.uint64(t)], entering[t] if len(entering) else 0
            for b in range(0, width, step):
                best, origin = _best_moves(
                    lanes, scores, strips, (matrix * width + b) * width, size
                )
                store(origins, t * size + b, origin)
                store(reached, b, best)
            if t == bounds[k]:
                for b in range(0, width, step):
                    store(reached, b, gather(lanes, log_initial, b, 1, size - b))
            near = False
            for b in range(0, width, step):
                density = gather(lanes, logs, b * gap + column, gap, size - b)
                score = load(lanes, reached, b) + density
                store(scores, b, score)
                near |= any_of(score > -1e3)
            if not near:  # Large scores would lose the digits that tell paths apart.
                top = -np.inf
                for j in range(live(lanes, size)):
                    top = max(top, scores[j])
                if top == -np.inf:
                    return t
                for b in range(0, width, step):
                    store(scores, b, load(lanes, scores, b) + -top)
        for b in range(0, width, step):
            store(carried, b, load(lanes, scores, b), size - b)
        if bounds[k + 1] <= len(steps):
            path[bounds[k + 1] - 1] = np.argmax(carried)
    return -1


@kernel
def trace(origins: Array, size: int, bounds: Ints, path: Ints) -> None:
    """Backtracking: fills in the path from each sequence's last state."""
    for k in range(len(bounds) - 1):
        state = path[bounds[k + 1] - 1]
        for t in range(bounds[k + 1] - 1, bounds[k], -1):
            state = path[np.uint64(t - 1)] = origins[np.uint64(t * size + state)]
