import numpy as np
import pytest
from helpers import case, close, refused, report
from scipy import stats

from xlmarkov.core.branching.immigration import CountMoves
from xlmarkov.core.branching.survival import dispersion_score, least_squares


def series(rng, survival, arrivals):
    counts = [round(arrivals.mean() / (1 - survival))]
    for newcomers in arrivals:
        counts.append(int(rng.binomial(counts[-1], survival) + newcomers))
    return counts


def moves_of(counts):
    return CountMoves(np.array(counts[:-1]), np.array(counts[1:]), np.ones(len(counts) - 1))


def test_offspring_limits_solve_students_equation():
    found = report("BRANCH_FIT", [10, 31, 44, 120, 215])
    mean, upper, reach = found["mean"], found["upper"], stats.t.ppf(0.975, 3) * found["se"]
    close([mean - found["lower"], upper - mean], [reach, reach * np.sqrt(upper / mean)])
    dead = report("BRANCH_FIT", [200, 60, 45, 9, 7, 0])
    mean, upper, reach = dead["mean"], dead["upper"], stats.t.ppf(0.975, 4) * dead["se"]
    close(upper - mean, reach * upper / mean)
    assert report("BRANCH_FIT", [1, 2, 0])["upper"] == np.inf


def test_an_exact_ratio_does_not_give_an_exact_mean():
    found = report("BRANCH_FIT", [1, 2, 4, 8])
    assert found["variance"] == 0
    close(found["lower"], 2 - stats.t.ppf(0.975, 2) / np.sqrt(7))
    assert found["upper"] > 3


@pytest.mark.parametrize(
    "arrivals",
    [
        lambda rng: rng.negative_binomial(0.5, 0.2, 3000),
        lambda rng: rng.binomial(3, 0.7, 3000),
        lambda rng: 10 * rng.binomial(1, 0.1, 3000),
    ],
)
def test_other_arrivals_are_fitted_by_least_squares(arrivals):
    rng = np.random.default_rng(0)
    counts = series(rng, 0.7, arrivals(rng))
    found, line = report("IMMIGRATION_FIT", counts), np.polyfit(counts[:-1], counts[1:], 1)
    assert found["method"] == "least squares"
    close([found["survival"], found["arrivals"]], line)
    assert 0.64 < found["lower"] < 0.7 < found["upper"] < 0.76


def test_poisson_arrivals_keep_the_likelihood_estimate():
    rng = np.random.default_rng(0)
    counts = series(rng, 0.7, rng.poisson(2, 1000))
    found = report("IMMIGRATION_FIT", counts)
    assert found["method"] == "maximum likelihood"
    close([found["survival"], found["arrivals"]], moves_of(counts).fit())


def test_furth_least_squares():
    given, expected = case("furth_mle")
    table = np.array(given["counts"], float)
    moves = CountMoves(*np.nonzero(table), table[table > 0])
    close(least_squares(moves).value, expected["m_least_squares"])


def test_the_dispersion_score_is_standard_normal():
    rng = np.random.default_rng(0)
    samples = [moves_of(series(rng, 0.6, rng.poisson(1.5, 300))) for _ in range(200)]
    scores = [dispersion_score(moves, *moves.fit()) for moves in samples]
    close([np.mean(scores), np.std(scores)], [0, 1], 0, 0.2)


def test_counts_that_no_survival_chance_explains():
    refused("data: each individual adds 1.9", "IMMIGRATION_FIT", [5, 11, 19, 42, 80, 165, 320, 630])
    refused("data: these counts are not whole", "IMMIGRATION_FIT", [[4, 2.5], [3, 6]])


def test_lone_arrivals_are_no_sign_of_memory():
    counts = np.zeros(500)
    counts[::25] = 1
    found = report("IMMIGRATION_TEST", counts.tolist())
    assert list(found)[-1] == "p"
    assert found["p"] > 0.3
    counts[2::25] = 1
    assert report("IMMIGRATION_TEST", counts.tolist())["p"] < 0.001
