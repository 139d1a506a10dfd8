"""The chance of what is seen after each of many gaps, and its slope in every rate.

Uniformization sums non-negative terms, so it needs no eigenvalues and keeps small chances exact.
Gaps go through in batches, which the processor takes side by side. A stiff gap, which would need
many terms, is halved and squared instead.
"""

import math
from typing import NamedTuple

import numpy as np

from xlmarkov.core.arrays import Floats, Ints
from xlmarkov.core.backend.compiling import kernel

_BATCH = 64
_STIFF = 100.0  # The fastest rate of leaving, times the gap.
_MOST_TERMS = 400
_SERIES_TERMS = 12


class Gaps(NamedTuple):
    """`origins`, `lengths` and `ends` are (gaps,); an end of -1 is any `living` state."""

    origins: Ints
    lengths: Floats
    ends: Ints
    living: Floats
    """(states,): 0 for a state whose entries are dated, and so have a density; otherwise 1."""
    moves: Ints
    """(moves, 2)"""


@kernel
def chances_and_slopes(gaps: Gaps, rates: Floats) -> tuple[Floats, Floats]:
    """Each gap's chance, (gaps,), and its log's slopes, for `rates`: both (moves, gaps)."""
    origins, lengths, ends, living, moves = gaps
    size, count = len(living), len(origins)
    chances, slopes = np.empty(count), np.empty(rates.shape)
    work = _Workspace(
        np.empty((len(moves), _BATCH)),
        np.empty((size, _BATCH)),
        np.empty((size, _BATCH)),
        np.empty(_BATCH),
        np.empty((_MOST_TERMS + size, size, _BATCH)),
        np.empty((_MOST_TERMS + size, _BATCH)),
        np.empty(_BATCH),
        np.empty((len(moves), _BATCH)),
        np.empty((size, _BATCH)),
    )
    jumps, stays, targets, means, powers, _, found, gains, final = work
    paces = np.empty(_BATCH)
    for start in range(0, count, _BATCH):
        width = min(_BATCH, count - start)
        for i in range(size):
            for b in range(_BATCH):
                stays[i, b] = targets[i, b] = powers[0, i, b] = 0.0
        for m in range(len(moves)):
            i = moves[m, 0]
            for b in range(_BATCH):
                jumps[m, b] = rates[m, np.uint64(min(start + b, count - 1))]
                stays[i, b] += jumps[m, b]
        for b in range(_BATCH):
            n = min(start + b, count - 1)
            paces[b], powers[0, origins[n], b] = 1e-3 / lengths[n], 1.0
            for i in range(size):
                paces[b] = max(paces[b], stays[i, b])
            means[b] = paces[b] * lengths[n]
            if ends[n] < 0:
                for i in range(size):
                    targets[i, b] = living[i]
            elif living[ends[n]]:
                targets[ends[n], b] = 1.0
            else:
                for m in range(len(moves)):
                    if moves[m, 1] == ends[n]:
                        targets[moves[m, 0], b] = jumps[m, b]
        for m in range(len(moves)):
            for b in range(_BATCH):
                jumps[m, b] /= paces[b]
        for i in range(size):
            for b in range(_BATCH):
                stays[i, b] = 1.0 - stays[i, b] / paces[b]
        _by_series(moves, work)
        for b in range(width):
            if not means[b] <= _STIFF:
                _by_squaring(moves, work, origins[start + b], b)
            chances[start + b], paces[b] = found[b], 1.0 / (paces[b] * found[b])
        for m in range(len(moves)):
            for b in range(width):
                slopes[m, np.uint64(start + b)] = gains[m, b] * paces[b]
            if not living[moves[m, 1]]:
                for b in range(width):
                    if ends[start + b] == moves[m, 1]:
                        slopes[m, start + b] += final[moves[m, 0], b] / found[b]
    return chances, slopes


class _Workspace(NamedTuple):
    """One batch, along the last axis. The uniformized chain has `jumps` and `stays`."""

    jumps: Floats
    stays: Floats
    targets: Floats
    means: Floats
    """How many of its steps are expected."""
    powers: Floats
    """Its distribution after each number of steps."""
    weights: Floats
    found: Floats
    """The chance: `final` times `targets`."""
    gains: Floats
    """Its slope in each of `jumps`."""
    final: Floats


@kernel
def _by_series(moves: Ints, work: _Workspace) -> None:
    jumps, stays, targets, means, powers, weights, found, gains, final = work
    size, width = stays.shape
    for b in range(width):
        weights[0, b] = math.exp(-means[b]) if means[b] <= _STIFF else 0.0
    final[:], gains[:], last = 0.0, 0.0, 0
    while True:
        found[:] = 0.0
        for i in range(size):
            for b in range(width):
                final[i, b] += weights[last, b] * powers[last, i, b]
                found[b] += final[i, b] * targets[i, b]
        unfinished = 0
        for b in range(width):
            unfinished += weights[last, b] > 1e-14 * found[b] + 1e-200
        if not unfinished or last + 1 == len(weights):
            break
        last, share = last + 1, 1.0 / (last + 1)
        for b in range(width):
            weights[last, b] = weights[last - 1, b] * min(means[b], _STIFF) * share
        for i in range(size):
            for b in range(width):
                powers[last, i, b] = powers[last - 1, i, b] * stays[i, b]
        for m in range(len(moves)):
            i, j = moves[m, 0], moves[m, 1]
            for b in range(width):
                powers[last, j, b] += powers[last - 1, i, b] * jumps[m, b]
    # Horner's rule from the far end gives what each step's weight goes on to earn.
    later, earlier = np.zeros((size, width)), np.empty((size, width))
    for n in range(last, -1, -1):
        for i in range(size):
            for b in range(width):
                earlier[i, b] = weights[n, b] * targets[i, b] + stays[i, b] * later[i, b]
        for m in range(len(moves)):
            i, j = moves[m, 0], moves[m, 1]
            for b in range(width):
                gains[m, b] += powers[n, i, b] * (later[j, b] - later[i, b])
            for b in range(width):
                earlier[i, b] += jumps[m, b] * later[j, b]
        later, earlier = earlier, later


@kernel
def _by_squaring(moves: Ints, work: _Workspace, origin: int, b: int) -> None:
    """Van Loan's block exponential: its corner holds the slopes in every entry at once."""
    jumps, stays, targets, means, _, _, found, gains, final = work
    size = len(stays)
    if not means[b] < 1e300:
        found[b] = np.nan
        return
    halvings = math.frexp(means[b])[1] + 3
    scale = math.ldexp(means[b], -halvings)
    step, corner = np.zeros((size, size)), np.zeros((size, size))
    whole, slopes = np.zeros((size, size)), np.zeros((size, size))
    for i in range(size):
        step[i, i], corner[i, origin], whole[i, i] = stays[i, b], targets[i, b], 1.0
    for m in range(len(moves)):
        step[moves[m, 0], moves[m, 1]] = jumps[m, b]
    spare = np.empty((2, size, size))
    for k in range(_SERIES_TERMS, 0, -1):
        _block_product(step, corner, whole, slopes, scale / k, spare)
        for i in range(size):
            whole[i, i] += 1.0
    for k in range(halvings + 1):
        if k:
            _block_product(whole, slopes, whole, slopes, 1.0, spare)
        for i in range(size):  # Each row sums to 1. The first time, this divides by exp(scale).
            total = 0.0
            for j in range(size):
                total += whole[i, j]
            for j in range(size):
                whole[i, j], slopes[i, j] = whole[i, j] / total, slopes[i, j] / total
    found[b] = 0.0
    for i in range(size):
        final[i, b] = whole[origin, i]
        found[b] += final[i, b] * targets[i, b]
    for m in range(len(moves)):
        gains[m, b] = slopes[moves[m, 1], moves[m, 0]] - slopes[moves[m, 0], moves[m, 0]]


@kernel
def _block_product(
    a: Floats, a_corner: Floats, b: Floats, b_corner: Floats, scale: float, spare: Floats
) -> None:
    """[[b, b_corner], [0, b]] becomes its product with a's block, on the left, and the scale."""
    size = len(a)
    spare[:] = 0.0
    for i in range(size):
        for k in range(size):
            for j in range(size):
                spare[0, i, j] += a[i, k] * b[k, j]
                spare[1, i, j] += a[i, k] * b_corner[k, j] + a_corner[i, k] * b[k, j]
    for i in range(size):
        for j in range(size):
            b[i, j], b_corner[i, j] = scale * spare[0, i, j], scale * spare[1, i, j]
