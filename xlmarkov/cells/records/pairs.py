"""Lists of moves: columns for the origin and the destination."""

from xlmarkov.cells.values import words
from xlmarkov.cells.values.cell import Cell


def from_and_to(headings: list[Cell] | None) -> tuple[int, int] | None:
    """The columns that are headed as origins and as destinations, if there is one of each."""
    origins, ends = (
        [k for k, heading in enumerate(headings or []) if words.mentions(heading, usual)]
        for usual in (words.ORIGINS, words.DESTINATIONS)
    )
    if headings and not origins and ends == [1] and words.mentions(headings[0], words.STATES):
        origins = [0]  # state, next_state
    if headings and not ends and origins == [0] and words.mentions([*headings, 0][1], words.STATES):
        ends = [1]  # previous_state, state
    return (origins[0], ends[0]) if len(origins) == len(ends) == 1 and origins != ends else None
