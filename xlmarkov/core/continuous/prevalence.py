"""Observed and expected shares of the states, by time since each member was first seen."""

from typing import NamedTuple

import numpy as np

from xlmarkov import limits
from xlmarkov.core.arrays import Floats, Ints, floats, normalized
from xlmarkov.core.chains import generators
from xlmarkov.core.continuous.aalen_johansen import aalen_johansen
from xlmarkov.core.continuous.fitting import generator_of
from xlmarkov.core.continuous.histories import Episodes
from xlmarkov.core.regression.design import Design
from xlmarkov.core.regression.fits import MoveFit
from xlmarkov.errors import About

_POINTS = 12
_MOST_PROFILES = 1000


class Prevalence(NamedTuple):
    """`times` and `at_risk` are (times,); the shares are (times, states)."""

    times: Floats
    at_risk: Ints
    observed: Floats
    expected: Floats


def at_midpoints(visits: Episodes, dated: Ints) -> Episodes:
    """As spells: a change between visits is put halfway, unless it enters a `dated` state."""
    ends = np.where(visits.ends < 0, visits.origins, visits.ends)
    split = (ends != visits.origins) & ~np.isin(ends, dated)
    middles = np.where(split, (visits.begins + visits.stops) / 2, visits.stops)
    early = visits._replace(ends=ends, stops=middles)
    late = visits._replace(origins=ends, ends=ends, begins=middles).chosen(split)
    return Episodes._make(map(np.concatenate, zip(early, late)))


def since_entry(episodes: Episodes, members: Ints) -> Episodes:
    """With each member's clock started at its first episode. `members` is by row."""
    opens = np.diff(members[episodes.rows], prepend=-1) != 0
    entries = episodes.begins[opens][np.cumsum(opens) - 1]
    return episodes._replace(begins=episodes.begins - entries, stops=episodes.stops - entries)


def prevalence(spells: Episodes, fit: MoveFit, design: Design, size: int) -> Prevalence:
    """Aalen-Johansen's shares, and the model's for each member's first state and covariates.

    The design has a row for each of the first spells.
    """
    firsts = np.flatnonzero(spells.begins == 0)
    step = _round_step(float(np.quantile(spells.stops, 0.97)) / _POINTS)
    times = step * np.arange(int(np.quantile(spells.stops, 0.97) / step) + 1)
    times = floats([float(f"{time:.12g}") for time in times])
    initial = normalized(np.bincount(spells.origins[firsts], minlength=size))
    observed = aalen_johansen(spells, initial[None], 0.0, times)[:, 0]
    at_risk = np.searchsorted(np.sort(spells.begins), np.maximum(times, 1e-300))
    at_risk -= np.searchsorted(np.sort(spells.stops), times)
    expected = _expected(
        spells.origins[firsts], design.values[firsts] - design.references, fit, size, times
    )
    return Prevalence(times, at_risk, observed, expected)


def _expected(states: Ints, values: Floats, fit: MoveFit, size: int, times: Floats) -> Floats:
    """Past a thousand profiles, like ones are pooled: runs of them, in sorted order."""
    profiles, place = np.unique(np.column_stack([states, values]), axis=0, return_inverse=True)
    counts = np.bincount(place.ravel())
    if len(profiles) > _MOST_PROFILES:
        shares = (np.arange(_MOST_PROFILES) + 0.5) / _MOST_PROFILES
        profiles = profiles[np.searchsorted(np.cumsum(counts), shares * counts.sum())]
        counts = np.ones(_MOST_PROFILES, np.int64)
    kinds, kind = np.unique(profiles[:, 1:], axis=0, return_inverse=True)
    limits.require_work(About.DATA, 20.0 * len(kinds) * size**3)
    amounts = np.zeros((len(kinds), size))
    np.add.at(amounts, (kind.ravel(), profiles[:, 0].astype(np.int64)), counts / counts.sum())
    matrices = np.array(
        [generators.after(generator_of(fit, size, each), times[1]) for each in kinds]
    )
    found = []
    for _ in times:
        found.append(amounts.sum(axis=0))
        amounts = np.einsum("ki,kij->kj", amounts, matrices)
    return np.array(found)


def _round_step(rough: float) -> float:
    power = 10.0 ** np.floor(np.log10(rough))
    return float(power * max(size for size in (1, 2, 5) if size * power <= rough * (1 + 1e-9)))
