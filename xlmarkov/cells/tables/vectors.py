"""A value for each state: label and value pairs, or bare numbers in state order."""

import re
from dataclasses import replace

import numpy as np

from xlmarkov.cells.block import Block, Range, as_block
from xlmarkov.cells.tables.edges import match_single_states
from xlmarkov.cells.tables.finding import read_sheet
from xlmarkov.cells.tables.totals import ends_with_total
from xlmarkov.cells.values.cell import Cell, Kind, could_head, quoted
from xlmarkov.cells.values.labels import States
from xlmarkov.cells.values.probabilities import rescaled_rows
from xlmarkov.cells.values.scalars import Bounds, is_single, read_number
from xlmarkov.core.arrays import Floats, first, floats, ints


def read_pairs(source: Range, states: States | None = None) -> tuple[list[Cell], Floats]:
    """Labels and their values, from two columns or two rows."""
    block = as_block(source)
    if block.left is not None and block.shape[1] == 1:
        return _without_total(block.left, block.numbers(blank=np.nan)[:, 0], states)
    if block.top is not None and block.shape[0] == 1 and not (block.kinds == Kind.TEXT).any():
        return _without_total(block.top, block.numbers(blank=np.nan)[0], states)
    block = block.trimmed()
    if _along_rows(block, states):
        block = block.flipped()
    if block.shape[1] != 2:
        raise block.error("give two columns: labels, and their values.")
    while block.shape[0] > 1 and _is_heading(block, states):
        block = block.part(slice(1, None))
    values = block.part(slice(None), slice(1, 2)).numbers(blank=np.nan)[:, 0]
    labelled = np.isin(block.kinds[:, 0], (Kind.NUMBER, Kind.TEXT, Kind.DATE))
    if (orphans := ~labelled & ~np.isnan(values)).any():
        raise block.error("a value has no label. Name its state.", 2 * first(orphans))
    return _without_total(block.values[labelled, 0].tolist(), values[labelled], states)


def _without_total(
    labels: list[Cell], values: Floats, states: States | None
) -> tuple[list[Cell], Floats]:
    if ends_with_total(labels, values[:, None], states):
        return labels[:-1], values[:-1]
    return labels, values


def _along_rows(block: Block, states: States | None) -> bool:
    if block.shape != (2, 2):
        return block.shape[0] == 2
    text = block.kinds == Kind.TEXT
    if text.any() or states is None:
        return bool(text[0, 1] and not text[1, 0] and _known(block.values[0], states))
    return _known(block.values[0], states) and not _known(block.values[:, 0], states)


def _known(cells: Cell, states: States | None) -> bool:
    if states is None:
        return True
    codes = [states.find(cell) for cell in cells]
    return None not in codes and len(set(codes)) == len(codes)


def _is_heading(block: Block, states: States | None) -> bool:
    label, value = block.kinds[0]
    is_state = states is not None and states.find(block.values[0, 0]) is not None
    wordy = value == Kind.BLANK or could_head(block.values[0, 1])
    return not is_state and label != Kind.NUMBER and wordy


def _headless_column(block: Block) -> Block:
    column = block.flipped() if block.shape[0] == 1 else block
    headed = column.shape[0] > 1 and could_head(column.values[0, 0])
    return column.part(slice(int(headed), None))


def read_vector(source: Range, states: States, absent: float = 0.0) -> Floats:
    """The value of each state; `absent` for those left out or blank."""
    block = as_block(source)
    counted = block.frame is not None and block.left is None and block.shape == (len(states), 1)
    if counted and set(states.labels) == set(range(len(states))):
        block = replace(block, left=list(range(len(states))))  # A Series' 0, 1, 2 are labels.
    if block.left is None and min(block.shape) == 1 and not _is_one_pair(block, states):
        return _bare_numbers(block, states, absent)
    vector, seen = np.full(len(states), absent), set()
    for label, value in zip(*read_pairs(block, states)):
        if (code := states.code(label, block.name)) in seen:
            raise block.error(f"the label {quoted(label)} is repeated. Keep one.")
        seen.add(code)
        vector[code] = absent if np.isnan(value) else value
    return vector


def _is_one_pair(block: Block, states: States) -> bool:
    if block.top is not None:
        return block.shape[1] > 1
    return block.shape == (1, 2) and (block.kinds[0, 0] == Kind.TEXT or len(states) != 2)


def _bare_numbers(block: Block, states: States, absent: float) -> Floats:
    if states.textual:
        raise block.error(
            "the states are named, so bare numbers could be in the wrong order. "
            "Give two columns: labels, and their values."
        )
    column = _headless_column(block)
    values = column.numbers(blank=absent)[:, 0]
    if len(values) < len(states) or (column.kinds[len(states) :] != Kind.BLANK).any():
        raise block.error(f"it has {len(values)} values for {len(states)} states. Give one each.")
    return values[: len(states)]


def read_amounts(source: Range, states: States, allow_none: bool = False) -> Floats:
    """How much starts in each state: one state's label, or a vector of shares or head counts."""
    block = as_block(source)
    if block.shape == (1, 1) and block.left is None:
        return np.asarray(np.eye(1, len(states), states.code(block.values[0, 0], block.name))[0])
    amounts = read_vector(block, states)
    if (amounts < 0).any():
        raise block.error(f"the value of {states.name(first(amounts < 0))} is negative. Mend it.")
    if not amounts.any() and not allow_none:
        raise block.error("every value is 0. Give at least one state a positive value.")
    return amounts


def read_law(source: Range, states: States) -> Floats:
    """A probability for each state. Head counts and percentages become shares."""
    amounts = read_amounts(source, states)
    if rescaled_rows(amounts[None])[2][0] and amounts.sum() < 2:
        raise as_block(source).error(f"it sums to {amounts.sum():.10g}, not 1. Mend it.")
    return amounts / float(amounts.sum())


def read_numbers(source: Range, bounds: Bounds | None = None) -> Floats:
    """One number, or a row or column of them, perhaps under a heading."""
    block = as_block(source).trimmed()
    block = block.flipped() if block.shape[0] == 1 else block
    if block.shape[1] != 1:
        raise block.error("it has several rows and columns. Give one row or column of numbers.")
    while block.shape[0] > 1 and (
        block.kinds[0, 0] == Kind.BLANK or could_head(block.values[0, 0])
    ):
        block = block.part(slice(1, None))
    if block.shape == (1, 1) and re.fullmatch(r"\d+,\d{2,}00", str(block.values[0, 0]).strip()):
        block.refuse(np.ones((1, 1), bool), "could be one number or two. Give each its own cell.")
    numbers = block.numbers()[:, 0]
    if bounds:
        block.refuse(np.array([x not in bounds for x in numbers]), f"is not a number {bounds}.")
    return numbers


def read_tally(source: Range) -> Floats:
    """Amounts for 0, 1, 2, ...: bare and in that order, or beside their numbers."""
    block = as_block(source)
    if block.left is None and (min(block.shape) == 1):
        amounts = _headless_column(block).numbers(blank=0.0)[:, 0]
    else:
        labels, values = read_pairs(block)
        counts = [read_number(label, block.name, Bounds(0, 1e6), whole=True) for label in labels]
        if len(set(counts)) < max(len(counts), 1):
            raise block.error("each number must be listed once.")
        amounts = floats(np.bincount(ints(counts), np.nan_to_num(values)))
    if (amounts < 0).any():
        raise block.error(f"the entry for {first(amounts < 0)} is negative. Mend it.")
    return floats(amounts)


def read_move_values(source: Range, chain_states: States, bare: bool, absent: float) -> Floats:
    """A value for each move: a table, a vector by the state entered, or one number for all."""
    block, size = as_block(source), len(chain_states)
    if is_single(block):
        return np.full((size, size), read_number(block, block.name))
    square = block.shape == (size, size) and not (block.kinds == Kind.TEXT).any()
    pairs = 2 in block.with_edges().shape and not (square and (bare or size > 2 or block.top))
    if min(block.shape) == 1 or (
        pairs and (not square or _known(block.values[:, 0], chain_states))
    ):
        return np.tile(read_vector(block, chain_states, absent), (size, 1))
    sheet = read_sheet(block, chain_states)
    edges = match_single_states(sheet, chain_states)
    return floats(edges.spread(sheet.numbers(), absent))
