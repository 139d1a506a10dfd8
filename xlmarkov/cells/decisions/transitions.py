"""A matrix whose cells may be expressions, or a stack of them, or any model of states."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np

from xlmarkov import limits
from xlmarkov.cells.block import Block, Range, as_range
from xlmarkov.cells.decisions.language import CLOCKS
from xlmarkov.cells.models.blocks import is_model
from xlmarkov.cells.models.kinds import Process, varying_in
from xlmarkov.cells.tables.edges import match_edges
from xlmarkov.cells.tables.finding import read_sheets, refuse_groups
from xlmarkov.cells.tables.lists import list_of_moves
from xlmarkov.cells.tables.sheet import Sheet
from xlmarkov.cells.values.cell import Kind
from xlmarkov.cells.values.labels import States, encode
from xlmarkov.cells.values.probabilities import rescaled_rows
from xlmarkov.cells.values.words import word
from xlmarkov.cells.values.written import Written, is_unclear_number, written

type Row = dict[int, Written]
"""The cell of each state that can come next. A row that is left out stays where it is."""


@dataclass(frozen=True)
class Expressions:
    """Cycle k follows the kth of the `layers`, and the last repeats."""

    states: States
    layers: list[dict[int, Row]]
    rest: frozenset[str]
    """The words for the rest of a row."""

    @property
    def origins(self) -> States:
        return self.states

    def is_rest(self, cell: Written) -> bool:
        return len(cell.tokens) == 1 and not self.rest.isdisjoint(cell.names)

    def cells(self) -> Iterator[Written]:
        rows = (row for layer in self.layers for row in layer.values())
        return (cell for row in rows for cell in row.values() if not self.is_rest(cell))


def read_transitions(source: Range, names: Collection[str] = ()) -> Process | Expressions:
    """A `Process`, if every entry is a number. `names` are those that the model defines."""
    given, rest = as_range(source), frozenset({"rest", "c"}.difference(names))
    if isinstance(given, Block) and (listed := _listed(given)):
        return Expressions(*listed, rest)
    blocks = [given] if isinstance(given, Block) else given.layers
    bare = [_bare(block, {*names, *rest, *CLOCKS}) for block in blocks]
    sheets = list(filter(None, bare)) if all(bare) else read_sheets(given)
    refuse_groups(given, sheets)
    if any(map(is_model, sheets)) or not any(sheet.has_text for sheet in sheets):
        return varying_in(sheets)
    limits.require_expressions(given.name, sum(math.prod(sheet.shape) for sheet in sheets))
    states = match_edges(sheets[0]).states
    return Expressions(states, [_layer(sheet, states) for sheet in sheets], rest)


def _bare(block: Block, names: set[str]) -> Sheet | None:
    """Expressions look like labels, so the corner says whether there are any."""
    if block.numeric or block.top or block.left or (block.kinds[1:, 1:] > Kind.TEXT).any():
        return None
    block = block.trimmed()
    if block.shape[0] != block.shape[1] or block.kinds[0, 0] not in (Kind.NUMBER, Kind.TEXT):
        return None
    corner = written(block, 0, 0)
    if corner and corner.names.keys() <= names and (block.kinds == Kind.TEXT).any():
        # A corner such as 0 may stand above labels.
        down, across = (list(map(word, edge[1:])) for edge in (block.values.T[0], block.values[0]))
        if corner.names or not (all(down) and set(down) == set(across) and set(down) - names):
            return Sheet(block, np.arange(block.shape[0]), np.arange(block.shape[1]))
    return None


def _layer(sheet: Sheet, states: States) -> dict[int, Row]:
    edges = match_edges(sheet, states)
    if edges.order != 1:
        raise sheet.error("with expressions, each row must be one state. For memory, use stay.")
    layer = {}
    for origin, row in zip(edges.histories[:, 0].tolist(), sheet.rows.tolist()):
        cells = (written(sheet.block, row, column) for column in sheet.columns.tolist())
        entries = {
            end: cell
            for end, cell in zip(edges.columns.tolist(), cells)
            if cell and cell.number != 0
        }
        if not entries:
            raise sheet.error(
                f"row {states.name(origin)} is empty. If it is never left, put 1 in it."
            )
        layer[origin] = _without_rounding(entries)
    return layer


def _without_rounding(row: Row) -> Row:
    """A row of plain numbers is rescaled where rounding explains its sum, as in any matrix."""
    numbers = [cell.number for cell in row.values() if cell.number is not None]
    if len(numbers) < len(row) or not 1e-15 < abs(sum(numbers) - 1) < 0.5:
        return row
    mended = rescaled_rows(np.array([numbers]))[0][0].tolist()
    return {end: Written(c.block, c.index, x) for (end, c), x in zip(row.items(), mended)}


def _listed(given: Block) -> tuple[States, list[dict[int, Row]]] | None:
    """A list of from, to and expression."""
    block = None if given.numeric else list_of_moves(given)
    if block is None:
        return None
    texts = block.values[block.kinds[:, 2] == Kind.TEXT, 2]
    if all(is_unclear_number(str(text)) for text in texts):
        return None
    limits.require_expressions(block.name, block.shape[0])
    codes, states, _ = encode(block.part(slice(None), slice(2)), None)
    layer: dict[int, Row] = {}
    for k, (origin, end) in enumerate(codes.reshape(-1, 2).tolist()):
        if (cell := written(block, k, 2)) is None:
            continue
        if min(origin, end) < 0:
            raise cell.error("its origin or its destination is blank. Write both in every row.")
        if layer.setdefault(origin, {}).setdefault(end, cell) is not cell:
            raise cell.error("this transition is listed twice. Keep one.")
    origins = [word(states.labels[origin]) for origin in layer]
    for code, label in enumerate(states.labels):
        if code not in layer and (near := get_close_matches(word(label), origins, 1, 0.75)):
            raise given.error(
                f'{states.name(code)} is never left, and could be "{near[0]}" mistyped. Mend it; '
                "or add a row in which it stays, with chance 1."
            )
    return states, [{origin: _without_rounding(row) for origin, row in layer.items()}]
