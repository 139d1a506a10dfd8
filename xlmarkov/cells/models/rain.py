"""Rain model blocks."""

import numpy as np

from xlmarkov.cells.block import Range
from xlmarkov.cells.tables.finding import read_sheet
from xlmarkov.cells.tables.matrices import chain_of
from xlmarkov.cells.values.labels import States
from xlmarkov.core.arrays import floats, ints
from xlmarkov.core.chains.rain import Rain
from xlmarkov.errors import InputError

DRY_AND_WET = States(["dry", "wet"])


def read_rain(source: Range) -> Rain:
    chain = chain_of(read_sheet(source))
    block, order = chain.model, [chain.states.find(label) for label in DRY_AND_WET.labels]
    if block is None or block.kind != "rain" or set(order) != {0, 1} or len(chain.states) != 2:
        raise InputError(
            'model: it needs "rain" in its corner, and rows dry and wet. Use RAIN_FIT.'
        )
    block.only("shape", "scale")
    if chain.matrix.trace() == 2:
        raise InputError("model: dry and wet never change, so there is no long run. Mend it.")
    shapes, scales = (
        block.checked(block.column(name), 1e-100, 1e100)[ints(order)] for name in ("shape", "scale")
    )
    return Rain(floats(chain.matrix[np.ix_(ints(order), ints(order))]), shapes, scales)
