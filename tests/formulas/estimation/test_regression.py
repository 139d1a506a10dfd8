"""MC_REGRESS against counts, a plain maximiser and awkward designs."""

import numpy as np
import pandas as pd
import pytest
from helpers import close, refused
from scipy import optimize, special

import xlmarkov as xm
from xlmarkov import evaluate

STATES = ["a", "b", "c"]


def accounts(seed, members=150, steps=8):
    rng, rows = np.random.default_rng(seed), []
    odds, effects = rng.normal(0, 0.5, (3, 3, 3))[:2]
    for member in range(members):
        state, plan = rng.integers(3), ["basic", "basic", "gold"][member % 3]
        for step, x in enumerate(rng.normal(size=steps)):
            rows.append((member, step, STATES[state], 40 + 10 * x, plan))
            state = rng.choice(3, p=special.softmax(odds[state] + effects[state] * x))
    return pd.DataFrame(rows, columns=["id", "step", "state", "age", "plan"])


def moves(log):
    return log.assign(to=log.groupby("id").state.shift(-1)).dropna()


def fit(log, names, **more):
    return xm.mc_regress(log.state, log[names], log.id, log.step, **more)


def matrix(block, **values):
    at = xm.mc_at(block, [list(values), list(values.values())])
    return np.asarray(at)


@pytest.mark.parametrize("seed", range(3))
def test_each_origin_is_a_multinomial_logit(seed):
    log, total = accounts(seed), 0.0
    block = fit(log, ["age", "plan"])
    for origin, own in moves(log).groupby("state"):
        design = np.column_stack([np.ones(len(own)), (own.age - 40) / 10, own.plan == "gold"])
        chosen = np.arange(len(own)), own.to.map(STATES.index)

        def logs(point, design=design):
            return special.log_softmax(design @ np.c_[np.zeros(3), point.reshape(3, 2)], axis=-1)

        best = optimize.minimize(
            lambda at, chosen=chosen, logs=logs: -logs(at)[chosen].sum(), np.zeros(6)
        )
        total -= best.fun
        expected = np.exp(logs(best.x, np.array([1, 1.5, 1])))
        close(matrix(block, plan="gold", age=55)[STATES.index(origin)], expected, 1e-4)
    summary = fit(log, ["age", "plan"], show="summary")
    close([summary["loglik"], summary["parameters"], summary["n"]], [total, 18, 1050])
    shuffled = log.sample(frac=1, random_state=1)
    close(
        matrix(fit(shuffled, ["age", "plan"]), plan="gold", age=55),
        matrix(block, plan="gold", age=55),
    )


def test_a_category_gives_its_own_counts_and_woolfs_interval():
    log = accounts(3, 1500)
    block, counts = fit(log, ["plan"]), {}
    for plan, own in moves(log).groupby("plan"):
        counts[plan] = pd.crosstab(own.state, own.to).to_numpy()
        close(matrix(block, plan=plan), counts[plan] / counts[plan].sum(axis=1)[:, None], 1e-6)
    four = np.array(
        [counts["gold"][0, 1], counts["gold"][0, 0], counts["basic"][0, 1], counts["basic"][0, 0]]
    )
    ratio, error = four[0] / four[1] * four[3] / four[2], np.sqrt((1 / four).sum())
    row = evaluate("MC_REGRESS", log.state, log[["plan"]], log.id, log.step, show="intervals")[2]
    close([row[3], *row[-2:]], ratio * np.exp(1.96 * error * np.array([0, -1, 1])), 5e-3)


def test_a_scenario_is_a_time_varying_chain():
    block = fit(accounts(4), ["age"])
    scenario = xm.mc_at(block, [["age"], [30], [45], [60]])
    forecast = xm.mc_forecast(scenario, "a", 3)
    product = np.linalg.multi_dot([matrix(block, age=age) for age in (30, 45, 60)])
    close([forecast[name][3] for name in STATES], product[0])
    curve = xm.mc_effect(block, "age", [30, 60])
    close(curve["a > c"], [matrix(block, age=age)[0, 2] for age in (30, 60)])


def test_a_move_never_seen_has_no_chance_and_none_need_stay():
    log = accounts(5)
    log = log[log.state != log.groupby("id").state.shift()]
    block = xm.mc_regress(log.state, log[["age"]], log.id)
    assert not matrix(block, age=70).diagonal().any()
    close(matrix(block, age=70).sum(axis=1), 1)


def test_separation_is_finite_and_named():
    x = np.random.default_rng(6).normal(size=80)
    states, table = np.where(np.r_[1, x[:-1]] > 0, "a", "b"), pd.DataFrame({"price": x})
    rows = evaluate("MC_REGRESS", states, table)
    assert "price" in rows[0][0]
    assert np.asarray(xm.mc_at(rows, [["price"], [1]]))[:, 0].min() > 0.95
    effect = xm.mc_regress(states, table, show="intervals").to_pandas().iloc[3]
    assert 50 < effect.lower < effect.estimate < effect.upper == np.inf


def test_bad_columns_are_named():
    log = accounts(7, 30)
    log = log.assign(months=12 * log.age, gappy=log.age.mask(log.index == 3))
    refused("months", "MC_REGRESS", log.state, log[["age", "months"]], log.id)
    refused('"gappy" is missing', "MC_REGRESS", log.state, log[["gappy"]], log.id)
    last = log.assign(age=log.age.mask(log.step == 7))
    close(matrix(fit(last, ["age"]), age=33), matrix(fit(log, ["age"]), age=33))


def test_a_typed_block_and_its_scenario_are_not_misread():
    def typed(corner="chain", effect="effect:price:lost"):
        heading = [corner, "active", "lost", "at:price", effect]
        return [heading, ["active", 0.95, 0.05, 10, 0.2], ["lost", 0, 1, None, 0]]

    dated = [["date", "price"], ["2020-01-01", 20], ["2020-02-01", 8]]
    ahead = xm.mc_forecast(xm.mc_at(typed(), dated), "active", 1)
    close(ahead["lost"][1], special.expit(special.logit(0.05) + 2))
    refused("out of order", "MC_AT", typed(), [dated[0], *dated[:0:-1]])
    refused("effects:price", "MC_AT", typed(effect="effects:price:lost"), dated)
    refused('such as "chain"', "MC_AT", typed("from / to"), dated)
    refused("points: give", "MC_EFFECT", typed(), "price")
    assert xm.mc_effect(typed(), "price", [["flag"], [True], [False]])["value"].tolist() == [0, 1]


def test_the_time_may_be_a_covariate_too():
    log = accounts(8)[["id", "step", "state"]]
    named = xm.mc_regress(log, "step", "id", "step")
    close(matrix(named, step=3), matrix(fit(log, ["step"]), step=3))


def test_many_moves_with_a_category_that_a_sample_would_miss():
    rng = np.random.default_rng(9)
    states = rng.choice(STATES, 90_000, p=[0.6, 0.3, 0.1])
    for rare in (0.3, 0.001):
        log = pd.DataFrame({"id": 1, "state": states, "gold": rng.random(len(states)) < rare})
        block, own = xm.mc_regress(log.state, log[["gold"]]), moves(log).query("gold")
        close(
            matrix(block, gold=True), pd.crosstab(own.state, own.to, normalize="index"), 1e-5, 1e-6
        )
