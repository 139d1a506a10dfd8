"""Rewards: a vector, or a table with a row for each state or move and a column for each reward."""

import numpy as np

from xlmarkov.cells.block import Block, Range, as_block
from xlmarkov.cells.tables.totals import ends_with_total
from xlmarkov.cells.tables.vectors import read_numbers, read_vector
from xlmarkov.cells.values.cell import Kind, Label, as_label, could_head, quoted
from xlmarkov.cells.values.labels import States
from xlmarkov.cells.values.scalars import Bounds, is_single, read_number
from xlmarkov.cells.values.words import word
from xlmarkov.core.arrays import Floats, ints
from xlmarkov.core.chains.rewards import Rewards
from xlmarkov.errors import InputError

_NO_MOVES = np.empty((0, 2), np.int64)


def read_rewards(source: Range, states: States) -> tuple[Rewards, list[Label]]:
    """The rewards, and their names."""
    given = as_block(source)
    block = given.with_edges().trimmed()
    while (
        block.shape[0] > 2 and (block.kinds[0, 1:] == Kind.BLANK).all() and _is_title(block, states)
    ):
        block = block.part(slice(1, None)).trimmed()
    wordy = any(map(could_head, block.values[0, 1:]))
    of_state = all(states.find(step) is not None for step in states.steps(block.values[0, 0]))
    headed = wordy and not of_state
    sideways = (
        block.shape[0] == 2
        and block.kinds[1, 0] == Kind.NUMBER
        and states.find(block.values[0, 0]) is not None
        and (wordy or block.shape[1] > 2)
    )
    if block.shape[1] == 1 or sideways or (block.shape[0] == 1 and block.kinds[0, 0] != Kind.TEXT):
        vector = read_vector(given, states)[:, None]
        return Rewards(vector, _NO_MOVES, np.empty((0, 1)), np.full(1, np.inf)), ["reward"]
    if not headed and block.shape[1] > 2:
        raise block.error(
            "a table of rewards needs a heading row, and states down its first column."
        )
    if headed:
        block.part(slice(1), slice(1, None)).refuse(
            block.kinds[:1, 1:] == Kind.BLANK, "is no name for a reward."
        )
    names = States.declared(block.values[0, 1:], block.name).labels if headed else ["reward"]
    return _table(block.part(slice(int(headed), None)), states), list(map(as_label, names))


def _is_title(block: Block, states: States) -> bool:
    return block.shape[1] > 1 and states.find(block.values[0, 0]) is None


def _table(block: Block, states: States) -> Rewards:
    values = block.part(slice(None), slice(1, None)).numbers(blank=np.nan)
    if ends_with_total(block.values[:, 0].tolist(), values, states):
        values = values[:-1]
    until = np.full(values.shape[1], np.inf)
    rows: dict[tuple[int, ...], Floats] = {}
    for k, (label, row) in enumerate(zip(block.values[:, 0].tolist(), values)):
        if block.kinds[k, 0] == Kind.BLANK and np.isnan(row).all():
            continue
        if word(label) == "until" and states.find(label) is None:
            until = np.where(np.isnan(row), np.inf, row)
            continue
        steps = states.steps(label)
        for step in steps:
            if states.find(step) is None:
                raise block.error(states.unknown(step), k * block.shape[1])
        key = tuple(states.code(step, block.name) for step in steps)
        if key in rows or len(key) > 2:
            problem = "must be a state or one move, like well > ill, and be listed once."
            raise block.error(f"{quoted(label)} {problem}", k * block.shape[1])
        rows[key] = np.nan_to_num(row)
    by_state = np.array([rows.get((code,), np.zeros(len(until))) for code in range(len(states))])
    moves = [key for key in rows if len(key) == 2]
    by_move = np.reshape([rows[key] for key in moves], (-1, len(until)))
    return Rewards(by_state, ints(moves).reshape(-1, 2), by_move, until)


def read_rates(source: Range, names: list[Label]) -> Floats:
    """A discount rate for each reward: one for all, one each in order, or beside their names."""
    if source is None or is_single(source):
        return np.full(len(names), 0.0 if source is None else read_rate(source))
    block = as_block(source)
    if block.left is None and min(block.shape) == 1:
        rates = read_numbers(block)
        if len(rates) != len(names):
            raise block.error(
                f"it has {len(rates)} rates for {len(names)} rewards. Give one, or one each."
            )
    else:
        rates = read_vector(block, States(names), np.nan)
        if np.isnan(rates).any():
            raise block.error("a reward has no rate. Give each one, even if it is 0.")
    return np.array([read_rate(rate) for rate in rates.tolist()])


def read_rate(source: Range) -> float:
    rate = read_number(source, "discount", Bounds(-1, strict=True))
    if rate > 1:
        raise InputError(
            f"discount: {rate:g} is over 100% a step. For {rate:g}%, write {rate / 100:g}."
        )
    return rate
