"""A series continued into the future, with the covariates and regressors of the steps ahead."""

from dataclasses import replace

import numpy as np

from xlmarkov.cells.block import Block, Range, as_block
from xlmarkov.cells.models.drivers import Drivers
from xlmarkov.cells.models.naming import Naming
from xlmarkov.cells.records.closing import filled_length
from xlmarkov.cells.records.drivers import filled_out, rows_of
from xlmarkov.cells.records.series import Series, read_series
from xlmarkov.cells.source import Source
from xlmarkov.core.arrays import Floats, ints
from xlmarkov.core.hidden.observations import Observations
from xlmarkov.core.switching.model import RegressionData


def read_horizon(
    source: Source, covariates: Range, naming: Naming, steps: int
) -> tuple[Series, Observations | RegressionData]:
    """The data, and their last sequence followed by `steps` missing values."""
    beside, below = _split(source.data, covariates)
    series = read_series(source.data, source.ids, source.times, naming.family, naming, beside)
    seen, start, stop = series.observations, *map(int, series.steps.bounds[-2:])
    if covariates is not None:  # Rows with covariates and no observation yet are the future.
        known = ~np.isnan([series.values(k)[start:] for k in range(len(seen.values))]).all(axis=0)
        stop = start + 1 + int(np.flatnonzero(known).max(initial=0))

    def continued(drivers: Drivers, past: Floats | None) -> Floats:
        if past is None or not drivers.names:
            return np.zeros((stop - start + steps, 0))
        table = series.records.companions["covariates"]
        rows = [past[start : stop - 1], drivers.values(table, rows_of(series.steps)[stop - 1 :])]
        return filled_out(
            np.vstack([*rows, *([drivers.values(below)] if below else [])]), stop - start + steps
        )

    bounds = ints([0, stop - start + steps])
    if whole := series.regression:
        y = np.append(whole.values[start:stop], np.full(steps, np.nan))
        x, z = (
            continued(naming.regressors, whole.regressors),
            continued(naming.covariates, whole.covariates),
        )
        return series, RegressionData(y, x, z, bounds)
    values = np.pad(
        seen.values[:, seen.columns[start:stop]], ((0, 0), (0, steps)), constant_values=np.nan
    )
    ahead = Observations(values, bounds)
    if seen.covariates is not None:
        ahead = replace(ahead, covariates=continued(naming.covariates, seen.covariates))
    return series, ahead


def _split(data: Range, covariates: Range) -> tuple[Range, Block | None]:
    """A table that runs past the data: the part beside them, and the rest under its headings."""
    if covariates is None:
        return None, None
    table, height = as_block(covariates), as_block(data).shape[0]
    if table.shape[0] <= height or filled_length(table) <= height:
        return covariates, None
    heading = [] if table.top else [int((~table.part(slice(50)).absent).sum(axis=1).argmax())]
    rest = table.part(np.array([*heading, *range(height, filled_length(table))]))
    return table.part(slice(height)), rest
