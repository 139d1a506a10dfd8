"""Solves a large network by conjugate gradients, in memory proportional to its links.

The preconditioner is approximate elimination (Kyng and Sachdeva): each star is replaced by a random
tree that equals its mesh on average. It never subtracts, so the number of iterations depends little
on the network's shape or on how unequal its conductances are.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy

from xlmarkov.core import progress
from xlmarkov.core.arrays import Array, Floats, Ints, floats
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.errors import About, CoreError

_MOST_ITERATIONS = 800
_DOUBTFUL_WORK = 3e8  # Edges times iterations, where the method may well fail.
_SETTLED, _ACCURATE = 1e-15, 1e-10
UNEQUAL = 1e15  # Past this ratio of conductances, rounding starts to tell.


class _Edges(NamedTuple):
    """Each link once, from its earlier node. The last node is the ground."""

    origins: Array
    ends: Array
    conductances: Floats


class _Factor(NamedTuple):
    """Each node's chances of the first later node that it reaches, and its total conductance."""

    starts: Ints
    ends: Array
    chances: Floats
    pivots: Floats


def solve(links: Any, outward: Floats, spread: float) -> Floats:
    """The free nodes' voltages, `(nodes,)`, for sparse `links`, `(nodes, nodes)`.

    `outward`, `(nodes, 2)`, holds the conductance to fixed nodes, and that times their voltages.
    `spread` is the ratio of the network's greatest conductance to its least.
    """
    if not outward[:, 1].any():
        return np.zeros(len(outward))
    size, rng = len(outward), np.random.default_rng(0)
    order = np.argsort(np.diff(links.indptr) + rng.random(size))
    edges = _edges(links, outward[:, 0], order)
    factor = _Factor(*_eliminate(edges, size, rng))
    voltages, most = np.empty(size), _MOST_ITERATIONS
    if spread > UNEQUAL:
        most = min(most, int(_DOUBTFUL_WORK / len(edges.ends)))
    voltages[order], error = _iterate(edges, factor, outward[order, 1], spread, most)
    if spread > UNEQUAL and error <= _ACCURATE:
        # Rounding may hide a weak link's current. Here the answer is all ones, so that shows.
        error = abs(_iterate(edges, factor, outward[order, 0], 1.0, most)[0] - 1).max()
    if not error <= _ACCURATE:
        raise CoreError(
            About.MODEL,
            "it is too large and densely linked for conductances of such different "
            f"sizes: the greatest is {spread:.0e} times the least. Merge nodes joined by "
            "near-perfect conductors, or drop edges that barely conduct.",
        )
    return voltages


def _edges(links: Any, to_ground: Floats, order: Ints) -> _Edges:
    grounded = scipy.sparse.hstack(
        [scipy.sparse.triu(links[order][:, order], 1), to_ground[order, None]], "csr"
    ).tocoo()
    return _Edges(
        grounded.row.astype(np.int32), grounded.col.astype(np.int32), floats(grounded.data)
    )


def _iterate(
    edges: _Edges, factor: _Factor, inflow: Floats, spread: float, most: int
) -> tuple[Floats, float]:
    """The voltages, and an estimate of their largest relative error."""
    voltages, inflow = np.zeros(len(inflow) + 1), np.append(inflow, 0.0)
    unit = _substitute(factor, inflow).max()

    def relative(errors: Floats, values: Floats) -> float:
        # A tiny voltage across a strong link may be all the current that a weak one lets by.
        return float((abs(errors) / (abs(values) + 1 / spread)).max())

    inflow, done, error = inflow / unit, 0, np.inf
    while True:
        # The updated residual drifts from the true one, so each run starts from the true one.
        residual = inflow - _outflow(edges, voltages)
        direction = correction = _substitute(factor, residual)
        before, error = error, relative(correction, voltages)
        if not 10 * _SETTLED < error < before / 2 or done == most:
            return voltages[:-1] * unit, error
        energy, change = residual @ correction, np.zeros(len(voltages))
        while done < most and relative(correction, voltages + change) > _SETTLED:
            progress.report(1 - 0.98**done)
            flow = _outflow(edges, direction)
            step = energy / (direction @ flow)
            change += step * direction
            residual -= step * flow
            correction, previous = _substitute(factor, residual), energy
            energy, done = residual @ correction, done + 1
            direction = correction + energy / previous * direction
        voltages += change


@kernel
def _outflow(edges: _Edges, voltages: Floats) -> Floats:
    """Summed from differences of voltage, so that a strong link does not swamp a weak one."""
    flows = np.zeros(len(voltages))
    for k in range(len(edges.ends)):
        origin, end = edges.origins[k], edges.ends[k]
        current = edges.conductances[k] * (voltages[origin] - voltages[end])
        flows[origin] += current
        flows[end] -= current
    return flows


@kernel
def _substitute(factor: _Factor, inflow: Floats) -> Floats:
    """The voltages that `inflow` gives in the approximate network."""
    values = inflow.copy()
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
def _eliminate(edges: _Edges, size: int, rng: np.random.Generator) -> tuple[Any, Any, Any, Any]:
    # Each node heads a linked list of its edges. A tree has fewer than its star, so reuses them.
    others, conductances = edges.ends.copy(), edges.conductances.copy()
    heads, following = np.full(size, -1, np.int32), np.empty(len(others), np.int32)
    for edge in range(len(others)):
        following[edge], heads[edges.origins[edge]] = heads[edges.origins[edge]], edge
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
