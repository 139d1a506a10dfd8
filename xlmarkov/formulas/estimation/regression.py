"""What drives an observed chain's moves."""

from typing import Annotated, Literal

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.models.drivers import Drivers
from xlmarkov.cells.models.effects import effect_columns, profile
from xlmarkov.cells.models.kinds import read_driven
from xlmarkov.cells.records.covariates import read_covariates
from xlmarkov.cells.records.sequences import read_observed
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.cells.values.cell import spelled
from xlmarkov.cells.values.labels import STEP
from xlmarkov.charts.declared import MODEL, Chart
from xlmarkov.core.chains import estimation
from xlmarkov.core.chains.counting import Counts, single_states
from xlmarkov.core.regression import logit
from xlmarkov.errors import InputError
from xlmarkov.formulas import move_fits
from xlmarkov.formulas.arguments import (
    CovariateColumns,
    DataLayout,
    Declared,
    Ids,
    Level,
    Sequence,
    Times,
    UnvisitedRule,
)
from xlmarkov.formulas.catalogue import formula


@formula(
    chart=(move_fits.INTERVALS, MODEL),
    data=samples.ACCOUNTS,
    covariates="price",
    ids="id",
    times="month",
)
def mc_regress(
    data: Sequence,
    covariates: CovariateColumns,
    ids: Ids = None,
    times: Times = None,
    states: Declared = None,
    show: Annotated[
        Literal["model", "intervals", "summary"],
        'The "model" block, its "intervals" (odds and odds ratios), or its "summary".',
    ] = "model",
    unvisited: UnvisitedRule = None,
    level: Level = 0.95,
    layout: DataLayout = None,
) -> Table:
    """Fits a chain whose transitions depend on covariates: a multinomial logit for each origin.

    A transition takes the covariates of the row that it leaves. Effects are log odds against
    staying, or against the commonest transition where none stays. A transition never seen has a
    chance of 0. MC_AT gives the matrix for any values.
    """
    observed = read_observed(Source(data, ids, times, states, layout, {"covariates": covariates}))
    names, codes, moved = (
        observed.states,
        observed.sequences.codes,
        np.flatnonzero(observed.sequences.moves()),
    )
    if not len(moved):
        raise InputError("data: there is nothing to count. It needs 2 observations in a row.")
    table = observed.records.companions["covariates"]
    given = read_covariates(table, observed.steps.per_step(np.arange(table.shape[0]), -1)[moved])
    fit, matrix = logit.regress(codes[moved], codes[moved + 1], len(names), given.design)
    if show == "intervals":
        return move_fits.intervals(fit, names, ["odds", *given.names], level)
    if show == "summary":
        return move_fits.summary(fit.loglik, fit.parameter_count, len(moved))
    matrix = estimation.estimate(
        Counts(single_states(len(names)), np.nan_to_num(matrix)), unvisited
    )
    corner = results.noted(
        "chain", *move_fits.effect_notes(fit, names, given.names), observed.records.heading_note
    )
    columns = effect_columns(Drivers.of(given), names, fit.effects(len(names)), fit.moves[:, 1])
    return results.model_block(corner, names, matrix, columns)


@formula(
    chart=Chart("line", "probability", "value", skip="value"),
    model=samples.CHURN,
    covariate="price",
    points=samples.column(8, 10, 12),
)
def mc_effect(
    model: Annotated[Range, "A chain, hidden or regression block with covariates."],
    covariate: Annotated[str, "The covariate to vary."],
    points: Annotated[
        Range, "Its values, or its column of the data. A category needs none."
    ] = None,
    values: Annotated[Range, "The other covariates, headed. Default: their references."] = None,
) -> Table:
    """Each transition's chance as one covariate varies. Those that never change are left out."""
    chain, drivers, logs = read_driven(model)
    shown, past = profile(drivers, covariate, points, values)
    limits.require_listed("points", len(past) * chain.matrix.size)
    chances = logit.tilted(chain.matrix, np.tensordot(past, logs, 1))
    labels = list(map(spelled, chain.states.labels))
    varying = np.argwhere(
        (chain.matrix > 0) & (chain.matrix < 1) & ~np.eye(len(labels), dtype=bool)
    )
    return results.listing(
        ("value", shown), *((labels[i] + STEP + labels[j], chances[:, i, j]) for i, j in varying)
    )
