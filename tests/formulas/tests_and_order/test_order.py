import numpy as np
import pytest
from helpers import body, case, close, data_column, labelled, listing, refused, values

import xlmarkov as xm
from xlmarkov import evaluate, samples
from xlmarkov.core.chains.memory import chain_parameters
from xlmarkov.core.inference import chi_square_tail, criteria

HISTORIES = ["0 > 0", "0 > 1", "1 > 0", "1 > 1"]


def test_snoqualmie_bic():
    given, expected = case("snoqualmie_bic")
    found = listing("MC_ORDER", labelled([0, 1], given["counts"], left=HISTORIES), 2)
    assert found["parameters"][:3] == expected["k"]
    close(found["BIC"][:3], np.negative(expected["bic_larger_is_better"]))
    close(found["AIC"][:3], np.negative(expected["aic_larger_is_better"]))
    assert found["best"] == [False, True, False, False]


def test_parameter_counts_and_wind_arithmetic():
    given, expected = case("parameter_counts")
    assert [
        [chain_parameters(np.ones((d, d)), r) for r in given["order"]] for d in given["d"]
    ] == expected["k"]
    given, expected = case("wind_bic")
    found = listing("MC_ORDER", [1, 2, 3, 4, 3, 2] * 9, 4, allowed=given["allowed"])
    assert found["parameters"] == expected["k"] + expected["mtd_k"]
    bic = [
        criteria(*pair, given["n"])[1]
        for pair in zip(given["loglik"] + given["mtd_loglik"], found["parameters"])
    ]
    close(np.negative(bic), expected["bic"] + expected["mtd_bic"])
    given, expected = case("wind_order_tests")
    close(
        list(map(chi_square_tail, 2 * np.diff(given["loglik"]), np.diff(given["k"]))), expected["p"]
    )


@pytest.mark.parametrize(
    ("name", "heading", "published"),
    [
        (
            "koeberg_wind.csv",
            "direction",
            [-954.830, -413.304, -374.921, -346.195, -393.397, -393.240],
        ),
        ("seizures.csv", "seizure", [-129.320, -122.569, -119.331, -117.161, -119.503, -117.684]),
    ],
)
def test_berchtold_and_raftery(name, heading, published):
    close(listing("MC_ORDER", data_column(name, heading), 3, skip=14)["loglik"], published, 0, 6e-4)


def test_wood_pewee():
    song = data_column("wood_pewee.csv", "phrase")
    found = listing("MC_ORDER", song, 4)
    # The paper's BIC counts only the parameters that are not estimated as zero.
    counts = xm.mc_counts(song, order=4)
    tables = [np.asarray(xm.mc_counts(counts, order=order)) for order in range(1, 5)]
    free = np.array([np.count_nonzero(t) - t.any(axis=1).sum() for t in tables])
    bic = free * np.log(1323) - 2 * np.array(found["loglik"][1:5])
    close(bic, [1424.192, 801.935, 808.581, 768.253], 0, 6e-4)
    close(found["loglik"][5:7], -567.996, 0, 6e-4)


def test_mtd_fit():
    given, expected = case("mtd_fit_small")
    path = list(given["sequence"])
    model = evaluate("MTD_FIT", path, 2)
    assert model[0] == ["mtd", 0, 1, 2, "lag:1", "lag:2"]
    close([row[1:4] for row in model[1:]], expected["Q"], 1e-5)
    close(model[1][4:], expected["lambda_lag1_first"], 1e-5)
    close(xm.mc_loglik(path, model), expected["loglik"])
    close(xm.mc_loglik(path, xm.mtd_fit(path, 2)), expected["loglik"])


def test_mtd_prediction_and_lifting():
    given, expected = case("wind_mtd_stationary")
    rows = [
        row + (given["lambda_lag1_first"] if k == 0 else [None] * 3)
        for k, row in enumerate(given["Q"])
    ]
    model = labelled([0, 1, 2, 3, "lag:1", "lag:2", "lag:3"], rows, "mtd")
    close(
        values("MC_PREDICT", model, [0, *given["history_oldest_first"]]), expected["next_state_law"]
    )
    close(values("MC_STATIONARY", model), expected["stationary"])
    lifted = values("MC_STATIONARY", evaluate("MC_LIFT", model))
    close(np.reshape(lifted, (-1, 4)).sum(axis=0), expected["stationary"])
    refused("last 3 states", "MC_PREDICT", model, "1 > 2")


def test_lifting():
    given, expected = case("lifting_order_2")
    model = evaluate("MC_MLE", labelled([0, 1], given["counts"], left=HISTORIES))
    close(body("MC_LIFT", model), expected["lifted_P"])
    close(values("MC_STATIONARY", evaluate("MC_LIFT", model)), expected["lifted_stationary"])
    refused("MC_LIFT", "MC_CLASSES", model)


def test_simulated_paths_give_back_their_model():
    second = xm.mc_mle(samples.STOCKS)
    path = xm.mc_simulate(second, 100_000, "high > low")
    assert path[0] == "low"
    close(xm.mc_mle(path, states=["low", "high"], order=2), second, 0, 0.01)
    fitted = np.asarray(xm.mtd_fit(xm.mc_simulate(samples.MTD, 100_000), 2))
    close(fitted[0], samples.MTD[1][1:], 0, 0.02)
