"""A block's dependence on covariates: columns `at:<covariate>` and `effect:<covariate>:<to>`."""

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from xlmarkov import limits
from xlmarkov.cells.block import Block, Range, as_block
from xlmarkov.cells.models.blocks import ModelBlock
from xlmarkov.cells.models.drivers import Drivers
from xlmarkov.cells.records.columns import listed
from xlmarkov.cells.values.cell import as_label, quoted, spelled
from xlmarkov.cells.values.labels import States, fold
from xlmarkov.core.arrays import Floats, Ints, objects
from xlmarkov.errors import InputError

EFFECT_COLUMNS = ("at", "effect")
_POINTS = 41


def has_effects(block: ModelBlock) -> bool:
    return any(column.name in EFFECT_COLUMNS for column in block.columns)


def refuse_effects(block: ModelBlock) -> None:
    if has_effects(block):
        names = listed(list({c.suffix.partition("=")[0]: 0 for c in block.named("at")}))
        raise block.error(
            f"it depends on covariates ({names}). Wrap it in MC_AT with their values."
        )


def read_effects(block: ModelBlock) -> tuple[Drivers, Floats]:
    """With the log ratios for one unit past the references, (covariates, states, states)."""
    names, references = [column.suffix for column in block.named("at")], []
    for column in block.named("at"):
        given = set(column.values[~np.isnan(column.values)].tolist())
        if len(given) != 1 or not column.suffix:
            raise block.error(
                f"{quoted(column.heading)} must name a covariate, and hold one value."
            )
        references.append(given.pop())
    logs = np.zeros((len(names), len(block.states), len(block.states)))
    for column in block.named("effect"):
        text = column.suffix
        splits = [(text[:k].strip(), text[k + 1 :]) for k, mark in enumerate(text) if mark == ":"]
        found = [
            (k, end)
            for name, state in splits
            for k, known in enumerate(names)
            if fold(known) == fold(name) and (end := block.states.find(state)) is not None
        ]
        if not found:
            raise block.error(
                f"column {quoted(column.heading)} must be effect:<covariate>:<state>, with a "
                "column at:<covariate> beside it. Check its spelling."
            )
        k, end = next((pair for pair in found if text.startswith(names[pair[0]])), found[0])
        logs[k, :, end] = np.nan_to_num(column.values)
    own = [
        k
        for k, name in enumerate(names)
        if not ("=" in name and references[k] == 1 and not logs[k].any())
    ]
    baselines = [name for k, name in enumerate(names) if k not in own]
    return Drivers([names[k] for k in own], np.array(references)[own], baselines), logs[own]


def logs_at(block: ModelBlock, values: Range) -> Floats:
    """The log ratio of each move, (rows, states, states), at a headed table's values."""
    drivers, logs = read_effects(block)
    if not drivers.names:
        raise block.error("it has no effects. Use it as it is, without its at: columns.")
    past = drivers.values(drivers.typed(values))
    limits.require_listed("values", len(past) * logs[0].size)
    return np.tensordot(past, logs, 1)


def effect_columns(
    drivers: Drivers, states: States, logs: Floats, ends: Ints | None = None
) -> dict[str, Any]:
    """For a block. A baseline category is at 1, with no effects. Only `ends` get columns."""
    columns = drivers.columns("at", drivers.references[:, None], [1.0])
    for name, table in zip(drivers.names, logs):
        for end in range(len(states)) if ends is None else np.unique(ends):
            columns[f"effect:{name}:{spelled(states.labels[end])}"] = table[:, end]
    return columns


def _distinct_numbers(points: Range) -> Floats:
    """Rising. They may be a whole column of the data, with its heading and gaps."""
    numbers = as_block(points).loose_numbers
    if not np.isfinite(numbers).any():
        raise InputError("points: it holds no numbers. Give values of the covariate.")
    return np.unique(numbers[np.isfinite(numbers)])


def profile(
    drivers: Drivers, covariate: str, points: Range, values: Range
) -> tuple[list[Any], Floats]:
    """Some values of one covariate, and all the covariates past their references at each."""
    heading = drivers.headings[States(drivers.headings).code(covariate, "covariate")]
    own = np.array([name.partition("=")[0] == heading for name in drivers.names])
    varied, others = (
        replace(
            drivers,
            names=list(compress(drivers.names, flags)),
            references=drivers.references[flags],
        )
        for flags in (own, ~own)
    )
    if points is not None and heading in drivers.names:
        given = _distinct_numbers(points)
        shown: list[Any] = (
            given.tolist()
            if len(given) <= _POINTS
            else np.linspace(given.min(), given.max(), _POINTS).tolist()
        )
    elif heading in drivers.names:
        raise InputError(f"points: give the values of {quoted(heading)} to show, or its column.")
    else:
        levels = [
            name for name in (*drivers.baselines, *varied.names) if name.startswith(f"{heading}=")
        ]
        shown = [as_label(name.partition("=")[2]) for name in levels]
    past = np.zeros((len(shown), len(own)))
    past[:, own] = varied.values(Block("points", objects(shown)[:, None], [heading]))
    if values is not None and others.names:
        if len(fixed := others.values(drivers.typed(values))) > 1:
            raise InputError("values: it has several rows. Give one.")
        past[:, ~own] = fixed
    return shown, past
