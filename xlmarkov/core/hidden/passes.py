"""Passes of a hidden model over data: likelihood, filtering, smoothing and decoding."""

from dataclasses import dataclass

import numpy as np

from xlmarkov import limits
from xlmarkov.core.arrays import Floats, Ints, floats, normalized
from xlmarkov.core.backend.lanes import lanes_for, padded
from xlmarkov.core.hidden import markov, semimarkov
from xlmarkov.core.hidden.forward_backward import THREADED_ENTRIES, Walk, blocks
from xlmarkov.core.hidden.forward_backward import ImpossibleError as ImpossibleError
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.observations import Observations
from xlmarkov.core.hidden.stays import StayTables
from xlmarkov.core.threads import ahead


@dataclass(frozen=True)
class Expected:
    """What the hidden path is expected to hold, given all the data."""

    loglik: float
    weights: Floats
    firsts: Floats
    moves: Floats
    lengths: Floats


def _history(planes: int, model: HiddenModel, data: Observations) -> Floats:
    limits.require_cells("data", planes * len(data) * model.size / 6)
    return np.empty((planes, len(data), model.size))


def _forward_with_stays(
    model: HiddenModel, data: Observations, history: Floats, best_only: bool = False
) -> tuple[float, StayTables]:
    assert model.stays is not None
    logs = np.log(model.initial), np.log(model.transition)
    horizon = int(min(8 * model.stays.means().max() + 64, np.diff(data.bounds).max()))
    while True:
        tables, total = model.stays.tables(horizon), 0.0
        limits.require_work("model", 4.0 * len(data) * tables.exactly.size)
        front = semimarkov.frontier(*tables.exactly.shape)
        for steps, evidence, bounds in blocks(model, data, scaled=False):
            part, impossible = semimarkov.forward(
                *logs, tables, evidence, bounds, front, history, steps.start, best_only
            )
            if impossible == semimarkov.OUTGROWN:
                break
            if impossible >= 0:
                raise ImpossibleError(steps.start + impossible)
            total += part
        else:
            return total, tables
        horizon *= 3


def possible_loglik(model: HiddenModel, data: Observations) -> float:
    """The log-likelihood, in memory that does not grow with the length of the series."""
    if model.stays:
        return _forward_with_stays(model, data, _history(0, model, data))[0]
    return Walk(model, data, keep=False).forward()


def loglik(model: HiddenModel, data: Observations) -> float:
    try:
        return possible_loglik(model, data)
    except ImpossibleError:
        return -np.inf


def smoothed(model: HiddenModel, data: Observations) -> Floats:
    """The chance of each state (columns) at each step, given all the data."""
    if model.stays:
        return normalized(_expected_with_stays(model, data, np.arange(len(data))).weights.T)
    walk = Walk(model, data, keep=True)
    walk.forward()
    return walk.backward(tally=False)[0]


def filtered_logs(model: HiddenModel, data: Observations, predicted: bool = False) -> Floats:
    """The log chance of each state (columns) given the data so far, or before this step."""
    if model.stays:
        _forward_with_stays(model, data, history := _history(2, model, data))
        logs = history[int(not predicted)]
    else:
        walk = Walk(model, data, keep=True, one_way=True)
        walk.forward()
        logs = markov.as_logs(walk.history[int(not predicted)])
    logs = logs - logs.max(axis=1, keepdims=True)
    return floats(logs - np.log(np.exp(logs).sum(axis=1, keepdims=True)))


def expected(model: HiddenModel, data: Observations) -> Expected:
    """`weights` has a row for each state, and a column for each column of the data's values."""
    if model.stays:
        return _expected_with_stays(model, data, data.columns)
    walk = Walk(model, data, keep=True)
    return Expected(walk.forward(), *walk.backward(tally=True), np.empty(0))


def _expected_with_stays(model: HiddenModel, data: Observations, columns: Ints) -> Expected:
    size, history = model.size, _history(6, model, data)
    total, tables = _forward_with_stays(model, data, history)
    weights, firsts, jumps = (
        np.zeros((size, columns.max() + 1)),
        np.zeros(size),
        np.zeros((size, size)),
    )
    lengths, log_jumps = np.zeros((2, *tables.exactly.shape)), np.log(model.transition)
    semimarkov.backward(
        log_jumps, tables, data.bounds, history, columns, weights, firsts, jumps, lengths
    )
    return Expected(total, weights, firsts, jumps, lengths)


def best_path(model: HiddenModel, data: Observations) -> Ints:
    log_transition, lanes = np.log(model.transition), lanes_for(model.size)
    if model.stays:
        history = _history(6, model, data)
        tables = _forward_with_stays(model, data, history, best_only=True)[1]
        return semimarkov.trace(log_transition, tables, data.bounds, history)
    limits.require_cells("data", len(data) * len(lanes) / 20)
    origins, path = np.empty((len(data), len(lanes)), np.uint16), np.empty(len(data), np.int64)
    logs = [padded(each, lanes, -np.inf) for each in (np.log(model.initial), log_transition)]
    carried = np.zeros(model.size)
    evidence_by_block = blocks(model, data, scaled=False)
    for steps, evidence, bounds in ahead(
        evidence_by_block, len(data) * model.size >= THREADED_ENTRIES
    ):
        impossible = markov.best_path(
            lanes, logs[0], logs[1], evidence, bounds, carried, origins[steps], path[steps]
        )
        if impossible >= 0:
            raise ImpossibleError(steps.start + impossible)
    markov.trace(origins, data.bounds, path)
    return path


def unobserved(model: HiddenModel, steps: int) -> Floats:
    """The law of the state at each of the first steps, with no data."""
    nothing = Observations(
        np.full((len(model.marginals), 1), np.nan), np.array([0, steps]), np.zeros(steps, np.int64)
    )
    return np.exp(filtered_logs(model, nothing))
