"""Tables that sort states into groups."""

from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from xlmarkov.cells.block import Range, as_block
from xlmarkov.cells.values.cell import Kind, Label, as_label, quoted
from xlmarkov.cells.values.labels import States, first_spellings, fold, label_cells
from xlmarkov.core.arrays import Ints, ints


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
