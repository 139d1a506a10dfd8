"""Reads A1 references, with openpyxl.

They are written with `xlsxwriter.utility`: openpyxl is slower to import, and names no column past
ZZZ, which a panel's data may have.
"""

from typing import NamedTuple


class Corners(NamedTuple):
    """Counted from 1. Whole columns have no top or bottom, and whole rows no left or right."""

    left: int | None
    top: int | None
    right: int | None
    bottom: int | None


def corners_of(reference: str) -> Corners | None:
    """The corners of `A3:I9`, `B:B`, `2:5` or `C7`, in the order written; None for other text."""
    from openpyxl.utils import range_boundaries

    if reference.isalpha() or reference.isdecimal():
        return None
    try:
        corners = Corners(*range_boundaries(reference))
    except ValueError:
        return None
    return None if 0 in corners or not any(corners) else corners


def bounds_of(reference: str) -> Corners | None:
    """The corners of a reference that runs down and to the right."""
    if (corners := corners_of(reference)) is None:
        return None
    return None if any(a and b and a > b for a, b in zip(corners, corners[2:])) else corners
