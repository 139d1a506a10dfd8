"""When and where a chain first arrives."""

from dataclasses import dataclass

import numpy as np
import scipy

from xlmarkov.core.arrays import Flags, Floats, floats
from xlmarkov.core.backend.blas import workspace
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.core.chains import graph, linear
from xlmarkov.core.elimination import gth_eliminate
from xlmarkov.errors import About, CoreError


class PassageOverflow(CoreError):
    """Mean passage times too large for floating point."""


@dataclass(frozen=True)
class Hitting:
    """Hitting probabilities and mean hitting times, each `(states,)`."""

    chance: Floats
    mean_steps: Floats
    mean_steps_given_hit: Floats


def hit(matrix: Floats, targets: Flags, avoid: Flags) -> Hitting:
    """First-step analysis of reaching `targets` before `avoid`, which are both `(states,)`."""
    stopped = np.where((targets | avoid)[:, None], 0.0, matrix)
    hopeless = ~graph.reaching(stopped, targets)
    certain = ~graph.reaching(stopped, hopeless)
    chance = linear.harmonic(stopped, targets, floats(targets[:, None]))
    chance[certain] = 1.0
    # Each visit adds one step to the walks that go on to hit.
    given_hit = (linear.accumulated(stopped, targets, chance) / chance)[:, 0]
    return Hitting(chance[:, 0], np.where(certain, given_hit, np.inf), given_hit)


def fundamental_matrix(matrix: Floats, recurrent: Flags) -> Floats:
    """The expected visits, the start included: `(transient states, transient states)`."""
    return linear.accumulated(matrix, recurrent, np.eye(len(matrix))[:, ~recurrent])[~recurrent]


def passage_times(matrix: Floats) -> Floats:
    """Mean first-passage times, `(states, states)`; infinite unless arrival is certain."""
    classes, size = graph.classify(matrix), len(matrix)
    times = np.full((size, size), np.inf)
    recurrent, closed = classes.recurrent, np.flatnonzero(classes.closed)
    for number in closed:
        members = classes.members(int(number))
        times[np.ix_(members, members)] = _all_passages(matrix[np.ix_(members, members)])
    if recurrent.all():
        return times
    transient = np.flatnonzero(~recurrent)
    onward = matrix[:, recurrent] @ np.where(np.isinf(times), 0.0, times)[recurrent][:, recurrent]
    to_recurrent = linear.accumulated(matrix, recurrent, 1 + onward)
    reaches = np.column_stack([graph.reaching(matrix, classes.of_state == c) for c in closed])
    fate = np.where(reaches.sum(axis=1) == 1, closed[reaches.argmax(axis=1)], -1)
    certain = fate[transient, None] == classes.of_state[recurrent]
    onto = np.ix_(transient, np.flatnonzero(recurrent))
    times[onto] = np.where(certain, to_recurrent[transient], np.inf)
    # Sending absorbed walks back to a random start changes no passage that is certain.
    looped = np.full((len(transient) + 1,) * 2, 1 / len(transient))
    looped[:-1, :-1] = matrix[np.ix_(transient, transient)]
    looped[:-1, -1], looped[-1, -1] = matrix[onto].sum(axis=1), 0.0
    among = np.where(_unavoidable(floats(looped.T)), _all_passages(looped), np.inf)
    times[np.ix_(transient, transient)] = among[:-1, :-1]
    return times


@kernel
def _unavoidable(backward: Floats) -> Flags:
    """Whether every way from a state (row) to the last one passes through another (column)."""
    size = len(backward)
    result = np.empty((size, size), np.bool_)
    for state in range(size):
        inflows = backward[state].copy()
        backward[state] = 0.0
        escapes = graph.distances(backward, np.arange(size) == size - 1, False)
        for start in range(size):
            result[start, state] = escapes[start] < 0 or start == state
            backward[state, start] = inflows[start]
    return result


def _all_passages(matrix: Floats, durations: Floats | None = None) -> Floats:
    """Passage times of an irreducible chain, in cubic time, by censoring each half in turn."""
    size = len(matrix)
    times = np.zeros((size, size))
    if size == 1:
        return times
    durations = np.ones(size) if durations is None else durations
    for shift, count in ((0, size // 2), (size // 2, size - size // 2)):
        order = (np.arange(size) + shift) % size
        front = floats(np.column_stack([matrix[np.ix_(order, order)], durations[order]]))
        pivots = np.empty(count)
        gth_eliminate(front, count, size, pivots, workspace())
        if not pivots.min() > 1e-300:
            raise PassageOverflow(About.MODEL, "some passage times exceed 1e300.")
        kept = _all_passages(front[count:, count:-1], front[count:, -1])
        direct = front[:count, -1:] + front[:count, count:-1] @ kept
        censored = scipy.linalg.solve_triangular(
            -front[:count, :count], direct, unit_diagonal=True, check_finite=False
        )
        times[np.ix_(order, order[count:])] = np.vstack([censored, kept])
    return times
