"""Paths written in one cell each, such as `search > mail > direct`."""

import re
from dataclasses import replace

import numpy as np

from xlmarkov.cells.block import Block, as_block, factorize
from xlmarkov.cells.records.headings import HEADING_REMEDY
from xlmarkov.cells.records.rows import Records, read_records
from xlmarkov.cells.records.steps import Steps
from xlmarkov.cells.source import Source
from xlmarkov.cells.values import words
from xlmarkov.cells.values.cell import Cell, Kind, as_label, interpret, quoted, tidy
from xlmarkov.cells.values.labels import Coded, States, encode
from xlmarkov.core.arrays import first, ints, objects
from xlmarkov.errors import InputError

_ARROW = r"\s*(?:-+>|=>|[→⇒➔➜»])\s*|\s+>+\s+"
_SEPARATORS = [re.compile(each) for each in (_ARROW, ">+", r"\|", ";", ",")]


def split_paths(cells: list[Cell]) -> list[list[Cell]]:
    """Each cell's steps. The cells together show what separates them."""
    texts = [tidy(cell) for cell in cells if isinstance(cell, str)]
    mark = next((each for each in _SEPARATORS if any(map(each.search, texts))), _SEPARATORS[0])
    return [mark.split(tidy(cell)) if isinstance(cell, str) else [cell] for cell in cells]


def look_like_paths(labels: list[Cell], marks: str = "[>→]") -> bool:
    """Whether labels are joined from steps that they share, as no names of states are."""
    marked = [label for label in labels if isinstance(label, str) and re.search(marks, label)]
    paths = [path for path in split_paths(marked) if len(path) > 1 and all(path)]
    later = {step for path in paths for step in path[1:]}
    return not later.isdisjoint([*labels, *(path[0] for path in paths)])


def read_path_records(source: Source, states: States | None) -> Records:
    # A path is never a heading, however rare it is, and nor is a state that other paths visit.
    block = as_block(source.data)
    cells = [] if block.typed else factorize(block.values.ravel().tolist())[0]
    joined = [(cell, *path) for cell, path in zip(cells, split_paths(cells)) if len(path) > 1]
    known = {as_label(text) for texts in joined for text in texts} | {
        *(states or States([])).labels
    }
    records = read_records(source, States(known))
    if (above := records.preamble.rows) > 1 and records.preamble.guessed and not states:
        title = block.values[above - 2, 0]
        if title is not None and 0 < len(str(title).split()) < 3:
            raise block.error(
                f"{quoted(block.values[above - 1, 0])} could be a heading under a title, or a "
                f"path. {HEADING_REMEDY}"
            )
    return _path_column(records) if records.data.shape[1] > 1 else records


def _path_column(records: Records) -> Records:
    """Among several columns, the one of joined paths; or all, if each holds a step."""
    data = records.data
    columns = [factorize(cells.tolist())[0] for cells in data.values[:10_000].T]
    joined = [k for k, cells in enumerate(columns) if look_like_paths(cells, "[>→,;|]")]
    joined = joined or [k for k, cells in enumerate(columns) if re.search(_ARROW, str(cells))]
    for k, heading in enumerate(data.top or ()):
        for name, usual in (("conversions", words.CONVERSIONS), ("nulls", words.NULLS)):
            counts = words.mentions(heading, usual | {name}) and k not in joined
            if counts and name not in records.companions:
                raise data.error(
                    f"column {quoted(heading)} is no step. Leave it out. Or name it as `{name}`."
                )
    if len(joined) == 1:
        return replace(records, data=data.column(joined[0]))
    kinds = data.part(slice(10_000)).kinds
    if joined or ((kinds == Kind.TEXT).any() and (kinds == Kind.NUMBER).all(axis=0).any()):
        raise data.error("not all its columns are steps of a path. Select only those that are.")
    return records


def encode_paths(records: Records, states: States | None) -> tuple[Coded, Steps]:
    data = records.data
    cells, place = factorize(data.values[:, 0].tolist())
    for k, cell in enumerate(cells):
        if interpret(cell)[0] == Kind.ERROR:
            raise data.not_a_number(first(place == k))
    paths = split_paths(cells)
    steps = {tidy(step) for path in paths for step in path if isinstance(step, str)}
    others = "[>|;,]" if max(map(len, paths)) > 1 else r"\s[-/]\s"
    for step in sorted(steps):
        pieces = {tidy(piece) for piece in re.split(others, step)}
        if len(pieces) > 1 and pieces & steps and not (states and states.find(step) is not None):
            raise data.error(
                f"{quoted(step)} could be one step or several. Separate all steps in one way, "
                "like a > b > c. Or list the states in `states`."
            )
    lengths = ints([len(path) for path in paths])
    every_step = Block(data.name, objects(step for path in paths for step in path)[:, None])
    try:
        codes, states, complete = encode(every_step, states, names=True)
    except InputError as error:
        raise data.error(error.whole.partition(": ")[2]) from None
    bounds = np.concatenate([[0], np.cumsum(lengths[place])])
    shifts = (np.cumsum(lengths) - lengths)[place] - bounds[:-1]
    codes = codes[np.arange(bounds[-1]) + np.repeat(shifts, lengths[place])]
    return Coded(codes, states, complete), Steps(records, bounds, whole_rows=True)
