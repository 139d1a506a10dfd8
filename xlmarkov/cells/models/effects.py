"""A block's dependence on covariates: columns `at:<covariate>` and `effect:<covariate>:<to>`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from xlmarkov.cells.block import Block, Range, as_block
from xlmarkov.cells.models.blocks import ModelBlock
from xlmarkov.cells.records.columns import find_headings, listed
from xlmarkov.cells.records.covariates import Covariates
from xlmarkov.cells.values.cell import Kind, as_label, quoted, spelled
from xlmarkov.cells.values.labels import States, fold
from xlmarkov.core.arrays import Floats, Ints, first

EFFECT_COLUMNS = ("at", "effect")


@dataclass(frozen=True)
class Effects:
    """`logs` is (covariates, states, states): log ratios for one unit past `references`."""

    names: list[str]
    references: Floats
    logs: Floats

    def at(self, source: Range) -> Floats:
        """The log ratio of each move, (rows, states, states), at a headed table's values."""
        table = as_block(source).with_edges().trimmed()
        if self._lie_in_pairs(table):
            table = table.flipped()
        values = np.column_stack([self._values(table, name) for name in self.names])
        return np.tensordot(values - self.references, self.logs, 1)

    def _lie_in_pairs(self, table: Block) -> bool:
        """Whether the names run down the first of two columns."""
        headings = States(
            dict.fromkeys(x for name in self.names for x in (name, name.split("=")[0]))
        )
        across, down = (
            {*map(headings.find, edge)} - {None} for edge in (table.values[0], table.values[:, 0])
        )
        numbered = table.kinds[0, -1] == Kind.NUMBER or table.shape[0] == 1
        return table.shape[1] == 2 and len(down) + bool(numbered) > len(across)

    def _values(self, table: Block, name: str) -> Floats:
        heading, _, level = name.partition("=")
        if (column := _column(table, name)) is not None:
            return column.numbers()[:, 0]
        if not level or (column := _column(table, heading)) is None:
            needed = listed(list(dict.fromkeys(each.partition("=")[0] for each in self.names)))
            raise table.error(
                f"it has no {quoted(heading)}. Give values under the headings {needed}."
            )
        column.refuse(column.kinds == Kind.ERROR, "is an error. Mend that cell.")
        if column.absent.any():
            raise column.error(f"{quoted(heading)} is missing. Fill it in.", first(column.absent))
        own = [k for k, each in enumerate(self.names) if each.startswith(f"{heading}=")]
        levels = States(as_label(self.names[k].partition("=")[2]) for k in own)
        codes = [levels.find(cell) for cell in column.values[:, 0].tolist()]
        # A typed block may leave its baseline unnamed.
        if None in codes and self.references[own].any():
            row = codes.index(None)
            raise column.error(levels.unknown(column.values[row, 0]), row)
        return np.array([float(code == levels.find(level)) for code in codes])


def _column(table: Block, heading: str) -> Block | None:
    found = find_headings(table, [heading])
    if found is None or len(found[1]) > 1 or found[0] == table.shape[0]:
        return None
    return table.below(found[0]).column(found[1][0])


def has_effects(block: ModelBlock) -> bool:
    return any(column.name in EFFECT_COLUMNS for column in block.columns)


def refuse_effects(block: ModelBlock) -> None:
    if has_effects(block):
        names = listed(list({c.suffix.partition("=")[0]: 0 for c in block.named("at")}))
        raise block.error(
            f"it depends on covariates ({names}). Wrap it in MC_AT with their values."
        )


def read_effects(block: ModelBlock) -> Effects:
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
    return Effects(names, np.array(references), logs)


def effect_columns(
    covariates: Covariates, states: States, moves: Ints, logs: Floats
) -> dict[str, Any]:
    """For a block. `logs` is (moves, covariates). A baseline category is at 1, with no effects."""
    columns: dict[str, Any] = {}
    for name, reference in zip(covariates.names, covariates.design.references):
        if name in covariates.baselines:
            columns[f"at:{covariates.baselines[name]}"] = [1.0]
        columns[f"at:{name}"] = [reference]
    for name, own in zip(covariates.names, logs.T):
        table = np.zeros((len(states),) * 2)
        table[tuple(moves.T)] = own
        for end in np.unique(moves[:, 1]):
            columns[f"effect:{name}:{spelled(states.labels[end])}"] = table[:, end]
    return columns
