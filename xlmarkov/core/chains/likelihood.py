"""How likely each step of a path is, under any model that can say what comes next."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from xlmarkov.core.arrays import Floats, Ints
from xlmarkov.core.chains import counting
from xlmarkov.core.chains.counting import Sequences


class StepLaws(NamedTuple):
    """The state after step t has the distribution `laws[which[t]]`; -1 means unknown."""

    laws: Floats
    """(laws, states)"""
    which: Ints
    """(steps,)"""

    def entering(self, sequences: Sequences) -> StepLaws:
        """The same for the move into each step. Where there is none, the distribution is NaN."""
        which = np.where(sequences.arrivals(self.which), np.roll(self.which, 1), -1)
        return StepLaws(np.vstack([self.laws, np.full(sequences.size, np.nan)]), which)


def step_chances(following: StepLaws, sequences: Sequences) -> Floats:
    """The chance of the move into each step, (steps,); NaN where there is none."""
    laws, which = following.entering(sequences)
    return laws[which, sequences.codes]


def innovations(following: StepLaws, sequences: Sequences) -> Floats:
    """Martingale increments: each step's outcome minus its chance, (steps, states)."""
    laws, which = following.entering(sequences)
    increments = 0.0 - laws[which]
    increments[np.arange(len(which)), sequences.codes] += 1
    return increments


def running_log_density(following: StepLaws, initial: Floats, sequences: Sequences) -> Floats:
    """The log likelihood ratio to uniform, independent states so far in each sequence, (steps,)."""
    chances, codes = step_chances(following, sequences), sequences.codes
    steps = np.arange(len(codes))
    firsts = counting.first_states(replace(sequences, codes=np.where(codes < 0, -1, steps)))
    chances[firsts] = initial[codes[firsts]]
    logs, start = np.log(sequences.size * chances), steps - sequences.ages
    finite, impossible = np.where(np.isfinite(logs), logs, 0.0), logs == -np.inf
    running, zeros = (np.cumsum(x) - (np.cumsum(x) - x)[start] for x in (finite, impossible))
    return np.where(codes < 0, np.nan, np.where(zeros > 0, -np.inf, running))


def initial_loglik(possible: Ints, chances: Floats, sequences: Sequences) -> float:
    """Of each sequence's first history. `possible` is (histories, order), each with its chance."""
    histories, row = counting.histories_of(sequences, possible.shape[1])
    firsts = histories[counting.first_states(replace(sequences, codes=row))]
    return float(np.log(np.append(chances, 0.0)[counting.find_rows(possible, firsts)]).sum())
