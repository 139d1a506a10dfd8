"""Hidden-model blocks, and the series that they describe."""

from dataclasses import dataclass

import numpy as np

from xlmarkov.cells.block import Block, Range, as_block
from xlmarkov.cells.labels import States, encode
from xlmarkov.cells.matrices import chain_of
from xlmarkov.cells.models import HIDDEN_KINDS, Column, ModelBlock, split_model
from xlmarkov.cells.records import Records, read_records
from xlmarkov.cells.tables import read_sheet
from xlmarkov.cells.values import as_label, quoted, spelled
from xlmarkov.core.arrays import Array, Floats, ints
from xlmarkov.core.chains import graph, linear
from xlmarkov.core.hidden.families import FAMILIES, Law
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.observations import Observations


@dataclass(frozen=True)
class Naming:
    """The words of a hidden model: its family, states, series and each series' symbols."""

    family: str
    states: States
    series: States
    symbols: tuple[States, ...] = ()


def read_hidden_model(source: Range) -> tuple[HiddenModel, Naming]:
    sheet = read_sheet(source)
    block = split_model(sheet)
    if block.kind not in HIDDEN_KINDS:
        raise block.error(f"a {block.kind} block is not a hidden model. Give one from HMM_FIT.")
    transition = chain_of(sheet).matrix
    family = FAMILIES[block.kind]
    block.only("initial", *family.parameters)
    if block.kind == "categorical":
        laws, naming = _categorical(block)
    else:
        laws, naming = _numeric(block, family)
    initial = block.initial()
    if initial is None:
        initial = stationary_start(transition, block)
    return HiddenModel(initial, transition, laws), naming


def stationary_start(transition: Floats, block: ModelBlock) -> Floats:
    classes = graph.classify(transition)
    if classes.closed.sum() > 1:
        raise block.error(
            "its chain has several closed classes, so no single stationary start. "
            'Add a column headed "initial".'
        )
    return linear.long_run(transition, classes)


def _numeric(block: ModelBlock, family: type[Law]) -> tuple[tuple[Law, ...], Naming]:
    leading = next(iter(family.parameters))
    columns = block.named(leading) or [block.column(leading)]
    series = States.declared([column.suffix for column in columns], "model")
    values = np.full((len(series), len(block.states), len(family.parameters)), np.nan)
    for k, (name, domain) in enumerate(family.parameters.items()):
        found = {series.find(column.suffix): column for column in block.named(name)}
        if set(found) != set(range(len(series))):
            raise block.error(f'it needs one "{name}" column for each "{leading}" column.')
        for code, column in found.items():
            values[code, :, k] = block.checked(column, *domain.value)
    return tuple(map(family, values)), Naming(block.kind, block.states, series)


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
        laws.append(FAMILIES["categorical"](block.laws(chances, "symbol chances")))
    series = States.declared(by_series, "model")
    return tuple(laws), Naming(block.kind, block.states, series, tuple(symbols))


def read_observations(
    data: Range, ids: Range, times: Range, family: str, naming: Naming | None = None
) -> tuple[Observations, Records, tuple[States, ...]]:
    """One observation a row and one series a column, in the order of the model's series."""
    block = as_block(data)
    if block.shape[0] == 1 and (naming is None or len(naming.series) == 1):
        block = block.flipped()
    known = None
    if naming and naming.symbols:
        known = States(label for symbols in naming.symbols for label in symbols.labels)
    records = read_records(block, ids, times, known=known, measured=family != "categorical")
    order = _series_order(records, naming)
    columns = [records.data.part(slice(None), slice(k, k + 1)) for k in order]
    law = FAMILIES[family]
    symbols: tuple[States, ...] = ()
    if family == "categorical":
        given = naming.symbols if naming else [None] * len(columns)
        values, symbols = zip(*map(encode, columns, given))
    else:
        values = tuple(_measurements(column, law, family) for column in columns)
    rows = values[0][:, None] if len(values) == 1 else np.column_stack(values)
    steps = records.arranged(rows, -1 if law.discrete else np.nan)
    return Observations.of(steps, records.bounds, law.discrete), records, symbols


def _series_order(records: Records, naming: Naming | None) -> list[int]:
    width, headings = records.data.shape[1], records.headings
    if naming is None:
        return list(range(width))
    series = naming.series
    if width != len(series):
        raise records.data.error(
            f"it has {width} column(s), but the model has {len(series)} series. "
            "Select one column for each series."
        )
    found = [series.find(heading) for heading in headings or ()]
    if set(found) == set(range(width)):
        return [found.index(code) for code in range(width)]
    if set(series.labels) == set(range(1, width + 1)):
        return [int(label) - 1 for label in series.labels]
    if headings and width > 1:
        names = ", ".join(map(spelled, series.labels))
        odd = headings[found.index(None) if None in found else 0]
        raise records.data.error(
            f"the heading {quoted(as_label(odd))} does not match the model's series: {names}."
        )
    return list(range(width))


def _measurements(column: Block, law: type[Law], family: str) -> Array:
    if law.discrete and column.values.dtype.kind in "bi":
        ends = np.array([column.values.min(), column.values.max()], float)
        if law.supports(ends).all():
            return ints(column.values[:, 0])
    values = column.numbers(blank=np.nan, undefined=True)
    missing = np.isnan(values)
    if missing.all():
        raise column.error("a series has no numbers. Select the cells that hold the data.")
    column.refuse(
        ~(law.supports(values) | missing),
        f"does not fit a {family} model: it must be {law.support}.",
    )
    return ints(np.where(missing, -1, values)[:, 0]) if law.discrete else values[:, 0]
