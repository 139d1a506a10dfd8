"""Compares numbers of states, without letting one win because the others could not be fitted."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from xlmarkov.core import progress
from xlmarkov.core.hidden import passes
from xlmarkov.core.hidden.fitting import NoFitError, Search, fit
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.observations import Observations
from xlmarkov.core.hidden.regularity import LUCK
from xlmarkov.core.inference import criteria
from xlmarkov.errors import About, CoreError


class Scores(NamedTuple):
    """One entry for each number of states, from 1; NaN where there is no fit."""

    parameters: list[float]
    logliks: list[float]


def compare(data: Observations, search: Search) -> Scores:
    """Fits each number of states up to the search's."""
    fits: dict[int, HiddenModel] = {}
    failures: dict[int, NoFitError] = {}
    sizes = range(1, search.size + 1)
    for size in sizes:
        try:
            with progress.stage(((size - 1) / search.size) ** 3, (size / search.size) ** 3):
                fits[size] = fit(data, replace(search, size=size, smaller=fits.get(size - 1)))
        except NoFitError as error:
            if size == 1:
                raise _refusal(size, error) from None
            failures[size] = error
    parameters = [fits[k].parameter_count if k in fits else np.nan for k in sizes]
    logliks = [passes.loglik(fits[k], data) if k in fits else np.nan for k in sizes]
    least = np.nanmin([criteria(*pair, data.count)[1] for pair in zip(logliks, parameters)])
    for size, failure in failures.items():
        count = fits[1].taking(np.zeros(size, np.int64)).parameter_count
        unopposed = len(fits) == 1 and (failure.loglik == -np.inf or failure.about is About.DATA)
        if unopposed or criteria(failure.loglik - LUCK, count, data.count)[1] < least:
            raise _refusal(size, failure)
    return Scores(parameters, logliks)


def _refusal(size: int, failure: NoFitError) -> CoreError:
    if failure.about is About.DATA:
        return failure
    if size == 1:
        return CoreError(
            About.DATA,
            "even one state collapsed, because the values hardly vary or one series follows "
            "from the others. Give more varied data, or leave that series out.",
        )
    return CoreError(
        About.DATA,
        f"every fit of {size} states collapsed on to a few points or failed to converge, so "
        "no number of states can be called best. Blank out any outliers, give more data, or group "
        'the values into classes and use the "categorical" family.',
    )
