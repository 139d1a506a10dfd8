"""Continuous-time chains: a `rates` block, or any table of rates whose rows sum to 0."""

from dataclasses import replace

import numpy as np

from xlmarkov import limits
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.models.blocks import ModelBlock, is_model, split_model
from xlmarkov.cells.models.effects import EFFECT_COLUMNS, logs_at, refuse_effects
from xlmarkov.cells.models.kinds.process import Lifted, Process, long_run
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.tables.edges import match_single_states
from xlmarkov.cells.tables.finding import read_sheet
from xlmarkov.cells.tables.matrices import Chain
from xlmarkov.cells.tables.sheet import Sheet
from xlmarkov.cells.tables.vectors import read_law
from xlmarkov.cells.values.cell import quoted, tidy
from xlmarkov.core.arrays import Flags, Floats, first
from xlmarkov.core.chains import evolution, generators
from xlmarkov.core.chains.counting import single_states
from xlmarkov.core.continuous.behaviour import moving_rates
from xlmarkov.errors import InputError

RATES = "rates"
_FASTEST = 1e15


class ContinuousChain(Process):
    """Its `chain` holds the generator."""

    refusal = (
        "it holds rates, not chances. Wrap it in MC_FROM_GENERATOR, with the length of a step."
    )

    @classmethod
    def read(cls, sheet: Sheet, undefined_rows: bool) -> Process:
        block = split_model(sheet)
        refuse_effects(block)
        _refuse_other_columns(block)
        return cls(_generator(block.transitions), sheet.block.name)

    @classmethod
    def at(cls, sheet: Sheet, values: Range) -> Table:
        block = split_model(sheet)
        _refuse_other_columns(block)
        chain, logs = _generator(block.transitions), logs_at(block, values)
        if len(logs) > 1:
            raise InputError(
                f"values: it has {len(logs)} rows, but rates take one. Select that one."
            )
        rates = np.where(chain.matrix > 0, chain.matrix * np.exp(logs[0]), 0.0)
        if not rates.max() <= _FASTEST:
            raise InputError("values: they make a rate too large to use. Check their units.")
        unit = tidy(str(block.transitions.corner)).partition(" (")[2].rstrip(")").split("; ")[0]
        corner = results.noted(RATES, unit * unit.startswith("per "))
        return results.model_block(corner, chain.states, generators.balanced(rates), {})

    def mean_chain(self) -> Lifted:
        return Lifted.plain(replace(self.chain, matrix=moving_rates(self.chain.matrix)))

    def long_run(self, start: Range) -> Floats:
        return long_run(
            self.mean_chain().chain, None if start is None else read_law(start, self.states)
        )

    def arrivals(self, start: Floats, targets: Flags, steps: int) -> Floats:
        """A step is one unit of time, and a hit within it counts."""
        limits.require_work(self.name, 5 * len(start) ** 3)
        stopped = generators.after(self.chain.matrix * ~targets[:, None], 1.0)
        return evolution.arrivals(stopped[None], start, targets, steps)


def _refuse_other_columns(block: ModelBlock) -> None:
    for column in block.columns:
        if not column.suffix and column.name not in EFFECT_COLUMNS:
            raise block.error(
                f"column {quoted(column.heading)} has no row. If it is a state that is never left, "
                "add a row with that label and no rates. If it is no state, leave it out."
            )
    block.only(*EFFECT_COLUMNS)


def read_generator(source: Range) -> Chain:
    sheet = read_sheet(source)
    if not is_model(sheet):
        return _generator(sheet)
    if (kind := split_model(sheet).kind) != RATES:
        raise sheet.error(f"a {kind} block holds chances, not rates. Wrap it in MC_GENERATOR.")
    return ContinuousChain.read(sheet, False).chain


def _generator(sheet: Sheet) -> Chain:
    edges, entries = match_single_states(sheet), sheet.numbers()
    sheet.refuse((entries < 0) & (edges.histories != edges.columns), "is a negative rate. Mend it.")
    sheet.refuse(abs(entries) > _FASTEST, "is too large a rate. Use a shorter unit of time.")
    given = edges.spread(entries)
    rates = generators.balanced(given)
    slack = np.minimum(0.002 - 0.002 * rates.diagonal(), -0.1 * rates.diagonal() + 1e-9)
    if (wrong := (given.diagonal() != 0) & (abs(given.sum(axis=1)) > slack)).any():
        row = first(wrong)
        remedy = "If this is a transition matrix, wrap it in MC_GENERATOR."
        raise sheet.error(
            f"row {edges.states.name(row)} sums to {given[row].sum():.6g}, not 0. "
            + (
                remedy
                if given[row, row] > 0
                else "Clear its diagonal, which follows from the rest."
            )
        )
    return Chain(edges.states, rates, single_states(len(rates)), sheet.bare)
