"""Templates: transition matrices whose entries are expressions in named parameters."""

import numpy as np

from xlmarkov import limits
from xlmarkov.cells.block import Block, Range, as_block
from xlmarkov.cells.data import ChainData, read_data
from xlmarkov.cells.source import Source
from xlmarkov.cells.tables.edges import match_edges
from xlmarkov.cells.tables.finding import read_sheet
from xlmarkov.cells.tables.sheet import Sheet
from xlmarkov.cells.values.arithmetic import Parser
from xlmarkov.cells.values.cell import Kind, as_label, quoted
from xlmarkov.cells.values.labels import States, fold, split_path
from xlmarkov.core.arrays import Array, first
from xlmarkov.core.chains import parametric
from xlmarkov.core.chains.counting import Counts, find_rows
from xlmarkov.core.chains.parametric import Fit, Template
from xlmarkov.errors import InputError


def read_template_for(source: Range, data: Source) -> tuple[ChainData, Counts, Sheet]:
    """A template and its data. A labelled template declares the states and the order."""
    block = as_block(source)
    if _has_edges(block):
        sheet = read_sheet(block)
    else:
        given = read_data(data)
        sheet = template_sheet(block, given.counts())
        if sheet.bare:
            return given, given.evidence(), sheet
    edges = match_edges(sheet)
    given = read_data(data, edges.states)
    return given, given.evidence(edges.order), sheet


def template_sheet(source: Range, counts: Counts) -> Sheet:
    """Expressions look like labels, so the size says whether a template has edges."""
    block = as_block(source)
    if not _has_edges(block):
        for candidate in (block, block.trimmed()):
            if candidate.shape == counts.table.shape:
                return Sheet(candidate, np.arange(len(counts.table)), np.arange(counts.size))
        if has_expressions(block) and not _lists_states(block.trimmed()):
            raise block.error(
                f"it is {block.shape[0]} by {block.shape[1]}, but the counts are "
                f"{len(counts.table)} by {counts.size}. Match them, or label its rows and columns."
            )
    return read_sheet(block)


def _lists_states(block: Block) -> bool:
    """Whether some row lists the same labels as the first column does."""
    left = {fold(as_label(step)) for cell in block.values[1:, 0] for step in split_path(cell)}
    return any({fold(as_label(cell)) for cell in row[1:]} & left for row in block.values[:3])


def _has_edges(block: Block) -> bool:
    return block.top is not None or block.left is not None or "\\" in str(block.values[0, 0])


def has_expressions(source: Range) -> bool:
    """Whether a table has text where no title, edge or footnote could stand."""
    block = as_block(source).trimmed()
    text = block.kinds == Kind.TEXT
    if block.top is not None:
        return bool(text[:, block.left is None :].any())
    heading = first((block.kinds != Kind.BLANK)[:, 1:].all(axis=1)) if block.shape[1] > 1 else 0
    edge = text[heading, 1:]
    bare = edge.any() and not _lists_states(block)
    return bool(text[heading + 1 :, 1:].any() or (bare and block.shape[0] == block.shape[1]))


def fit_template(sheet: Sheet, counts: Counts, states: States) -> tuple[Fit, list[str]]:
    """Read a template over the states of the data, and fit it."""
    template, names = _read_template(sheet, counts, states)
    starts = parametric.feasible_points(template, counts.table)
    rows = states.paths(counts.histories)
    for start in (*starts[:3], starts[0] * (1 + 1e-3 * np.arange(1, len(names) + 1))):
        matrix = template.matrix(start)
        sums = matrix.sum(axis=1)
        slack = np.where(template.varying.any(axis=1), 1e-9, 2e-3)
        wrong = (abs(sums - 1) > slack) & (matrix.any(axis=1) | counts.table.any(axis=1))
        if (wrong := wrong | ((matrix < 0) & ~template.varying).any(axis=1)).any():
            raise sheet.error(
                f"row {quoted(rows[first(wrong)])} must be chances that sum to 1 whatever the "
                "parameters are. Write one entry as 1 minus the others."
            )
    refuse_forbidden(template.matrix(starts[0]) > 0, counts, states, sheet.block.name)
    return parametric.fit(template, counts.table, starts), names


def forbidden_move(possible: Array, counts: Counts, states: States) -> str | None:
    """Words for the first observed move that is not possible."""
    if not (bad := (counts.table > 0) & (possible == 0)).any():
        return None
    row, column = divmod(first(bad), counts.size)
    origin = quoted(states.paths(counts.histories[[row]])[0])
    times = counts.table[row, column]
    return f"the transition from {origin} to {states.name(column)} occurs {times:g} time(s)"


def refuse_forbidden(possible: Array, counts: Counts, states: States, name: str) -> None:
    if move := forbidden_move(possible, counts, states):
        raise InputError(f"{name}: {move}, but it is ruled out here. Allow it, or mend the data.")


def _read_template(sheet: Sheet, counts: Counts, states: States) -> tuple[Template, list[str]]:
    parser, block = Parser(), sheet.block
    zero = parser.number(0.0)
    limits.require_expressions(block.name, sheet.shape[0] * sheet.shape[1])
    outputs = np.full(sheet.shape, zero)
    for (i, j), kind in np.ndenumerate(sheet.pick(block.kinds)):
        at = (sheet.rows[i], sheet.columns[j])
        index = int(at[0] * block.shape[1] + at[1])
        if kind == Kind.NUMBER:
            outputs[i, j] = parser.number(float(block.loose_numbers[at]))
        elif kind == Kind.TEXT:
            try:
                outputs[i, j] = parser.parse(str(block.values[at]))
            except ValueError as error:
                raise block.error(
                    f"{quoted(block.values[at])} cannot be read: {error}. Use numbers, names, "
                    "+ - * / ^, brackets, exp, log and sqrt.",
                    index,
                ) from None
            limits.require(
                block.name, len(parser.names), limits.PARAMETERS, "parameters", "Use fewer."
            )
        elif kind != Kind.BLANK:
            raise block.not_a_number(index)
    limits.require_cells(block.name, len(parser.nodes) * len(parser.names) ** 2 * 10)
    if not (sheet.bare and sheet.shape == counts.table.shape):
        edges = match_edges(sheet, states)
        if edges.order != counts.order:
            raise sheet.error(f"it has order {edges.order}, but data has order {counts.order}.")
        outputs = edges.spread(outputs, zero)
        if edges.order != 1:
            row = find_rows(edges.histories, counts.histories)
            outputs = np.where(row[:, None] >= 0, outputs[row], zero)
    program = parser.program(outputs.ravel())
    shape = (len(outputs), counts.size)
    return Template(program, shape, len(parser.names)), list(parser.names.values())
