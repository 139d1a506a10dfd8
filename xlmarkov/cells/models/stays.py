"""The columns of stays that depend on a neighbour, such as `stay_mean:next:<state>`."""

import re
from typing import NamedTuple

import numpy as np

from xlmarkov import limits
from xlmarkov.cells.models.blocks import Column, ModelBlock
from xlmarkov.cells.values.cell import Label, quoted, spelled
from xlmarkov.cells.values.labels import States
from xlmarkov.cells.values.probabilities import rescaled_rows
from xlmarkov.core.arrays import Flags, Floats, first
from xlmarkov.core.hidden.paired_stays import NEXT, PairedStays, by_pair, possible_pairs
from xlmarkov.core.hidden.stays import FreeStays, NegativeBinomialStays, PoissonStays, Stays

_SUFFIX = re.compile(r"(?:(\d{1,9})\s*:\s*)?(next|previous)\s*:\s*(.+)", re.IGNORECASE | re.DOTALL)


class _Heading(NamedTuple):
    parameter: str
    """`stay_mean`, `stay_size`, or such as `stay:3`."""
    depends: str
    neighbour: int


def stay_headings(stays: Stays, states: States) -> list[Label]:
    """One for each column of the stays, once they are laid out by state."""
    names = [*(stays.parameters or (f"stay:{u + 1}" for u in range(stays.values.shape[1])))]
    if not isinstance(stays, PairedStays):
        return [*names]
    return [f"{name}:{stays.depends}:{spelled(one)}" for one in states.labels for name in names]


def pair_name(depends: str, state: str, neighbour: str) -> str:
    """A pair in words, from its states' names."""
    if state == neighbour:
        return state
    return f"{state} {'before' if depends == NEXT else 'after'} {neighbour}"


def _stay_columns(block: ModelBlock) -> list[Column]:
    return [column for column in block.columns if column.name.startswith("stay")]


def has_neighbours(block: ModelBlock) -> bool:
    return any(_SUFFIX.fullmatch(column.suffix) for column in _stay_columns(block))


def _heading(block: ModelBlock, column: Column) -> _Heading:
    match = _SUFFIX.fullmatch(column.suffix)
    if not match or bool(match[1]) != (column.name == "stay"):
        raise block.error(
            f"its stays depend on a neighbouring state, so column {quoted(column.heading)} needs "
            "a heading like stay_mean:next:<state> or stay:3:previous:<state>. Mend it."
        )
    if (neighbour := block.states.find(match[3])) is None:
        raise block.error(f"in column {quoted(column.heading)}, {block.states.unknown(match[3])}")
    parameter = f"stay:{int(match[1])}" if match[1] else column.name
    return _Heading(parameter, match[2].lower(), neighbour)


def _kind(block: ModelBlock, named: set[str]) -> tuple[type[Stays], list[str]]:
    """The law, and its parameters in order."""
    if not block.named("stay"):
        kind = NegativeBinomialStays if "stay_size" in named else PoissonStays
        return kind, list(kind.parameters)
    if block.named("stay_mean") or block.named("stay_size"):
        raise block.error("give the stays as stay:1, stay:2, ... or as stay_mean, not both.")
    if named != set(lengths := [f"stay:{u + 1}" for u in range(len(named))]):
        raise block.error("it needs columns for stay:1, stay:2, ... with none left out.")
    return FreeStays, lengths


def read_paired_stays(block: ModelBlock, jumps: Floats) -> PairedStays:
    """A cell is not read if its jump cannot happen, or if its state is absorbing."""
    columns, size = _stay_columns(block), len(jumps)
    headings = [_heading(block, column) for column in columns]
    depends = headings[0].depends
    if any(heading.depends != depends for heading in headings):
        raise block.error("stays may depend on the previous state or the next, not both. Keep one.")
    kind, names = _kind(block, {heading.parameter for heading in headings})
    limits.require_cells(block.transitions.block.name, size * size * len(names))
    values, places = np.full((size, size, len(names)), np.nan), {n: k for k, n in enumerate(names)}
    seen: set[_Heading] = set()
    for heading, column in zip(headings, columns):
        if heading in seen:
            raise block.error(f"column {quoted(column.heading)} is repeated. Keep one.")
        seen.add(heading)
        values[:, heading.neighbour, places[heading.parameter]] = column.values
    possible, final = possible_pairs(jumps, depends), jumps.diagonal() > 0
    needed = possible & ~final[:, None]
    if (stray := (np.nan_to_num(values.diagonal()) != 0).any(axis=0) & ~possible.diagonal()).any():
        state = block.states.name(first(stray))
        raise block.error(
            f"{state} has a stay with itself as the {depends} state, which cannot happen. "
            "Leave that blank."
        )
    if kind is FreeStays:
        values[needed] = _laws(block, depends, values, needed)
    else:
        _check_bounds(block, depends, values, needed, kind)
    # An absorbing state renews itself at each step. A pair that cannot occur takes its state's
    # mean law, for a search that makes it possible.
    values[final] = np.arange(len(names)) == 0 if kind is FreeStays else 1.0
    usual = np.mean(values, axis=1, keepdims=True, where=possible[:, :, None])
    values = np.where(possible[:, :, None], values, usual)
    return by_pair(kind(values.reshape(size * size, -1)), depends, possible)


def _laws(block: ModelBlock, depends: str, values: Floats, needed: Flags) -> Floats:
    chances = np.nan_to_num(values[needed])
    rows, _, wrong = rescaled_rows(chances)
    if (wrong := wrong | (chances < 0).any(axis=1)).any():
        pair = pair_name(depends, *map(block.states.name, np.argwhere(needed)[first(wrong)]))
        raise block.error(
            f"the stay chances of {pair} must be 0 or more and sum to 1, "
            f"not {chances[first(wrong)].sum():.10g}. Mend them."
        )
    return rows


def _check_bounds(
    block: ModelBlock, depends: str, values: Floats, needed: Flags, kind: type[Stays]
) -> None:
    for (name, domain), given in zip(kind.parameters.items(), np.moveaxis(values, 2, 0)):
        if (wrong := needed & ~((given >= domain.low) & (given <= domain.high))).any():
            state, neighbour = np.argwhere(wrong)[0]
            heading = f"{name}:{depends}:{spelled(block.states.labels[neighbour])}"
            most = f" and at most {domain.high:g}" if domain.high < np.inf else ""
            why = "no state jumps to it" if state == neighbour else "that jump can happen"
            raise block.error(
                f'"{heading}" of {block.states.name(state)} must be a number of at least '
                f"{domain.low:g}{most}, as {why}."
            )
