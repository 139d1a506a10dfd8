"""The likelihood and E-step of a hidden semi-Markov chain, in rescaled probabilities.

Each state keeps a weight for every age of its current stay, and drops old ones by the rule of
`semimarkov`. A weight that underflows does no harm while a fresh stay in its state is far likelier,
whatever follows. Where that cannot be shown, these recursions give up, and those in logs take over.
"""

import math
from typing import NamedTuple

import numpy as np

from xlmarkov.core.arrays import Floats, Ints
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.core.backend.lanes import lanes_for, load, spread, store, sum_of
from xlmarkov.core.hidden.markov import Tallies
from xlmarkov.core.hidden.observations import Likelihoods
from xlmarkov.core.hidden.semimarkov import LogChain

_STEP = 8
_LANES = lanes_for(_STEP)
_TRUSTED = 1e-200
_NEGLIGIBLE = 1e-28
_ROUNDING = 1e-12  # A state's chance is a running difference, so less than this is noise.


class Chain(NamedTuple):
    """The tables are (states, horizon), and end in a vector's room of zeros."""

    initial: Floats
    jumps: Floats
    exactly: Floats
    at_least: Floats
    least: Floats
    """(states,): a fresh stay is at least this likely to match the future of any older one."""
    complete: bool

    @classmethod
    def of(cls, logs: LogChain) -> Chain:
        """For a chain with one jump matrix."""
        size, horizon = logs.stays.exactly.shape
        tables = np.zeros((2, size, horizon + _STEP))
        tables[:, :, :horizon] = np.exp(logs.stays[:2])
        least = tables[0, :, : horizon if logs.stays.complete else 1].min(axis=1)
        initial, jumps = np.exp(logs.initial), np.exp(logs.jumps[0])
        return cls(initial, jumps, tables[0], tables[1], least, logs.stays.complete)


class History(NamedTuple):
    """Each is (steps, states), but for the (sequences,) `totals` of their last weights."""

    entries: Floats
    gains: Floats
    exits: Floats
    ages: Ints
    totals: Floats

    @classmethod
    def empty(cls, bounds: Ints, size: int) -> History:
        """Room for these sequences."""
        shape = (bounds[-1], size)
        entries, gains, exits = np.empty((3, *shape))
        return cls(entries, gains, exits, np.empty(shape, np.int64), np.empty(len(bounds) - 1))


@kernel
def forward(chain: Chain, likelihoods: Likelihoods, bounds: Ints, history: History) -> float:
    """The log-likelihood: infinite if a stay may outgrow the tables, and NaN if it gives up."""
    initial, jumps, exactly, at_least, least, complete = chain
    (_, scaled, shifts, steps), (entries, gains, exits, ages, totals) = likelihoods, history
    size, room = exactly.shape
    weights, counts, loglik = np.zeros((size, room)), np.zeros(size, np.int64), 0.0
    for k in range(len(bounds) - 1):
        product = total = unguarded = 1.0
        for j in range(size):
            weights[j, 0], counts[j] = initial[j], 0
        for t in range(bounds[k], bounds[k + 1]):
            row, column = np.uint64(t), np.uint64(steps[t])
            scale, alive = 1 / total, spread(_LANES, 0.0)
            for j in range(size):
                count, gain, ending = counts[j] + 1, scaled[j, column] * scale, spread(_LANES, 0.0)
                if count > room - _STEP:
                    return np.inf
                if exactly[j, np.uint64(count - 1)] < _TRUSTED:
                    return np.nan
                entries[row, j], gains[row, j], ages[row, j] = weights[j, 0], gain, count
                for age in range((count - 1) & -_STEP, -1, -_STEP):
                    at = j * room + age
                    aged = load(_LANES, weights, at, count - age) * gain
                    store(weights, at + 1, aged)
                    ending = ending + aged * load(_LANES, exactly, at)
                    alive = alive + aged * load(_LANES, at_least, at)
                exits[row, j], counts[j] = sum_of(ending), count
            total = sum_of(alive)
            if not _TRUSTED < total < np.inf:
                return np.nan
            loglik, product = loglik + shifts[column], product * total
            if product < 1e-100:
                loglik, product = loglik + math.log(product), 1.0
            guarded = True
            for j in range(size):
                entry, count = 0.0, counts[j]
                for i in range(size):
                    entry += exits[row, i] * jumps[i, j]
                guarded &= entry * least[j] >= _TRUSTED
                if complete:
                    count = min(count, room - _STEP - 1)
                floor = 0.0 if complete else _NEGLIGIBLE * exits[row, j]
                while count and weights[j, count] * exactly[j, count - 1] <= floor:
                    count -= 1
                weights[j, 0], counts[j] = entry, count
            # Until every state has a fresh stay again, rescaling magnifies whatever was lost.
            unguarded = 1.0 if guarded else unguarded * total
            if unguarded < 1e-10:
                return np.nan
        loglik, totals[k] = loglik + math.log(product), total
    return loglik


@kernel
def backward(chain: Chain, bounds: Ints, history: History, tallies: Tallies) -> Floats:
    """Adds up the tallies, and returns the stays as `semimarkov.backward` does.

    It visits the stays that `forward` kept. Any overflow shows in the result.
    """
    (_, jumps, exactly, at_least, _, _), (entries, gains, exits, ages, totals) = chain, history
    columns, weights, firsts, moves = tallies
    size, room = exactly.shape
    lengths, futures = np.zeros((2, size, room)), np.zeros((size, room))
    onward, unfinished, chances = np.empty(size), np.empty(size), np.empty(size)
    reach = np.empty(size, np.int64)
    for k in range(len(bounds) - 1):
        last = bounds[k + 1] - 1
        for j in range(size):
            futures[j, 0], unfinished[j], chances[j], reach[j] = 0.0, 1 / totals[k], 0.0, last
        for t in range(last, bounds[k] - 1, -1):
            row = np.uint64(t)
            for j in range(size):
                end, gain, entry = reach[j], gains[row, j], entries[row, j]
                while end - ages[np.uint64(end), j] >= t:
                    end -= 1
                reach[j], total = end, spread(_LANES, 0.0)
                for age in range((end - t) & -_STEP, -1, -_STEP):
                    at = j * room + age
                    aged = load(_LANES, futures, at, end - t + 1 - age) * gain
                    store(futures, at + 1, aged)
                    terms = aged * load(_LANES, exactly, at)
                    store(lengths, at, load(_LANES, lengths, at) + terms * entry)
                    total = total + terms
                onward[j] = sum_of(total)
                if end == last:
                    unfinished[j] *= gain
                    onward[j] += unfinished[j] * at_least[j, last - t]
                    lengths[1, j, last - t] += entry * unfinished[j] * at_least[j, last - t]
            for j in range(size):
                future = 0.0
                for i in range(size if t > bounds[k] else 0):
                    future += jumps[j, i] * onward[i]
                    moves[0, j, i] += exits[t - 1, j] * jumps[j, i] * onward[i]
                futures[j, 0] = future
                # Behind t, the history now holds the chances that a stay begins and ends.
                entries[row, j] *= onward[j]
            for j in range(size if t > bounds[k] else 0):
                exits[t - 1, j] *= futures[j, 0]
        for j in range(size):
            firsts[j] += entries[bounds[k], j]
        for t in range(bounds[k], last + 1):
            row, column = np.uint64(t), np.uint64(columns[t])
            for j in range(size):
                chance = chances[j] + entries[row, j]
                chance = 0.0 if chance < _ROUNDING else chance
                weights[j, column] += chance
                chances[j] = chance - exits[row, j]
    return lengths[:, :, : room - _STEP]
