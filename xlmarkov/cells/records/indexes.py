"""What a pandas index says about records: which rows go together, their ids and their times."""

import contextlib
from dataclasses import replace
from typing import Any

import numpy as np

from xlmarkov.cells import frames
from xlmarkov.cells.block import Block, as_block
from xlmarkov.cells.values import words
from xlmarkov.cells.values.cell import Cell, quoted
from xlmarkov.cells.values.dates import spells_date


def level_named(data: Block, name: Cell, argument: str) -> Block | None:
    """The level of the index that has this name, as a column."""
    if data.frame is not None:
        for k, own in enumerate(data.frame.index.names):
            if own is not None and words.word(str(own)) == words.word(str(name)):
                return _level(data, k, argument)
    return None


def _level(data: Block, k: int, argument: str) -> Block:
    index = data.frame.index
    return as_block(index.get_level_values(k).to_series(index), argument)


def aligned(data: Block, companions: dict[str, Block]) -> dict[str, Block]:
    """Each Series with its rows matched to the data's, by index."""
    indexed = [block for block in companions.values() if block.frame is not None]
    lead = data if data.frame is not None or not indexed else indexed[0]
    matched = dict(companions)
    for block in indexed:
        ours, theirs = lead.frame.index, block.frame.index
        if ours is theirs or ours.equals(theirs):
            continue
        rows = np.full(len(ours), -1)
        if lead is data and theirs.is_unique and theirs.nlevels == ours.nlevels:
            rows = theirs.get_indexer(ours)
        if (rows < 0).any():
            raise block.error(
                f"its index does not match that of {lead.name}, row for row. Take both from one "
                "frame; or, to pair them by position, pass .to_numpy() of each."
            )
        matched[block.name] = replace(block.part(rows), left=None)
        if block.name == "ids" and "times" not in companions and _sorted_by(block.frame, ours):
            turns = block.frame.groupby(block.values[:, 0], dropna=False).cumcount()
            matched["times"] = as_block(turns.iloc[rows], "times")
    return matched


def _sorted_by(ids: Any, index: Any) -> bool:
    """Whether an index is just what pandas' default sort by id leaves. That sort scrambles each
    id's rows, and so their order is the one that the ids still have."""
    if ids.ndim > 1 or len(ids) != len(index) or index.dtype.kind != "i" or holds_times(index):
        return False
    with contextlib.suppress(TypeError):  # Ids of mixed types cannot have been sorted.
        return any(ids.sort_values(ascending=up).index.equals(index) for up in (True, False))
    return False


def holds_times(level: Any) -> bool:
    if level.dtype.kind in "Mm" or level.dtype.name.startswith("period"):
        return True
    if words.mentions(level.name, words.TIMES):
        return True
    return level.dtype.kind == "O" and all(map(spells_date, [*level[:2], *level[-1:]]))


def _refuse_doubtful_years(data: Block, index: Any) -> None:
    if (np.diff(index) != 1).any():
        raise data.error(
            'its index could be years, or what is left of row numbers. Name it "year"; or set '
            '`times` to "rows".'
        )


def _could_be_years(level: Any) -> bool:
    unnamed = level.dtype.kind == "i" and level.name is None and len(level) > 2
    return bool(unnamed and level.min() >= 1700 and level.max() <= 2200)


def from_index(data: Block, given: set[str]) -> dict[str, Block]:
    """The ids and times in the data's index, unless they were `given`."""
    if data.frame is None or frames.is_default(index := data.frame.index):
        return {}
    levels = [index.get_level_values(k) for k in range(index.nlevels)]
    timed = [k for k, level in enumerate(levels) if holds_times(level)]
    if len(levels) == 2 and _could_be_years(levels[0]) and not timed:
        timed = [0, 1] if levels[1].dtype.kind == "i" and levels[1].isin(range(1, 54)).all() else []
    if len(levels) == 1 and _could_be_years(index) and "times" not in given:
        _refuse_doubtful_years(data, index)
    if len(levels) == 2 and not timed:
        timed = [int(levels[1].dtype.kind in "iuf" or levels[0].dtype.kind not in "iuf")]
        if words.mentions(levels[1].name, words.IDS):
            timed = [0]
    others = [k for k in range(len(levels)) if k not in timed]
    found = {}
    if timed and "times" not in given:
        parts = [_level(data, k, "times") for k in timed]
        found["times"] = parts[0]
        if len(parts) > 1:
            values = np.hstack([part.values.astype(object) for part in parts])
            found["times"] = Block("times", values, [levels[k].name for k in timed], typed=True)
    if "ids" in given or not others:
        return found
    if len(others) > 1:
        raise data.error("its index has several levels besides a time. Name one of them as `ids`.")
    if timed or words.mentions(index.name, words.IDS):
        # One row to an id is no panel: such an index only numbers the rows.
        repeats = bool(timed) or not index.is_unique or data.shape[1] > 1
        return found | ({"ids": _level(data, others[0], "ids")} if repeats else {})
    if index.name is not None and not index.is_unique and "times" not in given:
        raise data.error(
            f"its index {quoted(index.name)} repeats, as ids do. Name it as `ids`; or, for one "
            'sequence, set `times` to "rows".'
        )
    return found
