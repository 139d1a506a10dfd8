"""Regression blocks: a Markov-switching regression or autoregression."""

import numpy as np

from xlmarkov.cells import results
from xlmarkov.cells.models.blocks import ModelBlock
from xlmarkov.cells.models.drivers import Drivers
from xlmarkov.cells.models.effects import EFFECT_COLUMNS, effect_columns, read_effects
from xlmarkov.cells.models.naming import Naming, shared_in
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.tables.matrices import Chain
from xlmarkov.cells.values.cell import Label, spelled
from xlmarkov.cells.values.labels import States
from xlmarkov.core.arrays import Floats
from xlmarkov.core.chains import graph
from xlmarkov.core.switching.layout import PARTS, Form
from xlmarkov.core.switching.model import SwitchingRegression

REGRESSION = "regression"


def regression_of(chain: Chain) -> tuple[SwitchingRegression, Naming]:
    block, size = chain.model, len(chain.states)
    assert block is not None
    block.only("intercept", "mean", "lag", "slope", "sd", *EFFECT_COLUMNS)
    if len(levels := [*block.named("intercept"), *block.named("mean")]) != 1:
        raise block.error('it needs one column headed "intercept", or "mean" for lags about it.')
    if graph.classify(chain.matrix).closed.sum() > 1:
        raise block.error(
            "its chain has several closed classes, so no single stationary start. Mend it."
        )
    given = {c.suffix: block.checked(c, -np.inf) for c in block.named("slope")}
    baselines = [name for name, own in given.items() if "=" in name and not own.any()]
    names = [name for name in given if name not in baselines]
    for column in block.named("lag"):
        block.checked(column, -np.inf)
    covariates, effects = read_effects(block)
    model = SwitchingRegression(
        chain.matrix,
        effects,
        block.checked(levels[0], -np.inf),
        block.numbered("lag") if block.named("lag") else np.zeros((size, 0)),
        np.reshape([given[name] for name in names], (len(names), size)).T,
        block.checked(block.column("sd"), 0, strict=True),
        levels[0].name == "mean",
    )
    regressors = Drivers(names, np.zeros(len(names)), baselines)
    shared = _shared_parts(block, model)
    return model, Naming(
        REGRESSION, chain.states, States([""]), (), covariates, regressors, shared, model
    )


def _shared_parts(block: ModelBlock, model: SwitchingRegression) -> tuple[str, ...]:
    parts = dict(zip(PARTS, (model.levels, model.lags, model.slopes, model.sds)))
    return tuple(
        name for name in shared_in(block) if name in parts and (parts[name] == parts[name][0]).all()
    )


def form_of(model: SwitchingRegression, naming: Naming) -> Form:
    return Form(model.size, model.order, frozenset(PARTS) - {*naming.shared}, model.about_mean)


def _own_columns(model: SwitchingRegression, naming: Naming) -> dict[str, Floats]:
    return {
        "mean" if model.about_mean else "intercept": model.levels,
        **{f"lag:{k + 1}": own for k, own in enumerate(model.lags.T)},
        **naming.regressors.columns("slope", model.slopes.T, np.zeros(model.size)),
        "sd": model.sds,
    }


def regression_block(model: SwitchingRegression, naming: Naming, *notes: str) -> Table:
    columns = _own_columns(model, naming) | effect_columns(
        naming.covariates, naming.states, model.effects
    )
    corner = results.noted(REGRESSION, naming.shared_note, *notes)
    return results.model_block(corner, naming.states, model.matrix, columns)


def entry_names(model: SwitchingRegression, naming: Naming) -> list[Label]:
    """For the columns of the core's `entries`."""
    unlisted = [f"slope:{name}" for name in naming.regressors.baselines]
    own = [name for name in _own_columns(model, naming) if name not in unlisted]
    states = naming.states.labels
    return [
        *states,
        *own,
        *(f"effect:{c}:{spelled(s)}" for c in naming.covariates.names for s in states),
    ]
