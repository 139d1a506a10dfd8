"""Hidden and semi-Markov models, to and from their blocks."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from xlmarkov.cells import results
from xlmarkov.cells.block import Range, as_block
from xlmarkov.cells.models.blocks import Column, ModelBlock, split_model
from xlmarkov.cells.models.effects import EFFECT_COLUMNS, effect_columns, read_effects
from xlmarkov.cells.models.naming import Naming, families_of, listed_words, shared_in
from xlmarkov.cells.models.regression import REGRESSION, regression_of
from xlmarkov.cells.models.stays import has_neighbours, read_paired_stays, stay_headings
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.tables.finding import read_sheet
from xlmarkov.cells.tables.matrices import Chain, chain_of
from xlmarkov.cells.tables.sheet import Sheet
from xlmarkov.cells.values.cell import Cell, Kind, Label, as_label, quoted, spelled
from xlmarkov.cells.values.labels import States
from xlmarkov.cells.values.words import word
from xlmarkov.core.arrays import Floats, first
from xlmarkov.core.chains import graph, linear
from xlmarkov.core.hidden.effects import MoveEffects
from xlmarkov.core.hidden.families import FAMILIES, Emission
from xlmarkov.core.hidden.families.categorical import Categorical
from xlmarkov.core.hidden.families.mvnormal import CORRELATION
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.parameters import Domain, Parameters
from xlmarkov.core.hidden.stays import FreeStays, NegativeBinomialStays, PoissonStays, Stays

STAY_COLUMNS = ("stay", *NegativeBinomialStays.parameters)


def read_hidden_model(source: Range) -> tuple[HiddenModel, Naming]:
    sheet = read_sheet(source)
    if (kind := split_model(sheet).kind) == REGRESSION:
        regression, naming = regression_of(chain_of(sheet))
        return regression.hidden(), naming
    if not {*listed_words(kind)} <= {*FAMILIES}:
        raise sheet.error(f"a {kind} block is not a hidden model. Give one from HMM_FIT.")
    return hidden_model_of(chain_of(sheet))


def hidden_model_of(chain: Chain) -> tuple[HiddenModel, Naming]:
    block = chain.model
    assert block is not None
    names = [name for family in families_of(block.kind) for name in family.parameters]
    block.only("initial", *dict.fromkeys(names), *STAY_COLUMNS, *EFFECT_COLUMNS)
    emissions, naming = _mixed(block) if "," in block.kind else _of_one_family(block)
    covariates, logs = read_effects(block)
    naming = replace(naming, covariates=covariates)
    if wanted := shared_in(block):
        emissions, naming = _still_shared(emissions, naming, wanted)
    stays = read_stays(block, chain.matrix) if block.has_stays else None
    model = assembled(chain.matrix, block, emissions, stays)
    if covariates.names:
        model = model.with_effects(MoveEffects.of(logs, np.ones(len(logs))))
    return model, naming


def _of_one_family(block: ModelBlock) -> tuple[tuple[Emission, ...], Naming]:
    family = FAMILIES[block.kind]
    return _categorical(block) if family is Categorical else _numeric(block, family)


def _mixed(block: ModelBlock) -> tuple[tuple[Emission, ...], Naming]:
    """Each series' columns show which of the corner's families it has."""
    unused, by_series = listed_words(block.kind), dict[str, list[Column]]()
    for column in block.columns:
        if any(column.name in family.parameters for family in families_of(block.kind)):
            symbol, _, series = column.suffix.rpartition(":")
            by_series.setdefault(series.strip(), []).append(replace(column, suffix=symbol))
    kinds, found = [], []
    for series, columns in by_series.items():
        shape = ({column.name for column in columns}, any(column.suffix for column in columns))
        fitting = [
            k for k in unused if shape == ({*FAMILIES[k].parameters}, FAMILIES[k].sums_to_one)
        ]
        if not fitting or not series:
            raise block.error(
                f"the columns of series {quoted(series)} suit no family in its corner. Mend them."
            )
        kinds.append(unused.pop(unused.index(fitting[0])))
        found.append(_of_one_family(replace(block, kind=kinds[-1], columns=columns)))
    if unused:
        raise block.error(f"its corner names a {unused[0]} series, which has no columns. Add them.")
    symbols = tuple(naming.symbols_of(0) or States([]) for _, naming in found)
    naming = Naming(", ".join(kinds), block.states, States.declared(by_series, "model"), symbols)
    return tuple(emissions[0] for emissions, _ in found), naming


def shared_columns(
    headings: list[list[Label]], names: Collection[str]
) -> tuple[tuple[int, ...], ...]:
    """For each emission, the columns named whole, as `sd:rate`, or by parameter, as `sd`."""
    return tuple(
        tuple(
            k for k, each in enumerate(own) if {word(each), word(each).partition(":")[0]} & {*names}
        )
        for own in headings
    )


def _still_shared(
    emissions: tuple[Emission, ...], naming: Naming, names: list[str]
) -> tuple[tuple[Emission, ...], Naming]:
    """An edit that makes a column's values differ ends their sharing."""
    columns = shared_columns(emission_headings(emissions, naming), names)
    marked = tuple(
        replace(
            each,
            shared=tuple(k for k in own if not (each.sums_to_one or np.ptp(each.values[:, k]))),
        )
        for each, own in zip(emissions, columns)
    )
    return marked, replace(naming, shared=tuple(names))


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
    if (spreads := joint.spreads()) is not None and (flat := ~np.all(spreads, axis=1)).any():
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


def emission_headings(emissions: Sequence[Emission], naming: Naming) -> list[list[Label]]:
    found: list[list[Label]] = []
    series = naming.series.labels
    for k, emission in enumerate(emissions):
        if symbols := naming.symbols_of(k):
            found.append([_named("p", symbol, series[k]) for symbol in symbols.labels])
        elif emission.joint:
            found.append([_named(name, one) for name in ("mean", "sd") for one in series])
            found[-1] += [_named("corr", *pair) for pair in combinations(series, 2)]
        else:
            found.append([_named(name, series[k]) for name in emission.parameters])
    return found


def _parameter_columns(model: HiddenModel, naming: Naming) -> list[Headed]:
    found = list(map(Headed, model.emissions, emission_headings(model.emissions, naming)))
    if stays := model.stays:
        found.append(Headed(stays, stay_headings(stays, naming.states)))
    return found


def headed_parts(model: HiddenModel, naming: Naming) -> list[Headed]:
    """Each of the model's `parts`."""
    effects, states = model.transitions.effects, naming.states.labels
    names = [_named("effect", name, end) for name in naming.covariates.names for end in states]
    return [
        Headed(model.initial, ["initial"]),
        Headed(model.transitions, naming.states.labels),
        *([Headed(effects, [*names])] if effects else []),
        *_parameter_columns(model, naming),
    ]


def block_of(model: HiddenModel, naming: Naming, *notes: str) -> Table:
    columns = {
        str(name): values
        for part, names in _parameter_columns(model, naming)
        for name, values in zip(names, part.by_state(part.values).T)
    }
    initial = None if model.initial.stationary else model.initial.chances
    if effects := model.transitions.effects:
        columns |= effect_columns(naming.covariates, naming.states, effects.logs)
    corner = results.noted(naming.family, naming.shared_note, *notes)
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
    own_columns = [k for k, h in enumerate(sheet.top) if not word(h).startswith("at:")]
    places = [columns.code(_plain_heading(sheet.top[k]), block.name) for k in own_columns]
    held[np.ix_(rows, places)] = marks[:, own_columns]
    masks = np.split(held, np.cumsum([len(each.headings) for each in parts])[:-1], axis=1)
    return model.with_parts(
        part.holding(part.by_state(mask).copy()) for (part, _), mask in zip(parts, masks)
    )


def _plain_heading(heading: Cell) -> Label:
    """Without the spaces, and the order within a pair, that a typed heading may differ in."""
    name, *suffixes = (piece.strip() for piece in spelled(as_label(heading)).split(":"))
    pair = sorted(suffixes, key=str.casefold) if name.casefold() == "corr" else suffixes
    return as_label(":".join([name, *pair]))
