"""Rain model blocks."""

from dataclasses import replace

import numpy as np

from xlmarkov.cells import results
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.tables.matrices import chain_of
from xlmarkov.cells.tables.sheet import Sheet
from xlmarkov.cells.values.cell import spelled
from xlmarkov.cells.values.labels import States
from xlmarkov.core.arrays import floats, ints
from xlmarkov.core.chains.rain import Rain
from xlmarkov.core.chains.rain_groups import GroupFit
from xlmarkov.errors import InputError

DRY_AND_WET = States(["dry", "wet"])


def rain_in(sheet: Sheet) -> Rain:
    chain = chain_of(sheet)
    block, order = chain.model, [chain.states.find(label) for label in DRY_AND_WET.labels]
    if block is None or block.kind != "rain" or set(order) != {0, 1} or len(chain.states) != 2:
        raise InputError(
            'model: it needs "rain" in its corner, and rows dry and wet. Use RAIN_FIT.'
        )
    block.only("shape", "scale")
    shapes, scales = (
        block.checked(block.column(name), 1e-100, 1e100)[ints(order)] for name in ("shape", "scale")
    )
    return Rain(floats(chain.matrix[np.ix_(ints(order), ints(order))]), shapes, scales)


def rain_block(rain: Rain) -> Table:
    parameters = {"shape": rain.shapes, "scale": rain.scales}
    return results.model_block(results.RAIN, DRY_AND_WET, rain.matrix, parameters)


def grouped_blocks(fits: list[GroupFit], names: States) -> Table:
    """A stack. Each corner names its group, and says what made up for too few days."""
    blocks = []
    for fit, name in zip(fits, names.labels):
        borrowed = "shape and mean borrowed" if fit.borrowed_mean else "shape borrowed"
        helps = [borrowed] * fit.borrowed_shape + ["a move added"] * fit.added_move
        note = results.FEW_DAYS + ", ".join(helps) if helps else ""
        corner = results.noted(results.RAIN, spelled(name), note)
        blocks.append(replace(rain_block(fit.rain), corner=corner))
    return results.stacked(blocks)
