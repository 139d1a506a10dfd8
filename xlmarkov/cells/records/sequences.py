"""Observed states: one column with ids and times, or several sequences in another layout."""

from dataclasses import dataclass, replace

import numpy as np

from xlmarkov.cells.block import Block, Range, as_block, factorize, objects
from xlmarkov.cells.records.headings import SAMPLE_ROWS
from xlmarkov.cells.records.rows import Records, as_column, read_records
from xlmarkov.cells.source import Layout, Source
from xlmarkov.cells.values.cell import Kind, as_label, interpret
from xlmarkov.cells.values.labels import States, encode, read_states, split_path
from xlmarkov.core.arrays import Array, Floats, Ints, first, ints
from xlmarkov.core.chains.counting import MISSING, Sequences
from xlmarkov.errors import InputError


@dataclass(frozen=True)
class Observed:
    states: States
    sequences: Sequences
    records: Records
    whole_rows: bool = False
    """Whether each row of the records is a whole sequence, not one step."""

    def per_step(self, per_row: Array, missing: float) -> Array:
        if self.whole_rows:
            return np.repeat(per_row, np.diff(self.sequences.bounds))
        return self.records.arranged(per_row, missing)

    def weights(self, name: str = "weights") -> Floats | None:
        if (block := self.records.companions.get(name)) is None:
            return None
        weights = block.numbers(blank=np.nan, undefined=True)
        block.refuse(weights < 0, "is negative. Weights are 0 or more.")
        self._require_beside_data(block, np.isnan(weights[:, 0]))
        return self.per_step(np.nan_to_num(weights[:, 0]), 0.0)

    def groups(self) -> tuple[Ints, States] | None:
        """Each step's group. Groups with text names keep their order of appearance."""
        if (block := self.records.companions.get("groups")) is None:
            return None
        codes, names = encode(block)
        self._require_beside_data(block, codes < 0)
        if names.textual:
            order = np.argsort(np.unique(codes[codes >= 0], return_index=True)[1])
            names = States(names.labels[code] for code in order)
            codes = np.append(np.argsort(order), MISSING)[codes]
        return self.per_step(codes, MISSING), names

    def _require_beside_data(self, block: Block, absent: Array) -> None:
        if absent.any():
            moves = self.sequences.moves()
            rows = self.per_step(np.where(absent, np.arange(len(absent)), -1), -1)[moves]
            if (rows >= 0).any():
                problem = "it is missing beside a move. Fill in every row."
                raise block.error(problem, int(rows[first(rows >= 0)]))


def read_observed(source: Source, states: States | None = None) -> Observed:
    """Sequences of states. `others` are more columns that go with the data, row for row."""
    data, ids, times, layout = source.data, source.ids, source.times, source.layout
    others, states = tuple(source.beside.values()), states or read_states(source.states)
    if layout is None:
        block = as_block(data)
        if min(block.shape) > 1:
            raise block.error(
                f"it has {block.shape[1]} columns, but this needs the states in order. "
                "Give one column, with `ids` if there are several sequences."
            )
        records = read_records(as_column(block), ids, times, *others, known=states)
        codes, states = encode(records.data, states)
        sequences = Sequences(records.arranged(codes, MISSING), records.bounds, len(states))
        return Observed(states, sequences, records)
    if ids is not None or times is not None:
        raise InputError(f'layout: "{layout}" has no use for ids or times. Leave them out.')
    if layout == "paths":
        return _read_paths(as_column(data), others, states)
    return _read_wide(as_block(data), others, states, layout)


def _read_wide(
    block: Block, others: tuple[Range, ...], states: States | None, layout: Layout
) -> Observed:
    if layout == "pairs" and block.shape[1] != 2:
        raise block.error(
            f"pairs need two columns, from and to, not {block.shape[1]}. "
            "Give a column of counts as `weights`."
        )
    if layout == "columns":
        block = read_records(block, known=states).data.flipped()
        block = replace(block, typed=True)
    records = read_records(block, None, None, *others, known=states)
    codes, found = encode(records.data, states)
    height, width = records.data.shape
    if states is None and layout != "pairs" and height >= 3 and width > 1:
        firsts, rest = codes[::width], codes.reshape(height, width)[:, 1:]
        if len(set(firsts.tolist())) == height and np.isin(firsts, rest).mean() < 0.5:
            raise block.error(
                "each sequence starts with a different label, like an id or a heading. "
                "Leave those out of the range, or list the states in `states`."
            )
    sequences = Sequences(codes, np.arange(height + 1) * width, len(found))
    return Observed(found, sequences, records, whole_rows=True)


def _read_paths(block: Block, others: tuple[Range, ...], states: States | None) -> Observed:
    # A path is never a heading, however rare it is, and nor is a state that other paths visit.
    top = block.values[:SAMPLE_ROWS, 0].tolist()
    visited = {
        step for cell in factorize(block.values[1:, 0].tolist())[0] for step in split_path(cell)
    }
    known = states or States(step for step in visited if isinstance(step, str))
    whole = {as_label(cell) for cell in top if len(split_path(cell)) > 1}
    known = States({*known.labels, *whole})
    records = read_records(block, None, None, *others, known=known)
    cells, place = factorize(records.data.values[:, 0].tolist())
    for k, cell in enumerate(cells):
        if interpret(cell)[0] == Kind.ERROR:
            raise records.data.not_a_number(first(place == k))
    paths = [split_path(cell) for cell in cells]
    if all(len(path) == 1 for path in paths) and any(">" in str(cell) for cell in cells):
        raise block.error('a ">" separates steps only with spaces around it. Write a > b > c.')
    lengths = ints([len(path) for path in paths])
    every_step = Block(block.name, objects(step for path in paths for step in path)[:, None])
    try:
        codes, states = encode(every_step, states)
    except InputError as error:
        raise block.error(str(error).partition(": ")[2]) from None
    bounds = np.concatenate([[0], np.cumsum(lengths[place])])
    shifts = (np.cumsum(lengths) - lengths)[place] - bounds[:-1]
    codes = codes[np.arange(bounds[-1]) + np.repeat(shifts, lengths[place])]
    return Observed(states, Sequences(codes, bounds, len(states)), records, whole_rows=True)
