"""Panels with a sequence in each row, or in each column."""

import re
from dataclasses import replace

import numpy as np

from xlmarkov import limits
from xlmarkov.cells.block import Block
from xlmarkov.cells.records.rows import Records
from xlmarkov.cells.records.steps import Steps, as_steps
from xlmarkov.cells.values import words
from xlmarkov.cells.values.cell import Cell, Kind, interpret, quoted
from xlmarkov.cells.values.dates import spells_date, spells_time
from xlmarkov.cells.values.labels import Coded
from xlmarkov.core.arrays import first, objects


def with_ids_apart(records: Records) -> Records:
    """A first column that is headed as ids are, or not at all, is no step."""
    data = records.data
    if "ids" in records.companions or not data.top or data.shape[1] < 3:
        return records
    if not words.mentions(data.top[0], words.IDS) and interpret(data.top[0])[0] != Kind.BLANK:
        return records
    ids = replace(data.column(0), name="ids")
    return replace(records, data=data.without([0]), companions=records.companions | {"ids": ids})


def has_one_row_an_id(records: Records) -> bool:
    members = records.members
    return bool(members.max() + 1 == np.count_nonzero(members >= 0))


def timed_headings(headings: list[Cell] | None) -> list[bool]:
    """Which headings are times: 2021, Jan 2024, or `wave 2` among other waves."""
    if not headings:
        return []
    headings = _without_shared_words(headings)
    return [interpret(h)[0] == Kind.NUMBER or spells_time(h, headings[-1]) for h in headings]


def _without_shared_words(headings: list[Cell]) -> list[Cell]:
    """The dates in headings such as `Status Mar-23`; any others as they are."""
    if len(headings) < 2 or not all(isinstance(h, str) for h in headings):
        return headings
    parts = [re.split(r"[\s_()]+", heading.strip(" )")) for heading in headings]
    for end in (0, -1):
        while (
            not all(spells_date(" ".join(each)) for each in parts)
            and all(len(each) > 1 and each[end] == parts[0][end] for each in parts)
            and parts[0][end].isalpha()
        ):
            parts = [each[:-1] if end else each[1:] for each in parts]
    dates: list[Cell] = [" ".join(each) for each in parts]
    return (
        dates if all(map(spells_date, dates)) and not all(map(spells_date, headings)) else headings
    )


def steps_along_rows(records: Records, by_heading: bool) -> Steps:
    """Each row's cells as steps. Headings that are times put them in order."""
    data, (height, width) = records.data, records.data.shape
    if "ids" in records.companions and not has_one_row_an_id(records):
        members = records.members
        row = first((members >= 0) & (np.diff(np.maximum.accumulate(members), prepend=-1) == 0))
        ids = records.companions["ids"]
        problem = "is repeated, but each row is a whole sequence. Give each row its own id."
        raise ids.error(f"{quoted(ids.values[row, 0])} {problem}", row)
    one = Steps(records, np.array([0, width]))
    if by_heading and data.top and all(timed_headings(data.top)):
        above = np.array([records.preamble.rows - 1]).clip(0)
        places = (data.places[1] if data.places else range(width), above)
        times = Block(
            data.name,
            objects(_without_shared_words(data.top))[:, None],
            places=places,
            transposed=True,
        )
        one = as_steps(Records(times, {"times": times}))
    return repeated(one, records, height)


def repeated(one: Steps, records: Records, count: int) -> Steps:
    """The steps of one sequence, for each of `count`."""
    length, slots = int(one.bounds[-1]), None
    limits.require("times", length * count, limits.RECORDS, "steps", "Check for a mistyped time.")
    if one.slots is not None:
        starts = length * np.arange(count)[:, None]
        slots = np.where(one.slots < 0, -1, starts + one.slots).ravel()
    return Steps(records, length * np.arange(count + 1), slots, one.step, one.reordered, True)


def refuse_strays(data: Block, coded: Coded) -> None:
    """A line of ids, dates or ages among the states would be counted as a step."""
    codes = coded.codes.reshape(data.shape)
    height, width = data.shape
    firsts = codes[:, 0]
    distinct = height >= 3 and len(np.unique(firsts)) == height
    if width > 1 and distinct and np.isin(firsts, codes[:, 1:]).mean() < 0.5:
        raise data.error(
            "each sequence starts with a different label, like an id or a heading. Leave those "
            "out of the range. Or name their column as `ids`. Or list the states in `states`."
        )
    if not 2 < width < 1000 or height < 3 or all(timed_headings(data.top) or [False]):
        return
    present = np.zeros((width, len(coded.states) + 1), bool)
    present[np.arange(width), codes] = True
    present = present[:, :-1]
    alone = ~(present & (present.sum(axis=0) > 1)).any(axis=1) & (present.sum(axis=1) > 1)
    if alone.any():
        raise data.error(
            "this column shares no state with the others. Leave it out of the range. If it is a "
            "step, list the states in `states`.",
            first(alone),
        )
