"""States: which labels are the same, what order they come in, and their codes."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from xlmarkov import limits
from xlmarkov.cells.block import Block, Range, as_block, factorize, objects
from xlmarkov.cells.values.cell import (
    HALF_WIDTH,
    Cell,
    Kind,
    Label,
    as_label,
    interpret,
    quoted,
    spelled,
)
from xlmarkov.core.arrays import Array, Flags, Ints, first, ints
from xlmarkov.core.chains.counting import MISSING, rank
from xlmarkov.errors import InputError

STEP = " > "
ABSENT = (Kind.BLANK, Kind.UNDEFINED)
_MISSING_WORDS = ("na", "n/a", "nan", "null", "none", "-", "?", ".")


class States:
    """An ordered list of labels, found whatever their case unless it holds both spellings."""

    def __init__(self, labels: Iterable[Label]) -> None:
        self.labels = list(labels)
        self._exact = {label: code for code, label in enumerate(self.labels)}
        self._folded: dict[Label, int | None] = {}
        for code, label in enumerate(self.labels):
            self._folded[fold(label)] = None if fold(label) in self._folded else code

    @classmethod
    def numbered(cls, size: int, start: int = 1) -> "States":
        return cls(range(start, start + size))

    @classmethod
    def declared(cls, cells: Iterable[Cell], name: str) -> "States":
        """The labels as given. A repeated one is refused."""
        states = cls(map(as_label, cells))
        require_few(name, len(states))
        for code, label in enumerate(states.labels):
            if states._exact[label] != code:
                raise InputError(f"{name}: the label {quoted(label)} is repeated. Keep one.")
        return states

    @classmethod
    def observed(cls, labels: Iterable[Label], name: str, most: int) -> "States":
        """The states among these labels, in natural order and in their first spelling."""
        spellings = first_spellings(labels, name)
        require_few(name, len(spellings), most)
        return cls(sorted(spellings.values(), key=_natural))

    def __len__(self) -> int:
        return len(self.labels)

    def find(self, cell: Cell) -> int | None:
        label = as_label(cell)
        return self._exact.get(label, self._folded.get(fold(label)))

    def code(self, cell: Cell, name: str) -> int:
        if (code := self.find(cell)) is None:
            raise InputError(f"{name}: {self.unknown(cell)}")
        return code

    def unknown(self, cell: Cell) -> str:
        listed = ", ".join(spelled(label)[:15] for label in self.labels[:6])
        more = ", ..." if len(self) > 6 else ""
        return f"{quoted(cell)} is not one of {listed}{more}. Check its spelling."

    def name(self, code: Any) -> str:
        """A state, for a message."""
        return quoted(self.labels[int(code)])

    def steps(self, cell: Cell) -> Sequence[Cell]:
        """The steps of a path such as `dry > wet`, unless a state has that very name."""
        return [cell] if self.find(cell) is not None else split_path(cell)

    def take(self, codes: Array, in_place: bool = False) -> Array:
        """The label of each code. With `in_place`, `codes` may be overwritten."""
        if all(type(label) is int and abs(label) < 2**62 for label in self.labels):
            labels = np.array(self.labels)
            consecutive = in_place and (np.diff(labels) == 1).all()
            return np.add(codes, labels[0], out=codes) if consecutive else labels[codes]
        return objects(self.labels)[codes]

    def paths(self, histories: Ints) -> list[Label]:
        """A label for each history: `dry > wet`."""
        if histories.shape[1] == 1:
            return [self.labels[code] for code in histories[:, 0]]
        words = [spelled(label) for label in self.labels]
        return [STEP.join(words[code] for code in row) or "any" for row in histories.tolist()]

    @property
    def textual(self) -> bool:
        return any(isinstance(label, str) for label in self.labels)


def require_few(name: str, states: int, most: int = limits.STATES) -> None:
    remedy = "Check that the range holds states, not amounts or ids."
    limits.require(name, states, most, "states", remedy)


def fold(label: Label) -> Label:
    if not isinstance(label, str):
        return label
    return (label if label.isascii() else label.translate(HALF_WIDTH)).casefold()


def word(cell: Cell) -> str:
    """A cell as a keyword: trimmed and in lower case."""
    return " ".join(cell.casefold().split()) if isinstance(cell, str) else ""


def split_path(cell: Cell) -> list[Cell]:
    """The steps of `a > b > c`. Only a `>` with spaces around it separates."""
    return re.split(r"\s>\s", cell.strip()) if isinstance(cell, str) else [cell]


def first_spellings(labels: Iterable[Label], name: str) -> dict[Label, Label]:
    spellings: dict[Label, Label] = {}
    for label in labels:
        known = spellings.setdefault(fold(label), label)
        if known != label and sum(map(str.isalpha, str(label))) == len(str(label)) <= 2:
            raise InputError(
                f"{name}: {quoted(known)} and {quoted(label)} differ only in case. Spell them "
                "alike if they are one state; if they are two, list both in `states`."
            )
    refuse_near_twins(spellings.values(), name)
    return spellings


def refuse_near_twins(labels: Iterable[Label], name: str) -> None:
    """Labels that differ by a final full stop, or by inner spacing, are likely one mistyped."""
    seen: dict[str, str] = {}
    for label in (label for label in labels if isinstance(label, str)):
        twin = seen.setdefault(" ".join(label.casefold().rstrip(".").split()), label)
        if twin.casefold() != label.casefold():
            raise InputError(
                f"{name}: {quoted(twin)} and {quoted(label)} are nearly the same. Spell them alike "
                "if they are one; if they are two, make them differ more."
            )


def _natural(label: Label) -> tuple[Any, ...]:
    if not isinstance(label, str):
        return (0, label)
    parts = re.split(r"(\d{1,100})", label.casefold())
    return (1, [int(part) if k % 2 else part for k, part in enumerate(parts)], label)


def distinct_labels(block: Block) -> tuple[list[Label | None], Ints]:
    """The distinct labels (None for missing), and each cell's place among them, row by row."""
    flat = block.values.ravel()
    if flat.dtype.kind == "f" and abs(flat).max() < 2**53 and (flat == np.rint(flat)).all():
        flat = flat.astype(np.int64)
    if flat.dtype.kind in "bi":
        keys, place = rank(flat)
        cells = keys.astype(flat.dtype).tolist()
    elif flat.dtype == object:
        cells, place = factorize(flat.tolist())
    else:
        keys, place = np.unique(flat, return_inverse=True)
        cells = keys.tolist()
    labels: list[Label | None] = []
    for k, cell in enumerate(cells):
        kind = interpret(cell)[0]
        if kind == Kind.ERROR:
            raise block.not_a_number(first(place == k))
        labels.append(None if kind in ABSENT else as_label(cell))
    return labels, place


def recoded(place: Ints, codes: Sequence[int]) -> Ints:
    lookup = ints(codes)
    return place if (lookup == np.arange(len(lookup))).all() else lookup[place]


def encode(
    block: Block, states: States | None = None, most: int = limits.STATES
) -> tuple[Ints, States]:
    """Each cell's state code, row by row. The states are those that occur, unless given."""
    labels, place = distinct_labels(block)
    if states is None:
        present = [label for label in labels if label is not None]
        if not present:
            raise block.error("it holds no states. Select the cells that hold the data.")
        _refuse_missing_word(block, labels, place)
        states = States.observed(present, block.name, most)
    codes = []
    for k, label in enumerate(labels):
        code = MISSING if label is None else states.find(label)
        if code is None:
            raise block.error(states.unknown(label), first(place == k))
        codes.append(code)
    return recoded(place, codes), states


def _refuse_missing_word(block: Block, labels: list[Label | None], place: Ints) -> None:
    texts = [k for k, label in enumerate(labels) if isinstance(label, str)]
    numbers = sum(label is not None for label in labels) - len(texts)
    if numbers and texts and all(word(labels[k]) in _MISSING_WORDS for k in texts):
        raise block.error(
            f"{quoted(labels[texts[0]])} among numbers could be a state or a missing value. "
            "Clear the cell if it is missing; otherwise list it in `states`.",
            first(place == texts[0]),
        )


def label_cells(source: Range) -> list[Cell]:
    """The filled cells of one row or column of labels."""
    block = as_block(source).trimmed()
    if min(block.shape) > 1:
        raise block.error("it has several rows and columns. Give one row or column of labels.")
    if (errors := np.isin(block.kinds, (Kind.ERROR, Kind.UNDEFINED))).any():
        raise block.not_a_number(first(errors))
    return list(block.values[block.kinds != Kind.BLANK].tolist())


def read_states(source: Range) -> States | None:
    """A declared list of states, if one was given."""
    return None if source is None else States.declared(label_cells(source), as_block(source).name)


def read_state_codes(source: Range, states: States) -> Ints:
    return ints([states.code(cell, as_block(source).name) for cell in label_cells(source)])


def read_state_set(source: Range, states: States) -> Flags:
    """One label or a range of labels, as a flag for each state."""
    chosen = np.zeros(len(states), bool)
    if source is not None:
        chosen[read_state_codes(source, states)] = True
    return chosen
