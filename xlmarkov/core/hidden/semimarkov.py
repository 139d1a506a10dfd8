"""The recursions of a hidden semi-Markov chain, in logarithms.

Each state keeps a weight for every step at which its current stay could have begun. Poisson and
negative binomial stays have no longest length, but their tails are log-concave or nearly so: once
an early start is e^60 times less likely than a later one to end now, it stays negligible for
good. Only such starts are dropped, so no cap on the stay changes an answer.
"""

import enum
import math
from typing import NamedTuple

import numpy as np

from xlmarkov.core.arrays import Floats, Ints
from xlmarkov.core.backend.compiling import inlined, kernel
from xlmarkov.core.hidden.markov import Tallies
from xlmarkov.core.hidden.observations import Likelihoods
from xlmarkov.core.hidden.stays import StayTables

OUTGROWN = -2  # A stay may be longer than the tables: try again with longer ones.
PREDICTED, FILTERED, ENTRY, EXIT, GAIN, OPEN = range(6)
_NEGLIGIBLE = 60.0
_UNFELT = -45.0  # Too small to change a sum of doubles.


class Kept(enum.IntEnum):
    """How many planes of its history a forward pass keeps."""

    NOTHING = 0
    FILTER = 2
    """The predicted and filtered weights."""
    ALL = 6
    """What `backward` and `trace` need."""


class History(NamedTuple):
    """`planes` is (kept, steps, states)."""

    planes: Floats
    kept: int


class LogChain(NamedTuple):
    """In logs. A jump out of step t follows `jumps[which[t]]`, and the last of `which` repeats."""

    initial: Floats
    """(states,)"""
    jumps: Floats
    """(matrices, states, states)"""
    which: Ints
    stays: StayTables
    opening: StayTables
    """For the first stay of a sequence. Only the best path may use other tables than `stays`."""


class Frontier(NamedTuple):
    """What one call of `forward` carries to the next."""

    weights: Floats  # A ring for each state, indexed by the step at which the stay began.
    open: Ints
    entry: Floats
    scale: Floats


def frontier(size: int, horizon: int) -> Frontier:
    """Room for stays of up to `horizon` steps."""
    ring = np.empty((size, 1 << horizon.bit_length()))
    return Frontier(ring, np.zeros(size, np.int64), np.empty(size), np.zeros(1))


@inlined
def _total(terms: Floats, count: int, best_only: bool) -> float:
    top = -np.inf
    for k in range(count):
        top = max(top, terms[k])
    if best_only or top == -np.inf:
        return top
    total = 0.0
    for k in range(count):
        if terms[k] - top > _UNFELT:
            total += math.exp(terms[k] - top)
    return top + math.log(total)


@kernel
def forward(
    chain: LogChain,
    likelihoods: Likelihoods,
    bounds: Ints,
    front: Frontier,
    record: History,
    offset: int,
    best_only: bool,
) -> tuple[float, int]:
    """The log-likelihood and the first impossible step (or -1), as `markov.forward` gives them.

    With `best_only`, the best path takes the place of the sum over paths.
    """
    (log_initial, log_jumps, which, stays, opening), (history, kept) = chain, record
    logs, _, shifts, steps = likelihoods
    size, horizon = stays.exactly.shape
    mask = front.weights.shape[1] - 1
    terms, exits = np.empty(max(horizon, size)), np.empty(size)
    loglik = 0.0
    for k in range(len(bounds) - 1):
        if bounds[k] >= 0:
            front.scale[0] = 0.0
            for j in range(size):
                front.entry[j], front.open[j] = log_initial[j], 0
        for t in range(max(bounds[k], 0), min(bounds[k + 1], len(steps))):
            now, last, alive = t - bounds[k], t == bounds[k + 1] - 1, -np.inf
            ending, row = stays.at_least if last else stays.exactly, offset + t
            loglik += shifts[steps[t]] + front.scale[0]
            for j in range(size):
                if front.open[j] == horizon and not stays.complete:
                    return np.nan, OUTGROWN
                count = min(front.open[j] + 1, horizon)
                front.weights[j, now & mask] = front.entry[j]
                gain = logs[j, steps[t]] - front.scale[0]
                if kept == Kept.FILTER.value:
                    for age in range(count):
                        terms[age] = front.weights[j, (now - age) & mask] + stays.at_least[j, age]
                    history[PREDICTED, row, j] = _total(terms, count, False)
                    history[FILTERED, row, j] = history[PREDICTED, row, j] + gain
                top = -np.inf
                for age in range(count):
                    at = np.uint64((now - age) & mask)
                    weight = front.weights[j, at] = front.weights[j, at] + gain
                    terms[age] = weight + ending[j, age]
                    top, alive = max(top, terms[age]), max(alive, weight + stays.at_least[j, age])
                if best_only and count > now:
                    first = opening.at_least if last else opening.exactly
                    terms[now] = front.weights[j, 0] + first[j, now]
                while count and (
                    front.weights[j, (now - count + 1) & mask] == -np.inf
                    or (not stays.complete and not terms[count - 1] > top - _NEGLIGIBLE)
                ):
                    count -= 1
                front.open[j], exits[j] = count, _total(terms, count, best_only)
                if kept == Kept.ALL.value:
                    history[ENTRY, row, j], history[EXIT, row, j] = front.entry[j], exits[j]
                    history[GAIN, row, j], history[OPEN, row, j] = gain, count
            if alive == -np.inf:
                return -np.inf, t
            front.scale[0] = alive
            if last:
                loglik += _total(exits, size, best_only)
            matrix = which[min(row, len(which) - 1)]
            for j in range(size):
                for i in range(size):
                    terms[i] = exits[i] + log_jumps[matrix, i, j]
                front.entry[j] = _total(terms, size, best_only)
    return loglik, -1


@inlined
def _starts(history: Floats, ending: Floats, t: int, state: int, terms: Floats) -> int:
    """The log chance of each age, given that a stay in `state` ends at step t."""
    count, gained = int(history[OPEN, t, state]), 0.0
    for age in range(count):
        gained += history[GAIN, t - age, state]
        begun = history[ENTRY, t - age, state] + gained
        terms[age] = begun + ending[state, age] - history[EXIT, t, state]
    return count


@kernel
def backward(chain: LogChain, bounds: Ints, history: Floats, tallies: Tallies) -> Floats:
    """Adds up the tallies. Returns finished and unfinished stays: (2, states, horizon)."""
    (_, log_jumps, which, stays, _), (columns, weights, firsts, jumps) = chain, tallies
    size = log_jumps.shape[1]
    lengths = np.zeros((2, size, stays.exactly.shape[1]))
    starts, terms = np.zeros(history.shape[1:]), np.empty(stays.exactly.shape[1])
    for k in range(len(bounds) - 1):
        last = bounds[k + 1] - 1
        for t in range(last, bounds[k] - 1, -1):
            matrix = which[min(t, len(which) - 1)]
            for j in range(size):
                ends = 0.0
                if t == last:
                    ends = math.exp(history[EXIT, t, j] - _total(history[EXIT, t], size, False))
                for following in range(size if t < last else 0):
                    if starts[t + 1, following] > 0 and following != j:
                        odds = log_jumps[matrix, j, following] - history[ENTRY, t + 1, following]
                        jump = starts[t + 1, following] * math.exp(history[EXIT, t, j] + odds)
                        jumps[matrix, j, following] += jump
                        ends += jump
                if ends > 0:
                    ending = stays.at_least if t == last else stays.exactly
                    covering = 0.0
                    for age in range(_starts(history, ending, t, j, terms) - 1, -1, -1):
                        share = ends * math.exp(terms[age]) if terms[age] > -_NEGLIGIBLE else 0.0
                        starts[t - age, j] += share
                        lengths[int(t == last), j, age] += share
                        covering += share
                        weights[j, columns[t - age]] += covering
        for j in range(size):
            firsts[j] += starts[bounds[k], j]
    return lengths


@kernel
def trace(chain: LogChain, bounds: Ints, history: Floats) -> Ints:
    """The best path, from a history made with `best_only`."""
    _, log_jumps, which, stays, opening = chain
    path, terms = np.empty(history.shape[1], np.int64), np.empty(stays.exactly.shape[1])
    for k in range(len(bounds) - 1):
        t, state = bounds[k + 1] - 1, -1
        while t >= bounds[k]:
            ending = stays.at_least if state < 0 else stays.exactly
            best, before, matrix = -np.inf, 0, which[min(t, len(which) - 1)]
            for i in range(log_jumps.shape[1]):
                score = history[EXIT, t, i] + (0.0 if state < 0 else log_jumps[matrix, i, state])
                if score > best:
                    best, before = score, i
            state = before
            count, now = _starts(history, ending, t, state, terms), t - bounds[k]
            if count > now:
                first = opening.at_least if t == bounds[k + 1] - 1 else opening.exactly
                gained = 0.0
                for age in range(count):
                    gained += history[GAIN, t - age, state]
                begun = history[ENTRY, bounds[k], state] + gained
                terms[now] = begun + first[state, now] - history[EXIT, t, state]
            for _ in range(np.argmax(terms[:count]) + 1):
                path[t] = state
                t -= 1
    return path
