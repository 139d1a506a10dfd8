"""How much each channel matters to conversions: its removal effect."""

from typing import NamedTuple

import numpy as np
import scipy

from xlmarkov import limits
from xlmarkov.core import progress
from xlmarkov.core.arrays import Floats, floats
from xlmarkov.core.chains.counting import Sequences, histories_of
from xlmarkov.errors import About


class Touches(NamedTuple):
    """The credit that the usual rules of thumb give each channel, `(channels,)`."""

    first_touch: Floats
    last_touch: Floats
    linear: Floats


def touches(paths: Sequences, conversions: Floats) -> Touches:
    """Of `conversions`, `(paths,)`. A path with no channel earns nobody credit."""
    lengths = np.diff(paths.bounds)
    some, shares = lengths > 0, (conversions / np.maximum(lengths, 1)).repeat(lengths)
    first, last = (
        floats(np.bincount(paths.codes[ends[some]], conversions[some], paths.size))
        for ends in (paths.bounds[:-1], paths.bounds[1:] - 1)
    )
    return Touches(first, last, floats(np.bincount(paths.codes, shares, paths.size)))


def removal_effects(paths: Sequences, journeys: Floats, gains: Floats, order: int) -> Floats:
    """The share of each gain that is lost when every move into a channel goes to null instead.

    `journeys` counts each path, `(paths,)`. `gains`, such as conversions and revenue, is
    `(gains, paths)`, and the result is `(gains, channels)`.
    """
    channels, lengths = paths.size, np.diff(paths.bounds)
    # Each path begins with `order` copies of a start state, so that every step has a history.
    codes = np.insert(paths.codes, paths.bounds[:-1].repeat(order), channels)
    padded = Sequences(codes, paths.bounds + order * np.arange(len(paths.bounds)), channels + 1)
    histories, row = histories_of(padded, order)
    size, journeys = len(histories), journeys.repeat(lengths + order)
    moves = np.flatnonzero(padded.moves(row))
    visits = np.bincount(row[row >= 0], journeys[row >= 0], size) + 1e-300
    onward = scipy.sparse.csr_array(
        (journeys[moves] / visits[row[moves]], (row[moves + 1], row[moves])), shape=(size, size)
    )
    ends = row[padded.bounds[1:] - 1]
    converting = np.array([np.bincount(ends, gain, size) / visits for gain in gains])
    limits.require_work(
        About.DATA, 100.0 * (lengths.max() + 1) ** 0.5 * (onward.nnz + size) * channels
    )
    # Follow a unit of traffic with each channel removed, and then with none, until none is left.
    passable = histories[:, -1:] != np.append(np.arange(channels), -1)
    traffic, converted = np.zeros(passable.shape), np.zeros((len(gains), channels + 1))
    traffic[row[order - 1]] = 1.0
    while (left := traffic[:, -1].sum()) > 1e-17 * converted[0, -1]:
        progress.report(min(-np.log10(left) / 20, 1.0))
        traffic = onward @ traffic * passable
        converted += converting @ traffic
    return np.asarray(np.maximum(1 - converted[:, :-1] / converted[:, -1:], 0.0))
