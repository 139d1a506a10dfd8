"""Passes of a hidden model over data: likelihood, filtering, smoothing and decoding."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from xlmarkov import limits
from xlmarkov.core.arrays import Floats, Ints, floats
from xlmarkov.core.hidden import markov, semimarkov
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.observations import Evidence, Observations
from xlmarkov.core.hidden.stays import StayTables

_BLOCK_ENTRIES = 30_000  # Densities are computed in blocks that stay in the processor's cache.


class ImpossibleError(Exception):
    """No path of the model explains the data up to `step`."""

    def __init__(self, step: int) -> None:
        super().__init__(step)
        self.step = step


@dataclass(frozen=True)
class Expected:
    """What the hidden path is expected to hold, given all the data."""

    loglik: float
    weights: Floats
    firsts: Floats
    moves: Floats
    lengths: Floats


def _blocks(
    model: HiddenModel, data: Observations, scaled: bool
) -> Iterator[tuple[slice, Evidence, Ints]]:
    """Each block's steps, its evidence, and the bounds of its sequences, counted from its start."""
    limits.require_work("data", len(data) * model.size**2 / 10)
    bounds, block = data.bounds, max(_BLOCK_ENTRIES // model.size, 1000)
    for start in range(0, len(data), block):
        stop = min(start + block, len(data))
        spanned = slice(bounds.searchsorted(start, "right") - 1, bounds.searchsorted(stop) + 1)
        yield (
            slice(start, stop),
            data.evidence(model.laws, start, stop, scaled),
            bounds[spanned] - start,
        )


def _history(planes: int, model: HiddenModel, data: Observations) -> Floats:
    limits.require_cells("data", planes * len(data) * model.size / 6)
    return np.empty((planes, len(data), model.size))


def _forward(model: HiddenModel, data: Observations, history: Floats) -> float:
    total, carried = 0.0, np.empty(model.size)
    for steps, evidence, bounds in _blocks(model, data, scaled=True):
        part, impossible = markov.forward(
            model.initial, model.transition, evidence, bounds, carried, history, steps.start
        )
        if impossible >= 0:
            raise ImpossibleError(steps.start + impossible)
        total += part
    return total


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
        for steps, evidence, bounds in _blocks(model, data, scaled=False):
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
    nothing = _history(0, model, data)
    if model.stays:
        return _forward_with_stays(model, data, nothing)[0]
    return _forward(model, data, nothing)


def loglik(model: HiddenModel, data: Observations) -> float:
    try:
        return possible_loglik(model, data)
    except ImpossibleError:
        return -np.inf


def smoothed(model: HiddenModel, data: Observations) -> Floats:
    """The chance of each state (columns) at each step, given all the data."""
    weights = expected(model, data, by_step=True).weights
    weights /= weights.sum(axis=0)
    return weights.T


def filtered_logs(model: HiddenModel, data: Observations, predicted: bool = False) -> Floats:
    """The log chance of each state (columns) given the data so far, or before this step."""
    history = _history(2, model, data)
    if model.stays:
        _forward_with_stays(model, data, history)
        logs = history[int(not predicted)]
    else:
        _forward(model, data, history)
        logs = markov.as_logs(history[int(not predicted)])
    logs = logs - logs.max(axis=1, keepdims=True)
    return floats(logs - np.log(np.exp(logs).sum(axis=1, keepdims=True)))


def expected(model: HiddenModel, data: Observations, by_step: bool = False) -> Expected:
    """`weights` has a row for each state, and a column for each step or each distinct value."""
    columns = np.arange(len(data)) if by_step else data.columns
    size = model.size
    history = _history(6 if model.stays else 2, model, data)
    weights = np.zeros((size, len(data) if by_step else data.values.shape[1]))
    firsts, moves = np.zeros(size), np.zeros((size, size))
    if model.stays:
        total, tables = _forward_with_stays(model, data, history)
        lengths = np.zeros((2, *tables.exactly.shape))
        log_jumps = np.log(model.transition)
        semimarkov.backward(
            log_jumps, tables, data.bounds, history, columns, weights, firsts, moves, lengths
        )
    else:
        total, lengths = _forward(model, data, history), np.empty(0)
        markov.backward(model.transition, data.bounds, history, columns, weights, firsts, moves)
    return Expected(total, weights, firsts, moves, lengths)


def best_path(model: HiddenModel, data: Observations) -> Ints:
    log_transition = np.log(model.transition)
    if model.stays:
        history = _history(6, model, data)
        tables = _forward_with_stays(model, data, history, best_only=True)[1]
        return semimarkov.trace(log_transition, tables, data.bounds, history)
    limits.require_cells("data", len(data) * model.size / 20)
    origins, path = np.empty((len(data), model.size), np.uint16), np.empty(len(data), np.int64)
    scores, log_initial = np.zeros(model.size), np.log(model.initial)
    for steps, evidence, bounds in _blocks(model, data, scaled=False):
        impossible = markov.best_path(
            log_initial,
            log_transition,
            evidence.logs,
            evidence.steps,
            bounds,
            scores,
            origins[steps],
            path[steps],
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
