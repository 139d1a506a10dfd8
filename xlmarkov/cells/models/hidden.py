"""Hidden and semi-Markov models, to and from their blocks."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from xlmarkov.cells import results
from xlmarkov.cells.block import Range, as_block
from xlmarkov.cells.models.blocks import HIDDEN_KINDS, Column, ModelBlock, split_model
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.tables.finding import read_sheet
from xlmarkov.cells.tables.matrices import Chain, chain_of
from xlmarkov.cells.tables.sheet import Sheet
from xlmarkov.cells.values.cell import Cell, Kind, Label, as_label, spelled
from xlmarkov.cells.values.labels import States
from xlmarkov.core.arrays import Flags, Floats, first
from xlmarkov.core.chains import graph, linear
from xlmarkov.core.hidden.families import FAMILIES, Categorical, Law
from xlmarkov.core.hidden.families.law import Domain
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.stays import FreeStays, NegativeBinomialStays, PoissonStays, Stays

_STAY_COLUMNS = ("stay", *NegativeBinomialStays.parameters)


@dataclass(frozen=True)
class Naming:
    """The words of a hidden model: its family, states, series and each series' symbols."""

    family: str
    states: States
    series: States
    symbols: tuple[States, ...] = ()


def read_hidden_model(source: Range) -> tuple[HiddenModel, Naming]:
    sheet = read_sheet(source)
    if (kind := split_model(sheet).kind) not in HIDDEN_KINDS:
        raise sheet.error(f"a {kind} block is not a hidden model. Give one from HMM_FIT.")
    chain = chain_of(sheet)
    block = chain.model
    assert block is not None
    family = FAMILIES[block.kind]
    block.only("initial", *family.parameters, *_STAY_COLUMNS)
    laws, naming = _categorical(block) if block.kind == "categorical" else _numeric(block, family)
    return _assembled(chain.matrix, block, laws), naming


def observed_semi_markov(chain: Chain) -> HiddenModel | None:
    """The chain of states in a block with stays, as a model whose states are seen."""
    block = chain.model
    if block is None or not block.has_stays:
        return None
    if block.kind == "semi-markov":
        block.only("initial", *_STAY_COLUMNS)
    return _assembled(chain.matrix, block, (Categorical(np.eye(len(chain.states))),))


def _assembled(transition: Floats, block: ModelBlock, laws: tuple[Law, ...]) -> HiddenModel:
    stays = _stays(block) if block.has_stays else None
    if stays and transition.diagonal().any():
        state = block.states.name(first(transition.diagonal() > 0))
        raise block.error(f"with stays, {state} cannot move to itself. Set the diagonal to 0.")
    if (initial := block.initial()) is not None:
        return HiddenModel(initial, transition, laws, stays)
    classes = graph.classify(transition)
    if classes.closed.sum() > 1:
        raise block.error(
            "its chain has several closed classes, so no single stationary start. "
            'Add a column headed "initial".'
        )
    return HiddenModel(linear.long_run(transition, classes), transition, laws, stays, True)


def _stays(block: ModelBlock) -> Stays:
    if block.named("stay"):
        if block.named("stay_mean") or block.named("stay_size"):
            raise block.error("give the stays as stay:1, stay:2, ... or as stay_mean, not both.")
        return FreeStays(block.laws(block.numbered("stay"), "stay chances"))
    kind = NegativeBinomialStays if block.named("stay_size") else PoissonStays
    columns = [
        block.checked(block.column(name), *domain.value) for name, domain in kind.parameters.items()
    ]
    return kind(np.column_stack(columns))


def _numeric(block: ModelBlock, family: type[Law]) -> tuple[tuple[Law, ...], Naming]:
    parameters = {name: domain for name, domain in family.parameters.items() if name != "corr"}
    leading = next(iter(parameters))
    columns = block.named(leading) or [block.column(leading)]
    series = States.declared([column.suffix for column in columns], block.transitions.block.name)
    values = np.full((len(series), len(block.states), len(parameters)), np.nan)
    for k, (name, domain) in enumerate(parameters.items()):
        found = {series.find(column.suffix): column for column in block.named(name)}
        if set(found) != set(range(len(series))):
            raise block.error(f'it needs one "{name}" column for each "{leading}" column.')
        for code, column in found.items():
            values[code or 0, :, k] = block.checked(column, *domain.value)
    naming = Naming(block.kind, block.states, series)
    if not family.joint:
        return tuple(map(family, values)), naming
    law = family(np.hstack([values[:, :, 0].T, values[:, :, 1].T, _correlations(block, series)]))
    if (flat := ~np.all(law.spreads(), axis=1)).any():
        state = block.states.name(first(flat))
        raise block.error(f"the correlations of {state} cannot all hold at once. Mend them.")
    return (law,), naming


def _correlations(block: ModelBlock, series: States) -> Floats:
    pairs = list(combinations(range(len(series)), 2))
    found = {frozenset(map(series.find, c.suffix.split(":"))): c for c in block.named("corr")}
    if set(found) != set(map(frozenset, pairs)) or len(found) != len(block.named("corr")):
        raise block.error("it needs one column corr:<a>:<b> for each pair of series.")
    columns = [block.checked(found[frozenset(pair)], *Domain.CORRELATION.value) for pair in pairs]
    return np.reshape(columns, (len(pairs), len(block.states))).T


def _categorical(block: ModelBlock) -> tuple[tuple[Law, ...], Naming]:
    columns = block.named("p")
    if not columns or not all(column.suffix for column in columns):
        raise block.error("a categorical model needs a column p:<symbol> for each symbol.")
    # Symbols may hold colons too, so the sum tells one series from several.
    total = sum(np.nan_to_num(column.values[0]) for column in columns)
    several = all(":" in column.suffix for column in columns) and round(total) not in (1, 100)
    by_series: dict[str, list[tuple[str, Column]]] = {}
    for column in columns:
        symbol, _, name = column.suffix.rpartition(":") if several else (column.suffix, "", "")
        by_series.setdefault(name.strip(), []).append((symbol, column))
    laws, symbols = [], []
    for pairs in by_series.values():
        symbols.append(States.declared([symbol for symbol, _ in pairs], "model"))
        chances = np.column_stack([column.values for _, column in pairs])
        laws.append(Categorical(block.laws(chances, "symbol chances")))
    series = States.declared(by_series, "model")
    return tuple(laws), Naming(block.kind, block.states, series, tuple(symbols))


def headings(model: HiddenModel, naming: Naming) -> list[list[Label]]:
    """The column headings of each of the model's parts, after the initial law."""

    def named(name: str, *series: Label) -> str:
        return ":".join(filter(None, [name, *map(spelled, series)]))

    parts, series = [naming.states.labels], naming.series.labels
    for k, law in enumerate(model.laws if naming.family in HIDDEN_KINDS else ()):
        if naming.symbols:
            parts.append([named("p", symbol, series[k]) for symbol in naming.symbols[k].labels])
        elif law.joint:
            parts.append([named(name, one) for name in ("mean", "sd") for one in series])
            parts[-1] += [named("corr", *pair) for pair in combinations(series, 2)]
        else:
            parts.append([named(name, series[k]) for name in law.parameters])
    if isinstance(model.stays, FreeStays):
        parts.append([named("stay", u + 1) for u in range(model.stays.values.shape[1])])
    elif model.stays:
        parts.append(list(model.stays.parameters))
    return parts


def block_of(model: HiddenModel, naming: Naming, note: str = "") -> Table:
    pairs = zip(headings(model, naming)[1:], model.parts[2:])
    columns = {
        str(name): values for names, part in pairs for name, values in zip(names, part.values.T)
    }
    initial = None if model.stationary else model.initial
    corner = results.noted(naming.family, note)
    return results.model_block(corner, naming.states, model.transition, columns, initial)


def read_held(
    source: Range, given: Range, model: HiddenModel, naming: Naming
) -> list[Flags] | None:
    """Marks in the shape of a model block, with or without its labels, by part of the model."""
    if source is None:
        return None
    block, own = as_block(source), read_sheet(given)
    assert own.top is not None and own.left is not None
    if block.shape == own.shape and block.top is None:
        sheet = Sheet(block, np.arange(own.shape[0]), np.arange(own.shape[1]), own.left, own.top)
    elif block.with_edges().shape == (own.shape[0] + 1, own.shape[1] + 1):
        block = block.with_edges()
        left, top = block.values[1:, 0].tolist(), block.values[0, 1:].tolist()
        if (block.kinds[0] == Kind.BLANK).all():
            left, top = own.left, own.top
        sheet = Sheet(block, 1 + np.arange(own.shape[0]), 1 + np.arange(own.shape[1]), left, top)
    else:
        sheet = read_sheet(block)
    if sheet.top is None or sheet.left is None:
        raise block.error(
            f"it must have the model's labels, or its shape: {own.shape[0]} by {own.shape[1]}."
        )
    kinds = sheet.pick(sheet.block.kinds)
    sheet.refuse(
        (kinds == Kind.ERROR) | (kinds == Kind.UNDEFINED), "is an error. Use x, 1 or a blank."
    )
    marks = (kinds != Kind.BLANK) & (sheet.pick(sheet.block.loose_numbers) != 0)
    names = ["initial", *(name for part in headings(model, naming) for name in part)]
    columns = States(map(_plain_heading, names))
    rows = [naming.states.code(label, block.name) for label in sheet.left]
    held = np.zeros((model.size, len(names)), bool)
    held[np.ix_(rows, [columns.code(_plain_heading(h), block.name) for h in sheet.top])] = marks
    cuts = np.cumsum([1, *(part.values.shape[1] for part in model.parts[1:-1])])
    initial, *others = np.split(held, cuts, axis=1)
    return [part.copy() for part in (initial.T, *others)]


def _plain_heading(heading: Cell) -> Label:
    """Without the spaces, and the order within a pair, that a typed heading may differ in."""
    name, *suffixes = (piece.strip() for piece in spelled(as_label(heading)).split(":"))
    pair = sorted(suffixes, key=str.casefold) if name.casefold() == "corr" else suffixes
    return as_label(":".join([name, *pair]))
