"""States: which labels are the same, what order they come in, and their codes."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from xlmarkov import limits
from xlmarkov.cells import frames
from xlmarkov.cells.block import Block, Range, as_block, factorize
from xlmarkov.cells.values import words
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
from xlmarkov.cells.values.words import word
from xlmarkov.core.arrays import Array, Flags, Ints, first, ints, objects
from xlmarkov.core.chains.counting import MISSING, rank
from xlmarkov.errors import InputError

STEP = " > "
ABSENT = (Kind.BLANK, Kind.UNDEFINED)
_DIGITS = re.compile(r"(\d{1,100})")
_CODE_LIKE = re.compile(r"[^\W\d]{1,2}|(?:([^\W\d])\1+)+")  # Such as Aa, Aaa and AaBb.


class States:
    """An ordered list of labels, found whatever their case unless it holds both spellings."""

    def __init__(self, labels: Iterable[Label]) -> None:
        self.labels = list(labels)

    @cached_property
    def _exact(self) -> dict[Label, int]:
        return dict(zip(self.labels, range(len(self.labels))))

    @cached_property
    def _folded(self) -> dict[Label, int | None]:
        codes: dict[Label, int | None] = {}
        for code, label in enumerate(self.labels):
            if isinstance(label, str):
                folded = fold(label)
                codes[folded] = None if folded in codes else code
        return codes

    @classmethod
    def numbered(cls, size: int, start: int = 1) -> States:
        return cls(range(start, start + size))

    @classmethod
    def declared(cls, cells: Iterable[Cell], name: str) -> States:
        """The labels as given. A repeated one is refused."""
        states = cls(map(as_label, cells))
        require_few(name, len(states))
        for code, label in enumerate(states.labels):
            if states._exact[label] != code:
                raise InputError(f"{name}: the label {quoted(label)} is repeated. Keep one.")
        return states

    @classmethod
    def observed(cls, labels: Iterable[Label], name: str, most: int) -> States:
        """The states among these labels, in natural order and in their first spelling."""
        spellings = first_spellings(labels, name)
        require_few(name, len(spellings), most)
        return cls(sorted(spellings.values(), key=_natural))

    def __len__(self) -> int:
        return len(self.labels)

    def find(self, cell: Cell) -> int | None:
        label = as_label(cell)
        code = self._exact.get(label)
        return self._folded.get(fold(label)) if code is None else code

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
        names = [spelled(label) for label in self.labels]
        return [STEP.join(names[code] for code in row) or "any" for row in histories.tolist()]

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


def split_path(cell: Cell) -> list[Cell]:
    """The steps of `a > b > c`. Only a `>` with spaces around it separates."""
    return re.split(r"\s>\s", cell.strip()) if isinstance(cell, str) else [cell]


def first_spellings(labels: Iterable[Label], name: str) -> dict[Label, Label]:
    spellings: dict[Label, Label] = {}
    for label in labels:
        known = spellings.setdefault(fold(label), label)
        if known != label and not could_be_slip(str(known), str(label)):
            raise InputError(
                f"{name}: {quoted(known)} and {quoted(label)} differ only in case. Spell them "
                "alike if they are one, or make them differ more. To keep two states, list both "
                "in `states`."
            )
    refuse_near_twins(spellings.values(), name)
    return spellings


def is_plainly_cased(text: str) -> bool:
    """Whether each word is in lower case, in capitals, or has one leading capital."""
    return all(w.isupper() or w[1:] == w[1:].lower() for w in re.findall(r"[^\W_]+", text))


def could_be_slip(one: str, other: str) -> bool:
    """Whether two spellings are the same word carelessly typed, not codes whose case matters."""
    plain = is_plainly_cased(one) and is_plainly_cased(other)
    return plain and not _CODE_LIKE.fullmatch(one.casefold())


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
    parts: list[Any] = _DIGITS.split(label.casefold())
    parts[1::2] = map(int, parts[1::2])
    return (1, tuple(parts), label)


def distinct_cells(block: Block) -> tuple[list[Cell], Ints]:
    """The distinct cells (None for missing), and each cell's place among them, row by row."""
    flat = block.values.ravel()
    if flat.dtype.kind == "f" and abs(flat).max() < 2**53 and (flat == np.rint(flat)).all():
        flat = flat.astype(np.int64)
    if flat.dtype.kind in "bi":
        keys, place = rank(flat)
        cells = keys.astype(flat.dtype).tolist()
    elif flat.dtype == object:
        cells, place = factorize(flat)
    else:
        keys, place = np.unique(flat, return_inverse=True)
        cells = keys.tolist()
    if flat.dtype.kind in "biu":
        return cells, place
    for k, cell in enumerate(cells):
        if type(cell) is str and cell[:1].isalpha():
            continue
        kind = interpret(cell)[0]
        if kind == Kind.ERROR:
            raise block.not_a_number(first(place == k))
        cells[k] = None if kind in ABSENT else cell
    return cells, place


def recoded(place: Ints, codes: Sequence[int]) -> Ints:
    lookup = ints(codes)
    return place if (lookup == np.arange(len(lookup))).all() else lookup[place]


class Coded(NamedTuple):
    codes: Ints
    states: States
    complete: bool
    """Whether no value is missing."""


def encode(
    block: Block, states: States | None = None, most: int = limits.STATES, names: bool = False
) -> Coded:
    """Each cell's state code, row by row. The states are those that occur, unless given.

    Among `names`, such as those of groups, a word like NA is a name too.
    """
    cells, place = distinct_cells(block)
    order = States(map(as_label, frames.ordered_categories(block.frame)))
    if states is None and not order and block.numeric and set(map(type, cells)) == {int}:
        # Whole numbers are their own labels, and already in order. There may be millions.
        require_few(block.name, len(cells), most)
        return Coded(place, States(cells), True)
    labels = [None if cell is None else as_label(cell) for cell in cells]
    _refuse_merged_codes(block, cells, labels)
    if not names:
        labels = _without_missing_words(block, labels, place, states)
    if states is None:
        present = [label for label in labels if label is not None]
        if not present:
            raise block.error("it holds no states. Select the cells that hold the data.")
        states = States.observed(present, block.name, most)
        if order:
            states = States(sorted(states.labels, key=lambda label: order.find(label) or 0))
    codes = []
    for k, label in enumerate(labels):
        code = MISSING if label is None else states.find(label)
        if code is None:
            raise block.error(states.unknown(label), first(place == k))
        codes.append(code)
    return Coded(recoded(place, codes), states, None not in labels)


def _refuse_merged_codes(block: Block, cells: list[Cell], labels: list[Label | None]) -> None:
    seen: dict[float, str] = {}
    for cell, label in zip(cells, labels):
        if type(label) is float and isinstance(cell, str):
            other = seen.setdefault(label, text := cell.strip())
            if other != text and other.rstrip("0") == text.rstrip("0"):
                raise block.error(
                    f"{quoted(other)} and {quoted(text)} could be one number or two codes. Spell "
                    "them alike if they are one; if they are two, put a letter before each."
                )


def _without_missing_words(
    block: Block, labels: list[Label | None], place: Ints, states: States | None
) -> list[Label | None]:
    """NA is missing, unless it is listed as a state or the other labels make it look like one."""
    texts = [label for label in labels if isinstance(label, str)]
    suspects = [
        text for text in texts if text in words.MISSING or word(text) in words.PERHAPS_MISSING
    ]
    suspects = [text for text in suspects if text != "Na" and (text != "-" or "+" not in texts)]
    others = [text for text in texts if text not in suspects]
    if all(word(text) == "none" for text in others) and not all(
        isinstance(label, str | None) for label in labels
    ):
        suspects = texts  # Among numbers, `none` is no more a state than NA is.
    if states is not None:
        suspects = [text for text in suspects if states.find(text) is None]
    for text in suspects if states is None else ():
        a_code = text == "NA" and bool(others) and all(t.isupper() and len(t) > 1 for t in others)
        an_outcome = word(text) == "null" and any(word(t) in words.CONVERSIONS for t in others)
        if text not in words.MISSING or a_code or an_outcome:
            raise block.error(
                f"{quoted(text)} could be a state or a missing value. Clear such cells if they "
                "are missing. Or list the states in `states`, with it or without it.",
                first(place == labels.index(text)),
            )
    return [None if label in suspects else label for label in labels] if suspects else labels


def label_cells(source: Range) -> list[Cell]:
    """The filled cells of one row or column of labels."""
    block = as_block(source).trimmed()
    if min(block.shape) > 1:
        raise block.error("it has several rows and columns. Give one row or column of labels.")
    if (errors := np.isin(block.kinds, (Kind.ERROR, Kind.UNDEFINED))).any():
        raise block.not_a_number(first(errors))
    return list(block.values[block.kinds != Kind.BLANK].tolist())


class _Declared(States):
    def unknown(self, cell: Cell) -> str:
        return f"{super().unknown(cell)} Or add it to `states`."


def read_states(source: Range) -> States | None:
    """A declared list of states, if one was given."""
    if source is None:
        return None
    return _Declared.declared(read_state_list(source, None), as_block(source).name)


def read_state_list(source: Range, states: States | None) -> list[Label]:
    """A range of labels, or one cell such as "low,high" unless one of `states` has that name."""
    cells = [] if source is None else label_cells(source)
    if (
        len(cells) == 1
        and isinstance(cells[0], str)
        and not (states and states.find(cells[0]) is not None)
    ):
        cells = [text for text in re.split("[,;]", cells[0]) if text.strip()] or cells
    return list(map(as_label, cells))


def read_state_codes(source: Range, states: States) -> Ints:
    return ints([states.code(cell, as_block(source).name) for cell in label_cells(source)])


def read_state_set(source: Range, states: States) -> Flags:
    """One label or a range of labels, as a flag for each state."""
    chosen = np.zeros(len(states), bool)
    if source is not None:
        chosen[read_state_codes(source, states)] = True
    return chosen
