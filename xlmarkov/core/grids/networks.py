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

from xlmarkov.core.arrays import Flags, Floats, Ints, normalized
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.core.grids import laplacian
from xlmarkov.core.grids.circuits import Circuit, degrees, numbered, outflow

_DENSE_AT_ONCE, _DENSE_AT_MOST = 300, 5000
_MOST_FILL = 10
_ROUNDING, _CURRENT_ERROR = 1e-15, 1e-11
_QUICK_LINKS, _MOST_LINKS = 150_000, 10_000_000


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
    def components(self) -> Ints:
        """The first node of each node's connected component, `(nodes,)`."""
        return _components(self._circuit)

    @cached_property
    def _circuit(self) -> Circuit:
        """As yet unsorted, and with the greatest conductance as 1."""
        origins, ends = self.ends.T.astype(np.uint32, "C")
        return Circuit(
            origins, ends, self.conductances / self.conductances.max(), np.zeros(self.size)
        )

    def voltages(self, fixed: Floats, injected: Floats | None = None) -> Floats:
        """`(nodes,)`, where `fixed` is NaN at free nodes. Those cut off from the rest stay NaN.

        `injected`, `(nodes,)`, is a current of 0 or more into each node from outside.
        """
        known, voltages = ~np.isnan(fixed), fixed.copy()
        free = ~known & np.isin(self.components, self.components[known], kind="table")
        lowest, flows = fixed[known].min(), np.empty(self.size)
        # With the free nodes at 0, what flows into them comes from the fixed ones.
        outflow(self._circuit, np.where(known, fixed - lowest, 0.0), flows)
        if injected is not None:
            flows -= injected / self.conductances.max()
        conducting = self.conductances[self.conductances > 0]
        circuit, spread = self._circuit.merged(*numbered(free)), conducting.max() / conducting.min()
        voltages[free] = lowest + _solve(circuit, -flows[free], spread)
        return voltages

    def currents(self, fixed: Floats) -> Floats:
        """The current `(edges,)` from each edge's first node to its second.

        Across a near-perfect conductor, Ohm's law would magnify the voltages' rounding. So such
        edges are solved again by themselves, fed by the currents of the others.
        """
        currents, injected = np.zeros(len(self.ends)), np.zeros(self.size)
        part, edges, largest = self, np.arange(len(self.ends)), 0.0
        while True:
            flows, errors = part._ohms_law(fixed, injected)
            largest = max(largest, (abs(currents[edges] + flows) - errors).max())
            doubtful = errors > _CURRENT_ERROR * largest
            if doubtful.all() or not doubtful.any():
                currents[edges] += flows
                return currents
            if errors.max() < largest:
                # Iterative refinement: solved afresh, a long line settles a little at a time.
                fixed = 0 * fixed
            else:
                flows[doubtful] = 0.0
            currents[edges] += flows
            for side, sign in enumerate((-1, 1)):
                injected += sign * np.bincount(part.ends[:, side], flows, self.size)
            edges = edges[doubtful]
            part = Network(self.size, self.ends[edges], self.conductances[edges])

    def _ohms_law(self, fixed: Floats, injected: Floats) -> tuple[Floats, Floats]:
        """Each edge's current, and a bound on its error. Each component has its own ground."""
        grounds = np.full(self.size, np.nan)
        np.fmin.at(grounds, self.components, fixed)
        fixed = fixed - grounds[self.components]
        fixed[np.isnan(grounds) & (self.components == np.arange(self.size))] = 0.0
        # The solver takes no negative current, so what is drawn off is a second problem.
        up, down = self.voltages(fixed, np.maximum(injected, 0)), np.zeros(self.size)
        if injected.any():
            down = self.voltages(0 * fixed, np.maximum(-injected, 0))
        (origins, ends), voltages, sizes = self.ends.T, up - down, up + down
        currents = self.conductances * (voltages[origins] - voltages[ends])
        return currents, _ROUNDING * self.conductances * (sizes[origins] + sizes[ends])

    def effective_resistance(self, source: int, sink: int) -> EffectiveResistance:
        """For two different nodes of one component, from the current that a unit voltage drives."""
        fixed = np.full(self.size, np.nan)
        fixed[[source, sink]] = 1.0, 0.0
        (origins, ends), voltages = self.ends.T, np.nan_to_num(self.voltages(fixed))
        meets = (origins == sink) | (ends == sink)
        conductance = self.conductances[meets] @ voltages[self.ends[meets]].sum(axis=1)
        totals = np.bincount(origins, self.conductances, self.size)
        totals += np.bincount(ends, self.conductances * (origins != ends), self.size)
        together = self.components == self.components[source]
        return EffectiveResistance(
            1 / conductance, conductance / totals[source], totals[together].sum() / conductance
        )

    def random_walk(self) -> Floats:
        """The `(nodes, nodes)` chain that follows each edge in proportion to its conductance."""
        links = np.zeros((self.size, self.size))
        np.add.at(links, tuple(self.ends.T), self.conductances)
        return normalized(links + links.T - np.diag(links.diagonal()))


@kernel
def _components(circuit: Circuit) -> Ints:
    """By union-find, with path halving."""
    roots = np.arange(len(circuit.grounds))
    for k in range(len(circuit.ends)):
        if circuit.conductances[k] > 0:
            one, other = roots[circuit.origins[k]], roots[circuit.ends[k]]
            while roots[one] != one:
                roots[one] = one = roots[roots[one]]
            while roots[other] != other:
                roots[other] = other = roots[roots[other]]
            roots[max(one, other)] = min(one, other)
    for node in range(len(roots)):
        roots[node] = roots[roots[node]]
    return roots


def _solve(circuit: Circuit, inflow: Floats, spread: float) -> Floats:
    """The voltages that the `inflow` from fixed nodes gives."""
    # Iteration is quicker than much fill, but only elimination is sure of any spread.
    needed = spread > laplacian.UNEQUAL and _MOST_FILL * len(circuit.ends) <= _MOST_LINKS
    most = _MOST_LINKS if needed else _QUICK_LINKS
    rounds, budget = [], min(_MOST_FILL * len(circuit.ends), most)
    rng = np.random.default_rng(0)
    while circuit.size > _DENSE_AT_ONCE and len(circuit.ends) <= circuit.size**2 / 24:
        spokes = degrees(circuit)
        thin = spokes <= 1.2 * np.median(spokes)
        gone = _independent(circuit, spokes + rng.random(circuit.size), thin)
        # A star of d spokes becomes a mesh of d (d - 1) / 2 links. Count them before making them.
        growth = (spokes[gone] * (spokes[gone] - 3.0)).sum() / 2
        if growth > 2 * most or (len(circuit.ends) > budget and (growth > 0 or gone.mean() < 0.1)):
            break
        circuit, inflow, chances, offset = _star_mesh(circuit, inflow, gone)
        rounds.append((gone, chances, offset))
    voltages = (
        circuit.solve(inflow[:, None])[:, 0]
        if circuit.size <= _DENSE_AT_MOST
        else laplacian.solve(circuit, inflow, spread)
    )
    for gone, chances, offset in reversed(rounds):
        voltages, kept = np.empty(len(gone)), voltages
        voltages[~gone], voltages[gone] = kept, chances @ kept + offset
    return voltages


@kernel
def _independent(circuit: Circuit, ranks: Floats, open_: Flags) -> Flags:
    """Some `open_` nodes, no two of them adjacent, and the lowest ranks first (Luby's method)."""
    origins, ends, chosen = circuit.origins, circuit.ends, np.zeros(len(ranks), np.bool_)
    for _ in range(3):
        winners = open_.copy()
        for k in range(len(ends)):
            one, other = origins[k], ends[k]
            if open_[one] & open_[other]:
                winners[one if ranks[one] > ranks[other] else other] = False
        for k in range(len(ends)):
            open_[origins[k]] &= not winners[ends[k]]
            open_[ends[k]] &= not winners[origins[k]]
        for node in range(len(ranks)):
            chosen[node] |= winners[node]
            open_[node] &= not winners[node]
    return chosen


def _star_mesh(
    circuit: Circuit, inflow: Floats, gone: Flags
) -> tuple[Circuit, Floats, Any, Floats]:
    """The circuit and inflow of the nodes that are kept; then `chances` and `offset`.

    The voltages of the nodes that are `gone` are `chances @ kept + offset`.
    """
    origins, ends, conductances, grounds = circuit
    (stars, count), (kept, size) = numbered(gone), numbered(~gone)
    at = np.flatnonzero(touches := gone[origins] | gone[ends])
    one, other = origins[at], ends[at]
    places = np.minimum(stars[one], stars[other]), np.minimum(kept[one], kept[other])
    spokes = scipy.sparse.csr_array((conductances[at], places), shape=(count, size))
    totals = spokes.sum(axis=1) + grounds[gone]
    chances, offset = scipy.sparse.diags_array(1 / totals) @ spokes, inflow[gone] / totals
    mesh, at = scipy.sparse.triu(spokes.T @ chances, 1), np.flatnonzero(~touches)
    joined = Circuit(
        np.append(kept[origins[at]], mesh.row.astype(np.uint32)),
        np.append(kept[ends[at]], mesh.col.astype(np.uint32)),
        np.append(conductances[at], mesh.data),
        grounds[~gone] + spokes.T @ (grounds[gone] / totals),
    )
    return joined.merged(np.arange(size), size), inflow[~gone] + spokes.T @ offset, chances, offset
