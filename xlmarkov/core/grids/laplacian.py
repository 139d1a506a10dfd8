"""Solves a large network by conjugate gradients, in memory proportional to its links.

Multigrid preconditions it if it can. Approximate elimination is slower, but takes any network.
"""

from collections.abc import Callable

import numpy as np

from xlmarkov.core import progress
from xlmarkov.core.arrays import Array, Floats
from xlmarkov.core.backend.compiling import kernel, summing_kernel
from xlmarkov.core.grids import approximate, multigrid
from xlmarkov.core.grids.circuits import Circuit, outflow
from xlmarkov.errors import About, CoreError

_MOST_ITERATIONS, _MOST_CYCLES = 800, 150
_DOUBTFUL_WORK = 3e8  # Edges times iterations, where the method may well fail.
_SETTLED, _ACCURATE = 1e-15, 1e-10
_MULTIGRID_SPREAD = 1e6
UNEQUAL = 1e15  # Past this ratio of conductances, rounding starts to tell.


def solve(circuit: Circuit, inflow: Floats, spread: float) -> Floats:
    """The voltages, `(nodes,)`, that an `inflow` from fixed nodes, `(nodes,)`, gives.

    `spread` is the ratio of the network's greatest conductance to its least.
    """
    if not inflow.any():
        return np.zeros(circuit.size)
    if spread <= _MULTIGRID_SPREAD:
        voltages, error = _iterate(
            circuit.interleaved(), multigrid.Level(circuit), inflow, spread, _MOST_CYCLES
        )
        if error <= 100 * _SETTLED:
            return voltages
    substitute, most = approximate.preconditioner(circuit), _MOST_ITERATIONS
    if spread > UNEQUAL:
        edges = len(circuit.ends) + np.count_nonzero(circuit.grounds)
        most = min(most, int(_DOUBTFUL_WORK / edges))
    voltages, error = _iterate(circuit, substitute, inflow, spread, most)
    if spread > UNEQUAL and error <= _ACCURATE:
        # Rounding may hide a weak link's current. Here the answer is all ones, so that shows.
        error = abs(_iterate(circuit, substitute, circuit.grounds, 1.0, most)[0] - 1).max()
    if not error <= _ACCURATE:
        raise CoreError(
            About.MODEL,
            "it is too large and densely linked for conductances of such different "
            f"sizes: the greatest is {spread:.0e} times the least. Merge nodes joined by "
            "near-perfect conductors, or drop edges that barely conduct.",
        )
    return voltages


def _iterate(
    circuit: Circuit,
    precondition: Callable[[Floats], Array],
    inflow: Floats,
    spread: float,
    most: int,
) -> tuple[Floats, float]:
    """The voltages, and an estimate of their largest relative error, by flexible CG."""
    voltages, flows = np.zeros((2, circuit.size))
    largest = inflow.max()
    unit = largest * float(precondition(inflow / largest).max())
    inflow, done, error = inflow / unit, 0, np.inf
    while True:
        # The updated residual drifts from the true one, so each run starts from the true one.
        outflow(circuit, voltages, flows)
        residual, (change, direction) = inflow - flows, np.zeros((2, circuit.size))
        correction = precondition(residual)
        size = (abs(correction) / (abs(voltages) + 1 / spread)).max()
        before, error, power = error, float(size), np.inf
        if not 10 * _SETTLED < error < before / 2 or done == most:
            return voltages * unit, error
        while done < most and _unsettled(correction, voltages, change, 1 / spread):
            progress.report(1 - 0.98**done)
            energy = _turn(direction, correction, residual, flows, power)
            power, done = outflow(circuit, direction, flows), done + 1
            _advance(change, residual, direction, flows, energy, power)
            correction = precondition(residual)
        voltages += change


@kernel
def _unsettled(correction: Array, voltages: Floats, change: Floats, floor: float) -> bool:
    for node in range(len(change)):
        # A tiny voltage across a strong link may be all the current that a weak one lets by.
        if abs(correction[node]) > _SETTLED * (abs(voltages[node] + change[node]) + floor):
            return True
    return False


@summing_kernel
def _turn(
    direction: Floats, correction: Array, residual: Floats, flows: Floats, power: float
) -> float:
    """Make the next direction conjugate to the last, which had these `flows` and `power`."""
    overlap = energy = 0.0
    for node in range(len(direction)):
        overlap += correction[node] * flows[node]
        energy += correction[node] * residual[node]
    share = overlap / power
    for node in range(len(direction)):
        direction[node] = correction[node] - share * direction[node]
    return energy


@kernel
def _advance(
    change: Floats, residual: Floats, direction: Floats, flows: Floats, energy: float, power: float
) -> None:
    step = energy / power
    for node in range(len(change)):
        change[node] += step * direction[node]
        residual[node] -= step * flows[node]
