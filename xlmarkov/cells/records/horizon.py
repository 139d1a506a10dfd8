"""A series continued into the future, with the covariates and regressors of the steps ahead."""

from dataclasses import replace

import numpy as np

from xlmarkov.cells.block import Block, Range, as_block
from xlmarkov.cells.models.drivers import Drivers
from xlmarkov.cells.models.naming import Naming
from xlmarkov.cells.records.closing import filled_length
from xlmarkov.cells.records.drivers import filled_out, rows_of
from xlmarkov.cells.records.rows import Records
from xlmarkov.cells.records.series import Series, read_series
from xlmarkov.cells.source import Source
from xlmarkov.core.arrays import Flags, Floats, Ints, ints
from xlmarkov.core.hidden.observations import Observations
from xlmarkov.core.switching.model import RegressionData
from xlmarkov.errors import InputError


def read_horizon(
    source: Source, covariates: Range, naming: Naming, steps: int
) -> tuple[Series, Observations | RegressionData]:
    """The data, and their last sequence followed by `steps` missing values."""
    beside, below = _split(source.data, covariates)
    series = read_series(source.data, source.ids, source.times, naming.family, naming, beside)
    seen, start, stop = series.observations, *map(int, series.steps.bounds[-2:])
    undated = np.zeros(0, np.int64)
    if covariates is not None:  # Rows with covariates and no observation yet are the future.
        known: Flags = ~np.all(
            np.isnan([series.values(k) for k in range(len(seen.values))]), axis=0
        )
        undated = _undated_rows(series.records)
        if known[-1] and not (below or len(undated) or known[series.steps.bounds[1:] - 1].all()):
            raise InputError(
                "ids: the forecast is for the last id, but only others have rows ahead. Select "
                "the rows of one id."
            )
        stop = start + 1 + int(np.flatnonzero(known[start:]).max(initial=0))

    def continued(drivers: Drivers, past: Floats | None) -> Floats:
        if past is None or not drivers.names:
            return np.zeros((stop - start + steps, 0))
        table = series.records.companions["covariates"]
        later = np.append(rows_of(series.steps)[stop - 1 :], undated)
        rows = [past[start : stop - 1], drivers.values(table, later)]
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


def _undated_rows(records: Records) -> Ints:
    """Those with covariates, but no id or time. Below all the others, they are steps ahead."""
    table, placed = records.companions["covariates"], records.members >= 0
    rows = np.flatnonzero(~placed & ~np.all(table.absent, axis=1))
    if len(rows) and placed[rows[0] :].any():
        raise table.error("this row has no id or time. Fill that in, or clear it.", int(rows[0]))
    return rows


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
