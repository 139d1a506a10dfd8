"""The series that a hidden model describes: one observation a row, and one series a column."""

from dataclasses import dataclass, field, replace
from itertools import cycle

import numpy as np

from xlmarkov.cells.block import Block, Range, as_block
from xlmarkov.cells.models.drivers import Drivers
from xlmarkov.cells.models.naming import Naming, listed_words
from xlmarkov.cells.records.drivers import found_drivers, given_drivers, leaving, require_table
from xlmarkov.cells.records.headings import SAMPLE_ROWS
from xlmarkov.cells.records.rows import Records, read_records
from xlmarkov.cells.records.sequences import is_one_record, several_columns
from xlmarkov.cells.records.steps import Steps, as_steps
from xlmarkov.cells.records.wide import has_one_row_an_id
from xlmarkov.cells.source import Source
from xlmarkov.cells.values.cell import Kind, as_label, quoted, spelled
from xlmarkov.cells.values.labels import States, encode
from xlmarkov.cells.values.words import mentions
from xlmarkov.core.arrays import Array, Floats, first, floats, ints
from xlmarkov.core.hidden.families import FAMILIES, Emission
from xlmarkov.core.hidden.families.choice import suited_family
from xlmarkov.core.hidden.observations import Observations
from xlmarkov.core.regression.logit import STEEPEST
from xlmarkov.core.switching.model import RegressionData
from xlmarkov.errors import InputError


@dataclass(frozen=True)
class Series:
    observations: Observations
    steps: Steps
    symbols: tuple[States, ...]
    order: list[int]
    """The column of the data that holds each series."""
    covariates: Drivers = field(default_factory=Drivers)
    regressors: Drivers = field(default_factory=Drivers)
    regression: RegressionData | None = None

    @property
    def records(self) -> Records:
        return self.steps.records

    def values(self, place: int) -> Floats:
        """One series by step, as it was given."""
        if self.regression:
            return self.regression.values
        return np.asarray(self.observations.values[place, self.observations.columns])

    def naming(self, family: str, size: int) -> Naming:
        """The words for a new model of these series."""
        width, headings = self.records.data.shape[1], self.records.headings or []
        # A colon would break the block's headings, and a repeat could not be told apart.
        usable = len({spelled(h).casefold() for h in headings if ":" not in spelled(h)}) == width
        series = States([""] if width == 1 else headings if usable else range(1, width + 1))
        states = States(f"S{k + 1}" for k in range(size))
        return Naming(family, states, series, self.symbols, self.covariates, self.regressors)

    def separation_note(self, effects: Floats) -> str:
        """Names a covariate whose fitted effects, (covariates, states, states), hit their bound."""
        values = self.regression.covariates if self.regression else self.observations.covariates
        if values is None or not len(effects):
            return ""
        steep = abs(effects).max(axis=(1, 2)) * values.std(axis=0) > 0.9 * STEEPEST
        return f"extreme effect of {self.covariates.names[first(steep)][:30]}" * bool(steep.any())


def read_series(
    data: Range,
    ids: Range,
    times: Range,
    family: str,
    naming: Naming | None = None,
    covariates: Range = None,
) -> Series:
    """With a model's `naming`, the series come in its order, with the columns that it names."""
    source = Source(data, ids, times, beside={"covariates": covariates})
    if naming is None:
        series = _read_values(source, family, None)
        if covariates is None:
            return series
        found, values = found_drivers(series.steps, "covariates", leaving(series.steps), True)
    else:
        require_table(covariates, naming.covariates, naming.regressors)
        series, found = (
            _read_values(source, "normal" if naming.regression else family, naming),
            naming.covariates,
        )
        values = (
            given_drivers(series.steps, found, leaving(series.steps))
            if found.names
            else np.zeros((len(series.observations), 0))
        )
    if naming and (model := naming.regression):
        y = series.values(0)
        x = given_drivers(series.steps, naming.regressors, ~np.isnan(y))
        whole = RegressionData(y, x, values, series.steps.bounds)
        return replace(series, observations=model.observations(whole), regression=whole)
    if not found.names:
        return series
    return replace(
        series, observations=replace(series.observations, covariates=values), covariates=found
    )


def read_regression(source: Source) -> Series:
    """One series with its regressors and covariates, for a fit."""
    series = _read_values(source, "normal", None)
    steps, data = series.steps, series.records.data
    if data.shape[1] > 1:
        raise several_columns(data, data.top, {"ids", "times"}, "values")
    y = series.values(0)
    regressors, x = found_drivers(steps, "regressors", ~np.isnan(y), False)
    covariates, z = found_drivers(steps, "covariates", leaving(steps), True)
    whole = RegressionData(y, x, z, steps.bounds)
    return replace(series, covariates=covariates, regressors=regressors, regression=whole)


def _read_values(source: Source, family: str, naming: Naming | None) -> Series:
    block, names = as_block(source.data), listed_words(family)
    width = len(naming.series) if naming else len(names) * (len(names) > 1)
    if block.shape[0] == 1 and width <= 1 and not is_one_record(source):
        source = replace(source, data=block.flipped())
    known = None
    if naming and any(naming.symbols):
        known = States(label for symbols in naming.symbols for label in symbols.labels)
    records = read_records(source, known, family != "categorical", width)
    _refuse_labelling_columns(records, width)
    order = _series_order(records, naming)
    if len(names) not in (1, len(order)):
        raise InputError(
            f"family: it names {len(names)} for {len(order)} series. Give one, or one for each."
        )
    discrete = all(FAMILIES[name].discrete for name in names)
    values, symbols, complete = [], [], []
    for place, (k, name) in enumerate(zip(order, cycle(names))):
        column, own = records.data.column(k), States([])
        if FAMILIES[name].sums_to_one:
            x, own, whole = encode(column, naming.symbols_of(place) if naming else None)
        else:
            x, whole = _measurements(column, FAMILIES[name], name)
        values.append(np.where(x < 0, np.nan, x) if FAMILIES[name].discrete > discrete else x)
        symbols.append(own)
        complete.append(whole)
    rows = values[0][:, None] if len(values) == 1 else np.column_stack(values)
    steps = as_steps(records)
    arranged = steps.arranged(rows, -1 if discrete else np.nan)
    seen = None if any(complete) else (arranged >= 0 if discrete else ~np.isnan(arranged))
    steps.note("records", None if seen is None else np.asarray(seen.any(axis=1)))
    return Series(Observations.of(arranged, steps.bounds, discrete), steps, tuple(symbols), order)


def likely_family(data: Range, ids: Range = None, times: Range = None) -> str:
    """The family to propose for these series."""
    sample = as_block(data).part(slice(SAMPLE_ROWS, 100 * SAMPLE_ROWS))
    kinds = (sample if sample.shape[0] > 5 else as_block(data)).kinds
    worded = (kinds == Kind.TEXT).sum(axis=0) > (kinds == Kind.NUMBER).sum(axis=0)
    if worded.all():
        return "categorical"
    names = ["categorical" if flag else "normal" for flag in worded] if worded.any() else ["normal"]
    series = read_series(data, ids, times, ", ".join(names))
    if not worded.any():
        return suited_family(series.observations.values)
    own = (suited_family(series.values(k)[None]) for k in range(len(worded)))
    return ", ".join("categorical" if flag else name for flag, name in zip(worded, own))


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
