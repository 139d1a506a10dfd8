"""Intervals for the effects of covariates on moves, and for switching regressions."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

import xlmarkov as xm
from benchmarks.calibration.cases import Case, within

_LEAVING = special.logit([0.1, 0.2])


def odds_ratios(members, rarity, rng):
    """Three states, an age and a plan, over six steps."""
    moving = ~np.eye(3, dtype=bool)
    odds, by_age, by_plan = rarity * moving, 0.03 * np.triu(moving), -0.5 * moving
    age, gold = rng.normal(50, 10, members), np.arange(members) % 5 < 2
    logs = odds + by_age * (age[:, None, None] - 50) + by_plan * gold[:, None, None]
    states = [rng.integers(3, size=members)]
    for _ in range(5):
        states.append(
            (logs[np.arange(members), states[-1]] + rng.gumbel(size=(members, 3))).argmax(1)
        )
    table = pd.DataFrame({"age": age, "plan": np.where(gold, "gold", "basic")})
    ids = np.arange(members).repeat(6)
    fit = partial(xm.mc_regress, np.ravel(states, "F"), table.loc[ids], ids, states=range(3))
    odds = odds + by_age * (fit().to_pandas()["at:age"].iloc[0] - 50)
    truth = np.exp(np.dstack([odds, by_age, by_plan]))
    found, covered = fit(show="intervals"), np.full((3, 3, 3), np.nan)
    # A move that is never seen has no row.
    places = (
        *(np.array(found[end], int) for end in ("from", "to")),
        np.arange(len(found["to"])) % 3,
    )
    covered[places] = within(found, truth[places])
    return covered[moving]


@dataclass(frozen=True)
class Regimes:
    """Two states. Each field has a value for each; `effects` are on the log odds of leaving."""

    steps: int
    levels: tuple
    sds: tuple = (1, 1)
    lags: tuple = ()
    slopes: tuple = ()
    effects: tuple = ()
    form: str = "intercept"

    def drawn(self, rng):
        x, z, noise = rng.normal(size=(3, self.steps + 30))
        lags, slopes, effects = (own or (0, 0) for own in (self.lags, self.slopes, self.effects))
        state, past, values = 0, 0.0, []
        for t in range(len(x)):
            mean = self.levels[state] + slopes[state] * x[t]
            values.append(mean + lags[state] * past + self.sds[state] * noise[t])
            past = values[-1] - mean * (self.form == "mean")
            state ^= rng.random() < special.expit(_LEAVING[state] + effects[state] * z[t])
        return pd.DataFrame({"y": values, "x": x, "z": z})[30:]

    def truth(self, block):
        """In the order of the intervals' rows."""
        at = block.to_pandas()["at:z"].iloc[0] if self.effects else 0
        leave = special.expit(_LEAVING + at * np.array(self.effects or (0, 0)))
        return [[1 - leave[0], leave[1]], [leave[0], 1 - leave[1]]]

    def regression(self, data, **more):
        parts = {"level": self.levels, "lags": self.lags, "slopes": self.slopes, "sd": self.sds}
        return xm.hmm_regress(
            data.y,
            2,
            lags=int(bool(self.lags)),
            regressors=data[["x"]] if self.slopes else None,
            covariates=data[["z"]] if self.effects else None,
            switching=", ".join(name for name, own in parts.items() if len({*own}) > 1),
            form=self.form,
            **more,
        )


def regression_entries(truth, rng):
    data = truth.drawn(rng)
    block = truth.regression(data) if truth.effects else None
    parts = [*truth.truth(block), truth.levels, truth.lags, truth.slopes, truth.sds, truth.effects]
    return within(truth.regression(data, show="intervals"), np.ravel([*filter(len, parts)], "F"))


def hidden_entries(truth, rng):
    data = truth.drawn(rng)
    given = {"covariates": data[["z"]] if truth.effects else None}
    block = xm.hmm_fit(
        data.y, 2, "normal", shared="sd" if truth.sds[0] == truth.sds[1] else None, **given
    )
    parts = [(np.nan, np.nan), *truth.truth(block), truth.effects, truth.levels, truth.sds]
    covered = within(xm.hmm_ci(data.y, block, **given), np.ravel([*filter(len, parts)], "F"))
    return covered.reshape(2, -1)[:, 1:]


def forecasts(truth, rng):
    data = truth.drawn(rng)
    table = xm.hmm_forecast(data.y[:-4], truth.regression(data[:-4]), 4)
    return within(table, data.y[-4:].to_numpy())[[0, 3]]


_HAMILTON = Regimes(200, (-1, 1.5), lags=(0.3, 0.3), form="mean")
CASES = [
    Case(formula, "coverage", setting, partial(trial, *given), trials, quick)
    for formula, setting, trial, given, trials, quick in [
        ("MC_REGRESS", "2 covariates, 400 ids", odds_ratios, (400, -1.5), 1000, 100),
        ("MC_REGRESS", "2 covariates, 40 ids", odds_ratios, (40, -1.5), 400, 0),
        ("MC_REGRESS", "About 5 of each move", odds_ratios, (200, -4.0), 400, 0),
        ("HMM_REGRESS", "Hamilton's form, 200 steps", regression_entries, [_HAMILTON], 400, 60),
        ("HMM_REGRESS", "Levels, 60 steps", regression_entries, [Regimes(60, (0, 3))], 400, 0),
        (
            "HMM_REGRESS",
            "All four parts switch, 300 steps",
            regression_entries,
            [Regimes(300, (0, 2), (0.6, 1.2), (0.5, 0.1), (1, -1))],
            400,
            0,
        ),
        (
            "HMM_REGRESS",
            "A covariate, 400 steps",
            regression_entries,
            [Regimes(400, (0, 3), effects=(1, -0.7))],
            400,
            0,
        ),
        (
            "HMM_CI",
            "A covariate, 300 steps",
            hidden_entries,
            [Regimes(300, (0, 3), (1, 1.5), effects=(1, -0.7))],
            250,
            30,
        ),
        ("HMM_CI", "A shared sd, 100 steps", hidden_entries, [Regimes(100, (0, 2.5))], 300, 0),
        ("HMM_FORECAST", "Hamilton's form, 200 steps", forecasts, [_HAMILTON], 500, 0),
    ]
]
