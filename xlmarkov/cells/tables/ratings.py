"""A rating matrix, whose states must run from best to worst."""

import re
from itertools import pairwise

import numpy as np

from xlmarkov.cells.block import Range
from xlmarkov.cells.models.kinds import process_in
from xlmarkov.cells.tables.finding import read_sheet
from xlmarkov.cells.tables.matrices import Chain
from xlmarkov.cells.values.cell import Label, spelled
from xlmarkov.cells.values.words import skeleton, word
from xlmarkov.core.arrays import first
from xlmarkov.errors import InputError

_GRADES = {
    grade: rank
    for rank, names in enumerate(
        ["aaa", "aa", "a", "bbb baa", "bb ba", "b", "ccc caa", "cc ca", "c"]
    )
    for grade in names.split()
}
_GRADE = re.compile(r"([a-c]{1,3}) ?([-+123]?)(?:[-/]c{1,3})?")
_NOTCHES = {"+": -1, "1": -1, "": 0, "2": 0, "-": 1, "3": 1}
_WITHDRAWN = ("nr", "wr", "n.r.", "withdrawn", "not rated", "unrated")


def read_ratings(source: Range) -> Chain:
    chain = process_in(sheet := read_sheet(source)).markov()
    for edge in (sheet.left, sheet.top):
        codes = [code for code in map(chain.states.find, edge or ()) if code is not None]
        if codes != sorted(codes):
            raise sheet.error(
                "its rows and columns are in different orders. Put both from best to worst."
            )
    _require_best_to_worst(chain, sheet.block.name)
    return chain


def _require_best_to_worst(chain: Chain, name: str) -> None:
    """A fitted matrix is in alphabetical order, which would give a plausible wrong answer."""
    states, matrix = chain.states, chain.matrix
    reorder = "Put its states in order from best to worst; in a fit, list them so in its states."
    for code, label in enumerate(states.labels):
        if word(label) in _WITHDRAWN:
            raise InputError(f"{name}: {states.name(code)} is no grade. Drop it with MC_NORMALIZE.")
    ranks = [(rank, k) for k, label in enumerate(states.labels) if (rank := _rank(label))]
    for (rank, code), (next_rank, next_code) in pairwise(ranks):
        if next_rank < rank:
            raise InputError(
                f"{name}: {states.name(code)} comes before {states.name(next_code)}. {reorder}"
            )
    numbered = [(skeleton(spelled(x)), re.findall(r"\d+", spelled(x))) for x in states.labels]
    for kind in {kind for kind, numbers in numbered if len(numbers) == 1}:
        order = [int(numbers[0]) for each, numbers in numbered if each == kind]
        if order not in (sorted(order), sorted(order, reverse=True)):
            raise InputError(f"{name}: its numbered grades neither rise nor fall. {reorder}")
    absorbing = (matrix.diagonal() > 0) & (np.count_nonzero(matrix, axis=1) == 1)
    misplaced = absorbing & (np.arange(len(matrix)) > 0 if absorbing[-1] else True)
    if misplaced[:-1].any():
        raise InputError(
            f"{name}: {states.name(first(misplaced))} is never left, but is not last. Put default "
            "last, and repayment first."
        )
    moving = np.flatnonzero(~absorbing)
    if (
        absorbing[-1]
        and len(moving)
        and matrix[moving[0], -1] > matrix[moving[1:], -1].max(initial=-1) >= 0
    ):
        raise InputError(
            f"{name}: its first grade, {states.name(moving[0])}, is the riskiest. {reorder}"
        )


def _rank(label: Label) -> tuple[int, int] | None:
    found = _GRADE.fullmatch(word(label))
    return (_GRADES[found[1]], _NOTCHES[found[2]]) if found and found[1] in _GRADES else None
