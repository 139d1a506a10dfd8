"""The linear systems of a chain, solved by elimination without subtraction."""

import math

import numpy as np

from xlmarkov.core.arrays import Flags, Floats, Ints, floats
from xlmarkov.core.backend.blas import workspace
from xlmarkov.core.backend.compiling import kernel, summing_kernel
from xlmarkov.core.chains.graph import Classes, distances
from xlmarkov.core.elimination import gth_eliminate


def stationary(matrix: Floats) -> Floats:
    """The stationary law, `(states,)`, of an irreducible `(states, states)` chain, by GTH."""
    size = len(matrix)
    order = _farthest_first(matrix, np.arange(size) == size - 1)
    front = _submatrix(matrix, order, 0)
    pivots = np.empty(size)
    gth_eliminate(front, size - 1, size, pivots, workspace())
    law = np.empty(size)
    law[order] = _balance(front, pivots)
    return law


def class_laws(matrix: Floats, classes: Classes) -> Floats:
    """Each state's stationary share within its own class, `(states,)`; 0 if it is transient."""
    if len(classes.closed) == 1:
        return stationary(matrix)
    law = np.zeros(len(matrix))
    for number in np.flatnonzero(classes.closed):
        members = classes.members(int(number))
        law[members] = stationary(_submatrix(matrix, members, 0))
    return law


def class_chances(matrix: Floats, classes: Classes) -> Floats:
    """The absorption probabilities, `(states, closed classes)`."""
    membership = floats(classes.of_state[:, None] == np.flatnonzero(classes.closed))
    return harmonic(matrix, classes.recurrent, membership)


def long_run(matrix: Floats, classes: Classes, start: Floats | None = None) -> Floats:
    """The long-run share of time, `(states,)`. Several closed classes need a `start` law."""
    law = class_laws(matrix, classes)
    if start is None or classes.closed.sum() == 1:
        return law
    share = np.zeros(len(classes.closed))
    share[classes.closed] = start @ class_chances(matrix, classes)
    return law * share[classes.of_state]


def harmonic(matrix: Floats, boundary: Flags, values: Floats) -> Floats:
    """The expected row of `values` at the first `boundary` state; 0 where none is ever reached.

    This is the Dirichlet problem. `values` and the result are `(states, columns)`.
    """
    on_arrival = matrix[:, boundary] @ values[boundary]
    result = accumulated(matrix, boundary, on_arrival)
    result[boundary] = values[boundary]
    return result


def accumulated(matrix: Floats, stop: Flags, rewards: Floats) -> Floats:
    """The expected sum of `rewards`, `(states, columns)`, before stopping, by GTH elimination.

    The walk stops in `stop`, and wherever it can no longer reach `stop`.
    """
    order = _farthest_first(matrix, stop)
    order = order[~stop[order]]
    count = len(order)
    outside = np.ones(len(matrix))
    outside[order] = 0.0
    front = _submatrix(matrix, order, 1 + rewards.shape[1])
    front[:, count] = (matrix @ outside)[order]
    front[:, count + 1 :] = rewards[order]
    gth_eliminate(front, count, count + 1, np.empty(count), workspace())
    totals = floats(front[:, count + 1 :])
    _substitute(front, totals)
    result = np.zeros(rewards.shape)
    result[order] = totals
    return result


def _farthest_first(matrix: Floats, goal: Flags) -> Ints:
    """The states that reach `goal`, each before some state that it moves to directly.

    In this order every pivot is at least an entry of the matrix, so none underflows.
    """
    distance = distances(matrix, goal, True)
    return np.argsort(-distance, kind="stable")[: np.count_nonzero(distance >= 0)]


@kernel
def _submatrix(matrix: Floats, states: Ints, spare_columns: int) -> Floats:
    size = len(states)
    part = np.empty((size, size + spare_columns))
    for i in range(size):
        row = matrix[states[i]]
        for j in range(size):
            part[i, j] = row[np.uint64(states[j])]
    return part


@summing_kernel
def _substitute(front: Floats, totals: Floats) -> None:
    for k in range(len(totals) - 2, -1, -1):
        for later in range(k + 1, len(totals)):
            chance = front[k, later]
            if chance != 0.0:
                for column in range(totals.shape[1]):
                    totals[k, column] += chance * totals[later, column]


@kernel
def _balance(front: Floats, pivots: Floats) -> Floats:
    """Equate the flows into and out of each state, last to first.

    Shares carry their own exponent: they may dip below 1e-308 between two likely states.
    """
    size = len(front)
    digits, powers = np.zeros(size), np.zeros(size, np.int64)
    digits[-1] = 1.0
    for k in range(size - 1, -1, -1):
        if k < size - 1:
            digits[k] /= pivots[k]
            if not 1e-30 < digits[k] < 1e30:
                digits[k], shift = math.frexp(digits[k])
                powers[k] += shift
        for j in range(k):
            flow = digits[k] * front[k, j]
            if powers[j] == powers[k]:
                digits[j] += flow
            elif flow != 0.0:
                top = max(powers[j], powers[k]) if digits[j] != 0.0 else powers[k]
                kept = math.ldexp(digits[j], powers[j] - top)
                digits[j], powers[j] = kept + math.ldexp(flow, powers[k] - top), top
    top = powers[-1]
    for k in range(size):
        if digits[k] != 0.0:
            top = max(top, powers[k])
    total = 0.0
    for k in range(size):
        total += math.ldexp(digits[k], powers[k] - top)
    for k in range(size):
        digits[k] = math.ldexp(digits[k] / total, powers[k] - top)
    return digits
