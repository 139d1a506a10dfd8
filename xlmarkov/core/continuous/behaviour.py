"""What a continuous-time chain does. A generator is (states, states), with rows that sum to 0."""

import math
from typing import NamedTuple

import numpy as np

from xlmarkov import limits
from xlmarkov.core.arrays import Floats, Ints, floats, ints, normalized
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.core.chains import graph, linear
from xlmarkov.core.sampling import AliasTable, alias_table, draw
from xlmarkov.errors import About


def moving_rates(generator: Floats) -> Floats:
    """With a diagonal of 0. GTH elimination takes it as it takes a transition matrix."""
    return floats(generator - np.diag(generator.diagonal()))


def total_times(generator: Floats, start: Floats, time: float, force: float) -> Floats:
    """The expected time in each state by `time`, (states,), discounted by exp(-force * t)."""
    size, rates = len(start), moving_rates(generator)
    limits.require_work(About.MODEL, 5.0 * size**3)
    if time < np.inf:
        return np.asarray(start @ _integral(generator, time, force))
    if force > 0:  # Discounting is a way out of every state.
        leaky, gone = np.pad(rates, (0, 1)), np.arange(size + 1) == size
        leaky[:size, size] = force
        return np.asarray(start @ linear.accumulated(leaky, gone, np.eye(size + 1, size))[:size])
    recurrent = graph.classify(rates).recurrent
    passing = start @ linear.accumulated(rates, recurrent, np.eye(size))
    return np.where(recurrent & graph.reaching(floats(rates.T), start > 0), np.inf, passing)


def _integral(generator: Floats, time: float, force: float) -> Floats:
    """Of exp((generator - force) t): a series for a short time, which is then doubled."""
    identity, pace = np.eye(len(generator)), max(force - generator.diagonal().min(), 1e-300)
    halvings = max(math.ceil(math.log2(pace) + math.log2(max(time, 1e-300))) + 4, 4)
    short = math.ldexp(time, -halvings)
    matrix, integral = identity, 0 * identity
    for k in range(14, 0, -1):
        integral = (identity + ((generator - force * identity) @ integral) / (k + 1)) * short
        matrix = identity + (generator + pace * identity) @ matrix * (short / k)
    for k in range(halvings):
        matrix = normalized(matrix)
        integral = integral + math.exp(-force * math.ldexp(short, k)) * (matrix @ integral)
        matrix = matrix @ matrix
    return np.maximum(integral, 0)


class SimulatedEvents(NamedTuple):
    """A row for each path's start and for each change. Each field is (rows,)."""

    paths: Ints
    times: Floats
    states: Ints


def simulate(
    generator: Floats, starts: Ints, time: float, rng: np.random.Generator
) -> SimulatedEvents:
    """Gillespie's algorithm, with a path from each of `starts`."""
    leaving, size = -generator.diagonal(), len(generator)
    spent = total_times(generator, floats(np.bincount(starts, minlength=size)), time, 0.0)
    expected = len(starts) + float(spent @ leaving)
    remedy = "Ask for a shorter time or fewer paths."
    limits.require(About.HORIZON, 3 * expected, limits.LISTED_CELLS, "expected cells", remedy)
    jumps, seeded = alias_table(normalized(moving_rates(generator))), rng.bit_generator.state
    room = int(1.1 * expected) + 100
    while True:
        found = SimulatedEvents(np.empty(room, np.int64), np.empty(room), np.empty(room, np.int64))
        if (count := _walk(jumps, floats(leaving), ints(starts), time, rng, found)) >= 0:
            return SimulatedEvents(found.paths[:count], found.times[:count], found.states[:count])
        limits.require(About.HORIZON, 3 * room, limits.LISTED_CELLS, "cells", remedy)
        room, rng.bit_generator.state = 2 * room, seeded


@kernel
def _walk(
    jumps: AliasTable,
    leaving: Floats,
    starts: Ints,
    end: float,
    rng: np.random.Generator,
    found: SimulatedEvents,
) -> int:
    """The number of rows, or -1 if there is no room for them."""
    count = 0
    for path, state in enumerate(starts):
        now = 0.0
        while now <= end:
            if count == len(found.times):
                return -1
            found.paths[count], found.times[count], found.states[count] = path, now, state
            count += 1
            if not leaving[state] > 0:
                break
            now -= math.log1p(-rng.random()) / leaving[state]
            state = draw(jumps, state, rng.random())
    return count
