"""Labels that name months: 7, Jul, July, Jun-Aug or JJA."""

import re

from xlmarkov.cells.values.cell import Cell, as_label
from xlmarkov.cells.values.labels import States

_NAMES = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip
_INITIALS = 2 * "".join(name[0] for name in _NAMES)
MONTHS = States(name[:3].title() for name in _NAMES)


def month_in(cell: Cell) -> int | None:
    """The one month that a cell names, from 0 for January."""
    label = as_label(cell)
    if not isinstance(label, str):
        return int(label) - 1 if label in range(1, 13) else None
    text = label.casefold().rstrip(".")
    if text.isdecimal():
        return month_in(int(text)) if len(text) <= 2 else None
    found = (k for k, name in enumerate(_NAMES) if len(text) >= 3 and name.startswith(text))
    return next(found, None)


def months_in(cell: Cell) -> list[int]:
    """The run of months that a cell names; none if it names something else."""
    text = str(cell).casefold()
    ends = [month_in(end) for end in re.split(r"\s*[-\u2013]\s*| to ", text)]
    if (month := month_in(cell)) is not None:
        return [month]
    if len(ends) == 2 and ends[0] is not None and ends[1] is not None:
        start, length = ends[0], (ends[1] - ends[0]) % 12 + 1
    elif 2 <= len(text) <= 12 and text in _INITIALS:
        start, length = _INITIALS.index(text), len(text)
    else:
        return []
    return [(start + k) % 12 for k in range(length)]


class _Months(States):
    def find(self, cell: Cell) -> int | None:
        if (code := super().find(cell)) is not None:
            return code
        months, month = list(map(month_in, self.labels)), month_in(cell)
        return months.index(month) if months.count(month) == 1 else None


def with_month_spellings(names: States) -> States:
    """If these are names of months, Jul is also found as July and as 7."""
    named = names.textual and None not in map(month_in, names.labels)
    return _Months(names.labels) if named else names
