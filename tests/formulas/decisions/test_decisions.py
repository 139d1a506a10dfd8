import numpy as np
import pytest
from helpers import (
    body,
    case,
    close,
    data_rows,
    labelled,
    listing,
    refused,
    solve_exactly,
    values,
)
from scipy import optimize

import xlmarkov as xm
from xlmarkov import evaluate, samples


def test_published_rating_table():
    annual = [row[1:] for row in data_rows("sp_1981_2016_percent.csv")[:8]]
    matrix = xm.mc_normalize(annual, "nr")
    close([matrix["BBB", "D"], xm.mc_power(matrix, 5)["BBB", "D"]], [0.00192, 0.01759], 0, 5e-6)
    assert matrix["D", "D"] == xm.mc_power(annual, 2)["NR", "NR"] == 1
    counted = xm.mc_power(xm.mc_mle(data_rows("sp_2000_counts.csv"), unvisited="absorb"), 5)
    close([counted["AAA", "D"], counted["BBB", "D"]], [0.000441, 0.023678], 0, 5e-7)


def test_hiv_cohort():
    table = data_rows("hiv_cohort_counts.csv")
    mono = xm.mc_mle([row[:5] for row in table], unvisited="absorb")
    slowed = 0.509 * np.asarray(mono) + 0.491 * np.eye(4)
    therapy = labelled("ABCD", slowed.tolist()) * 2 + mono.cells
    rewards = [
        ["state", "cost", "years", "added"],
        *([row[0], float(row[5]) + 2278, 1, 2086.5] for row in table[1:4]),
    ]
    rewards.append(["until", None, None, 2])
    one, two = (
        evaluate("MC_COHORT", m, "A", 20, rewards, [0.06, 0, 0.06], "end")[-1]
        for m in (mono, therapy)
    )
    assert one[0] == "total"
    close([one[1], two[1] + two[3]], [44663.4535637, 50601.6513312], 1e-11)
    close((two[1] + two[3] - one[1]) / (two[2] - one[2]), 6275.9556)


def test_timing():
    given, expected = case("half-cycle")
    matrix, start = labelled(given["states"], given["P"]), {"well": 1000}
    for timing, key in (
        ("start", "count_at_cycle_start"),
        ("end", "count_at_cycle_end"),
        (None, "trapezoid"),
    ):
        close(
            values("MC_COHORT", matrix, start, 3, [["well", 1]], None, timing)[-1],
            expected["person_cycles"][key],
        )
        close(
            listing("MC_COHORT", given["P"], given["start"], 3, given["cost"], 0.05, timing)[
                "reward"
            ][-1],
            expected["discounted_cost"][key],
        )
    close(
        values("MC_COHORT", matrix, start, 2, {"well > dead": 1}, 0.25, "end", {"well": 50})[1:],
        [160, 108.8, 268.8],
    )
    refused("write 0.035", "MC_COHORT", matrix, start, 3, {"well": 1}, 3.5)
    refused(
        'row 2, column 1: "sick" is not one of',
        "MC_COHORT",
        matrix,
        start,
        3,
        [["state", "cost"], ["sick", 1]],
    )


def test_lifetime_value():
    rewards = [["well", 200], ["ill", 3000], ["well > ill", 5000]]
    for rate in (0, 1e-18, 0.035):
        total = values("MC_COHORT", samples.HEALTH, "well", 2000, rewards, rate, "start")[-1]
        close(values("MC_VALUE", samples.HEALTH, rewards, rate)[0], total)
    assert values("MC_VALUE", samples.CUSTOMERS, {"loyal": 1}, 0) == [np.inf, np.inf, np.inf, 0]


def test_removal():
    given, expected = case("removal")
    columns = zip(
        ["path", "won", "lost"],
        *([" > ".join(p["path"]), p["conversions"], p["nulls"]] for p in given["paths"]),
    )
    found = listing("MC_REMOVAL", *map(list, columns))
    close(found["removal_effect"], list(expected["removal_effect"].values()), 1e-14)
    close(found["conversions"], list(expected["credited_conversions"].values()), 1e-14)


@pytest.mark.parametrize("order", [1, 2, 6])
def test_removal_equals_exact_fractions(order):
    rng = np.random.default_rng(order)
    paths = [tuple(rng.choice(list("abc"), rng.integers(1, 6))) for _ in range(12)]
    won, lost = rng.integers(5, size=(2, 12)).tolist()
    nodes = sorted({path[:k][-order:] for path in paths for k in range(len(path) + 1)})

    def chance(removed):
        system, converting = np.zeros((len(nodes),) * 2, int), [0] * len(nodes)
        for path, a, b in zip(paths, won, lost):
            walk = [nodes.index(path[:k][-order:]) for k in range(len(path) + 1)]
            converting[walk[-1]] += a
            for k, node in enumerate(walk):
                system[node, node] += a + b
                if k < len(path) and path[k] != removed:
                    system[node, walk[k + 1]] -= a + b
        return solve_exactly((system + np.diag(~system.any(axis=1))).tolist(), converting)[0]

    found = xm.mc_removal([" > ".join(path) for path in paths], won, lost, order)
    close(found["removal_effect"], [1 - chance(c) / chance(None) for c in "abc"], 1e-13)


def test_merge():
    counts = labelled("abc", [[1, 2, 3], [4, 5, 6], [7, 8, 9]])
    assert evaluate("MC_MERGE", counts, [["state", "group"], ["a", "x"], ["C", "x"]]) == labelled(
        "xb", [[20, 10], [10, 5]]
    )


def test_matrix_from_totals():
    matrix = labelled("abc", [[0.7, 0.3, 0], [0.1, 0.6, 0.3], [0.05, 0.05, 0.9]])
    totals = evaluate("MC_FORECAST", matrix, {"a": 500}, 8)
    close(body("MC_FROM_TOTALS", totals), [row[1:] for row in matrix[1:]], atol=1e-9)
    noisy = np.random.default_rng(0).dirichlet(np.ones(3) * 3, 9)

    def loss(flat):
        return ((noisy[1:] - noisy[:-1] @ np.reshape(flat, (3, 3))) ** 2).sum()

    sums = optimize.LinearConstraint(np.kron(np.eye(3), np.ones(3)), 1, 1)
    best = optimize.minimize(
        loss, np.full(9, 1 / 3), bounds=[(0, 1)] * 9, constraints=sums, tol=1e-14
    )
    close(np.ravel(xm.mc_from_totals(noisy)), best.x, atol=1e-6)
    refused("do not identify", "MC_FROM_TOTALS", [["a", "b"], [1, 1], [2, 2], [3, 3]])


def test_posterior_draws_have_dirichlet_moments():
    counts = [[3, 1, 0], [0, 1e-4, 1e-4], [0, 0, 0]]
    draws = np.array([xm.mc_draw(counts, seed, unvisited="absorb") for seed in range(2000)])
    close(draws.mean(axis=0), [[0.75, 0.25, 0], [0, 0.5, 0.5], [0, 0, 1]], 0, 0.03)
    close(draws[:, 0, 0].var(), 0.75 * 0.25 / 5, 0.1)


@pytest.mark.parametrize("panel", [False, True])
def test_bootstrap_covers_95_percent(panel):
    rng, hits = np.random.default_rng(0), []
    kinds = np.array([[[0.95, 0.05], [0.45, 0.55]], [[0.55, 0.45], [0.05, 0.95]]])
    for seed in range(200):
        if panel:
            mix = rng.binomial(40, 0.5)
            paths = [
                np.asarray(xm.mc_simulate(k, 30, None, n, 2 * seed + i)).T
                for i, (k, n) in enumerate(zip(kinds, (mix, 40 - mix)))
            ]
            data, ids = np.concatenate(paths).ravel(), np.arange(1200) // 30
        else:
            data, ids = xm.mc_simulate(kinds.mean(axis=0), 500, seed=seed), None
        found = xm.mc_bootstrap(data, "stationary", ids, replicates=199, seed=1000 + seed)
        hits.append(found["lower"][0] <= 0.5 <= found["upper"][0])
    assert 0.91 <= np.mean(hits) <= 0.985


def test_bootstrap_estimates_are_those_of_the_formulas():
    counts = labelled("abcd", [[50, 30, 2, 9], [10, 60, 20, 1]])
    matrix = xm.mc_mle(counts, unvisited="absorb")
    for quantity, direct in (
        ("absorb", xm.mc_absorb(matrix)),
        ("Power(3)", xm.mc_power(matrix, 3)),
        ("passage", xm.mc_passage(matrix)),
    ):
        found = xm.mc_bootstrap(counts, quantity, unvisited="absorb", replicates=99)
        close(found["estimate"], np.ravel(direct))
        assert ((found["lower"] <= found["estimate"]) & (found["estimate"] <= found["upper"])).all()
    refused("unvisited", "MC_BOOTSTRAP", counts, "absorb")
