"""Matches a table's rows to its columns, by label."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import product

import numpy as np

from xlmarkov.cells.tables.sheet import Sheet
from xlmarkov.cells.values.cell import Cell, Kind, as_label, interpret, quoted
from xlmarkov.cells.values.labels import States, fold, refuse_near_twins, require_few, split_path
from xlmarkov.cells.values.words import NEVER_ENTERED, NEVER_LEFT, mentions, word
from xlmarkov.core.arrays import Array, Ints, ints


@dataclass(frozen=True)
class Edges:
    """A table's states, the history of each row, and the state of each column."""

    states: States
    histories: Ints
    columns: Ints

    @property
    def order(self) -> int:
        return int(self.histories.shape[1])

    def spread(self, entries: Array, absent: Cell = 0.0) -> Array:
        """The entries with a column for every state and, at order 1, a row too."""
        size = len(self.states)
        rows = self.histories[:, 0] if self.order == 1 else np.arange(len(entries))
        shape = (size if self.order == 1 else len(entries), size)
        in_order = (np.diff(rows) > 0).all() and (np.diff(self.columns) > 0).all()
        if entries.shape == shape and in_order:
            return entries
        full = np.full(shape, absent, entries.dtype)
        full[np.ix_(rows, self.columns)] = entries
        return full


def match_edges(sheet: Sheet, states: States | None = None) -> Edges:
    """Match columns to rows by label. A bare table follows the order of `states`, or 1, 2, ..."""
    name = sheet.block.name
    height, width = sheet.shape
    if sheet.top is None or sheet.left is None:
        if height != width or (states and len(states) != width):
            wanted = f"{len(states)} by {len(states)}" if states else "square"
            raise sheet.error(
                f"it has {height} rows and {width} columns. "
                f"A table without labels must be {wanted}: check the range."
            )
        require_few(name, width)
        return Edges(states or States.numbered(width), np.arange(width)[:, None], np.arange(width))
    top = States.declared(sheet.top, name)
    paths = [[cell] if top.find(cell) is not None else split_path(cell) for cell in sheet.left]
    if [word(cell) for cell in sheet.left] == ["any"] and top.find("any") is None:
        paths = [[]]
    order = len(paths[0])
    for cell, path in zip(sheet.left, paths):
        if len(path) != order or any(interpret(step)[0] == Kind.BLANK for step in path):
            raise sheet.error(f"row {quoted(cell)} is not a history of {order} states. Mend it.")
    steps = list(dict.fromkeys(as_label(step) for path in paths for step in path))
    if steps and not {fold(step) for step in steps} & set(map(fold, top.labels)):
        raise sheet.error(
            f"its rows ({quoted(sheet.left[0])}, ...) and columns ({quoted(sheet.top[0])}, ...) "
            "share no label. Label both edges with the states."
        )
    if states is None:
        states = _all_states(States(steps), top, by_rows=order == 1)
        if len(states) > len(top):
            refuse_near_twins(states.labels, name)
            if order == 1:
                refuse_renamed(sheet)
    codes = {step: states.code(step, name) for step in steps}
    histories = ints([[codes[as_label(step)] for step in path] for path in paths])
    columns = ints([states.code(label, name) for label in top.labels])
    for labels, keys in ((sheet.left, map(tuple, histories.tolist())), (sheet.top, columns)):
        seen = set()
        for label, key in zip(labels, keys):
            if key in seen:
                raise sheet.error(f"the label {quoted(label)} is repeated. Keep one.")
            seen.add(key)
    return Edges(states, histories, columns)


def refuse_renamed(sheet: Sheet) -> None:
    """A row with no column, and a column with no row, may be one state under two names."""
    left, top = (States(map(as_label, edge or ())) for edge in (sheet.left, sheet.top))
    rows, columns = (
        [k for k, x in enumerate(own.labels) if other.find(x) is None and not mentions(x, usual)]
        for own, other, usual in ((left, top, NEVER_ENTERED), (top, left, NEVER_LEFT))
    )
    if not rows or not columns or not (left.textual or top.textual):
        return
    numbers = np.nan_to_num(sheet.pick(sheet.block.loose_numbers))
    # Counts come from software, which spells alike; chances are typed.
    typed = bool((numbers % 1).any()) or bool((abs(numbers.sum(axis=1) - 100) < 1).all())

    def signs(pair: tuple[int, int]) -> int:
        row, column = pair
        one, other = (str(label).casefold() for label in (left.labels[row], top.labels[column]))
        alike = not re.search(r"\d", one) and bool(get_close_matches(one, [other], cutoff=0.8))
        in_its_place = row == column and not sheet.listed
        return alike + in_its_place + typed * (1 + int(numbers[row].argmax() == column))

    row, column = max(product(rows[:20], columns[:20]), key=signs)
    if signs((row, column)):
        raise sheet.error(
            f"row {left.name(row)} and column {top.name(column)} could be one state or two. "
            "If one, spell them alike; if two, give each a row and a column. Or list the "
            "states in `states`."
        )


def _all_states(left: States, top: States, by_rows: bool) -> States:
    """The states of both edges, in the order of the rows unless the columns list more."""
    leading, other = (left, top) if by_rows and len(left) >= len(top) else (top, left)
    matched = {label: leading.find(label) for label in other.labels}
    exact = {
        code
        for label, code in matched.items()
        if code is not None and leading.labels[code] == label
    }
    extra = [
        label
        for label, code in matched.items()
        if code is None or (by_rows and code in exact and leading.labels[code] != label)
    ]
    return States([*leading.labels, *extra])


def match_single_states(sheet: Sheet, states: States | None = None) -> Edges:
    """The edges of a table whose rows may not be histories."""
    edges = match_edges(sheet, states)
    if edges.order != 1:
        raise sheet.error("its rows must be single states.")
    return edges
