"""What formulas return: the `Table`, and the shapes in which it is laid out."""

from xlmarkov.cells.results.shapes import (
    CORNER,
    FEW_DAYS,
    RAIN,
    WEIGHTED,
    by_state,
    group_in,
    is_weighted,
    listing,
    matrix,
    model_block,
    noted,
    report,
    scores,
    stacked,
    surface,
    vector,
)

__all__ = [
    "CORNER",
    "FEW_DAYS",
    "RAIN",
    "WEIGHTED",
    "by_state",
    "group_in",
    "is_weighted",
    "listing",
    "matrix",
    "model_block",
    "noted",
    "report",
    "scores",
    "stacked",
    "surface",
    "vector",
]
