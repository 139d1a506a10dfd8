"""A chain over many steps, and over fractions of a step."""

from typing import NamedTuple

import numpy as np

from xlmarkov import limits
from xlmarkov.core.arrays import Flags, Floats, Ints, floats, normalized
from xlmarkov.core.backend.compiling import summing_kernel
from xlmarkov.core.chains import roots, round_trip
from xlmarkov.errors import About, CoreError


class Trace(NamedTuple):
    """A cohort's amounts by state, (steps + 1, states), and making some moves, (steps, moves)."""

    present: Floats
    moving: Floats


class NoPowerError(CoreError):
    """No valid matrix gives the chain over that fraction of a step."""


def forecast(stack: Floats, start: Floats, steps: int, inflow: Floats | None = None) -> Floats:
    """The amounts, (steps + 1, states). Move k follows `stack[k]`, and the last repeats."""
    limits.require_cells(About.HORIZON, steps * len(start))
    limits.require_work(About.HORIZON, steps * len(start) ** 2)
    amounts = np.zeros((steps + 1, len(start)))
    amounts[0], amounts[1:] = start, 0.0 if inflow is None else inflow
    _advance(floats(stack), amounts)
    return amounts


def trace(stack: Floats, start: Floats, steps: int, inflow: Floats | None, moves: Ints) -> Trace:
    """A `forecast`, with the amounts that make each of `moves`, (moves, 2)."""
    present, (origins, ends) = forecast(stack, start, steps, inflow), moves.T
    if not len(moves):
        return Trace(present, np.empty((steps, 0)))
    chances = stack[:, origins, ends][np.minimum(np.arange(steps), len(stack) - 1)]
    return Trace(present, present[:-1, origins] * chances)


def lumped(matrix: Floats, amounts: Floats, shows: Ints, size: int, moves: Ints) -> Trace:
    """A forecast on finer states, as the trace of the `size` states that they show."""
    members, (origins, ends) = floats(shows[:, None] == np.arange(size)), moves.T
    return Trace(
        amounts @ members, amounts[:-1] @ (members[:, origins] * (matrix @ members[:, ends]))
    )


def arrivals(stack: Floats, start: Floats, targets: Flags, steps: int) -> Floats:
    """The first-passage distribution to the targets, (steps + 1,)."""
    return np.asarray(forecast(stack * ~targets[:, None], start, steps) @ targets)


def arrivals_by_start(stack: Floats, targets: Flags, steps: int) -> Floats:
    """The chance of first arrival at 1, 2, ... from each other state: (steps, starts)."""
    varying, size = min(steps, len(stack) - 1), int((~targets).sum())
    limits.require_cells(About.HORIZON, steps * size)
    limits.require_work(About.HORIZON, (0.1 * varying * size + steps) * size**2)
    layers = stack[: varying + 1, ~targets]
    onward, entering = layers[:, :, ~targets], layers[:, :, targets].sum(axis=2)
    found, survivors = np.empty((steps, size)), np.eye(size)
    for step in range(varying):
        found[step], survivors = survivors @ entering[step], survivors @ onward[step]
    if steps > varying:  # One matrix repeats, so one backward recursion serves every start.
        later = forecast(onward[-1].T[None], entering[-1], steps - varying - 1)
        found[varying:] = later @ survivors.T if varying else later
    return found


@summing_kernel
def _advance(stack: Floats, amounts: Floats) -> None:
    for t in range(1, len(amounts)):
        matrix = stack[min(t, len(stack)) - 1]
        for i in range(len(matrix)):
            amount = amounts[t - 1, i]
            if amount != 0.0:
                for j in range(len(matrix)):
                    amounts[t, j] += amount * matrix[i, j]


def power(matrix: Floats, n: float) -> Floats:
    """A valid transition matrix for `n` steps, whole or not, within the default tolerance."""
    fit = roots.nearest_power(matrix, n)
    if not round_trip.accepted(matrix, fit, round_trip.TOLERANCE):
        problem = f"no valid matrix was found for {n:.4g} steps. Estimate from data at that cycle."
        raise NoPowerError(About.MODEL, problem)
    return fit.answer


def mixing_time(matrix: Floats, law: Floats) -> float:
    """The fewest steps after which every start is within 1/4 of `law`, in total variation."""

    def mixed(steps: Floats) -> bool:
        return bool(abs(steps - law).sum(axis=1).max() <= 0.5 + 1e-14)

    unmixed, steps = np.eye(len(matrix)), 0
    if mixed(unmixed):
        return 0.0
    squares = [matrix]
    while not mixed(squares[-1]):
        if len(squares) * matrix.size > 3e8 or len(squares) > 1000:
            return np.nan
        squares.append(normalized(squares[-1] @ squares[-1]))
    for doublings, square in reversed(list(enumerate(squares[:-1]))):
        if not mixed(further := unmixed @ square):
            unmixed, steps = further, steps + 2**doublings
    return float(steps + 1)
