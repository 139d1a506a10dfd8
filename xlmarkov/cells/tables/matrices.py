"""Transition matrices: checked, and repaired only where rounding explains the gap."""

from dataclasses import dataclass

import numpy as np

from xlmarkov.cells.models.blocks import ModelBlock, is_model, split_model
from xlmarkov.cells.tables.edges import match_edges
from xlmarkov.cells.tables.sheet import Sheet
from xlmarkov.cells.values.cell import Kind, quoted
from xlmarkov.cells.values.labels import States
from xlmarkov.cells.values.probabilities import explained_by_rounding, rescaled_rows
from xlmarkov.cells.values.words import word
from xlmarkov.core.arrays import Floats, Ints, first, floats


@dataclass(frozen=True)
class Chain:
    """Row h of `matrix` is the law of the next state after `histories[h]`."""

    states: States
    matrix: Floats
    histories: Ints
    bare: bool = False
    repair: float = 0.0
    """The largest gap between a row's sum and 1, before rescaling."""
    model: ModelBlock | None = None

    @property
    def order(self) -> int:
        return int(self.histories.shape[1])


def chain_of(sheet: Sheet, states: States | None = None, undefined_rows: bool = False) -> Chain:
    """The chain in a table. With `undefined_rows`, a row never estimated stays NaN."""
    model = split_model(sheet) if is_model(sheet) else None
    sheet = model.transitions if model else sheet
    edges = match_edges(sheet, states)
    entries = _with_rest(sheet) if sheet.has_text else sheet.numbers(undefined=True)
    balanced = (entries < 0).any() and (abs(entries.sum(axis=1)) <= 0.1 * abs(entries).max()).all()
    hint = ' If these are rates, type "rates" in the corner of a labelled table.' * bool(balanced)
    sheet.refuse(entries < 0, f"is negative. Probabilities lie between 0 and 1.{hint}")
    sums = entries.sum(axis=1)
    empty = np.isnan(sums) | (sums == 0)
    if empty.any():
        partly = np.isnan(entries) & (np.nansum(entries, axis=1) > 0)[:, None]
        sheet.refuse(partly, "stands among probabilities. Mend that cell.")
        if not undefined_rows or empty.all():
            raise sheet.error(
                f"row {_row_name(sheet, first(empty))} is undefined: that state was never left. "
                'In MC_MLE or MC_REGRESS, set unvisited to "absorb" or "uniform"; or fill it in.'
            )
    known = entries[~empty] if empty.any() else entries
    rows, repair, wrong = rescaled_rows(known)
    if wrong.any():
        row = int(np.flatnonzero(~empty)[first(wrong)])
        raise sheet.error(
            f"row {_row_name(sheet, row)} sums to {sums[row]:.10g}, not 1 (or 100 in every row). "
            f"{'Mend the row.' if model else _cause(known)}"
        )
    if empty.any():
        entries = np.full(entries.shape, np.nan)
        entries[~empty] = rows
    matrix = floats(edges.spread(entries if empty.any() else rows))
    histories = edges.histories
    if edges.order == 1:
        histories = np.arange(len(matrix))[:, None]
        if len(entries) < len(matrix):
            rowless = np.setdiff1d(histories, edges.histories)
            matrix[rowless, rowless] = 1.0
    return Chain(edges.states, matrix, histories, sheet.bare, repair, model)


def _with_rest(sheet: Sheet) -> Floats:
    """One cell of a row may be "rest", or heemod's C."""
    rest = np.vectorize(lambda cell: word(cell) in ("rest", "c"))(sheet.pick(sheet.block.values))
    if (other := (sheet.pick(sheet.block.kinds) > Kind.BLANK) & ~rest).any():
        raise sheet.block.not_a_number(sheet.index(other))
    sheet.refuse(rest & (rest.cumsum(axis=1) > 1), "is the second in its row. Keep one.")
    entries = np.nan_to_num(sheet.pick(sheet.block.loose_numbers))
    left = 1 - entries.sum(axis=1, keepdims=True)
    sheet.refuse(rest & (left < -1e-12), "is negative: the others in its row add up to over 1.")
    return floats(np.where(rest, np.maximum(left, 0.0), entries))


def _row_name(sheet: Sheet, row: int) -> str:
    return str(row + 1) if sheet.left is None else quoted(sheet.left[row])


def _cause(entries: Floats) -> str:
    if any(explained_by_rounding(entries.T / whole).all() for whole in (1, 100)):
        return "Its columns do: transpose it, or label it and type to \\ from in the corner."
    if (explained_by_rounding(entries) | explained_by_rounding(entries / 100)).all():
        return "Some rows are in percent and some are not: write them all one way."
    if (entries % 1 == 0).all() and not (abs(entries.sum(axis=1) - 100) < 5).all():
        return "If these are counts, wrap the table in MC_MLE."
    return "Mend the row, or rescale all rows with MC_NORMALIZE."
