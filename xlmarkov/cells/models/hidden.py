"""Hidden and semi-Markov models, to and from their blocks."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from xlmarkov.cells import results
from xlmarkov.cells.block import Range, as_block
from xlmarkov.cells.models.blocks import Column, ModelBlock, split_model
from xlmarkov.cells.models.stays import has_neighbours, read_paired_stays, stay_headings
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.tables.finding import read_sheet
from xlmarkov.cells.tables.matrices import Chain, chain_of
from xlmarkov.cells.tables.sheet import Sheet
from xlmarkov.cells.values.cell import Cell, Kind, Label, as_label, spelled
from xlmarkov.cells.values.labels import States
from xlmarkov.core.arrays import Floats, first
from xlmarkov.core.chains import graph, linear
from xlmarkov.core.hidden.families import FAMILIES, Emission
from xlmarkov.core.hidden.families.categorical import Categorical
from xlmarkov.core.hidden.families.mvnormal import CORRELATION
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.parameters import Domain, Parameters
from xlmarkov.core.hidden.stays import FreeStays, NegativeBinomialStays, PoissonStays, Stays

STAY_COLUMNS = ("stay", *NegativeBinomialStays.parameters)


@dataclass(frozen=True)
class Naming:
    """The words of a hidden model: its family, states, series and each series' symbols."""

    family: str
    states: States
    series: States
    symbols: tuple[States, ...] = ()


def read_hidden_model(source: Range) -> tuple[HiddenModel, Naming]:
    sheet = read_sheet(source)
    if (kind := split_model(sheet).kind) not in FAMILIES:
        raise sheet.error(f"a {kind} block is not a hidden model. Give one from HMM_FIT.")
    return hidden_model_of(chain_of(sheet))


def hidden_model_of(chain: Chain) -> tuple[HiddenModel, Naming]:
    block = chain.model
    assert block is not None
    family = FAMILIES[block.kind]
    block.only("initial", *family.parameters, *STAY_COLUMNS)
    emissions, naming = _categorical(block) if family is Categorical else _numeric(block, family)
    stays = read_stays(block, chain.matrix) if block.has_stays else None
    return assembled(chain.matrix, block, emissions, stays), naming


def assembled(
    matrix: Floats,
    block: ModelBlock,
    emissions: tuple[Emission, ...],
    stays: Stays | None,
    start: Floats | None = None,
) -> HiddenModel:
    """It starts from `start`, or as the block's `initial` says, or else it is stationary."""
    initial = block.initial()
    if start is not None or initial is not None:
        first = initial if start is None else start
        assert first is not None
        return HiddenModel.of(first, matrix, emissions, stays, initial is None)
    classes = graph.classify(matrix)
    if classes.closed.sum() > 1:
        raise block.error(
            "its chain has several closed classes, so no single stationary start. "
            'Add a column headed "initial".'
        )
    return HiddenModel.of(linear.long_run(matrix, classes), matrix, emissions, stays, True)


def read_stays(block: ModelBlock, jumps: Floats, absorbing: bool = False) -> Stays:
    """If `absorbing`, a state may have 1 on the diagonal; its stay columns are then not read."""
    final = (jumps.diagonal() == 1) & absorbing
    if (looping := (jumps.diagonal() > 0) & ~final).any():
        state, other = (
            block.states.name(first(looping)),
            ", or to 1 if it is never left" * absorbing,
        )
        raise block.error(
            f"with stays, {state} cannot move to itself. Set the diagonal to 0{other}."
        )
    if has_neighbours(block):
        return read_paired_stays(block, jumps)
    one_step = [
        replace(c, values=np.where(final, c.suffix in ("", "1"), c.values)) for c in block.columns
    ]
    block = replace(block, columns=one_step)
    if block.named("stay"):
        if block.named("stay_mean") or block.named("stay_size"):
            raise block.error("give the stays as stay:1, stay:2, ... or as stay_mean, not both.")
        return FreeStays(block.laws(block.numbered("stay"), "stay chances"))
    kind = NegativeBinomialStays if block.named("stay_size") else PoissonStays
    columns = [_within(block, block.column(name), at) for name, at in kind.parameters.items()]
    return kind(np.column_stack(columns))


def _within(block: ModelBlock, column: Column, domain: Domain) -> Floats:
    return block.checked(column, domain.low, domain.high, domain.open)


def _numeric(block: ModelBlock, family: type[Emission]) -> tuple[tuple[Emission, ...], Naming]:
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
            values[code or 0, :, k] = _within(block, column, domain)
    naming = Naming(block.kind, block.states, series)
    if not family.joint:
        return tuple(map(family, values)), naming
    joint = family(np.hstack([values[:, :, 0].T, values[:, :, 1].T, _correlations(block, series)]))
    if (flat := ~np.all(joint.spreads(), axis=1)).any():
        state = block.states.name(first(flat))
        raise block.error(f"the correlations of {state} cannot all hold at once. Mend them.")
    return (joint,), naming


def _correlations(block: ModelBlock, series: States) -> Floats:
    pairs = list(combinations(range(len(series)), 2))
    found = {frozenset(map(series.find, c.suffix.split(":"))): c for c in block.named("corr")}
    if set(found) != set(map(frozenset, pairs)) or len(found) != len(block.named("corr")):
        raise block.error("it needs one column corr:<a>:<b> for each pair of series.")
    columns = [_within(block, found[frozenset(pair)], CORRELATION) for pair in pairs]
    return np.reshape(columns, (len(pairs), len(block.states))).T


def _categorical(block: ModelBlock) -> tuple[tuple[Emission, ...], Naming]:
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
    emissions, symbols = [], []
    for pairs in by_series.values():
        symbols.append(States.declared([symbol for symbol, _ in pairs], "model"))
        chances = np.column_stack([column.values for _, column in pairs])
        emissions.append(Categorical(block.laws(chances, "symbol chances")))
    series = States.declared(by_series, "model")
    return tuple(emissions), Naming(block.kind, block.states, series, tuple(symbols))


class Headed(NamedTuple):
    """A part of a model, with the heading of each of its columns in a block."""

    part: Parameters
    headings: list[Label]


def _named(name: str, *series: Label) -> str:
    return ":".join(filter(None, [name, *map(spelled, series)]))


def emission_headings(model: HiddenModel, naming: Naming) -> list[list[Label]]:
    found: list[list[Label]] = []
    series = naming.series.labels
    for k, emission in enumerate(model.emissions):
        if naming.symbols:
            found.append([_named("p", symbol, series[k]) for symbol in naming.symbols[k].labels])
        elif emission.joint:
            found.append([_named(name, one) for name in ("mean", "sd") for one in series])
            found[-1] += [_named("corr", *pair) for pair in combinations(series, 2)]
        else:
            found.append([_named(name, series[k]) for name in emission.parameters])
    return found


def _parameter_columns(model: HiddenModel, naming: Naming) -> list[Headed]:
    found = list(map(Headed, model.emissions, emission_headings(model, naming)))
    if stays := model.stays:
        found.append(Headed(stays, stay_headings(stays, naming.states)))
    return found


def headed_parts(model: HiddenModel, naming: Naming) -> list[Headed]:
    """Each of the model's `parts`."""
    return [
        Headed(model.initial, ["initial"]),
        Headed(model.transitions, naming.states.labels),
        *_parameter_columns(model, naming),
    ]


def block_of(model: HiddenModel, naming: Naming, note: str = "") -> Table:
    columns = {
        str(name): values
        for part, names in _parameter_columns(model, naming)
        for name, values in zip(names, part.by_state(part.values).T)
    }
    initial = None if model.initial.stationary else model.initial.chances
    corner = results.noted(naming.family, note)
    return results.model_block(corner, naming.states, model.transitions.matrix, columns, initial)


def with_held(source: Range, given: Range, model: HiddenModel, naming: Naming) -> HiddenModel:
    """The model, holding what is marked in a range of its block's shape, labelled or not."""
    if source is None:
        return model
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
    parts = headed_parts(model, naming)
    names = [name for each in parts for name in each.headings]
    columns = States(map(_plain_heading, names))
    rows = [naming.states.code(label, block.name) for label in sheet.left]
    held = np.zeros((model.size, len(names)), bool)
    held[np.ix_(rows, [columns.code(_plain_heading(h), block.name) for h in sheet.top])] = marks
    masks = np.split(held, np.cumsum([len(each.headings) for each in parts])[:-1], axis=1)
    return model.with_parts(
        part.holding(part.by_state(mask).copy()) for (part, _), mask in zip(parts, masks)
    )


def _plain_heading(heading: Cell) -> Label:
    """Without the spaces, and the order within a pair, that a typed heading may differ in."""
    name, *suffixes = (piece.strip() for piece in spelled(as_label(heading)).split(":"))
    pair = sorted(suffixes, key=str.casefold) if name.casefold() == "corr" else suffixes
    return as_label(":".join([name, *pair]))
