"""What the Cohort and Strategy panels share."""

import contextlib
from collections.abc import Callable

import numpy as np

from xlmarkov.cells.block import Range, as_block
from xlmarkov.cells.decisions.transitions import Expressions, read_transitions
from xlmarkov.cells.models.kinds import Process
from xlmarkov.cells.results.result import shown
from xlmarkov.cells.tables.rewards import read_rates, read_rewards
from xlmarkov.cells.tables.vectors import read_amounts
from xlmarkov.cells.values.cell import Cell, Rows
from xlmarkov.cells.values.labels import STEP, States
from xlmarkov.cells.values.scalars import is_single
from xlmarkov.errors import InputError
from xlmarkov.widgets.inputs.control import Control, State
from xlmarkov.widgets.inputs.fields import Choice, Field, Share
from xlmarkov.widgets.inputs.grid import Grid, Request
from xlmarkov.widgets.inputs.versions import EXAMPLE, Version
from xlmarkov.widgets.panel import Panel


class _Rewards(Grid):
    def _edits(self, at: Request) -> dict[str, Callable[[Rows], Rows]]:
        return super()._edits(at) | {"Add reward": _with_reward}


class _Rates(Grid):
    """Its rows follow the rewards."""

    def _edits(self, at: Request) -> dict[str, Callable[[Rows], Rows]]:
        return {}

    def _study(self, before: Version) -> None:
        """It has no headings."""


class CohortInputs(Panel):
    """A chain, a cohort and its rewards, kept in line with each other."""

    def cohort_controls(
        self,
        given: dict[str, Range],
        example: dict[str, Range],
        cycles: int,
        discount: Range,
        timing: str,
    ) -> list[Control]:
        """`given` and `example` hold the matrix, start and rewards."""
        self._example = example
        self._matrix = Grid("matrix", given["matrix"], example["matrix"])
        self._start = Grid("start", given["start"], example["start"])
        self._rewards = _Rewards("rewards", given["rewards"], example["rewards"])
        self._states: list[Cell] = []
        self._names: list[Cell] = []
        self._known_rates: dict[Cell, Cell] = {}
        self._rates = _Rates("own_rates", note="A reward with no rate here has the discount above.")
        return [
            self._matrix,
            self._start,
            self._rewards,
            Field("cycles", cycles),
            Choice("timing", ("half", "start", "end"), timing),
            Share("discount", self._common_rate(discount), "a cycle", "such as 3.5%"),
            self._rates,
        ]

    def _common_rate(self, discount: Range) -> Range:
        """Several rates go to their own grid, and leave none in common."""
        if discount is None or is_single(as_block(discount)):
            self._known_rates = {}
            self._rates.become(
                self._rates.version.having([[name, None] for name in self._names] or [[None]])
            )
            return discount
        names = read_rewards(self._rewards.input.block, self._read().states).names
        rates = read_rates(as_block(discount, "discount"), names)
        self._rates.set([*map(list, zip(names, rates.tolist()))])
        return 0

    def __setitem__(self, name: str, value: Range) -> None:
        super().__setitem__(name, self._common_rate(value) if name == "discount" else value)

    def _read(self) -> Process | Expressions:
        return read_transitions(self._matrix.input.block, self.defined())

    def defined(self) -> set[str]:
        """The names that the matrix may use."""
        return set()

    def restore(self, states: dict[str, State], complete: bool = False) -> None:
        self._known_rates = {}
        super().restore(states, complete)

    def follow(self, changed: Control | None) -> None:
        with contextlib.suppress(InputError):  # The results will say what is wrong.
            states = (given := self._read()).states
            if changed is self._matrix:
                self._rename(states.labels)
            self._states = states.labels
            self._suit_examples(states, _first_left(given))
            typed = changed is self._rewards and self._rewards.was_typed_in
            self._list_rates(read_rewards(self._rewards.input.block, states).names, typed)

    def _rename(self, states: list[Cell]) -> None:
        pairs = [(old, new) for old, new in zip(self._states, states) if old != new]
        if len(states) != len(self._states) or len(pairs) != 1 or not self._matrix.was_typed_in:
            return
        for grid in (self._start, self._rewards):
            rows = [[_renamed(row[0], *pairs[0]), *row[1:]] for row in grid.version.rows]
            grid.become(grid.version.having(rows))

    def _suit_examples(self, states: States, first: Cell) -> None:
        """An untouched example gives way to a form to fill in, once the states are other ones."""
        health = {"well", "ill"} <= set(states.labels) and self._matrix.is_example
        blanks = [["state", "cost"], *([state, 0] for state in states.labels)]
        for grid, read, rows in (
            (self._start, read_amounts, [[first, 1000]]),
            (self._rewards, read_rewards, self._example["rewards"] if health else blanks),
        ):
            if grid.is_example and not grid.version.typed:
                try:
                    read(grid.input.block, states)
                except InputError:
                    grid.set(rows, EXAMPLE)

    def _list_rates(self, names: list[Cell], typed: bool) -> None:
        """A row for each reward. One that is renamed, or removed and put back, keeps its rate."""
        self._known_rates |= {row[0]: [*row, None][1] for row in self._rates.version.rows}
        if typed and len(names) == len(self._names):
            self._known_rates |= {
                new: self._known_rates.get(old) for old, new in zip(self._names, names)
            }
        if names != self._names or self._rates.blank:
            rows = [[name, self._known_rates.get(name)] for name in names]
            self._rates.become(self._rates.version.having(rows))
        self._names = names

    def discount(self) -> object:
        rates, common = self._rates.version.rows, self["discount"] or 0
        if all(cell is None for row in rates for cell in row[1:]):
            return self.inputs["discount"]
        filled = [[name, common if rate is None else rate] for name, rate, *_ in rates]
        complete = all(row[1] is not None for row in rates)
        return self._rates if complete else self.derived("rates_used", filled)


def _first_left(given: Process | Expressions) -> Cell:
    """The first state that is not absorbing."""
    if isinstance(given, Expressions):
        rows = given.layers[0].items()
        return given.states.labels[next((k for k, row in rows if row.keys() != {k}), 0)]
    return given.states.labels[np.argmax(given.chain.matrix.diagonal() < 1)]


def _renamed(label: Cell, old: Cell, new: Cell) -> Cell:
    """A state, or either end of a move."""
    if label == old or not isinstance(label, str) or STEP not in label:
        return new if label == old else label
    steps = [step.strip() for step in label.split(STEP)]
    return " > ".join(shown(new) if step == shown(old) else step for step in steps)


def _with_reward(rows: Rows) -> Rows:
    """A list of states and values first gets the headings that a table needs."""
    if len(rows[0]) == 1:
        raise InputError("Give the states in the first column, and a reward in the second.")
    head = next((k for k, row in enumerate(rows) if row[1] is not None), 0)
    if not isinstance(rows[head][1], str):
        rows = [*rows[:head], ["state", "reward", *[None] * (len(rows[0]) - 2)], *rows[head:]]
    name = next(
        f"reward {k}" for k in range(len(rows[0]), 10**6) if f"reward {k}" not in rows[head]
    )
    return [[*row, name if k == head else None] for k, row in enumerate(rows)]
