"""Tells totals from states: by arithmetic first, and by their labels only to break a tie."""

import numpy as np

from xlmarkov.cells.tables.sheet import Sheet
from xlmarkov.cells.values.cell import Cell, as_label, quoted
from xlmarkov.cells.values.labels import States
from xlmarkov.cells.values.words import hints_total, says_subtotal, says_total, word
from xlmarkov.core.arrays import Flags, Floats, first

_NO_ACCIDENT = 1000  # The odds against whole numbers adding up by chance, roughly.


def _misses(parts: Floats, totals: Floats) -> Flags:
    """Where totals are not the sums of the lines of parts, give or take rounding."""
    whole = not (parts % 1).any() and not (totals % 1).any()
    slack = np.where(totals == 100, len(parts) // 2, 0) if whole else 0.002 * abs(totals)
    return np.asarray(abs(parts.sum(axis=0) - totals) > slack)


def _are_chances(rows: Floats) -> bool:
    sums = rows.sum(axis=1)
    slacks = ((1, 0.02), (100, 2))
    return bool(sums.any()) and any((abs(sums[sums > 0] - x) <= gap).all() for x, gap in slacks)


def _could_be_total(label: Cell, states: States | None) -> bool:
    return isinstance(as_label(label), str) and not (states and states.find(label) is not None)


def ends_with_total(labels: list[Cell], values: Floats, states: States | None) -> bool:
    """Whether the last of some labelled lines adds up the others."""
    if len(labels) < 2 or not _could_be_total(labels[-1], states):
        return False
    values = np.nan_to_num(values)
    if _misses(values[:-1], values[-1])[values[-1] != 0].any() or not values[-1].any():
        return False
    # With every state listed above it, the label is no misspelling of one.
    complete = states is not None and len({*map(states.find, labels)} - {None}) == len(states)
    return complete or hints_total(labels[-1])


def without_totals(sheet: Sheet, states: States | None = None) -> Sheet:
    """Check and drop a row and a column of totals, and a pivot table's `(blank)` lines."""
    assert sheet.left is not None and sheet.top is not None
    if sheet.has_text:  # With expressions among the numbers, sums show nothing.
        edges = (sheet.left, sheet.top)
        kept = [
            np.array([not says_total(x) or x in edges[k - 1] for x in edges[k]]) for k in (0, 1)
        ]
        return sheet.keeping(*kept) if all(map(np.any, kept)) else sheet
    numbers = sheet.pick(sheet.block.loose_numbers)
    numbers = np.nan_to_num(numbers) if sheet.block.kinds.any() else numbers
    column = _total_line(sheet, sheet.top, sheet.left, numbers.T, states, False)
    row = _total_line(sheet, sheet.left, sheet.top, numbers, states, True)
    kept = []
    for labels, total in ((sheet.left, row), (sheet.top, column)):
        keep = np.array([k != total and word(label) != "(blank)" for k, label in enumerate(labels)])
        if not keep.any():
            raise sheet.error("it has no states. Select the whole table.")
        kept.append(keep)
    _refuse_subtotals(sheet, sheet.top, sheet.left, numbers.T, kept[1], states)
    _refuse_subtotals(sheet, sheet.left, sheet.top, numbers, kept[0], states)
    return sheet if all(map(np.all, kept)) else sheet.keeping(*kept)


def _refuse_subtotals(
    sheet: Sheet,
    labels: list[Cell],
    across: list[Cell],
    lines: Floats,
    kept: Flags,
    states: States | None,
) -> None:
    """Past a total among the other lines, nothing says which of them are states."""
    for k in np.flatnonzero(kept).tolist():
        if (says_subtotal(labels[k]) or hints_total(labels[k])) and _could_be_total(
            labels[k], states
        ):
            runs = (lines[start:k] for start in range(max(k - 50, 0), k - 1))
            adds_up = lines[k].any() and any(not _misses(run, lines[k]).any() for run in runs)
            stray = labels[k] not in across
            if (adds_up and (stray or says_subtotal(labels[k]))) or (
                stray and says_total(labels[k])
            ):
                raise sheet.error(
                    f"{quoted(labels[k])} is a total among the states. Select only the states, "
                    "with at most one total at the end."
                )


def _total_line(
    sheet: Sheet,
    labels: list[Cell],
    across: list[Cell],
    lines: Floats,
    states: States | None,
    is_row: bool,
) -> int | None:
    """Which of the rows, or of the columns, holds totals: the last or the first."""
    for k in (len(labels) - 1, 0) if len(labels) > 1 else ():
        label, totals, parts = labels[k], lines[k], lines[:-1] if k else lines[1:]
        if not _could_be_total(label, states):
            continue
        misses = _misses(parts, totals)
        if not hints_total(label):
            if not misses.any() and _is_unnamed_total(sheet, label, across, lines, k, is_row):
                return k
        elif totals.any() and not (misses & (totals != 0)).any():
            if says_total(label) or not _is_state(label, across, lines):
                return k
        elif _closes_percentages(parts, totals, across, is_row) or (
            says_total(label) and not totals.any()
        ):
            return k
        elif says_total(label):
            at = first(misses & (totals != 0))
            raise sheet.error(
                f"a total is {totals[at]:g}, but its entries add up to {parts[:, at].sum():g}. "
                "Select the whole table, or leave the totals out."
            )
    return None


def _is_state(label: Cell, across: list[Cell], lines: Floats) -> bool:
    """Whether the same label is on the other edge, where it adds nothing up."""
    twins = [j for j, other in enumerate(across) if as_label(other) == as_label(label)]
    if not twins or len(across) < 2:
        return False
    totals = lines[:, twins[0]]
    misses = _misses(np.delete(lines, twins[0], axis=1).T, totals)
    return bool((misses & (totals != 0)).any() or not totals.any())


def _closes_percentages(parts: Floats, totals: Floats, across: list[Cell], is_row: bool) -> bool:
    """Rows of percentages come with their overall shares below, or their sizes beside them."""
    if not is_row:
        rows = parts.T
        return _are_chances(rows) and not _are_chances(np.column_stack([rows, totals]))
    shares = slice(-1) if hints_total(across[-1]) else slice(None)
    rows, overall = parts[:, shares], totals[shares]
    between = (rows.min(axis=0) <= overall + 1e-9) & (overall <= rows.max(axis=0) + 1e-9)
    named_across = shares != slice(None) or len(parts) >= len(across)
    return named_across and _are_chances(np.vstack([rows, overall])) and bool(between.all())


def _is_unnamed_total(
    sheet: Sheet, label: Cell, across: list[Cell], lines: Floats, k: int, is_row: bool
) -> bool:
    """For a line that adds up the others, under a label that we do not know."""
    totals, rows = lines[k], lines if is_row else lines.T
    if len(lines) < 3 or not totals.any() or _is_state(label, across, lines):
        return False
    if _are_chances(rows):
        return False
    if (totals % 1).any() or _are_chances(np.delete(rows, k, axis=int(not is_row))):
        return True
    if np.log1p(abs(totals)).sum() >= np.log(_NO_ACCIDENT):
        return True
    raise sheet.error(
        f"{quoted(label)} could be a state, or the total of the others. Leave totals out, or "
        'label them "Total". Or list the states in `states`.'
    )
