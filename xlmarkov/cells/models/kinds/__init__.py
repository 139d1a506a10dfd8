"""The kinds of model. Each is registered here once, by the word in its block's corner."""

from xlmarkov.cells.block import Range
from xlmarkov.cells.models.blocks import is_model, split_model
from xlmarkov.cells.models.kinds.hidden import HiddenChain
from xlmarkov.cells.models.kinds.markov import MarkovChain, MixtureChain, by_order
from xlmarkov.cells.models.kinds.process import Process as Process
from xlmarkov.cells.models.kinds.rates import RATES, ContinuousChain
from xlmarkov.cells.models.kinds.semi_markov import SemiMarkovChain
from xlmarkov.cells.tables.finding import read_sheet, read_sheets, refuse_groups
from xlmarkov.cells.tables.matrices import Chain, chain_of
from xlmarkov.cells.tables.sheet import Sheet
from xlmarkov.cells.values.labels import States
from xlmarkov.core.hidden.families import FAMILIES

KINDS: dict[str, type[Process]] = {
    **dict.fromkeys(FAMILIES, HiddenChain),
    "semi-markov": SemiMarkovChain,
    "rain": MarkovChain,
    "mtd": MixtureChain,
    RATES: ContinuousChain,
}


def process_in(sheet: Sheet, undefined_rows: bool = False) -> Process:
    """With `undefined_rows`, a row that was never estimated is refused only when it is needed."""
    if is_model(sheet):
        return KINDS[split_model(sheet).kind].read(sheet, undefined_rows)
    return by_order(chain_of(sheet, undefined_rows=undefined_rows), sheet.block.name)


def read_process(source: Range, undefined_rows: bool = False) -> Process:
    """A matrix of any order, or a model block."""
    return process_in(read_sheet(source), undefined_rows)


def read_varying(source: Range, undefined_rows: bool = False, groups: bool = False) -> Process:
    """As `read_process`, or first-order chains stacked, all over the same states."""
    first, *others = sheets = read_sheets(source)
    if not groups:
        refuse_groups(source, sheets)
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
