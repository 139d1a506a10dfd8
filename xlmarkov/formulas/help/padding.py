"""Room for a result whose size changes, in programs that do not spill."""

from typing import Annotated

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells.block import Range
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.sheet_form import result_cells
from xlmarkov.errors import InputError
from xlmarkov.formulas.arguments import COUNT
from xlmarkov.formulas.catalogue import formula


@formula(result=samples.WEATHER, rows=4, columns=4)
def mc_pad(
    result: Annotated[Range, "Another formula, such as MC_MLE(A:A)."],
    rows: Annotated[int, "How many rows to fill.", COUNT],
    columns: Annotated[int, "How many columns to fill.", COUNT],
) -> Table:
    """A result in a fixed number of cells, with empty text in those that it does not need.

    In Calc and older Excel, an array formula keeps its size: a result that grows is cut, and one
    that shrinks is followed by #N/A. With this, it has room, and says so if it outgrows it.
    """
    limits.require_listed("rows", rows * columns)
    cells = result_cells(result)
    if len(cells) > rows or cells.shape[1] > columns:
        raise InputError(
            f"result: it has {len(cells):,} rows and {cells.shape[1]:,} columns, but room for "
            f"{rows:,} and {columns:,}. Raise those, and enter it again over more cells."
        )
    padded = np.full((rows, columns), "", object)
    padded[: len(cells), : cells.shape[1]] = cells
    return Table(padded)
