"""Head counts by period, and tables that sort states into groups."""

from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from xlmarkov.cells.block import Block, Range, as_block
from xlmarkov.cells.records.rows import read_records
from xlmarkov.cells.values.cell import Cell, Kind, Label, as_label, interpret, quoted
from xlmarkov.cells.values.labels import States, first_spellings, fold, label_cells, word
from xlmarkov.core.arrays import Floats, Ints, first, ints, normalized

_PERIOD_WORDS = (
    "", "period", "year", "quarter", "month", "week", "day", "date", "time", "step", "cycle", "t",
)  # fmt: skip


def read_shares(source: Range) -> tuple[Floats, States | None]:
    """A row of shares for each period, and the states if they are named along the top."""
    block = as_block(source)
    block = block if block.top else block.trimmed()
    numbered = not block.top and _numbers_on_top(block)
    if numbered:
        body = replace(block.part(slice(1, None)), top=block.values[0].tolist())
    else:
        body = read_records(block, measured=True).data
    dated = np.isin(body.kinds[:, 0], (Kind.TEXT, Kind.DATE)).all()
    if dated and body.top and not (numbered or block.top) and _is_a_period(body.top):
        body = replace(block, top=None)
    if dated or (
        body.top and not isinstance(body.top[0], int | float) and word(body.top[0]) in _PERIOD_WORDS
    ):
        body = body.part(slice(None), slice(1, None))
    if body.top and word(body.top[-1]) in ("total", "grand total"):
        body = body.part(slice(None), slice(-1))
    if min(body.shape) < 2:
        raise body.error("it needs a column for each state, and a row for each period.")
    totals = body.numbers(blank=0.0)
    body.refuse(totals < 0, "is negative. Head counts are 0 or more.")
    totals = totals[(body.kinds != Kind.BLANK).any(axis=1)]
    if not totals.any(axis=1).all():
        raise body.error(f"period {first(~totals.any(axis=1)) + 1} has nobody in it. Mend it.")
    if len(totals) > 3 and (np.diff(totals[:, 0]) == 1).all():
        raise body.error(
            'its first column counts up like periods. Leave it out, or head it "period".'
        )
    return normalized(totals), States.declared(body.top, body.name) if body.top else None


def _is_a_period(row: list[Cell]) -> bool:
    """Whether a row taken for the heading is in fact the first period: Jan, 120, 45."""
    return word(row[0]) not in _PERIOD_WORDS and all(
        interpret(cell)[0] == Kind.NUMBER for cell in row[1:]
    )


def _numbers_on_top(block: Block) -> bool:
    """Whether the first row numbers the states: 1, 2, 3, perhaps after a period's heading."""
    row = block.loose_numbers[0, int(block.kinds[0, 0] != Kind.NUMBER) :]
    return (
        not block.typed
        and len(row) > 1
        and row[0] in (0, 1)
        and bool((np.diff(row) == 1).all())
        and (len(row) > 2 or row[0] == 1)
    )


def read_grouping(source: Range, states: States) -> tuple[Ints, States]:
    """Each state's group, and the groups. A state that is not listed is a group of its own."""
    block = as_block(source)
    if (
        block.left is None
        and min(block.shape) == 1
        and not states.textual
        and block.values.size == len(states)
    ):
        pairs = list(zip(states.labels, label_cells(block)))
    else:
        block = (replace(block, top=None) if block.shape[1] < 3 else block).with_edges().trimmed()
        block = block.flipped() if block.shape[1] != 2 else block
        if block.shape[1] != 2:
            raise block.error("give two columns: each state, and the group that it joins.")
        block.refuse(
            np.isin(block.kinds, (Kind.ERROR, Kind.UNDEFINED)), "is an error. Mend that cell."
        )
        pairs = [tuple(row) for row in block.values[block.kinds[:, 1] != Kind.BLANK].tolist()]
        if (
            len(pairs) > 1
            and states.find(pairs[0][0]) is None
            and all(pairs[0][1] != group for _, group in pairs[1:])
        ):
            unlisted = set(range(len(states))) - {states.find(state) for state, _ in pairs}
            names_left = [str(states.labels[code]).casefold() for code in unlisted]
            if not get_close_matches(str(pairs[0][0]).casefold(), names_left):
                pairs = pairs[1:]  # A heading, and no misspelling of a state.
    names: dict[int, Label] = {}
    for state, group in pairs:
        if names.setdefault(states.code(state, block.name), as_label(group)) != as_label(group):
            raise block.error(f"{quoted(state)} is in two groups. Keep one.")
    labels = [names.get(code, label) for code, label in enumerate(states.labels)]
    spellings = first_spellings(names.values(), block.name)
    labels = [
        spellings.get(fold(label), label) if code in names else label
        for code, label in enumerate(labels)
    ]
    groups = States(dict.fromkeys(labels))
    return ints([groups.code(label, block.name) for label in labels]), groups
