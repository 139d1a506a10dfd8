"""Covariates and regressors beside a series, by step."""

from dataclasses import replace

import numpy as np

from xlmarkov.cells.block import Range
from xlmarkov.cells.models.drivers import Drivers
from xlmarkov.cells.records.columns import listed
from xlmarkov.cells.records.covariates import read_covariates
from xlmarkov.cells.records.steps import Steps
from xlmarkov.core.arrays import Flags, Floats, Ints
from xlmarkov.errors import InputError


def rows_of(steps: Steps) -> Ints:
    """Each step's row. A step that the times skip has the row before it."""
    rows = steps.arranged(np.arange(steps.records.data.shape[0]), -1)
    return np.asarray(rows[np.maximum.accumulate(np.where(rows >= 0, np.arange(len(rows)), 0))])


def leaving(steps: Steps) -> Flags:
    """The steps that another follows."""
    flags = np.ones(steps.bounds[-1], bool)
    flags[steps.bounds[1:] - 1] = False
    return flags


def found_drivers(steps: Steps, name: str, needed: Flags, centred: bool) -> tuple[Drivers, Floats]:
    """Those of an argument to a fit, and their values by step: 0 where they are not needed."""
    if (block := steps.records.companions.get(name)) is None:
        return Drivers(), np.zeros((len(needed), 0))
    if not needed.any():
        raise block.error("no row can use it. Give more data.")
    given = read_covariates(block, rows_of(steps)[needed])
    drivers = Drivers.of(given)
    drivers = drivers if centred else replace(drivers, references=0 * drivers.references)
    values = np.zeros((len(needed), len(given.names)))
    values[needed] = given.design.values - drivers.references
    return drivers, values


def given_drivers(steps: Steps, drivers: Drivers, needed: Flags) -> Floats:
    """The values, by step, of those that a block names."""
    values = np.zeros((len(needed), len(drivers.names)))
    if drivers.names and needed.any():
        rows, place = np.unique(rows_of(steps)[needed], return_inverse=True)
        values[needed] = drivers.values(steps.records.companions["covariates"], rows)[place]
    return values


def require_table(source: Range, *drivers: Drivers) -> None:
    """A table must be given if a block names columns, and only then."""
    headings = [heading for each in drivers for heading in each.headings]
    if headings and source is None:
        raise InputError(
            f"covariates: the model depends on {listed([*headings])}. Give them, headed."
        )
    if source is not None and not headings:
        raise InputError("covariates: the model names none. Leave it out.")


def filled_out(values: Floats, steps: int) -> Floats:
    """As many rows as there are steps. The last repeats."""
    return values[np.minimum(np.arange(steps), len(values) - 1)]
