"""Approximate elimination (Kyng and Sachdeva): the sure preconditioner of a large network.

Each star is replaced by a random tree that equals its mesh on average. That never subtracts, so the
number of iterations depends little on the network's shape or on how unequal its conductances are.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from xlmarkov.core.arrays import Array, Floats, Ints
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.core.grids.circuits import Circuit, degrees


class _Factor(NamedTuple):
    """Each node's chances of the first later node that it reaches, and its total conductance."""

    starts: Ints
    ends: Array
    chances: Floats
    pivots: Floats


def preconditioner(circuit: Circuit) -> Callable[[Floats], Floats]:
    """From an inflow to approximate voltages, both `(nodes,)`."""
    rng = np.random.default_rng(0)
    order = np.argsort(degrees(circuit) + rng.random(circuit.size))
    place = np.argsort(order)
    origins, ends, conductances, grounds = circuit.merged(place, circuit.size)
    # The ground is one more node, the last.
    grounded = np.flatnonzero(grounds)
    origins = np.append(origins, grounded).astype(np.int32)
    ends = np.append(ends, np.full(len(grounded), circuit.size)).astype(np.int32)
    conductances = np.append(conductances, grounds[grounded])
    factor = _Factor(*_eliminate(origins, ends, conductances, circuit.size, rng))
    return lambda inflow: _substitute(factor, np.append(inflow[order], 0.0))[place]


@kernel
def _substitute(factor: _Factor, values: Floats) -> Floats:
    """Turn an inflow into the voltages that it gives in the approximate network."""
    for node in range(len(factor.pivots)):
        for k in range(factor.starts[node], factor.starts[node + 1]):
            values[factor.ends[k]] += factor.chances[k] * values[node]
    values[-1] = 0.0
    for node in range(len(factor.pivots) - 1, -1, -1):
        value = values[node] / factor.pivots[node]
        for k in range(factor.starts[node], factor.starts[node + 1]):
            value += factor.chances[k] * values[factor.ends[k]]
        values[node] = value
    return values


@kernel
def _eliminate(
    origins: Array, others: Array, conductances: Floats, size: int, rng: np.random.Generator
) -> tuple[Any, Any, Any, Any]:
    # Each node heads a linked list of its edges. A tree has fewer than its star, so reuses them.
    heads, following = np.full(size, -1, np.int32), np.empty(len(others), np.int32)
    for edge in range(len(others)):
        following[edge], heads[origins[edge]] = heads[origins[edge]], edge
    starts, pivots = np.zeros(size + 1, np.int64), np.empty(size)
    ends, chances = np.empty(2 * len(others), np.int32), np.empty(2 * len(others))
    place, spare = np.full(size + 1, -1, np.int32), np.empty(size + 1, np.int32)
    spokes, tails = np.empty(size + 1), np.empty(size + 2)
    for node in range(size):
        degree, edge = 0, heads[node]
        while edge >= 0:
            if place[others[edge]] < 0:
                place[others[edge]], spare[degree], spokes[degree] = degree, edge, 0.0
                degree += 1
            spokes[place[others[edge]]] += conductances[edge]
            edge = following[edge]
        start = starts[node]
        starts[node + 1] = start + degree
        if start + degree > len(ends):
            ends = np.concatenate((ends, np.empty(len(ends) // 2, np.int32)))
            chances = np.concatenate((chances, np.empty(len(chances) // 2)))
        rising = np.argsort(spokes[:degree])
        tails[degree] = 0.0
        for i in range(degree - 1, -1, -1):
            tails[i] = tails[i + 1] + spokes[rising[i]]
            ends[start + i] = others[spare[rising[i]]]
            place[ends[start + i]] = -1
        pivots[node] = tails[0]
        for i in range(degree):
            chances[start + i] = spokes[rising[i]] / tails[0]
        for i in range(degree - 1):
            # Join each neighbour to one stronger neighbour, drawn in proportion to its spoke.
            target, low, high = rng.random() * tails[i + 1], i + 1, degree - 1
            while low < high:
                middle = (low + high + 1) // 2
                low, high = (middle, high) if tails[middle] > target else (low, middle - 1)
            edge, one, other = spare[i], ends[start + i], ends[start + low]
            others[edge], conductances[edge] = max(one, other), chances[start + i] * tails[i + 1]
            following[edge], heads[min(one, other)] = heads[min(one, other)], edge
    return starts, ends, chances, pivots
