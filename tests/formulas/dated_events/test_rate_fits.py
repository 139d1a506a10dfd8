"""CTMC_FIT against msm's figures, and against likelihoods written with SciPy's expm."""

import numpy as np
import pandas as pd
import pytest
from helpers import close, data_path, labelled, refused
from scipy import linalg, optimize, stats

import xlmarkov as xm
from benchmarks.calibration.events import ILLNESS, Study
from xlmarkov import samples
from xlmarkov.core.continuous.uniformization import Gaps, chances_and_slopes

CAV_MOVES = [[0, 1, 0, 1], [1, 0, 1, 1], [0, 1, 0, 1], [0, 0, 0, 0]]


@pytest.fixture
def cav():
    log = pd.read_csv(data_path("cav_covariates.csv"))

    def fit(observed="deaths", *covariates, **more):
        columns = log[list(covariates)] if covariates else None
        return xm.ctmc_fit(log.state, log.id, log.years, observed, CAV_MOVES, columns, **more)

    return fit


def generator(rates):
    return rates - np.diag(rates.sum(axis=1))


def test_msms_figures(cav):
    deviances = [
        -2 * cav(*given, show="summary")["loglik"]
        for given in (["visits"], [], ["deaths", "donor_age"])
    ]
    close(deviances, [3986.0871, 3968.7979, 3930.9110], 0, 1e-4)
    found = cav(show="intervals")
    close(
        found["estimate"], [0.12787, 0.04249, 0.22510, 0.34259, 0.04027, 0.13062, 0.30646], 0, 1e-5
    )
    close([found["lower"][0], found["upper"][0]], [0.11136, 0.14684], 0, 1e-5)
    stays = xm.ctmc_stays(cav(), 1)
    close(
        [stays["mean_stay"][0], *stays["total_time"]], [5.870, 8.816, 2.230, 1.748, np.inf], 0, 5e-4
    )
    close(xm.mc_from_generator(cav(), 10)[1, 4], 0.50520, 0, 1e-5)
    found = cav("deaths", "donor_age", show="intervals")
    close(
        [found[end][1] for end in ("estimate", "lower", "upper")],
        [1.01982, 1.00762, 1.03217],
        0,
        1e-5,
    )
    close(found["estimate"][3], 1.03489, 0, 1e-5)


def test_a_rounded_block_at_a_donors_age(cav):
    block = cav("deaths", "donor_age").cells
    rounded = [[float(f"{c:.4g}") if type(c) is float else c for c in row] for row in block]
    for values in ([["Donor_Age"], [50]], [["donor_age", 50]], {"sex": 1, "donor_age": 50}):
        close(xm.mc_from_generator(xm.mc_at(rounded, values), 5)[1, 4], 0.32427, 0, 1e-4)
    for call in (("MC_FROM_GENERATOR", block, 5), ("MC_HIT", block, 4), ("CTMC_STAYS", block, 1)):
        refused(r"depends on covariates \(donor_age\). Wrap it in MC_AT", *call)
    refused('no "donor_age"', "MC_AT", block, [["age"], [50]])
    refused("blank", "MC_AT", block, [["donor_age", "sex"], [None, 1]])


def test_a_rating_historys_default_rates():
    log = pd.read_csv(data_path("rating_history.csv"))
    given = {"absorbing": "D", "censored": "NR", "end": "2005-12-31", "per": "year"}

    def fitted(rows):
        return xm.ctmc_fit(rows.Rating, rows.CustomerId, rows.Date, "changes", **given)

    # The reference loses the default of id 1402, whose rating was withdrawn on the same day.
    on_that_day = (log.CustomerId == 1402) & (log.Date == "30-12-2002")
    year = xm.mc_from_generator(fitted(log[~(on_that_day & (log.Rating == "D"))]).cells, 1)
    found = [year[grade, "D"] for grade in ("A+", "BBB+", "BB+", "B+", "CCC+")]
    close(found, [0.000532, 0.001443, 0.004163, 0.020680, 0.093849], 0, 5e-7)
    kept = log[~(on_that_day & (log.Rating == "NR"))]
    close(rates := fitted(log), fitted(kept.drop_duplicates(["CustomerId", "Date"], keep="last")))
    assert "92 repeated times" in rates.corner
    refused(
        "end: dated changes need it", "CTMC_FIT", log.Rating, log.CustomerId, log.Date, "changes"
    )


@pytest.mark.parametrize(
    "rates",
    [
        np.eye(4, k=1),  # One repeated eigenvalue, with one eigenvector.
        np.roll(np.eye(4), 1, axis=1),  # Complex ones.
        np.array([[0, 1e4, 0, 1e-3], [2e4, 0, 0.1, 0], [0, 0.2, 0, 0.3], [0, 0, 0, 0]]),
    ],
)
def test_chances_and_slopes_equal_the_matrix_exponentials(rates):
    moves, living = np.argwhere(rates > 0).copy(), 1.0 * rates.any(axis=1)
    lengths, ends = np.repeat([1e-3, 0.5, 7.0, 120.0], 5), np.tile([-1, 0, 1, 2, 3], 4)

    def exact(rates):
        targets = np.column_stack([np.where(living, np.eye(4), rates), living])
        return np.array(
            [linalg.expm(generator(rates) * t)[0] @ targets[:, j] for t, j in zip(lengths, ends)]
        )

    given = rates[rates > 0][:, None].repeat(20, axis=1)
    chances, slopes = chances_and_slopes(Gaps(0 * ends, lengths, ends, living, moves), given)
    close(chances, exact(rates), 1e-7, 1e-15)
    for (i, j), found in zip(moves, slopes * given * chances):
        nudge = np.zeros((4, 4))
        nudge[i, j] = 1e-3 * rates[i, j]
        close(found, (exact(rates + nudge) - exact(rates - nudge)) / 2e-3, 1e-3, 1e-6)


@pytest.mark.parametrize("observed", ["changes", "visits", "deaths"])
def test_covariates_that_change_from_row_to_row(observed):
    rng = np.random.default_rng(1)
    log = Study(ILLNESS, 70, observed, (1.03, 0.6)).log(rng)
    log["age"] += 5 * log.time
    block = xm.ctmc_fit(log, "id", "time", observed, 1 * (ILLNESS > 0), "age,plan", end=6)
    following = log.groupby("id").shift(-1)
    last, gaps = following.time.isna().to_numpy(), (following.time.fillna(6) - log.time).to_numpy()
    now, then = log.state.to_numpy(), following.state.fillna(0).to_numpy(int)
    terms = np.column_stack([np.ones(len(log)), (log.age - 60) / 10, log.plan == "gold"])

    def loglik(point):
        rates, rows = np.zeros((len(log), 3, 3)), np.arange(len(log))
        rates[:, ILLNESS > 0] = np.exp(terms @ point.reshape(3, 4))
        if observed == "changes":
            return np.log(rates[rows, now, then][~last]).sum() - rates[rows, now].sum(axis=1) @ gaps
        whole = rates - np.eye(3) * rates.sum(axis=2, keepdims=True)
        chances = linalg.expm(whole * gaps[:, None, None])[rows, now]
        seen = np.where(last, 1, chances[rows, then])
        if observed == "deaths":
            seen = np.where(then == 2, (chances * rates[:, :, 2]).sum(axis=1), seen)
            seen = np.where(last & (now < 2), chances[:, :2].sum(axis=1), seen)
        return np.log(seen).sum()

    at = [[["age", "plan"], row] for row in ([60, "basic"], [70, "basic"], [60, "GOLD"])]
    logs = np.log([np.asarray(xm.mc_at(block.cells, each))[ILLNESS > 0] for each in at])
    point = np.vstack([logs[0], logs[1:] - logs[0]]).ravel()
    summary = xm.ctmc_fit(
        log, "id", "time", observed, 1 * (ILLNESS > 0), "age,plan", end=6, show="summary"
    )
    close([summary["loglik"], summary["parameters"]], [loglik(point), 12])
    close(optimize.approx_fprime(point, loglik, 1e-6), 0, 0, 2e-3)
    refused('"silver" is not one of basic, gold', "MC_AT", block, [["age", "plan"], [60, "silver"]])


def test_no_unit_matters():
    log = Study(ILLNESS, 200, "deaths", (1.03, 0.6)).log(np.random.default_rng(2))
    plain = xm.ctmc_fit(
        log[["id", "time", "state", "age"]], "id", "time", "deaths", covariates="age"
    )
    for unit, scale in ((3e7, 1e-9), (1e-9, 1e6)):
        other = log.assign(time=unit * (log.time + 2000), age=scale * (log.age + 1e4))
        fit = xm.ctmc_fit(other.state, other.id, other.time, "deaths", covariates=other.age)
        found = np.asarray(xm.mc_at(fit, {"age": scale * (1e4 + 40)})) * unit
        close(found, xm.mc_at(plain, {"age": 40}), 1e-5)


def test_two_states_at_regular_visits_have_a_closed_form():
    path = np.asarray(xm.mc_simulate([[0.7, 0.3], [0.4, 0.6]], 400))
    close(
        xm.ctmc_fit(path, "", 2 * np.arange(400), "visits"),
        linalg.logm(np.asarray(xm.mc_mle(path))) / 2,
        1e-6,
    )


def test_stiff_rates_are_recovered():
    truth, rng = np.array([[0, 300, 0], [500, 0, 0.2], [0.1, 0, 0]]), np.random.default_rng(0)
    gaps, states = rng.choice([0.001, 3], 6000), [0]
    matrices = {gap: linalg.expm(generator(truth) * gap).cumsum(axis=1) for gap in (0.001, 3)}
    for gap in gaps:
        states.append(int(matrices[gap][states[-1]].searchsorted(rng.random())))
    found = xm.ctmc_fit(
        states, "", np.append(0, gaps.cumsum()), "visits", 1 * (truth > 0), show="intervals"
    )
    assert (abs(found["estimate"] - truth[truth > 0]) < 3 * found["se"]).all()
    assert (found["se"] < 0.15 * found["estimate"]).all()


def test_a_rate_at_zero_is_named():
    given = (samples.RATING_LOG, "id", "date", "changes", "all", None, "D", None, "2023-12-31")
    assert "at zero: A > D" in xm.ctmc_fit(*given).corner
    row = dict(zip(*np.array(xm.ctmc_fit(*given, show="intervals").cells, object)[[0, 2]]))
    assert (row["estimate"], row["lower"], row["note"]) == (0, 0, "at zero")
    close(row["upper"], stats.gamma.isf(0.025, 1) / (560 + 688))


def test_an_unidentified_rate_is_named():
    swinging, times = [1, 2] * 20, np.arange(40)
    refused("1 > 2, 2 > 1 is unidentified", "CTMC_FIT", swinging, "", times, "visits")
    found = xm.ctmc_fit(swinging, "", times, "visits", show="intervals")
    assert np.isnan(found["estimate"]).all()
    ring = labelled([1, 2, 3], [[0, 1, 0], [1, 0, 0], [1, 0, 0]])
    refused(
        '3 > 1 is unidentified: no time is seen in "3"',
        "CTMC_FIT",
        swinging,
        "",
        times,
        "changes",
        ring,
        end="last",
    )
    unseen = labelled([1, 2, 3], [[0, 1, 0], [1, 0, 0], [1, 0, 0]])
    refused(
        "3 > 1 is unidentified", "CTMC_FIT", [1, 1, 1, 2, 2, 2] * 5, "", range(30), "visits", unseen
    )


def test_a_move_that_is_ruled_out_is_refused_by_its_row():
    allowed = labelled(["A", "B", "D"], [[0, 1, 0], [0, 0, 1], [0, 0, 0]])
    for observed in ("changes", "visits"):
        given = samples.RATING_LOG, "id", "date", observed, allowed
        refused(
            'row 5, column 3: the transition from "B" to "A" is ruled out',
            "CTMC_FIT",
            *given,
            end="last",
        )


def test_covariates_that_cannot_be_used():
    log = Study(ILLNESS, 60, "changes", (1.03, 0.6)).log(np.random.default_rng(3))

    def fit(**columns):
        return (
            "CTMC_FIT",
            log.state,
            log.id,
            log.time,
            "changes",
            None,
            pd.DataFrame(columns),
            None,
            None,
            6,
        )

    refused('"months" follows from', *fit(age=log.age, months=12 * log.age + 1))
    refused('"site=x" never varies', *fit(site=["x"] * len(log)))
    refused('index 0.*"age" is missing', *fit(age=log.age.mask(log.index == 0)))
    refused('"4O" is not a number', *fit(age=log.age.astype(object).mask(log.index == 0, "4O")))
    survivors = ~log.id.isin(log.id[log.state == 2])
    block = xm.evaluate(*fit(kind=np.where(survivors, "a", "b")))
    assert xm.mc_at(block, {"kind": "a"})[1, 2] < 1e-6 < xm.mc_at(block, {"kind": "b"})[1, 2]
    dying = (log.state.shift(-1) == 2) * 3.0
    assert "no estimate of frailty on 0 > 1, 0 > 2" in xm.evaluate(*fit(frailty=dying))[0][0]


def test_prevalence_follows_the_model_that_made_the_data():
    log = xm.ctmc_simulate(samples.ILLNESS_RATES, [["well", 0.7], ["ill", 0.3]], 8, 4000)
    found = xm.ctmc_fit(log, "id", "time", "changes", end=8, show="prevalence")
    truth = np.array(samples.ILLNESS_RATES)[1:, 1:].astype(float)
    exact = [[0.7, 0.3, 0] @ linalg.expm(truth * time) for time in found["time"]]
    for kind in ("observed", "expected"):
        close(
            np.transpose([found[f"{kind}:{s}"] for s in ("well", "ill", "dead")]), exact, 0, 0.025
        )
    assert found["at_risk"][0] == 4000
