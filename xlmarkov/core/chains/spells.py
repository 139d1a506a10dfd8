"""Runs of one state in observed sequences."""

from dataclasses import dataclass

import numpy as np

from xlmarkov import limits
from xlmarkov.core.arrays import Flags, Floats, Ints, floats
from xlmarkov.core.chains.counting import MISSING, Sequences


@dataclass(frozen=True)
class Spells:
    states: Ints
    lengths: Ints
    following: Ints
    """The next state; MISSING if the record stops first."""
    opens_sequence: Flags
    follows_gap: Flags

    @classmethod
    def of(cls, sequences: Sequences) -> "Spells":
        codes = sequences.codes
        joined = np.append(False, sequences.moves()[:-1])
        starts = np.flatnonzero(~joined | (codes != np.roll(codes, 1)))
        ends = np.append(starts[1:], len(codes))
        following = np.where(
            np.append(joined, False)[ends], np.append(codes, MISSING)[ends], MISSING
        )
        seen = codes[starts] >= 0
        starts, ends, following = starts[seen], ends[seen], following[seen]
        opens = np.diff(np.searchsorted(sequences.bounds, starts, "right"), prepend=0) > 0
        return cls(codes[starts], ends - starts, following, opens, ~joined[starts] & ~opens)

    def jumps(self, size: int) -> Floats:
        moves = (self.states * size + self.following)[self.following >= 0]
        return floats(np.bincount(moves, minlength=size * size).reshape(size, size))

    def tally(self, size: int, chosen: Flags, longest: int | None = None) -> Floats:
        """The chosen spells, finished then unfinished, by state and length."""
        longest = longest or int(self.lengths[chosen].max(initial=1))
        limits.require_cells("data", 2 * size * longest)
        counts = np.zeros((2, size, longest))
        unfinished = (self.following < 0).astype(np.int64)
        np.add.at(counts, (unfinished[chosen], self.states[chosen], self.lengths[chosen] - 1), 1)
        return counts
