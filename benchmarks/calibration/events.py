"""Intervals for rates and hazard ratios, from simulated panels and logs."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

import xlmarkov as xm
from benchmarks.calibration.cases import Case, within

ILLNESS = np.array([[0, 0.25, 0.06], [0.2, 0, 0.3], [0, 0, 0]])
RARE = np.array([[0, 0.4, 0.004], [0.5, 0, 0.015], [0, 0, 0]])
QUICK = np.array([[0, 0.9, 0], [0.7, 0, 0.5], [0, 0.6, 0]])


@dataclass(frozen=True)
class Study:
    """Members are followed for six units. With `ratios`, each has an age and a plan."""

    rates: np.ndarray
    members: int
    observed: str
    ratios: tuple = ()

    def log(self, rng):
        rows = []
        for member in range(self.members):
            age, gold = rng.normal(50, 10), rng.random() < 0.4
            speed = self.ratios[0] ** (age - 50) * self.ratios[1] ** gold if self.ratios else 1
            times, states = self._path(self.rates * speed, rng)
            if self.observed != "changes":
                times, states = self._visits(times, states, rng)
            plan = "gold" if gold else "basic"
            rows += [(member, time, state, age, plan) for time, state in zip(times, states)]
        return pd.DataFrame(rows, columns=["id", "time", "state", "age", "plan"])

    def _path(self, rates, rng):
        times, states = [0.0], [int(rng.random() < 0.3)]
        while rates[states[-1]].any():
            with np.errstate(divide="ignore"):
                clocks = rng.standard_exponential(len(rates)) / rates[states[-1]]
            if times[-1] + clocks.min() > 6:
                break
            times.append(times[-1] + clocks.min())
            states.append(int(clocks.argmin()))
        return np.array(times), np.array(states)

    def _visits(self, times, states, rng):
        visits = np.append(0, np.cumsum(rng.uniform(0.3, 1.7, 20)))
        visits = visits[visits < 6]
        if self.observed == "deaths" and not self.rates[states[-1]].any():
            visits = np.append(visits[visits < times[-1]], times[-1])
        return visits, states[np.searchsorted(times, visits, "right") - 1]

    def fit(self, log, show):
        covariates = log[["age", "plan"]] if self.ratios else None
        given = log.state, log.id, log.time, self.observed, 1 * (self.rates > 0), covariates
        return xm.ctmc_fit(*given, end=6, show=show, states=range(len(self.rates)))


def covers(study, rng):
    table = study.fit(log := study.log(rng), "intervals")
    truth = study.rates[study.rates > 0][:, None]
    if study.ratios:
        reference = study.fit(log, "model")["at:age"][0]
        truth = truth * study.ratios[0] ** (reference - 50)
        truth = np.hstack([truth, np.tile(study.ratios, (len(truth), 1))])
    return within(table, truth.ravel())


CASES = [
    Case("CTMC_FIT", "coverage", setting, partial(covers, study), trials, quick)
    for setting, study, trials, quick in [
        ("Changes, 200 ids", Study(ILLNESS, 200, "changes"), 1000, 100),
        ("Changes, 12 ids", Study(ILLNESS, 12, "changes"), 1000, 300),
        ("Changes, 1 to 3 deaths expected", Study(RARE, 80, "changes"), 1000, 0),
        ("Changes, 2 covariates, 150 ids", Study(ILLNESS, 150, "changes", (1.03, 0.6)), 500, 0),
        ("Changes, 2 covariates, 40 ids", Study(ILLNESS, 40, "changes", (1.03, 0.6)), 500, 0),
        ("Visits, 300 ids", Study(ILLNESS, 300, "visits"), 1000, 100),
        ("Visits, 25 ids", Study(ILLNESS, 25, "visits"), 500, 0),
        ("Visits, about a move a gap, 100 ids", Study(QUICK, 100, "visits"), 500, 0),
        ("Dated deaths, 300 ids", Study(ILLNESS, 300, "deaths"), 1000, 100),
        ("Dated deaths, 4 expected", Study(RARE, 80, "deaths"), 500, 0),
        ("Dated deaths, 2 covariates, 300 ids", Study(ILLNESS, 300, "deaths", (1.03, 0.6)), 300, 0),
    ]
]
