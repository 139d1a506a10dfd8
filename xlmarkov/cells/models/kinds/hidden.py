"""A hidden model in a formula about chains, which sees the chain of its hidden states."""

from functools import cached_property
from typing import Self

import numpy as np

from xlmarkov.cells.block import Range
from xlmarkov.cells.data import ChainData
from xlmarkov.cells.models.blocks import split_model
from xlmarkov.cells.models.hidden import hidden_model_of
from xlmarkov.cells.models.kinds.markov import MarkovChain
from xlmarkov.cells.models.kinds.process import Process
from xlmarkov.cells.models.kinds.semi_markov import PairedChain, SemiMarkovChain
from xlmarkov.cells.models.naming import Naming
from xlmarkov.cells.models.stays import has_neighbours
from xlmarkov.cells.records.sequences import read_observed
from xlmarkov.cells.source import Source
from xlmarkov.cells.tables.matrices import chain_of
from xlmarkov.cells.tables.sheet import Sheet
from xlmarkov.cells.values.scalars import read_cell, read_number
from xlmarkov.core.arrays import Floats
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.errors import InputError


class HiddenChain(Process):
    """Its spells are those of what it emits."""

    @classmethod
    def read(cls, sheet: Sheet, undefined_rows: bool) -> Process:
        if (block := split_model(sheet)).has_stays:
            kind = _HiddenPaired if has_neighbours(block) else _HiddenSemiMarkov
            return kind(chain_of(sheet), sheet.block.name)
        return _HiddenMarkov(chain_of(sheet, None, undefined_rows), sheet.block.name)

    @cached_property
    def _whole(self) -> tuple[HiddenModel, Naming]:
        return hidden_model_of(self.chain)

    def with_spell_data(self, source: Source) -> tuple[ChainData, Self]:
        observed = read_observed(source)
        return ChainData(observed.states, observed), self

    def showing(self, state: Range) -> Floats:
        (emission, *_), naming = self._whole[0].emissions, self._whole[1]
        if len(naming.series) > 1 or not emission.discrete:
            raise InputError(
                f"{self.name}: spells need a model of one series of counts or symbols."
            )
        if symbols := naming.symbols_of(0):
            value = np.array([float(symbols.code(read_cell(state, "state"), "state"))])
        else:
            value = np.array([read_number(state, "state")])
        chances = np.nan_to_num(np.exp(emission.log_density(value)[:, 0]))
        return np.asarray(chances * emission.supports(value))

    def first_chances(self) -> Floats:
        return self._whole[0].initial.chances


class _HiddenMarkov(HiddenChain, MarkovChain):
    pass


class _HiddenPaired(HiddenChain, PairedChain):
    pass


class _HiddenSemiMarkov(HiddenChain, SemiMarkovChain):
    pass
