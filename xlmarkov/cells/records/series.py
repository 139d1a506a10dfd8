"""The series that a hidden model describes: one observation a row, and one series a column."""

from dataclasses import dataclass, replace

import numpy as np

from xlmarkov.cells.block import Block, Range, as_block
from xlmarkov.cells.models.hidden import Naming
from xlmarkov.cells.records.headings import SAMPLE_ROWS
from xlmarkov.cells.records.rows import Records, read_records
from xlmarkov.cells.records.sequences import is_one_record
from xlmarkov.cells.records.steps import Steps, as_steps
from xlmarkov.cells.records.wide import has_one_row_an_id
from xlmarkov.cells.source import Source
from xlmarkov.cells.values.cell import Kind, as_label, quoted, spelled
from xlmarkov.cells.values.labels import States, encode
from xlmarkov.cells.values.words import mentions
from xlmarkov.core.arrays import Array, floats, ints
from xlmarkov.core.hidden.families import FAMILIES, Emission
from xlmarkov.core.hidden.families.choice import suited_family
from xlmarkov.core.hidden.observations import Observations


@dataclass(frozen=True)
class Series:
    observations: Observations
    steps: Steps
    symbols: tuple[States, ...]
    order: list[int]
    """The column of the data that holds each series."""

    @property
    def records(self) -> Records:
        return self.steps.records

    def naming(self, family: str, size: int) -> Naming:
        """The words for a new model of these series."""
        width, headings = self.records.data.shape[1], self.records.headings or []
        # A colon would break the block's headings, and a repeat could not be told apart.
        usable = len({spelled(h).casefold() for h in headings if ":" not in spelled(h)}) == width
        series = States([""] if width == 1 else headings if usable else range(1, width + 1))
        return Naming(family, States(f"S{k + 1}" for k in range(size)), series, self.symbols)


def read_series(
    data: Range, ids: Range, times: Range, family: str, naming: Naming | None = None
) -> Series:
    """With a model's `naming`, the series come in the model's order."""
    block = as_block(data)
    source, width = Source(block, ids, times), len(naming.series) if naming else 0
    if block.shape[0] == 1 and width <= 1 and not is_one_record(source):
        source = replace(source, data=block.flipped())
    known = None
    if naming and naming.symbols:
        known = States(label for symbols in naming.symbols for label in symbols.labels)
    records = read_records(source, known, family != "categorical", width)
    _refuse_labelling_columns(records, width)
    order = _series_order(records, naming)
    columns = [records.data.column(k) for k in order]
    emission = FAMILIES[family]
    symbols: tuple[States, ...] = ()
    if family == "categorical":
        given = naming.symbols if naming else [None] * len(columns)
        values, symbols, complete = zip(*map(encode, columns, given))
    else:
        values, complete = zip(*(_measurements(column, emission, family) for column in columns))
    rows = values[0][:, None] if len(values) == 1 else np.column_stack(values)
    steps = as_steps(records)
    arranged = steps.arranged(rows, -1 if emission.discrete else np.nan)
    seen = None if any(complete) else (arranged >= 0 if emission.discrete else ~np.isnan(arranged))
    steps.note("records", None if seen is None else np.asarray(seen.any(axis=1)))
    return Series(Observations.of(arranged, steps.bounds, emission.discrete), steps, symbols, order)


def likely_family(data: Range, ids: Range = None, times: Range = None) -> str:
    """The family to propose for these series."""
    sample = as_block(data).part(slice(SAMPLE_ROWS, 100 * SAMPLE_ROWS))
    kinds = (sample if sample.shape[0] > 5 else as_block(data)).kinds
    if ((kinds == Kind.TEXT).sum(axis=0) > (kinds == Kind.NUMBER).sum(axis=0)).all():
        return "categorical"
    seen = read_series(data, ids, times, "normal").observations
    return suited_family(seen.values)


def _refuse_labelling_columns(records: Records, series: int) -> None:
    """Ids would be fitted as a series, and the waves of a wide panel as several."""
    data = records.data
    if data.shape[1] in (1, series):
        return
    for heading in data.top or ():
        if mentions(heading, frozenset(["id", "ids"])) and "ids" not in records.companions:
            raise data.error(
                f"column {quoted(heading)} would be fitted as a series. Leave it out. Or name it "
                "as `ids`."
            )
    if "ids" in records.companions and has_one_row_an_id(records):
        raise data.error("each id has one row, so nothing moves. Give a row for each id and step.")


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


def _measurements(column: Block, emission: type[Emission], family: str) -> tuple[Array, bool]:
    """A series' values, and whether none is missing."""
    if emission.discrete and column.values.dtype.kind in "bi":
        ends = np.array([column.values.min(), column.values.max()], float)
        if emission.supports(ends).all():
            return ints(column.values[:, 0]), True
    if emission.support == Emission.support and column.numeric and np.isfinite(column.values.sum()):
        return floats(column.values[:, 0]), True
    values = column.numbers(blank=np.nan, undefined=True)
    missing = np.isnan(values)
    if missing.all():
        raise column.error("a series has no numbers. Select the cells that hold the data.")
    column.refuse(
        ~(emission.supports(values) | missing),
        f"does not fit a {family} model: it must be {emission.support}.",
    )
    coded = ints(np.where(missing, -1, values)) if emission.discrete else values
    return coded[:, 0], not missing.any()
