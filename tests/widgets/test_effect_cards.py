"""Covariates and regressions in the Chain and Hidden panels."""

import numpy as np
import pandas as pd
from helpers import close

import xlmarkov as xm
from xlmarkov import samples, widgets
from xlmarkov.hosts.engine.recalculation import recalculate


def exports_whole(panel, path):
    panel.export(path)
    return not any(outcome.failure for outcome in recalculate(path.read_bytes(), "panel"))


def test_a_chains_covariates(tmp_path):
    rng = np.random.default_rng(0)
    price, plan = rng.normal(10, 2, 600).round(1), rng.choice(["basic", "gold"], 600)
    late = np.r_[False, rng.logistic(size=599) < price[:-1] - 11]
    log = pd.DataFrame({"price": price, "state": np.where(late, "late", "paid"), "plan": plan})
    panel = widgets.ChainPanel(log, covariates="price,plan")
    assert not panel.errors
    assert "clearest effect is of price" in panel.answer
    model = xm.mc_regress(log.state, log[["price", "plan"]])
    curve = panel.results["Chance of each move, by price"]
    close(curve, xm.mc_effect(model, "price", curve["value"]))
    close(curve["value"][[0, -1]], [price.min(), price.max()])
    assert panel.results["Chance of each move, by plan"]["value"].size == 2
    assert exports_whole(panel, tmp_path / "chain.xlsx")


def test_pairs_take_covariates():
    rows = pd.DataFrame(samples.ACCOUNTS[1:], columns=samples.ACCOUNTS[0])
    state = rows.columns.difference(["id", "month", "price"])[0]
    pairs = (
        rows.assign(to=rows.groupby("id")[state].shift(-1)).dropna().rename(columns={state: "from"})
    )
    panel = widgets.ChainPanel(pairs[["from", "to", "price"]], covariates="price")
    expected = xm.mc_regress(rows[state], rows[["price"]], rows.id, show="intervals")
    close(panel.results["Odds ratios, with 95% intervals"]["estimate"], expected["estimate"], 1e-6)


def test_hidden_covariates_and_regressions(tmp_path):
    rng = np.random.default_rng(1)
    x, z, noise = rng.normal(size=(3, 300))
    states = np.cumsum(np.r_[False, rng.logistic(size=299) < z[:-1] - 2]) % 2
    table = pd.DataFrame({"x": x, "y": 5 * states + x + noise, "z": z})
    panel = widgets.HiddenPanel(table[["y", "z"]], covariates="z", shared="sd")
    assert not panel.errors
    fit = xm.hmm_fit(table.y, 2, "normal", covariates=table[["z"]], shared="sd")
    close(panel.results["Summary"]["loglik"], xm.hmm_loglik(table.y, fit, covariates=table))
    panel = widgets.HiddenPanel(table, covariates="z", regressors="x", lags=1, form="mean")
    panel.compare()
    assert not panel.errors
    assert "BIC prefers 2 states" in panel.answer
    given = {"lags": 1, "regressors": table[["x"]], "covariates": table[["z"]], "form": "mean"}
    close(
        panel.results["Summary"]["BIC"], xm.hmm_regress(table.y, 2, **given, show="summary")["BIC"]
    )
    assert "Chance of each move, by z" in panel.results
    assert exports_whole(panel, tmp_path / "hidden.xlsx")
    assert not widgets.HiddenPanel(table.y, family="regression", lags=2).errors


def test_stays_by_the_next_state():
    panel = widgets.HiddenPanel(states=3, stays="poisson", depends="next")
    panel.fit()
    assert not panel.errors
    assert len(panel.results["Stays"].top) > 4
