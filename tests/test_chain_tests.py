import numpy as np
import pytest
from helpers import CASES, body, case, close, column, joined, labelled, refused, report

import xlmarkov as xm
from xlmarkov.formulas import samples

STATISTICS = ["G2", "X2", "df", "p_G2", "p_X2"]
HISTORIES = ["0 > 0", "0 > 1", "1 > 0", "1 > 1"]


def table(given):
    if "contexts_oldest_first" in given:
        return labelled([0, 1], given["counts"], left=HISTORIES)
    return labelled(given["states"], given["counts"])


@pytest.mark.parametrize(
    ("name", "formula", "options"),
    [
        ("onegin_independence", "MC_TEST_INDEPENDENCE", {}),
        ("tournelle_plain_independence", "MC_TEST_INDEPENDENCE", {"allowed": "all"}),
        ("tournelle_quasi_independence", "MC_TEST_INDEPENDENCE", {}),
        ("onegin_one_parameter_test", "MC_TEST_FIT", {"model": samples.SYMMETRIC}),
        ("stock_random_walk", "MC_TEST_ORDER", {"low": 0, "high": 2}),
        ("stock_random_walk", "MC_TEST_INDEPENDENCE", {}),
        ("stock_bubble", "MC_TEST_ROWS", {"rows": HISTORIES[::3], "greater": 1}),
        ("snoqualmie_order_test", "MC_TEST_ORDER", {}),
    ],
)
def test_book(name, formula, options):
    given, expected = case(name)
    found = report(formula, table(given), **options)
    assert list(found)[:9] == [*STATISTICS, "p_simulated", "n", "null", "note"]
    keys = [key for key in (*STATISTICS, "p_one_sided") if key in expected]
    close([found[key] for key in keys], [expected[key] for key in keys], atol=0)
    if "expected_counts" in expected:
        close(body(formula, table(given), show="expected", **options), expected["expected_counts"])
        residuals = body(formula, table(given), show="residuals", **options)
        close(np.nansum(np.square(residuals)), expected["X2"])


def test_degrees_of_freedom_on_sparse_tables():
    data, ids = joined(CASES["homog-df"]["given"]["sequences"])
    stacked = xm.mc_counts(data, ids, groups=ids)
    for name, found in [
        ("order-df", report("MC_TEST_ORDER", column(CASES["order-df"]["given"]["sequence"]))),
        ("homog-df", report("MC_TEST_HOMOGENEITY", data, ids, ids)),
        ("homog-df", report("MC_TEST_HOMOGENEITY", data, 2, ids)),
        ("homog-df", report("MC_TEST_HOMOGENEITY", stacked, 2)),
    ]:
        expected = [case(name)[1][key] for key in ("G2", "pearson", "df", "p_G2", "p_pearson")]
        close([found[key] for key in STATISTICS], expected)
        assert 0 < found["p_simulated"] < 0.3


def test_impossible_move_rejects():
    given, _ = case("gof-zero")
    matrix = labelled(given["states"], given["P"])
    found = report("MC_TEST_FIT", given["sequence"], matrix)
    assert (found["G2"], found["p_G2"], found["p_X2"]) == (np.inf, 0, 0)
    assert '"a" to "c"' in found["note"]
    assert xm.mc_loglik(given["sequence"], matrix) == -np.inf


def test_value_within_a_template():
    given, expected = case("onegin_one_parameter")
    found = report(
        "MC_TEST_FIT",
        given["counts"],
        [[0.25, 0.75], [0.75, 0.25]],
        within=[["1-p", "p"], ["p", "1-p"]],
    )
    null = 15065 * np.log(0.75) + 4935 * np.log(0.25)
    close([found["G2"], found["df"]], [2 * (expected["loglik"] - null), 1], 1e-4)
    refused(
        "not a special case",
        "MC_TEST_FIT",
        given["counts"],
        [[0.2, 0.8], [0.7, 0.3]],
        within=[["1-p", "p"], ["p", "1-p"]],
    )


def test_quasi_independence_on_the_boundary():
    counts = [[0, 3, 2, 4], [5, 0, 0, 0], [2, 0, 0, 0], [2, 0, 0, 0]]
    close(xm.mc_test_independence(counts, show="expected"), counts, atol=1e-9)
    refused("no degrees of freedom", "MC_TEST_INDEPENDENCE", counts)
    refused("ruled out", "MC_TEST_INDEPENDENCE", [[1, 2], [3, 4]], allowed=[[0, 1], [1, 1]])


def test_simulated_p_values_reach_their_exact_limits():
    given, expected = case("stock_simulated_p")
    remaining, path = np.array(given["counts"]), None
    rng = np.random.default_rng(0)
    while path is None or len(path) < 41:
        left, path = remaining.copy(), [0, 0]
        while (row := left[2 * path[-2] + path[-1]]).any():
            path.append(int(rng.choice(2, p=row / row.sum())))
            row[path[-1]] -= 1
    walk = report("MC_TEST_ORDER", path, low=0, high=2, replicates=200_000)
    bubble = report("MC_TEST_ROWS", path, HISTORIES[::3], greater=1, replicates=200_000)
    found = [walk["p_simulated"], bubble["p_simulated"], bubble["p_one_sided_simulated"]]
    exact = [expected[key] for key in ("p_random_walk", "p_bubble_two_sided", "p_bubble_one_sided")]
    close(found, exact, 0, 6e-4)


MEMORY = np.array([[0.6, 0.3, 0.1], [0.6, 0.3, 0.1], [0.2, 0.3, 0.5]])
NULLS = {
    "independence": (np.tile([0.6, 0.3, 0.1], (3, 1)), xm.mc_test_independence, []),
    "quasi": (
        (1 - np.eye(4)) * [4, 3, 2, 1] / (10 - np.c_[[4, 3, 2, 1]]),
        xm.mc_test_independence,
        [],
    ),
    "matrix": (MEMORY, xm.mc_test_fit, [MEMORY]),
    "template": (
        np.array([[0.8, 0.2], [0.2, 0.8]]),
        xm.mc_test_fit,
        [labelled([1, 2], [["1-p", "p"], ["p", "1-p"]])],
    ),
    "rows": (MEMORY, xm.mc_test_rows, [[1, 2]]),
    "homogeneity": (MEMORY, xm.mc_test_homogeneity, [2]),
    "order": (MEMORY, xm.mc_test_order, []),
}


def rejections(name, length, key, replicates, samples=500):
    matrix, test, arguments = NULLS[name]
    found = []
    for seed, path in enumerate(np.asarray(xm.mc_simulate(matrix, length, paths=samples)).T):
        try:
            found.append(test(path, *arguments, replicates=replicates, seed=seed)[key] <= 0.05)
        except xm.InputError:
            found.append(False)
    return np.mean(found)


@pytest.mark.parametrize("name", NULLS)
def test_true_nulls_are_rejected_about_five_percent_of_the_time(name):
    assert 0.025 < rejections(name, 3000, "p_G2", 0) < 0.08
    for length in (15, 30):
        assert 0 < rejections(name, length, "p_simulated", 99) < 0.075


def test_high_orders_follow_the_histories_that_occur():
    path = np.tile(np.random.default_rng(0).integers(40, size=30), 9)
    path[::17] = 3
    assert 0 < xm.mc_test_order(path, low=5, high=9, replicates=99)["p_simulated"] <= 1
