"""Which states lead to which: distances, communicating classes and periods."""

from dataclasses import dataclass

import numpy as np
import scipy

from xlmarkov.core.arrays import Flags, Floats, Ints
from xlmarkov.core.backend.compiling import kernel


@dataclass(frozen=True)
class Classes:
    """Communicating classes, numbered by their first state.

    `of_state` is `(states,)` and `closed` is `(classes,)`.
    """

    of_state: Ints
    closed: Flags

    def members(self, number: int) -> Ints:
        """The states of one class, `(members,)`."""
        return np.flatnonzero(self.of_state == number)

    @property
    def recurrent(self) -> Flags:
        """Whether each state's class is closed, `(states,)`."""
        return self.closed[self.of_state]


@kernel
def distances(matrix: Floats, sources: Flags, backward: bool) -> Ints:
    """Fewest moves from the sources (to them, if `backward`), or -1, by breadth-first search.

    `matrix` is `(states, states)`; `sources` and the result are `(states,)`.
    """
    size = len(matrix)
    distance = np.full(size, -1, np.int64)
    queue = np.empty(size, np.int64)
    found = 0
    for state in range(size):
        if sources[state]:
            distance[state] = 0
            queue[found] = state
            found += 1
    done = 0
    while done < found < size:
        here = queue[done]
        done += 1
        for other in range(size):
            if distance[other] < 0 and matrix[(other, here) if backward else (here, other)] > 0:
                distance[other] = distance[here] + 1
                queue[found] = other
                found += 1
    return distance


def reaching(matrix: Floats, targets: Flags) -> Flags:
    """Whether each state is a target or can reach one, `(states,)`."""
    return distances(matrix, targets, True) >= 0


def classify(matrix: Floats) -> Classes:
    """The communicating classes of a `(states, states)` matrix: its strong components."""
    size = len(matrix)
    origin = np.arange(size) == 0
    if reaching(matrix, origin).all() and distances(matrix, origin, False).min() >= 0:
        return Classes(np.zeros(size, np.int64), np.ones(1, bool))
    moves = matrix > 0
    count, labels = scipy.sparse.csgraph.connected_components(
        scipy.sparse.csr_array(moves), connection="strong"
    )
    firsts = np.unique(labels, return_index=True)[1]
    of_state = np.argsort(np.argsort(firsts))[labels]
    closed = np.ones(count, bool)
    closed[of_state[(moves & (of_state[:, None] != of_state)).any(axis=1)]] = False
    return Classes(of_state, closed)


def period(matrix: Floats, members: Ints) -> int:
    """The period of the class with these `(members,)`; 0 for a state that can never return."""
    if matrix[members, members].any():
        return 1
    within = matrix[np.ix_(members, members)]
    level = distances(within, members == members[0], False)
    origins, ends = np.nonzero(within)
    return int(np.gcd.reduce(level[origins] + 1 - level[ends]))
