"""Resistor networks, kept sparse.

Nodes with few neighbours are replaced by direct links among those neighbours (the star-mesh
transform), many at a time. That never subtracts, so conductances may differ by any factor. What
is left is solved densely or, if it is still large, by conjugate gradients.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy

from xlmarkov.core.arrays import Flags, Floats, Ints, floats, normalized
from xlmarkov.core.chains import linear
from xlmarkov.core.grids import laplacian

_DENSE_AT_ONCE, _DENSE_AT_MOST = 300, 5000
_MOST_FILL = 10
_QUICK_ENTRIES, _MOST_ENTRIES = 300_000, 20_000_000


class EffectiveResistance(NamedTuple):
    """The resistance between two nodes, and what it says of a walk from one to the other."""

    resistance: float
    escape_probability: float
    commute_time: float


@dataclass(frozen=True)
class Network:
    """`size` nodes, joined by edges with `ends`, `(edges, 2)`, and `conductances`, `(edges,)`."""

    size: int
    ends: Ints
    conductances: Floats

    @cached_property
    def links(self) -> Any:
        """The symmetric sparse conductances, `(nodes, nodes)`. Parallel edges add."""
        a, b = self.ends.T
        halves = np.where(a == b, 0.5, 1.0) * self.conductances
        one_way = scipy.sparse.csr_array((halves, (a, b)), shape=(self.size, self.size))
        return one_way + one_way.T

    @cached_property
    def components(self) -> Ints:
        """The connected component of each node, `(nodes,)`."""
        return np.asarray(scipy.sparse.csgraph.connected_components(self.links > 0)[1])

    def voltages(self, fixed: Floats) -> Floats:
        """`(nodes,)`, where `fixed` is NaN at free nodes. Those cut off from the rest stay NaN."""
        known, voltages = ~np.isnan(fixed), fixed.copy()
        free = ~known & np.isin(self.components, self.components[known])
        rows, lowest = self.links[free] / self.conductances.max(), fixed[known].min()
        outward = rows[:, known] @ np.column_stack([np.ones(known.sum()), fixed[known] - lowest])
        spread = self.conductances.max() / self.conductances[self.conductances > 0].min()
        voltages[free] = lowest + _solve(_without_loops(rows[:, free]), outward, spread)
        return voltages

    def currents(self, fixed: Floats) -> Floats:
        """The current `(edges,)` from each edge's first node to its second, by Ohm's law."""
        voltages, (origins, ends) = self.voltages(fixed), self.ends.T
        return floats(np.nan_to_num(self.conductances * (voltages[origins] - voltages[ends])) + 0.0)

    def effective_resistance(self, source: int, sink: int) -> EffectiveResistance:
        """For two different nodes of one component, from the current that a unit voltage drives."""
        fixed = np.full(self.size, np.nan)
        fixed[[source, sink]] = 1.0, 0.0
        conductance = (self.links @ np.nan_to_num(self.voltages(fixed)))[sink]
        totals, together = self.links.sum(axis=1), self.components == self.components[source]
        return EffectiveResistance(
            1 / conductance, conductance / totals[source], totals[together].sum() / conductance
        )

    def random_walk(self) -> Floats:
        """The `(nodes, nodes)` chain that follows each edge in proportion to its conductance."""
        return normalized(self.links.toarray())


def _without_loops(links: Any) -> Any:
    links = links.tocsr()
    links.data[links.indices == np.repeat(np.arange(links.shape[0]), np.diff(links.indptr))] = 0
    links.eliminate_zeros()
    return links


def _solve(links: Any, outward: Floats, spread: float) -> Floats:
    """`outward` holds each node's conductance to fixed nodes, and that times their voltages."""
    # Iteration is quicker than much fill, but only elimination is sure of any spread.
    needed = spread > laplacian.UNEQUAL and _MOST_FILL * links.nnz <= _MOST_ENTRIES
    most = _MOST_ENTRIES if needed else _QUICK_ENTRIES
    rounds, budget = [], min(_MOST_FILL * links.nnz, most)
    rng = np.random.default_rng(0)
    while (size := len(outward)) > _DENSE_AT_ONCE and links.nnz <= size**2 / 12:
        gone = _thinly_linked(links, rng)
        # A star of d spokes becomes a mesh of d (d - 1) entries. Count them before making them.
        degrees = np.diff(links.indptr)[gone].astype(float)
        growth = degrees @ (degrees - 3)
        if growth > 2 * most or (links.nnz > budget and (growth > 0 or gone.mean() < 0.1)):
            break
        totals = links[gone].sum(axis=1) + outward[gone, 0]
        spokes, rest = links[gone][:, ~gone], links[~gone][:, ~gone]
        chances, share = (
            scipy.sparse.diags_array(1 / totals) @ spokes,
            outward[gone] / totals[:, None],
        )
        rounds.append((gone, chances, share[:, 1]))
        links, outward = (
            _without_loops(rest + spokes.T @ chances),
            outward[~gone] + spokes.T @ share,
        )
    voltages = (
        _solve_dense(links, outward)
        if size <= _DENSE_AT_MOST
        else laplacian.solve(links, outward, spread)
    )
    for gone, chances, offset in reversed(rounds):
        voltages, kept = np.empty(len(gone)), voltages
        voltages[~gone], voltages[gone] = kept, chances @ kept + offset
    return voltages


def _thinly_linked(links: Any, rng: np.random.Generator) -> Flags:
    """Nodes with fewer neighbours than most, no two of them adjacent."""
    degrees = np.diff(links.indptr)
    rank = 1 / (1 + degrees + rng.random(len(degrees)))
    open_, chosen = degrees <= 1.2 * np.median(degrees), np.zeros(len(degrees), bool)
    starts = np.minimum(links.indptr[:-1], links.nnz)
    for _ in range(3):
        rivals = np.maximum.reduceat(np.append((rank * open_)[links.indices], 0), starts)
        chosen |= open_ & ((rank > rivals) | (degrees == 0))
        open_ &= ~chosen & (links @ chosen == 0)
    return chosen


def _solve_dense(links: Any, outward: Floats) -> Floats:
    weights = np.zeros((len(outward) + 1,) * 2)
    weights[:-1, :-1], weights[:-1, -1] = links.toarray(), outward[:, 0]
    grounded = np.arange(len(weights)) == len(outward)
    return linear.accumulated(weights, grounded, floats(np.append(outward[:, 1], 0)[:, None]))[
        :-1, 0
    ]
