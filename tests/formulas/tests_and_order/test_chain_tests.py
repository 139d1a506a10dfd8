import itertools
from collections import Counter

import numpy as np
import pytest
import scipy
from helpers import CASES, body, case, close, column, joined, labelled, refused, report

import xlmarkov as xm
from xlmarkov import samples
from xlmarkov.core.chains import counting
from xlmarkov.core.significance import schemes
from xlmarkov.core.significance.paths import paths_from_counts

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
    assert list(found)[-1] == "p"
    assert found["p"] < 0.01 if expected["p_G2"] < 0.01 else found["p"] == found["p_G2"]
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
        # In each, one chi-square p-value is on the wrong side of 5% or of 1%.
        expected[3 if name == "order-df" else 4] = np.nan
        close([found[key] for key in STATISTICS], expected)
        assert 0.01 < found["p"] == found["p_simulated"] < 0.1


def test_impossible_move_rejects():
    given, _ = case("gof-zero")
    matrix = labelled(given["states"], given["P"])
    found = report("MC_TEST_FIT", given["sequence"], matrix)
    assert (found["G2"], found["p_G2"], found["p_X2"], found["p"]) == (np.inf, 0, 0, 0)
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
    assert bubble["p"] == bubble["p_one_sided_simulated"]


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


def drawn(matrix, length, count=1):
    """Paths of states 1, 2, ..., one to a row."""
    rng, cumulative = np.random.default_rng(0), np.cumsum(matrix, axis=1)[:, :-1]
    paths = np.zeros((length + 1, count), int)
    for step in range(length):
        paths[step + 1] = (rng.random((count, 1)) > cumulative[paths[step]]).sum(axis=1)
    return paths[1:].T + 1


def rejections(name, length, replicates=None):
    matrix, test, arguments = NULLS[name]
    found = []
    for path in drawn(matrix, length, 400):
        try:
            found.append(test(path, *arguments, replicates=replicates)["p"] <= 0.05)
        except xm.InputError:
            found.append(False)
    return np.mean(found)


@pytest.mark.parametrize("name", NULLS)
def test_true_nulls_are_rejected_about_five_percent_of_the_time(name):
    assert 0.02 < rejections(name, 4000) < 0.085
    assert 0 < rejections(name, 30, 99) < 0.085


def ratio(cells, pool):
    """G2 for (history, next state) pairs, where histories with the same `pool` share a law."""

    def entropy(items):
        return sum(n * np.log(n) for n in Counter(items).values())

    pooled = [(pool(history), end) for history, end in cells]
    free, null = (entropy(each) - entropy(h for h, _ in each) for each in (cells, pooled))
    return 2 * (free - null)


@pytest.mark.parametrize("formula", ["MC_TEST_ORDER", "MC_TEST_HOMOGENEITY"])
def test_one_path_gets_the_exact_conditional_p_value(formula):
    path = (0, 0, 1, 1, 2, 0, 0, 1, 1, 2, 2, 1, 0)
    order = formula == "MC_TEST_ORDER"

    def statistic(steps):
        marks = steps if order else [0] * 6 + [1] * 6
        cells = zip(zip(marks, steps[order:]), steps[order + 1 :])
        return ratio(list(cells), lambda history: history[1])

    def continuations(steps, left):
        if not left:
            yield steps
        for move in left:
            if move[0] == steps[-1]:
                yield from continuations((*steps, move[1]), left - Counter([move]))

    alike = continuations(path[: order + 1], Counter(itertools.pairwise(path[order:])))
    exact = np.mean([statistic(other) >= statistic(path) - 1e-9 for other in alike])
    found = report(formula, list(path), *[2] * (not order), replicates=100_000)
    close(found["G2"], statistic(path))
    close(found["p"], exact, 0, 0.005)


@pytest.mark.parametrize("counts", [[[3, 4], [1, 9]], [[2, 300], [2, 2000]]])
def test_a_thin_table_gets_fishers_p_value(counts):
    found = xm.mc_test_rows(counts, [1, 2], greater=1, replicates=100_000)
    close(found["p"], scipy.stats.fisher_exact(counts, "greater").pvalue, 0, 0.004)


def test_quasi_independence_gets_the_exact_conditional_p_value():
    counts, cycle = np.array([[0, 6, 2], [3, 0, 5], [4, 2, 0]]), np.roll(np.eye(3), 1, axis=1)
    tables = [counts + k * (cycle - cycle.T) for k in range(-4, 3)]
    weights = np.array([1 / scipy.special.factorial(each).prod() for each in tables])
    entropies = np.array([scipy.special.xlogy(each, each).sum() for each in tables])
    exact = weights[entropies >= entropies[4] - 1e-9].sum() / weights.sum()
    found = [xm.mc_test_independence(counts, replicates=5000, seed=k)["p"] for k in range(20)]
    close(np.mean(found), exact, 0, 0.01)


def test_a_given_matrix_gets_the_exact_p_value():
    matrix, path = np.array([[0.7, 0.3], [0.4, 0.6]]), (0, 1, 0, 1, 1, 0, 1, 0, 0)

    def scored(steps):
        moves = list(itertools.pairwise(steps))
        chance = np.prod([matrix[move] for move in moves])
        rows = Counter(steps[:-1])
        free = sum(n * np.log(n / rows[move[0]]) for move, n in Counter(moves).items())
        return free - np.log(chance), chance

    others = [scored((0, *rest)) for rest in itertools.product((0, 1), repeat=8)]
    exact = sum(chance for value, chance in others if value >= scored(path)[0] - 1e-9)
    close(xm.mc_test_fit(list(path), matrix, replicates=100_000)["p"], exact, 0, 0.005)


def test_a_large_table_of_middling_counts_shows_no_p_g2():
    path = drawn(np.full((20, 20), 0.05), 56_000)[0]
    found = xm.mc_test_order(path)
    assert np.isnan(found["p_G2"])
    assert abs(found["p"] - found["p_X2"]) < 0.2
    for replicates in (0, 9):
        assert xm.mc_test_order(path, replicates=replicates)["p"] == found["p"]
    assert np.isnan(xm.mc_test_order(path, replicates=0)["p_simulated"])


def test_real_effects_are_found_in_sparse_tables():
    rng = np.random.default_rng(0)
    one, other = rng.dirichlet(np.ones(40), (2, 40))
    path = drawn(one, 1500)[0]
    assert xm.mc_test_independence(path)["p"] < 0.01
    assert xm.mc_test_fit(path, np.full((40, 40), 1 / 40))["p"] < 0.01
    assert xm.mc_test_homogeneity(np.append(path, drawn(other, 1500)), 2)["p"] < 0.01
    assert xm.mc_test_order(np.column_stack([path[:750], path[750:]]).ravel())["p"] < 0.01


def test_the_paths_behind_count_tables_have_their_counts():
    rng = np.random.default_rng(0)
    tables = rng.poisson(0.5, (50, 4, 4)).astype(float)
    tables[0], tables[1] = 0, np.eye(4)
    with np.errstate(divide="ignore"):
        paths = paths_from_counts(tables, rng)
    groups = np.repeat(np.arange(50), np.diff(paths.bounds))
    close(counting.count_by_group(paths, groups).table, tables)


def test_a_sparse_table_of_too_many_moves_is_refused():
    counts = np.random.default_rng(0).poisson(10, (1010, 1010))
    refused(f"limit of {schemes.MOST_MOVES:,}", "MC_TEST_INDEPENDENCE", counts)


def test_stacked_tables_must_hold_whole_counts():
    tables = labelled([1, 2], [[1.5, 2], [3, 4]]) + labelled([1, 2], [[5, 2], [3, 4]])
    refused("counts are not whole", "MC_TEST_HOMOGENEITY", tables, 2)


def test_high_orders_follow_the_histories_that_occur():
    path = np.tile(np.random.default_rng(0).integers(40, size=30), 9)
    path[::17] = 3
    assert 0 < xm.mc_test_order(path, low=5, high=9, replicates=99)["p_simulated"] <= 1
