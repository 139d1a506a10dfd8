"""Parametric models: matrices whose entries are expressions."""

from typing import Annotated

import numpy as np

from xlmarkov import samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.models.templates import fit_template, read_template_for
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.charts.declared import Chart
from xlmarkov.core import inference
from xlmarkov.core.chains import profiles
from xlmarkov.errors import InputError
from xlmarkov.formulas.arguments import (
    Data,
    DataLayout,
    Declared,
    Ids,
    Level,
    Times,
    WeightKind,
    Weights,
)
from xlmarkov.formulas.catalogue import formula


@formula(
    chart=Chart("dots", "estimate", "parameter", "estimate", band=True),
    data=samples.ONEGIN,
    template=samples.SYMMETRIC,
)
def mc_fit(
    data: Data,
    template: Annotated[Range, "A table of expressions, such as 1-p and q^2. A blank is 0."],
    ids: Ids = None,
    times: Times = None,
    level: Level = 0.95,
    states: Declared = None,
    layout: DataLayout = None,
    weights: Weights = None,
    weighting: WeightKind = None,
) -> Table:
    """Fits a matrix whose entries are expressions in named parameters.

    Expressions take numbers, names, `+ - * / ^`, brackets, `exp`, `log` and `sqrt`; `-p^2` is
    `-(p^2)`. Each row must sum to 1 whatever the parameters are. Standard errors come from the
    observed information. A parameter on the boundary has none, and a `note` column says so.
    The limits come from the profile likelihood, so they stay within the valid matrices.
    """
    given, counts, sheet = read_template_for(
        template, Source(data, ids, times, states, layout, {"weights": weights}, weighting)
    )
    fit, names = fit_template(sheet, counts, given.states)
    if not names:
        raise InputError("template: it has no parameters. Write some entries with names, like 1-p.")
    if fit.unidentified.any():
        unknown = ", ".join(name for name, flag in zip(names, fit.unidentified) if flag)
        raise InputError(
            f"template: {unknown} cannot be identified from these data: other values fit equally "
            "well. Fix a parameter at a number, or merge those that act together."
        )
    errors, on_boundary = fit.errors(counts.table)
    estimate = np.where(on_boundary, fit.point.round(7) + 0.0, fit.point)
    lower, upper = profiles.limits(fit, counts.table, inference.critical_z(level))
    notes = ["on the boundary" if flag else "" for flag in on_boundary]
    return results.listing(
        parameter=names,
        estimate=estimate,
        se=errors,
        lower=np.where(on_boundary, np.minimum(lower, estimate).round(7) + 0.0, lower),
        upper=np.maximum(upper, estimate),
        **({"note": notes} if on_boundary.any() else {}),
    )
