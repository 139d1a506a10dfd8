"""Inference in a hidden model: likelihood, filtering, smoothing and Viterbi decoding."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from xlmarkov import limits
from xlmarkov.core.arrays import Floats, Ints, floats, normalized
from xlmarkov.core.backend.lanes import lanes_for
from xlmarkov.core.hidden import markov, scaled_stays, semimarkov
from xlmarkov.core.hidden.forward_backward import THREADED_ENTRIES, ForwardBackward, batches
from xlmarkov.core.hidden.forward_backward import ImpossibleError as ImpossibleError
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.observations import Observations
from xlmarkov.core.hidden.paired_stays import NEXT, PairedStays, Pairs
from xlmarkov.core.hidden.semimarkov import Kept, LogChain
from xlmarkov.core.threads import ahead
from xlmarkov.errors import About, CoreError

_RESCALED_ENTRIES = 5_000_000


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
    """(2, states, horizon): finished and unfinished stays. A Markov model has none.

    Stays by pair have a row for each state and neighbour."""


class _WithStays(NamedTuple):
    loglik: float
    chain: LogChain
    history: semimarkov.History
    pairs: Pairs | None
    """If stays depend on a neighbour, these are the states of the chain and its history."""


def _pairs(model: HiddenModel, data: Observations) -> Pairs | None:
    if not isinstance(model.stays, PairedStays):
        return None
    matrices, which = model.transitions.by_step(data)
    if len(which):
        raise CoreError(About.MODEL, "stays that depend on a neighbour need one jump matrix.")
    pairs = model.stays.pairs(matrices[0])
    limits.require_work(About.MODEL, 4.0 * len(data) * pairs.jumps.size)
    return pairs


def _log_chain(
    model: HiddenModel, data: Observations, pairs: Pairs | None, horizon: int, best_only: bool
) -> LogChain:
    assert model.stays is not None
    initial, always = model.initial.chances, np.zeros(1, np.int64)
    if pairs is None:
        (matrices, which), tables = model.transitions.by_step(data), model.stays.tables(horizon)
        which = which if len(which) else always
        return LogChain(np.log(initial), np.log(matrices), which, tables, tables)
    tables = opening = pairs.stays.tables(horizon)
    if best_only:
        # A path of states does not show the neighbour of its first or last stay. So there, each
        # pair scores for all of its state's, or the best path of pairs would be another.
        chances, fresh = np.log(pairs.entry.sum(axis=0))[:, None], pairs.fresh(tables)
        exactly, at_least = (
            np.where(chances > -np.inf, logs[pairs.states] - chances, -np.inf) for logs in fresh[:2]
        )
        if pairs.depends == NEXT:
            tables = opening = tables._replace(at_least=at_least)
        else:
            opening = tables._replace(exactly=exactly, at_least=at_least)
    jumps = np.log(pairs.jumps[None])
    return LogChain(np.log(initial @ pairs.entry), jumps, always, tables, opening)


def _longer_chains(
    model: HiddenModel, data: Observations, pairs: Pairs | None, best_only: bool
) -> Iterator[LogChain]:
    """With ever longer tables of stays, for a pass to try in turn."""
    stays = pairs.stays if pairs else model.stays
    assert stays is not None
    horizon = int(min(8 * stays.means().max() + 64, np.diff(data.bounds).max()))
    while True:
        chain = _log_chain(model, data, pairs, horizon, best_only)
        limits.require_work(About.MODEL, 4.0 * len(data) * chain.stays.exactly.size)
        yield chain
        horizon *= 3


def _forward_with_stays(
    model: HiddenModel, data: Observations, kept: Kept, best_only: bool = False
) -> _WithStays:
    pairs = _pairs(model, data)
    size = len(pairs.states) if pairs else model.size
    limits.require_cells(About.DATA, kept * len(data) * size / 6)
    history = semimarkov.History(np.empty((kept, len(data), size)), int(kept))
    for chain in _longer_chains(model, data, pairs, best_only):
        total = 0.0
        front = semimarkov.frontier(*chain.stays.exactly.shape)
        for steps, likelihoods, bounds in batches(model, data, 0, len(data), scaled=False):
            if pairs:
                likelihoods = likelihoods._replace(logs=likelihoods.logs[pairs.states])
            part, impossible = semimarkov.forward(
                chain, likelihoods, bounds, front, history, steps.start, best_only
            )
            if impossible == semimarkov.OUTGROWN:
                break
            if impossible >= 0:
                raise ImpossibleError(steps.start + impossible)
            total += part
        else:
            return _WithStays(total, chain, history, pairs)
    raise AssertionError("The chains never end.")


def _rescaled_with_stays(
    model: HiddenModel, data: Observations
) -> tuple[float, scaled_stays.Chain, scaled_stays.History] | None:
    """The quick forward pass, for the models and data that allow it."""
    special = isinstance(model.stays, PairedStays) or len(model.transitions.by_step(data).which)
    if special or len(data) * model.size > _RESCALED_ENTRIES:
        return None
    [likelihoods] = data.log_likelihoods(model.emissions, [slice(0, len(data))])
    history = scaled_stays.History.empty(data.bounds, model.size)
    for chain in map(scaled_stays.Chain.of, _longer_chains(model, data, None, False)):
        if (total := scaled_stays.forward(chain, likelihoods, data.bounds, history)) != np.inf:
            break
    return None if np.isnan(total) else (total, chain, history)


def possible_loglik(model: HiddenModel, data: Observations) -> float:
    """The forward algorithm, in bounded memory. Impossible data raise `ImpossibleError`."""
    if model.stays:
        return (
            _rescaled_with_stays(model, data) or _forward_with_stays(model, data, Kept.NOTHING)
        )[0]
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
        _, _, history, pairs = _forward_with_stays(model, data, Kept.FILTER)
        return floats(pairs.log_sums(history.planes[plane].T).T if pairs else history.planes[plane])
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
        return _rescaled_expected(model, data) or _expected_with_stays(model, data, data.columns)
    run = ForwardBackward(model, data, keep=True)
    total, tallies = run.filter(), run.count()
    return ExpectedCounts(total, tallies.weights, tallies.firsts, tallies.moves, np.empty(0))


def _rescaled_expected(model: HiddenModel, data: Observations) -> ExpectedCounts | None:
    if (found := _rescaled_with_stays(model, data)) is None:
        return None
    (total, chain, history), size = found, model.size
    weights, firsts = np.zeros((size, data.values.shape[1])), np.zeros(size)
    tallies = markov.Tallies(data.columns, weights, firsts, np.zeros((1, size, size)))
    lengths = scaled_stays.backward(chain, data.bounds, history, tallies)
    counts = ExpectedCounts(total, weights, firsts, tallies.moves, lengths)
    return counts if np.isfinite(lengths).all() and np.isfinite(tallies.moves).all() else None


def _expected_with_stays(model: HiddenModel, data: Observations, columns: Ints) -> ExpectedCounts:
    total, chain, history, pairs = _forward_with_stays(model, data, Kept.ALL)
    size = len(chain.initial)
    weights, firsts = np.zeros((size, columns.max() + 1)), np.zeros(size)
    tallies = markov.Tallies(columns, weights, firsts, np.zeros(chain.jumps.shape))
    lengths = semimarkov.backward(chain, data.bounds, history.planes, tallies)
    counts = ExpectedCounts(total, weights, firsts, tallies.moves, lengths)
    return _by_state(counts, pairs) if pairs else counts


def _by_state(counts: ExpectedCounts, pairs: Pairs) -> ExpectedCounts:
    size, members = len(pairs.entry), pairs.members
    lengths = np.zeros((2, size * size, counts.lengths.shape[2]))
    lengths[:, pairs.states * size + pairs.neighbours] = counts.lengths
    if pairs.depends == NEXT:  # An unfinished stay has chosen its jump too.
        moves = lengths.sum(axis=(0, 2)).reshape(1, size, size)
    else:
        moves = members.T @ counts.moves @ members
    weights = floats(members.T @ counts.weights)
    return ExpectedCounts(counts.loglik, weights, counts.firsts @ members, moves, lengths)


def viterbi(model: HiddenModel, data: Observations) -> Ints:
    """The most likely path of states, (steps,). A tie goes to the earlier state."""
    if model.stays:
        _, chain, history, pairs = _forward_with_stays(model, data, Kept.ALL, best_only=True)
        best = semimarkov.trace(chain, data.bounds, history.planes)
        return pairs.states[best] if pairs else best
    lanes, (matrices, which) = lanes_for(model.size), model.transitions.by_step(data)
    size = model.size
    limits.require_cells(About.DATA, len(data) * size / 20)
    origins, path = (
        np.empty(len(data) * size + len(lanes), np.uint16),
        np.empty(len(data), np.int64),
    )
    logs = markov.PackedLogs.of(model.initial.chances, matrices, lanes)
    carried, entering = np.zeros(size), np.roll(which, 1)
    blocks = batches(model, data, 0, len(data), scaled=False)
    costly = data.index is None and len(data) * size >= 4 * THREADED_ENTRIES
    for steps, likelihoods, bounds in ahead(blocks, costly):
        own, pointers = entering[steps], (origins[steps.start * size :], path[steps])
        impossible = markov.viterbi(lanes, logs, own, likelihoods, bounds, carried, pointers)
        if impossible >= 0:
            raise ImpossibleError(steps.start + impossible)
    markov.trace(origins, size, data.bounds, path)
    return path
