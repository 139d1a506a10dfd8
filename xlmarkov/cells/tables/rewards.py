"""Rewards: a vector, or a table with a row for each state or move and a column for each reward."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import product
from typing import NamedTuple

import numpy as np

from xlmarkov.cells.block import Block, Range, as_block
from xlmarkov.cells.tables.totals import ends_with_total
from xlmarkov.cells.tables.vectors import read_numbers, read_vector
from xlmarkov.cells.values.cell import Cell, Kind, Label, as_label, could_head, quoted
from xlmarkov.cells.values.labels import States
from xlmarkov.cells.values.scalars import Bounds, is_single, read_number
from xlmarkov.cells.values.words import word
from xlmarkov.cells.values.written import Written, written
from xlmarkov.core.arrays import Floats, floats, ints
from xlmarkov.core.chains.rewards import Rewards
from xlmarkov.errors import InputError

_ANY, _ONCE = "*", ("start", "once")


class Earners(NamedTuple):
    """Whom a row pays: those in `states`; or, `once`, those who start there; or those moving."""

    states: tuple[int, ...] = ()
    moves: tuple[tuple[int, int], ...] = ()
    once: bool = False


@dataclass(frozen=True)
class RewardTable:
    """`body` has a column for each of the `names`. Its rows add up where they overlap."""

    names: list[Label]
    body: Block
    rows: dict[Earners, int]
    until: Floats
    """Each reward's last cycle."""
    size: int

    @property
    def has_expressions(self) -> bool:
        return bool((self.body.kinds[list(self.rows.values())] == Kind.TEXT).any())

    def cells(self) -> Iterator[tuple[Earners, int, Written]]:
        for (earners, row), reward in product(self.rows.items(), range(len(self.names))):
            if (cell := written(self.body, row, reward)) and cell.number != 0:
                yield earners, reward, cell

    def numbers(self) -> Rewards:
        values = self.body.part(ints(list(self.rows.values()))).numbers(blank=0.0)
        by_state, at_start = np.zeros((2, self.size, len(self.names)))
        by_move: dict[tuple[int, int], Floats] = {}
        for earners, row in zip(self.rows, values):
            (at_start if earners.once else by_state)[list(earners.states)] += row
            by_move |= {move: by_move.get(move, 0.0) + row for move in earners.moves}
        paid = floats(list(by_move.values())).reshape(-1, len(self.names))
        return Rewards(by_state, ints(list(by_move)).reshape(-1, 2), paid, at_start)


def no_rewards(size: int) -> RewardTable:
    return RewardTable(["reward"], Block("rewards", np.zeros((1, 1))), {}, np.full(1, np.inf), size)


def read_rewards(source: Range, states: States) -> RewardTable:
    given = as_block(source)
    block = given.with_edges().trimmed()
    while (
        block.shape[0] > 2 and (block.kinds[0, 1:] == Kind.BLANK).all() and _is_title(block, states)
    ):
        block = block.part(slice(1, None)).trimmed()
    wordy = any(map(could_head, block.values[0, 1:]))
    headed = wordy and _earners(block.values[0, 0], states) is None
    sideways = (
        block.shape[0] == 2
        and block.kinds[1, 0] == Kind.NUMBER
        and states.find(block.values[0, 0]) is not None
        and (wordy or block.shape[1] > 2)
    )
    if block.shape[1] == 1 or sideways or (block.shape[0] == 1 and block.kinds[0, 0] != Kind.TEXT):
        vector = Block(block.name, read_vector(given, states)[:, None])
        rows = {Earners((code,)): code for code in range(len(states))}
        return RewardTable(["reward"], vector, rows, np.full(1, np.inf), len(states))
    if not headed and block.shape[1] > 2:
        raise block.error(
            "a table of rewards needs a heading row, and states down its first column."
        )
    if headed:
        block.part(slice(1), slice(1, None)).refuse(
            block.kinds[:1, 1:] == Kind.BLANK, "is no name for a reward."
        )
        _refuse_misspelt_first_row(block, states)
    names = States.declared(block.values[0, 1:], block.name).labels if headed else ["reward"]
    return _table(block.part(slice(int(headed), None)), list(map(as_label, names)), states)


def _refuse_misspelt_first_row(block: Block, states: States) -> None:
    """Expressions look like headings, so a mistyped state could pass for the corner."""
    listed, corner = set(map(word, block.values[1:, 0])), block.values[0, 0]
    unlisted = States(label for label in states.labels if word(label) not in listed)
    if block.shape[0] == 1 or is_near(corner, unlisted) or ">" in str(corner):
        raise block.error(states.unknown(corner), 0)


def is_near(cell: Cell, states: States) -> bool:
    """Whether it could be one of these, mistyped. A corner `state` beside `state 1` is not."""
    labels = [word(label) for label in states.labels if isinstance(label, str)]
    return word(cell) not in ("state", "states") and bool(
        get_close_matches(word(cell), labels, 1, 0.8)
    )


def _is_title(block: Block, states: States) -> bool:
    return block.shape[1] > 1 and states.find(block.values[0, 0]) is None


def _table(block: Block, names: list[Label], states: States) -> RewardTable:
    body, labels = block.part(slice(None), slice(1, None)), block.values[:, 0].tolist()
    if _earners(labels[-1], states) is None and ends_with_total(labels, body.loose_numbers, states):
        labels.pop()
    until = np.full(len(names), np.inf)
    rows: dict[Earners, int] = {}
    for k, label in enumerate(labels):
        if (block.kinds[k] == Kind.BLANK).all():
            continue
        if block.kinds[k, 0] == Kind.BLANK:
            raise block.error("a value has no label. Name its state.", k * block.shape[1])
        if word(label) == "until" and states.find(label) is None:
            until = body.part(slice(k, k + 1)).numbers(blank=np.inf)[0]
            continue
        if (earners := _earners(label, states)) is None or rows.setdefault(earners, k) != k:
            unknown = [s for s in states.steps(label) if states.find(s) is None and s != _ANY]
            problem = "must be a state or one transition, like well > ill, and be listed once."
            problem = f"{quoted(label)} {problem}"
            problem = states.unknown(unknown[0]) if unknown and not earners else problem
            raise block.error(problem, k * block.shape[1])
    return RewardTable(names, body, rows, until, len(states))


def _earners(label: Cell, states: States) -> Earners | None:
    """For `ill`, `well > ill`, `* > dead`, `start` or `start > well`; otherwise None."""
    steps = states.steps(label)
    if len(steps) == 1 and isinstance(label, str) and states.find(label) is None:
        steps = label.split(">")
    once = word(steps[0]) in _ONCE and states.find(steps[0]) is None
    everyone = tuple(range(len(states)))
    ends = [
        (code,) if (code := states.find(step)) is not None else everyone * (word(step) == _ANY)
        for step in steps[once:]
    ]
    if len(steps) > 2 or not all(ends):
        return None
    if len(ends) < 2:
        return Earners(ends[0] if ends else everyone, once=once)
    changes_only = max(map(len, ends)) > 1  # Staying dead is no move to dead.
    return Earners(moves=tuple((a, b) for a, b in product(*ends) if a != b or not changes_only))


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
