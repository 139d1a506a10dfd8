"""What a range means where one value is usual. That depends on how the formula was entered."""

import enum

from xlmarkov.hosts.engine.values import Doubt


class Mode(enum.Enum):
    ORDINARY = "its cell in the formula's own row or column"
    ARRAY = "each cell in turn"
    FORCED = "each cell in turn, within the likes of SUMPRODUCT in an ordinary formula"
    UNSURE = "one cell to Excel, perhaps, but all of them to the formula's author"

    @property
    def forced(self) -> Mode:
        return self if self is Mode.ARRAY else Mode.FORCED


def needs_array_entry() -> Doubt:
    return Doubt(
        "in an ordinary formula Excel may take one cell of a range here, not all. "
        "Enter it as an array formula, or point at the one cell."
    )
