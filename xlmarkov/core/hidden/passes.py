"""Inference in a hidden model: likelihood, filtering, smoothing and Viterbi decoding."""

from typing import NamedTuple

import numpy as np

from xlmarkov import limits
from xlmarkov.core.arrays import Floats, Ints, floats, normalized
from xlmarkov.core.backend.lanes import lanes_for, padded
from xlmarkov.core.hidden import markov, semimarkov
from xlmarkov.core.hidden.forward_backward import THREADED_ENTRIES, ForwardBackward, batches
from xlmarkov.core.hidden.forward_backward import ImpossibleError as ImpossibleError
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.observations import Observations
from xlmarkov.core.hidden.semimarkov import Kept, LogChain
from xlmarkov.core.threads import ahead
from xlmarkov.errors import About


class ExpectedCounts(NamedTuple):
    """The E-step: what the hidden path is expected to hold, given all the data."""

    loglik: float
    weights: Floats
    """(states, columns of the data's values)"""
    firsts: Floats
    """(states,)"""
    moves: Floats
    """(matrices, states, states)"""
    lengths: Floats
    """(2, states, horizon): finished and unfinished stays. A Markov model has none."""


class _WithStays(NamedTuple):
    loglik: float
    chain: LogChain
    history: semimarkov.History


def _forward_with_stays(
    model: HiddenModel, data: Observations, kept: Kept, best_only: bool = False
) -> _WithStays:
    assert model.stays is not None
    limits.require_cells(About.DATA, kept * len(data) * model.size / 6)
    history = semimarkov.History(np.empty((kept, len(data), model.size)), int(kept))
    matrices, which = model.transitions.by_step(data)
    which = np.zeros(1, np.int64) if which is None else which
    horizon = int(min(8 * model.stays.means().max() + 64, np.diff(data.bounds).max()))
    while True:
        tables, total = model.stays.tables(horizon), 0.0
        chain = LogChain(np.log(model.initial.chances), np.log(matrices), which, tables)
        limits.require_work(About.MODEL, 4.0 * len(data) * tables.exactly.size)
        front = semimarkov.frontier(*tables.exactly.shape)
        for steps, likelihoods, bounds in batches(model, data, 0, len(data), scaled=False):
            part, impossible = semimarkov.forward(
                chain, likelihoods, bounds, front, history, steps.start, best_only
            )
            if impossible == semimarkov.OUTGROWN:
                break
            if impossible >= 0:
                raise ImpossibleError(steps.start + impossible)
            total += part
        else:
            return _WithStays(total, chain, history)
        horizon *= 3


def possible_loglik(model: HiddenModel, data: Observations) -> float:
    """The forward algorithm, in constant memory. Impossible data raise `ImpossibleError`."""
    if model.stays:
        return _forward_with_stays(model, data, Kept.NOTHING).loglik
    return ForwardBackward(model, data, keep=False).filter()


def loglik(model: HiddenModel, data: Observations) -> float:
    """The log-likelihood, which is -inf for impossible data."""
    try:
        return possible_loglik(model, data)
    except ImpossibleError:
        return -np.inf


def smoothed(model: HiddenModel, data: Observations) -> Floats:
    """The chance of each state given all the data, (steps, states), by forward-backward."""
    if model.stays:
        return normalized(_expected_with_stays(model, data, np.arange(len(data))).weights.T)
    run = ForwardBackward(model, data, keep=True)
    run.filter()
    return run.smooth()


def log_filtered(model: HiddenModel, data: Observations) -> Floats:
    """The log chance of each state given the data up to its step, (steps, states)."""
    return _as_log_chances(_forward_logs(model, data, semimarkov.FILTERED))


def log_predicted(model: HiddenModel, data: Observations) -> Floats:
    """The log chance of each state given the data before its step, (steps, states)."""
    return _as_log_chances(_forward_logs(model, data, semimarkov.PREDICTED))


def _forward_logs(model: HiddenModel, data: Observations, plane: int) -> Floats:
    if model.stays:
        return floats(_forward_with_stays(model, data, Kept.FILTER).history.planes[plane])
    run = ForwardBackward(model, data, keep=True, one_way=True)
    run.filter()
    filtered = plane == semimarkov.FILTERED
    return markov.as_logs(run.history.filtered if filtered else run.history.predicted)


def _as_log_chances(logs: Floats) -> Floats:
    logs = logs - logs.max(axis=1, keepdims=True)
    return floats(logs - np.log(np.exp(logs).sum(axis=1, keepdims=True)))


def expected(model: HiddenModel, data: Observations) -> ExpectedCounts:
    """The E-step of Baum-Welch."""
    if model.stays:
        return _expected_with_stays(model, data, data.columns)
    run = ForwardBackward(model, data, keep=True)
    total, tallies = run.filter(), run.count()
    return ExpectedCounts(total, tallies.weights, tallies.firsts, tallies.moves, np.empty(0))


def _expected_with_stays(model: HiddenModel, data: Observations, columns: Ints) -> ExpectedCounts:
    total, chain, history = _forward_with_stays(model, data, Kept.ALL)
    weights, firsts = np.zeros((model.size, columns.max() + 1)), np.zeros(model.size)
    tallies = markov.Tallies(columns, weights, firsts, np.zeros(chain.jumps.shape))
    lengths = semimarkov.backward(chain, data.bounds, history.planes, tallies)
    return ExpectedCounts(total, weights, firsts, tallies.moves, lengths)


def viterbi(model: HiddenModel, data: Observations) -> Ints:
    """The most likely path of states, (steps,). A tie goes to the earlier state."""
    if model.stays:
        _, chain, history = _forward_with_stays(model, data, Kept.ALL, best_only=True)
        return semimarkov.trace(chain, data.bounds, history.planes)
    lanes, (matrices, which) = lanes_for(model.size), model.transitions.by_step(data)
    limits.require_cells(About.DATA, len(data) * len(lanes) / 20)
    origins, path = np.empty((len(data), len(lanes)), np.uint16), np.empty(len(data), np.int64)
    logs = markov.PaddedLogs(
        *(padded(np.log(each), lanes, -np.inf) for each in (model.initial.chances, matrices))
    )
    carried, entering = np.zeros(model.size), None if which is None else np.roll(which, 1)
    blocks = batches(model, data, 0, len(data), scaled=False)
    for steps, likelihoods, bounds in ahead(blocks, len(data) * model.size >= THREADED_ENTRIES):
        own, pointers = None if entering is None else entering[steps], (origins[steps], path[steps])
        impossible = markov.viterbi(lanes, logs, own, likelihoods, bounds, carried, pointers)
        if impossible >= 0:
            raise ImpossibleError(steps.start + impossible)
    markov.trace(origins, data.bounds, path)
    return path
