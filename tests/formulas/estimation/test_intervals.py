"""Intervals for rare moves, weighted records and templates."""

import numpy as np
import pytest
from helpers import close, column, labelled, listing, refused
from scipy import optimize, stats

import xlmarkov as xm
from xlmarkov import evaluate


@pytest.mark.parametrize("n", [*range(1, 26), 40, 100])
def test_the_default_interval_covers_92_percent_at_any_chance(n):
    found = [xm.mc_ci([[n - x, x], [1, 1]]) for x in range(n + 1)]
    lower, upper = (np.array([each[end][1] for each in found]) for end in ("lower", "upper"))
    chances = np.clip(np.concatenate([lower - 1e-9, upper + 1e-9]), 0, 1)[:, None]
    inside = (lower <= chances) & (chances <= upper)
    assert (stats.binom.pmf(np.arange(n + 1), n, chances) * inside).sum(axis=1).min() >= 0.92


def test_template_limits_are_the_profile_likelihoods():
    counts = np.array([[30, 6, 9], [8, 20, 7], [5, 6, 25]])
    template = [["1-a-b", "a", "b"], ["a", "1-a-b", "b"], ["c", "c", "1-2*c"]]
    found = listing("MC_FIT", counts, template)

    def deviance(a):  # With a held, b takes its share of the rest.
        b = (1 - a) * 16 / 66
        return -2 * (50 * np.log(1 - a - b) + 14 * np.log(a) + 16 * np.log(b))

    cut = deviance(14 / 80) + stats.chi2.ppf(0.95, 1)
    ends = [optimize.brentq(lambda a: deviance(a) - cut, 14 / 80, end) for end in (1e-6, 0.9)]
    close([found["lower"][0], found["upper"][0]], ends, 1e-5)


def test_template_limits_stay_among_valid_matrices():
    found = listing("MC_FIT", [[40, 1], [0, 12]], [["1-p", "p"], ["q", "1-q"]])
    assert 0 < found["lower"][0] < 1 / 41 < found["upper"][0] < 0.2
    assert found["lower"][1] == 0 and 1 - 0.05 ** (1 / 12) < found["upper"][1] < 0.35
    logit = listing(
        "MC_FIT", [[9, 0], [3, 7]], [["1-1/(1+exp(-b))", "1/(1+exp(-b))"], ["q", "1-q"]]
    )
    assert logit["lower"][0] < -15 and -2 < logit["upper"][0] < 0


def test_a_move_not_yet_seen_is_not_ruled_out():
    counts = labelled("abd", [[470, 30, 0], [10, 80, 10], [0, 0, 25]])
    found = xm.mc_bootstrap(counts, "power(1)").to_pandas().set_index(["from", "to"])
    exact = stats.binomtest(0, 500).proportion_ci().high
    close(found.loc["a", "d"][["lower", "upper"]], [0, exact], 0.1)
    assert found.loc["d"]["upper"].tolist() == [0, 0, 1]
    allowed = labelled("abd", [[1, 1, 0], [1, 1, 1], [0, 0, 1]])
    assert xm.mc_bootstrap(counts, "power(1)", allowed=allowed)["upper"][2] == 0
    briefly_seen = labelled(["ok", "ill", "better"], [[200, 10, 0], [6, 20, 2], [0, 0, 5]])
    assert xm.mc_bootstrap(briefly_seen, "stationary")["upper"][0] > 0.9
    healthy = xm.mc_bootstrap(["a"] * 300, "power(1)", states=["a", "d"], unvisited="absorb")
    assert healthy["upper"][1] > 0.01
    passage = xm.mc_bootstrap(labelled("abc", [[5, 5, 0], [5, 5, 0], [5, 5, 0]]), "passage")
    assert 1 < passage["lower"][2] < passage["upper"][2] == np.inf


RNG = np.random.default_rng(0)
STATES, BALANCES = (
    RNG.choice(["good", "bad"], 240, p=[0.7, 0.3]),
    RNG.lognormal(9, 0.4, 240).round(),
)


def test_weights_are_not_sample_sizes():
    leaving, moved = STATES[:-1] == "good", STATES[1:] == "bad"
    weights, moved = BALANCES[:-1][leaving], moved[leaving]
    share = weights @ moved / weights.sum()
    kish = np.sqrt(share * (1 - share) * (weights @ weights)) / weights.sum()
    sandwich = np.sqrt(weights**2 @ (moved - share) ** 2) / weights.sum()
    for unit in (1, 1e-6):
        found = xm.mc_ci(STATES, weights=BALANCES * unit)
        close([found["estimate"][2], found["se"][2]], [share, max(kish, sandwich)])
    close(xm.mc_ci(STATES, weights=np.full(240, 50))["upper"], xm.mc_ci(STATES)["upper"])
    fit = xm.mc_fit(STATES, [["1-q", "q"], ["p", "1-p"]], weights=BALANCES)
    close([fit["estimate"][1], fit["se"][1]], [share, max(kish, sandwich)], 1e-6)
    close(xm.mc_bootstrap(STATES, "power(1)", weights=BALANCES)["se"][2], kish, 0.15)
    close(
        np.std([xm.mc_draw(STATES, s, weights=BALANCES)["good", "bad"] for s in range(200)]),
        kish,
        0.2,
    )


@pytest.mark.parametrize(
    "call", [["MC_CI"], ["MC_TEST_INDEPENDENCE"], ["MC_BOOTSTRAP", "stationary"], ["MC_ORDER", 1]]
)
def test_sums_of_weights_are_refused(call):
    summed = evaluate("MC_COUNTS", STATES, weights=BALANCES)
    grouped = evaluate("MC_COUNTS", STATES, weights=BALANCES, groups=np.arange(240) % 2)
    merged = evaluate("MC_MERGE", summed, [["bad", "x"], ["good", "y"]])
    for counts in (summed, merged, evaluate("MC_AT", grouped, 1), [[10.5, 3], [2, 7.25]]):
        refused("MC_CI and other intervals take weights", call[0], counts, *call[1:])
    refused("take weights", "MC_TEST_HOMOGENEITY", grouped, 2)


def test_frequencies_are_sample_sizes():
    paths, often = column(["a > b", "a > a", "b > a"]), [30, 70, 40]
    plain = evaluate("MC_CI", labelled("ab", [[70, 30], [40, 0]]))
    told = {"layout": "paths", "weights": often, "weighting": "frequency"}
    assert evaluate("MC_CI", paths, **told) == plain
    assert evaluate("MC_CI", evaluate("MC_COUNTS", paths, **told)) == plain
    pairs = [["a", "b"], ["a", "a"], ["b", "a"]]
    assert evaluate("MC_CI", pairs, layout="pairs", weights=often) == plain
    twice = [["from", "to", "count"], *([*pair, n / 2] for pair, n in zip(pairs * 2, often * 2))]
    assert evaluate("MC_CI", twice) == evaluate("MC_CI", twice, weights="count") == plain


def test_whole_weights_that_could_be_either_are_asked_about():
    loans = {"data": ["a > a > b > a", "a > b > b"], "layout": "paths", "weights": [12000, 8500]}
    refused('`weighting` to "size" or to "frequency"', "MC_CI", **loans)
    assert xm.mc_ci(**loans, weighting="size")["se"][0] > 0.2
    refused('weighting to "frequency"', "MC_CI", xm.mc_counts(**loans))
    moves = [["a", "a", 12000], ["a", "b", 20000], ["b", "a", 9000]]
    refused("weighted", "MC_CI", [["from", "to", "balance"], *moves])
    refused("weighted", "MC_CI", labelled("ab", [[120, 200], [90, 0]], "Sum of balance"))
