"""The kinds of model. Each is registered here once, by the word in its block's corner."""

from xlmarkov.cells.block import Range
from xlmarkov.cells.models.blocks import ModelBlock, is_model, split_model
from xlmarkov.cells.models.drivers import Drivers
from xlmarkov.cells.models.effects import has_effects, read_effects, refuse_effects
from xlmarkov.cells.models.kinds.hidden import HiddenChain
from xlmarkov.cells.models.kinds.markov import MarkovChain, MixtureChain, by_order
from xlmarkov.cells.models.kinds.process import Process as Process
from xlmarkov.cells.models.kinds.rates import RATES, ContinuousChain
from xlmarkov.cells.models.kinds.semi_markov import SemiMarkovChain
from xlmarkov.cells.models.regression import REGRESSION
from xlmarkov.cells.tables.finding import read_sheet, read_sheets, refuse_groups
from xlmarkov.cells.tables.matrices import Chain, chain_of
from xlmarkov.cells.tables.sheet import Sheet
from xlmarkov.cells.values.labels import States
from xlmarkov.core.arrays import Floats
from xlmarkov.core.hidden.families import FAMILIES

KINDS: dict[str, type[Process]] = {
    **dict.fromkeys(FAMILIES, HiddenChain),
    "semi-markov": SemiMarkovChain,
    "chain": MarkovChain,
    REGRESSION: MarkovChain,
    "rain": MarkovChain,
    "mtd": MixtureChain,
    RATES: ContinuousChain,
}


def kind_of(block: ModelBlock) -> type[Process]:
    """A list of families is a hidden model too."""
    return KINDS[block.kind.split(",")[0]]


def read_driven(source: Range) -> tuple[Chain, Drivers, Floats]:
    """A block's matrix at its references, its covariates, and their log odds ratios."""
    sheet = read_sheet(source)
    if (
        not is_model(sheet)
        or split_model(sheet).kind == RATES
        or not has_effects(split_model(sheet))
    ):
        raise sheet.error(
            "it is no chain with covariates. Give a block from MC_REGRESS or HMM_FIT."
        )
    return chain_of(sheet, undefined_rows=True), *read_effects(split_model(sheet))


def process_in(sheet: Sheet, undefined_rows: bool = False) -> Process:
    """With `undefined_rows`, a row that was never estimated is refused only when it is needed."""
    if is_model(sheet):
        refuse_effects(block := split_model(sheet))
        return kind_of(block).read(sheet, undefined_rows)
    return by_order(chain_of(sheet, undefined_rows=undefined_rows), sheet.block.name)


def read_process(source: Range, undefined_rows: bool = False) -> Process:
    """A matrix of any order, or a model block."""
    return process_in(read_sheet(source), undefined_rows)


def read_varying(source: Range, undefined_rows: bool = False, groups: bool = False) -> Process:
    """As `read_process`, or first-order chains stacked, all over the same states."""
    sheets = read_sheets(source)
    if not groups:
        refuse_groups(source, sheets)
    return varying_in(sheets, undefined_rows)


def varying_in(sheets: list[Sheet], undefined_rows: bool = False) -> Process:
    first, *others = sheets
    process = process_in(first, undefined_rows)
    if not others:
        return process
    later = tuple(_layer(sheet, process.states, undefined_rows) for sheet in others)
    return MarkovChain(_layer(first, None, undefined_rows), process.name, later)


def _layer(sheet: Sheet, states: States | None, undefined_rows: bool) -> Chain:
    fits = not is_model(sheet) or isinstance(process_in(sheet, undefined_rows), MarkovChain)
    if not fits or (chain := chain_of(sheet, states, undefined_rows)).order != 1:
        raise sheet.error("only first-order matrices can be stacked. Give one model, or those.")
    return chain


def read_chain(source: Range) -> Chain:
    """A first-order transition matrix, or a model block that serves as one."""
    return read_process(source).markov()
