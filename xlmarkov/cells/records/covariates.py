"""Covariates: headed columns beside the records. Text is a category."""

from dataclasses import dataclass

import numpy as np

from xlmarkov import limits
from xlmarkov.cells import frames
from xlmarkov.cells.block import Block
from xlmarkov.cells.values.cell import Kind, as_label, could_head, interpret, quoted, spelled
from xlmarkov.cells.values.labels import States, encode
from xlmarkov.core.arrays import Flags, Floats, Ints, first, floats
from xlmarkov.core.regression.design import Design
from xlmarkov.errors import InputError

_MOST_CATEGORIES = 30


@dataclass(frozen=True)
class Covariates:
    """A name for each column of the design: `age`, or `plan=gold`."""

    names: list[str]
    design: Design
    baselines: list[str]
    """The categories that the others are compared with."""


def read_covariates(block: Block | None, rows: Ints, moved: Flags | None = None) -> Covariates:
    """At the rows that a model needs. Other rows may be blank.

    The commonest category is the baseline; among equals, that with most rows that `moved`.
    """
    if block is None:
        return Covariates([], Design.of(np.empty((len(rows), 0))), [])
    if block.top is None or not all(map(_names_column, block.top)):
        raise block.error(
            "each column needs a heading. Select the heading row too, in every range."
        )
    headings = list(map(spelled, States.declared(block.top, block.name).labels))
    needed = np.zeros(block.shape[0], bool)
    needed[rows] = True
    names, columns, baselines = list[str](), list[Floats](), list[str]()
    for k, heading in enumerate(headings):
        column = block.column(k)
        absent = (column.absent | column.undefined)[:, 0]
        if (absent & needed).any():
            raise _missing(column, heading, first(absent & needed))
        if _holds_numbers(column, needed):
            names.append(heading)
            columns.append(column.loose_numbers[rows, 0])
            continue
        codes, levels, _ = encode(column.part(np.flatnonzero(needed)), most=len(needed), names=True)
        remedy = f"Group those of {quoted(heading)}, or leave it out."
        limits.require(block.name, len(levels), _MOST_CATEGORIES, "categories", remedy)
        codes = codes[np.cumsum(needed)[rows] - 1]
        moves = np.bincount(codes, moved, len(levels))
        base = int(np.lexsort((-moves, -np.bincount(codes, minlength=len(levels))))[0])
        labels = [f"{heading}={spelled(level)}" for level in levels.labels]
        others = [code for code in range(len(levels)) if code != base] or [base]
        names += [labels[code] for code in others]
        columns += [floats(codes == code) for code in others]
        baselines.append(labels[base])
    limits.require(block.name, len(names), limits.PARAMETERS, "covariates", "Use fewer.")
    design = Design.of(np.array(columns).T)
    if (spare := design.redundant()) is not None:
        cause = "follows from the columns before it" if np.ptp(columns[spare]) else "never varies"
        raise block.error(
            f"{quoted(names[spare])} {cause}, so it has no effect of its own. Leave it out."
        )
    return Covariates(names, design, baselines)


def _missing(column: Block, heading: str, row: int) -> InputError:
    remedy = "in, or leave that covariate out."
    if column.kinds[row, 0] != Kind.TEXT or (column.kinds == Kind.NUMBER).any():
        return column.error(f"{quoted(heading)} is missing. Fill it {remedy}", row)
    return column.error(
        f"{quoted(column.values[row, 0])} could be a category of {quoted(heading)} or a missing "
        f"value. If a category, give it a longer name. If missing, fill it {remedy}",
        row,
    )


def not_a_value(column: Block, row: int) -> InputError:
    """For a cell among numbers. Clearing it would not help, because a blank is refused too."""
    problem = str(column.not_a_number(row))
    return InputError(problem.replace("Mend or clear that cell.", "Put a number in its place."))


def _names_column(cell: object) -> bool:
    return interpret(cell)[0] == Kind.TEXT and spelled(as_label(cell)) != ""


def _holds_numbers(column: Block, needed: Flags) -> bool:
    """A slip among numbers must not turn them all into categories."""
    kinds = np.where(needed, column.kinds[:, 0], Kind.BLANK)
    if (kinds == Kind.ERROR).any():
        raise column.not_a_number(first(kinds == Kind.ERROR))
    column.refuse(kinds == Kind.DATE, "is a date. Give a number instead, such as an age or a year.")
    if frames.is_categorical(column.frame):
        return False
    numbers, texts = kinds == Kind.NUMBER, kinds == Kind.TEXT
    if numbers.any() and texts.any():
        slips = not all(map(could_head, set(column.values[texts, 0].tolist())))
        if slips or numbers.sum() > texts.sum():
            problem = not_a_value(column, first(texts))
            raise InputError(f"{problem} For categories, start each with a letter.")
    column.refuse(numbers & (abs(column.loose_numbers[:, 0]) > 1e100), "is too large. Rescale it.")
    return not texts.any()
