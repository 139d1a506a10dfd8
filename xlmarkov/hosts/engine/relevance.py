"""Which of a workbook's formulas have to do with xlmarkov's."""

import numpy as np

from xlmarkov.hosts.engine.areas import Area
from xlmarkov.hosts.engine.book import CellFormula
from xlmarkov.hosts.engine.calculation import Calculation
from xlmarkov.hosts.engine.references import mentions
from xlmarkov.hosts.engine.syntax import Parsed


def ours_and_dependants(calculation: Calculation) -> set[CellFormula]:
    """A mention counts as much as a reading: a formula may fail before it reads anything."""
    book = calculation.book
    numbers = {formula: k for k, formula in enumerate(book.formulas)}
    found = np.zeros(len(numbers), bool)
    readers: dict[Area, list[int]] = {}
    for formula, result in calculation.results.items():
        for each in (*result.reads, *mentions(book, formula.parsed, formula.area)):
            if isinstance(each, Parsed):
                found[numbers[formula]] |= each.ours
            else:
                readers.setdefault(each, []).append(numbers[formula])
    count = 0
    while count < (count := int(found.sum())):
        for area in list(readers):  # In the order of calculation, so one sweep finds nearly all.
            if found[calculation.places.within(area)].any():
                found[readers.pop(area)] = True
    return {formula for formula, k in numbers.items() if found[k]}


def with_feeders(calculation: Calculation, formulas: set[CellFormula]) -> set[CellFormula]:
    every = calculation.book.formulas
    found = np.array([formula in formulas for formula in every])
    stack, seen = list(formulas), set[Area]()
    while stack:
        for area in set(calculation.results[stack.pop()].reads) - seen:
            seen.add(area)
            numbers = calculation.places.within(area)
            stack += [every[k] for k in numbers[~found[numbers]]]
            found[numbers] = True
    return {formula for formula, wanted in zip(every, found) if wanted}
