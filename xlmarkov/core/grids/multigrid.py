"""Aggregation multigrid with K-cycles (Notay): the quick preconditioner of a large network.

Each level joins strongly linked nodes of the one before. A Gauss-Seidel sweep on the way down, and
another on the way up, remove the errors that vary within those groups. Single precision halves the
memory to be read; it bears on the rate of convergence, and not on the answer.
"""

import numpy as np

from xlmarkov.core.arrays import Array, Floats, floats
from xlmarkov.core.backend.compiling import kernel, summing_kernel
from xlmarkov.core.grids.circuits import Circuit, outflow

_DENSE_NODES = 400
_SHRINKAGE = 3.1  # Of the work, from one level to the next: what pairing aims for.
_TWICE = 2.2  # With less, two visits to each next level would cost too much.
_WEAK = 0.7  # Of a node's strongest link: the least along which it pairs.
_LOOSE = 0.35  # Of a group's mass: with less in its links, it grows no more.
_GROUNDED = 0.6  # Below 1 - _LOOSE, so that every level has fewer nodes than the last.


class Level:
    """Calling it gives the approximate voltages for an inflow, `(nodes,)`, until the next call."""

    def __init__(self, circuit: Circuit) -> None:
        if circuit.size <= _DENSE_NODES:
            self._inverse = circuit.solve(np.eye(circuit.size))
            return
        totals = _link_totals(circuit) + circuit.grounds
        self._groups, coarse = _coarsened(circuit, totals)
        # Far fewer nodes are so densely linked that one visit settles them.
        few = coarse.size <= max(_DENSE_NODES, circuit.size / 30)
        self._twice = not few and _work(circuit) > _TWICE * _work(coarse)
        self._coarse = Level(coarse)
        single = (part.astype(np.float32) for part in circuit[2:])
        self._circuit = Circuit(*circuit[:2], *single).interleaved()
        self._scales = (1 / totals).astype(np.float32)
        self._voltages = np.empty(circuit.size, np.float32)
        self._left = np.empty(coarse.size + 1, np.float32)

    def __call__(self, inflow: Array) -> Array:
        if len(inflow) <= _DENSE_NODES:
            return np.asarray(self._inverse @ inflow, np.float32)
        self._voltages[:] = inflow
        level, left = (self._circuit, self._scales, self._groups, self._voltages), self._left
        _descend(*level, left)
        left[:-1] = self._coarse.two_steps(left[:-1]) if self._twice else self._coarse(left[:-1])
        _ascend(*level, left)
        return self._voltages

    def two_steps(self, inflow: Array) -> Array:
        """Two steps of flexible conjugate gradients. `inflow` is overwritten."""
        one, flows = self(inflow).copy(), np.empty_like(inflow)
        if not (power := outflow(self._circuit, one, flows)) > 0:
            return one
        step = _dot(one, inflow) / power
        inflow -= step * flows
        other = self(inflow)
        overlap = _dot(other, flows)
        rest = outflow(self._circuit, other, flows) - overlap * (overlap / power)
        second = _dot(other, inflow) / rest if rest > 0 else 0.0
        return np.asarray((step - second * overlap / power) * one + second * other)


def _work(circuit: Circuit) -> int:
    return len(circuit.ends) + 2 * circuit.size


def _coarsened(circuit: Circuit, totals: Floats) -> tuple[Array, Circuit]:
    """Each node's group, and the groups' circuit, by repeated pairing."""
    groups, count = _pair(circuit, totals)
    coarse, pairs = circuit.merged(groups, count), groups
    while _SHRINKAGE * _work(coarse) > _work(circuit):
        totals = floats(np.bincount(pairs, totals)[:count])
        pairs, count = _pair(coarse, totals)
        if count >= 0.8 * coarse.size:
            break
        groups, coarse = np.append(pairs, np.uint32(count))[groups], coarse.merged(pairs, count)
    return groups, coarse


@kernel
def _link_totals(circuit: Circuit) -> Floats:
    totals = np.zeros(len(circuit.grounds))
    for k in range(len(circuit.ends)):
        totals[circuit.origins[k]] += circuit.conductances[k]
        totals[circuit.ends[k]] += circuit.conductances[k]
    return totals


@kernel
def _pair(circuit: Circuit, masses: Floats) -> tuple[Array, int]:
    """Match nodes along strong links. One left over joins the pair of its strongest link.

    A node's mass is the total conductance of those that it stands for. The sweeps settle one whose
    mass is mostly its link to the ground, so that gets the number after the last group's.
    """
    origins, ends, conductances, grounds = circuit
    size, totals, scales = len(masses), _link_totals(circuit), 1 / masses
    strongest, partners = np.zeros(size), np.empty(size, np.uint32)
    for k in range(len(ends)):
        one, other = origins[k], ends[k]
        strength = conductances[k] * (scales[one] + scales[other])
        partners[one] = other if strength > strongest[one] else partners[one]
        partners[other] = one if strength > strongest[other] else partners[other]
        strongest[one] = max(strongest[one], strength)
        strongest[other] = max(strongest[other], strength)
    groups, count, k = np.full(size, size, np.uint32), 0, 0
    for node in range(size):
        best, partner = 0.0, partners[node]
        while k < len(ends) and origins[k] == node:
            strength = conductances[k] * (scales[node] + scales[ends[k]])
            # The first of near ties wins, which keeps a regular lattice's groups regular.
            if strength > 1.01 * best and groups[ends[k]] == size:
                best, partner = strength, ends[k]
            k += 1
        if groups[node] < size or grounds[node] >= _GROUNDED * masses[node]:
            continue
        if totals[node] < _LOOSE * masses[node]:
            groups[node], count = count, count + 1
        elif best < _WEAK * strongest[node] and groups[partners[node]] < size:
            groups[node] = groups[partners[node]]
        else:
            groups[node] = groups[partner] = count
            count += 1
    for node in range(size):
        groups[node] = min(groups[node], count)
    return groups, count


@kernel
def _descend(circuit: Circuit, scales: Array, groups: Array, flows: Array, left: Array) -> None:
    """A forward sweep from zero, which leaves `flows` as the voltages over `scales`.

    `left` gets each group's residual: the inflow along the links that the sweep did not use.
    """
    origins, ends, conductances, _ = circuit
    for k in range(len(ends)):
        flows[ends[k]] += conductances[k] * scales[origins[k]] * flows[origins[k]]
    left[:] = 0.0
    for k in range(len(ends)):
        left[groups[origins[k]]] += conductances[k] * scales[ends[k]] * flows[ends[k]]
    left[-1] = 0.0


@kernel
def _ascend(circuit: Circuit, scales: Array, groups: Array, flows: Array, shifts: Array) -> None:
    """Shift each group's voltages, then sweep backward. That turns `flows` into voltages."""
    origins, ends, conductances, _ = circuit
    for k in range(len(ends)):
        flows[ends[k]] += conductances[k] * shifts[groups[origins[k]]]
    for step in range(len(ends)):
        at = np.uint64(len(ends) - 1 - step)
        flows[origins[at]] += conductances[at] * scales[ends[at]] * flows[ends[at]]
    for node in range(len(flows)):
        flows[node] *= scales[node]


@summing_kernel
def _dot(one: Array, other: Array) -> float:
    """In double precision, where the products cannot underflow."""
    total = 0.0
    for node in range(len(one)):
        total += np.float64(one[node]) * other[node]
    return total
