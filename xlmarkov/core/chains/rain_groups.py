"""Fits a rain model to each group of days, even to one with hardly a wet day."""

from dataclasses import dataclass

import numpy as np

from xlmarkov.core.arrays import Floats, Ints, floats, normalized
from xlmarkov.core.chains.counting import Sequences
from xlmarkov.core.chains.rain import Rain
from xlmarkov.core.hidden.families import FAMILIES
from xlmarkov.errors import About, CoreError

ENOUGH = 10  # From fewer amounts, a gamma shape comes out far too large on average.


@dataclass(frozen=True)
class GroupFit:
    """A group's model, and the ways in which it is not that of greatest likelihood."""

    rain: Rain
    borrowed_shape: bool
    borrowed_mean: bool
    added_move: bool


def fit_groups(daily: Floats, days: Sequences, groups: Ints, count: int) -> list[GroupFit]:
    """A day's amount and the move into it count for its group. All three are `(steps,)`."""
    into = np.flatnonzero(days.arrivals())
    kinds, wet = 2 * groups[into] + days.codes[into - 1], days.codes[into] == 1
    moves = np.bincount(2 * kinds + wet, minlength=4 * count).reshape(count, 2, 2)
    # A short spell that the group's end cuts off would otherwise never end.
    added = (moves[:, [0, 1], [1, 0]] == 0) & (moves.sum(axis=2) < ENOUGH)
    matrices = normalized(moves + added[:, :, None] * (1 - np.eye(2)))
    amounts, kinds = daily[into][wet], kinds[wet]
    if len(np.unique(amounts)) < 2:
        raise CoreError(
            About.DATA,
            "it needs at least two different amounts on wet days. Give a longer record, or "
            "change the threshold.",
        )
    samples = np.split(amounts[np.argsort(kinds)], np.cumsum(moves[:, :, 1].ravel())[:-1])
    own = np.array([len(each) >= ENOUGH and np.ptp(each) > 0 for each in samples])
    # Each is put in units of its mean, or wet and dry seasons together would look more skewed.
    lenders = [each / each.mean() for each, sound in zip(samples, own) if sound]
    common = _shape(np.concatenate(lenders or [amounts]))
    fits = []
    for k, matrix in enumerate(matrices):
        pair, sound = samples[2 * k : 2 * k + 2], own[2 * k : 2 * k + 2]
        stand_in = both if len(both := np.concatenate(pair)) else amounts
        means = floats([(each if len(each) else stand_in).mean() for each in pair])
        shapes = floats([_shape(each) if ok else common for each, ok in zip(pair, sound)])
        rain, unseen = Rain(matrix, shapes, means / shapes), not all(map(len, pair))
        fits.append(GroupFit(rain, not sound.all(), unseen, bool(added[k].any())))
    return fits


def _shape(amounts: Floats) -> float:
    gamma = FAMILIES["gamma"].placeholder(1, amounts)
    return float(gamma.fitted(amounts, np.ones((1, len(amounts))))[0, 0])
