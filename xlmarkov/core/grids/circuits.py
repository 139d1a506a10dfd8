"""The free nodes of a network, as its solvers hold them.

Kernels loop over links, not over each node's neighbours: the processor cannot guess how many those
are. Indices are unsigned, which spares numba its test for negative ones.
"""

from typing import Any, NamedTuple

import numpy as np

from xlmarkov.core.arrays import Array, Floats, Ints
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.core.chains import linear

_WINDOW = 16_384  # Links are shuffled among so many, whose nodes stay in the cache.


class Circuit(NamedTuple):
    """Each link once, from its earlier node and in that order; and each node's link to ground."""

    origins: Array
    ends: Array
    conductances: Array
    grounds: Array

    @property
    def size(self) -> int:
        """The number of nodes."""
        return len(self.grounds)

    def merged(self, groups: Array, count: int) -> Circuit:
        """With the nodes of each of `count` groups as one. Group `count` is the ground.

        `groups` is `(nodes,)`. The links may be in any order here, and parallel ones add.
        """
        return Circuit(*_merged(self, np.asarray(groups, np.uint32), int(count)))

    def interleaved(self) -> Circuit:
        """With the links shuffled so that few need wait for the one before.

        Each node still meets its own links in the same order, which is all that a sweep needs.
        """
        return Circuit(*_interleaved(self), self.grounds)

    def solve(self, inflows: Floats) -> Floats:
        """The voltages for `inflows`, `(nodes, columns)`, by dense GTH elimination."""
        weights = np.zeros((self.size + 1,) * 2)
        weights[self.origins, self.ends] = weights[self.ends, self.origins] = self.conductances
        weights[:-1, -1] = self.grounds
        grounded = np.arange(len(weights)) == self.size
        return linear.accumulated(weights, grounded, np.pad(inflows, ((0, 1), (0, 0))))[:-1]


def numbered(chosen: Array) -> tuple[Array, int]:
    """Groups for `Circuit.merged`, and their count, that ground all but the `chosen` nodes."""
    count = int(np.count_nonzero(chosen))
    groups = np.full(len(chosen), count, np.uint32)
    groups[chosen] = np.arange(count, dtype=np.uint32)
    return groups, count


@kernel
def degrees(circuit: Circuit) -> Ints:
    """How many links each node has, `(nodes,)`."""
    counts = np.zeros(len(circuit.grounds), np.int64)
    for k in range(len(circuit.ends)):
        counts[circuit.origins[k]] += 1
        counts[circuit.ends[k]] += 1
    return counts


@kernel
def outflow(circuit: Circuit, voltages: Array, flows: Array) -> float:
    """Fill in the current that leaves each node, `(nodes,)`. Returns the power that is spent.

    It is summed from differences of voltage, so that a strong link does not swamp a weak one.
    """
    origins, ends, conductances, grounds = circuit
    power = 0.0
    for node in range(len(grounds)):
        flows[node] = grounds[node] * voltages[node]
        power += np.float64(flows[node]) * voltages[node]
    for k in range(len(ends)):
        drop = voltages[origins[k]] - voltages[ends[k]]
        current = conductances[k] * drop
        flows[origins[k]] += current
        flows[ends[k]] -= current
        power += np.float64(current) * drop
    return power


@kernel
def _merged(circuit: Circuit, groups: Array, count: int) -> tuple[Any, Any, Any, Any]:
    origins, ends, conductances, grounds = circuit
    new_grounds, stops = np.zeros(count + 1), np.zeros(count + 2, np.uint32)
    for node in range(len(grounds)):
        new_grounds[groups[node]] += grounds[node]
    for k in range(len(ends)):
        stops[min(groups[origins[k]], groups[ends[k]]) + 1] += 1
    for group in range(count):
        stops[group + 1] += stops[group]
    new_ends, sums = np.empty(len(ends), np.uint32), np.empty(len(ends))
    for k in range(len(ends)):  # A counting sort.
        one, other = groups[origins[k]], groups[ends[k]]
        at = stops[min(one, other)]
        new_ends[at], sums[at], stops[min(one, other)] = max(one, other), conductances[k], at + 1
    new_origins, place = np.empty(len(ends), np.uint32), np.zeros(count, np.uint32)
    at, used, step = np.uint64(0), np.uint64(0), np.uint64(1)
    for group in range(count):
        first = used
        while at < stops[group]:
            other, conductance, at = new_ends[at], sums[at], at + step
            if other == count:
                new_grounds[group] += conductance
            elif place[other] > first:
                sums[place[other] - step] += conductance
            elif other != group and conductance > 0:
                new_origins[used], new_ends[used], sums[used] = group, other, conductance
                place[other] = used = used + step
    return new_origins[:used], new_ends[:used], sums[:used], new_grounds[:count]


@kernel
def _interleaved(circuit: Circuit) -> tuple[Any, Any, Any]:
    """By list scheduling: a link's turn is the first after those of earlier links at its nodes."""
    origins, ends, conductances, grounds = circuit
    new_origins, new_ends = np.empty_like(origins), np.empty_like(ends)
    new_conductances, ready = np.empty_like(conductances), np.zeros(len(grounds), np.uint32)
    turns, places = np.empty(_WINDOW, np.uint32), np.empty(_WINDOW + 1, np.uint32)
    for start in range(0, len(ends), _WINDOW):
        first, links = np.uint64(start), np.uint64(min(_WINDOW, len(ends) - start))
        places[:] = 0
        for k in range(links):
            one, other = origins[first + k], ends[first + k]
            turn = max(ready[one], ready[other], first)
            ready[one] = ready[other] = turn + np.uint64(1)
            turns[k] = turn - first
            places[turns[k] + 1] += 1
        places[0] = start
        for k in range(_WINDOW):
            places[k + 1] += places[k]
        for k in range(links):
            at = places[turns[k]]
            new_origins[at], new_ends[at] = origins[first + k], ends[first + k]
            new_conductances[at], places[turns[k]] = conductances[first + k], at + 1
    return new_origins, new_ends, new_conductances
