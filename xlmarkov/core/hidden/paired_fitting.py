"""Fits a hidden semi-Markov model whose stays depend on a neighbouring state."""

import contextlib
from dataclasses import replace

import numpy as np

from xlmarkov.core import progress
from xlmarkov.core.arrays import Floats, floats, normalized
from xlmarkov.core.hidden import fitting, passes
from xlmarkov.core.hidden.fitting import NoFitError, Search
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.observations import Observations
from xlmarkov.core.hidden.paired_stays import (
    NEXT,
    RUNAWAY,
    STATE,
    PairedStays,
    for_every_pair,
    possible_pairs,
)
from xlmarkov.core.hidden.stays import fit_stays

_UNSEEN = 0.01  # A jump that is expected less often than this in all the data does not happen.
_WHOLE = 0.5  # Expected finished stays, below which a pair's length rests on unfinished ones.


def fit(data: Observations, search: Search) -> HiddenModel:
    """Maximum likelihood over the jumps that the data show. States are by rising mean.

    The first start is the guess, or else the fit that ignores neighbours.
    """
    first = search.guess
    if first is None:
        with contextlib.suppress(NoFitError), progress.stage(0.0, 0.3):
            first = fitting.fit(data, replace(search, depends=STATE))
    with progress.stage(0.3, 0.8):
        best = fitting.fit(data, replace(search, guess=first and _opened(first, search.depends)))
    with progress.stage(0.8, 0.9):
        best = _supported(best, data, search)
    if first and first.stays:
        # The search's winner may owe its lead to jumps that were then ruled out.
        with contextlib.suppress(NoFitError), progress.stage(0.9, 1.0):
            start = replace(first, stays=for_every_pair(first.stays, search.depends))
            start = _settled(start, data, search) or start
            other = _supported(_climbed(start, data, search), data, search)
            if passes.loglik(other, data) > passes.loglik(best, data) + 1e-5:
                best = other
    return _in_order(best)


def _climbed(start: HiddenModel, data: Observations, search: Search) -> HiddenModel:
    return fitting.fit(data, replace(search, guess=start, restarts=1))


def _supported(model: HiddenModel, data: Observations, search: Search) -> HiddenModel:
    """The nearest optimum that has only laws which the data can support."""
    for _ in range(search.size**2):
        if (settled := _settled(model, data, search)) is None:
            break
        model = _climbed(settled, data, search)
    return model


def _in_order(model: HiddenModel) -> HiddenModel:
    """By rising mean, with the held stays still marked."""
    ordered = model.by_rising_mean()
    if model.stays is None or model.stays.held is None:
        return ordered
    marks = (
        replace(model, stays=model.stays.having(floats(model.stays.held))).by_rising_mean().stays
    )
    assert marks is not None and ordered.stays is not None
    return replace(ordered, stays=ordered.stays.holding(marks.values > 0))


def whole_stays(model: HiddenModel, data: Observations) -> Floats:
    """The expected number of finished stays of each pair, (states, neighbours)."""
    finished = passes.expected(model, data).lengths[0].sum(axis=1)
    return np.asarray(finished.reshape(model.size, model.size))


def _opened(model: HiddenModel, depends: str) -> HiddenModel:
    assert model.stays is not None
    jumps = normalized(model.transitions.matrix + 1e-4 * (1 - np.eye(model.size)))
    stays = for_every_pair(model.stays, depends)
    return replace(model, transitions=model.transitions.having(jumps), stays=stays)


def _settled(model: HiddenModel, data: Observations, search: Search) -> HiddenModel | None:
    """The model without the laws that the data cannot support; None if it has none.

    A jump that never happens still lends its law to a first or last stay, and is fitted to that
    alone. So it is ruled out. A pair whose length has no bound is held at its state's law.
    """
    stays, size, expected = model.stays, model.size, passes.expected(model, data)
    assert isinstance(stays, PairedStays) and search.stay is not None
    lengths = expected.lengths.reshape(2, size, size, -1)
    finished, unfinished = lengths.sum(axis=3)
    made = finished if stays.depends == NEXT else expected.moves[0]
    kept = (made >= _UNSEEN) | (made.max(axis=1, keepdims=True) < _UNSEEN)
    jumps = normalized(model.transitions.matrix * kept)
    possible = possible_pairs(jumps, stays.depends)
    held = (
        np.zeros((size, size), bool) if stays.held is None else stays.held[:, 0].reshape(size, -1)
    )
    longest = 1 + np.flatnonzero(expected.lengths.sum(axis=(0, 1)) > 1e-3).max(initial=0)
    unbounded = stays.reaches().reshape(size, size) > RUNAWAY * longest
    endless = possible & ~held & (unbounded | (finished < np.minimum(unfinished, _WHOLE)))
    endless &= possible.sum(axis=1, keepdims=True) > 1
    endless &= finished.sum(axis=1, keepdims=True) >= 2 * _WHOLE
    if (possible == stays.possible).all() and not endless.any():
        return None
    values = stays.values.reshape(size, size, -1).copy()
    if stays.sums_to_one:  # The other pairs inherit stays, and EM can never leave a chance of 0.
        values[~held] = normalized(values[~held] + 1e-3)
    # A pair that is ruled out comes back only as the start of a state with no previous one.
    for state, replaced in enumerate(endless | (possible & ~stays.possible)):
        if replaced.any() and finished[state].sum() >= _WHOLE:
            tally = lengths[:, state].sum(axis=1, keepdims=True)
            values[state, replaced] = fit_stays(search.stay, tally).values
    marks = np.repeat((held | endless).reshape(-1, 1), values.shape[2], axis=1)
    stays = replace(stays, values=values.reshape(size * size, -1), possible=possible)
    return replace(model, transitions=model.transitions.having(jumps), stays=stays.holding(marks))
