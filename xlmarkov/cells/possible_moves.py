"""The moves that could have happened, whether or not the data show them."""

import numpy as np

from xlmarkov.cells.block import Range
from xlmarkov.cells.data import ChainData
from xlmarkov.cells.models.matching import read_allowed
from xlmarkov.cells.values.words import NEVER_LEFT, mentions
from xlmarkov.core.arrays import Flags
from xlmarkov.core.chains.counting import Counts
from xlmarkov.core.chains.estimation import staying


def read_possible_moves(allowed: Range, given: ChainData, counts: Counts) -> Flags:
    """By default all are, except out of a state that was never left and has a name such as dead."""
    possible: Flags = (read_allowed(allowed, given) > 0) & counts.table.any(axis=1, keepdims=True)
    if allowed is None:
        never_left = ~(counts.table * ~staying(counts)).any(axis=1)
        final = np.array([mentions(label, NEVER_LEFT) for label in given.states.labels])
        possible[never_left & final] = False
    return possible
