"""Lists of moves: columns for the origin and the destination."""

import re

from xlmarkov.cells.values import words
from xlmarkov.cells.values.cell import Cell


def from_and_to(headings: list[Cell] | None) -> tuple[int, int] | None:
    """The columns that are headed as origins and as destinations, if there is one of each."""
    origins, ends, earlier, later = (
        [k for k, heading in enumerate(headings or []) if words.mentions(heading, usual)]
        for usual in (words.ORIGINS, words.DESTINATIONS, words.EARLIER, words.LATER)
    )
    if len(origins) == len(ends) == 1 and origins != ends:
        return origins[0], ends[0]
    if not headings or len(headings) > 3:
        return None
    labels = [
        k
        for k, heading in enumerate(headings)
        if not words.mentions(heading, words.COUNTS | words.AMOUNTS)
    ]
    if len(labels) < 2:
        return None
    a, b = labels[:2]
    if earlier + later in ([a], [b]):  # Such as status and prev_status.
        return (a, b) if earlier == [a] or later == [b] else (b, a)
    # Such as rating_2023 and rating_2024.
    years = [re.findall(r"\D((?:19|20)\d\d)$", words.word(headings[k])) for k in labels]
    if all(years[:2]) and not any(years[2:]) and years[0] != years[1]:
        return (a, b) if years[0] < years[1] else (b, a)
    return None
