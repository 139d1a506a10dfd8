"""Powers, roots and generators. Round trips are checked with NumPy and SciPy alone."""

import re

import numpy as np
import pytest
from helpers import body, close, data_rows, labelled, random_matrix, refused
from scipy import linalg, optimize

import xlmarkov as xm
from xlmarkov import samples
from xlmarkov.core.chains import evolution, roots

FAST = np.array([[0.95, 0.05, 0, 0], [0.4, 0.3, 0.3, 0], [0.15, 0.1, 0.2, 0.55], [0, 0, 0, 1]])
RARE_DEFAULT = np.array([[0.9, 0.0999, 0.0001], [0.05, 0.85, 0.1], [0, 0, 1]])
TUNNEL = np.array([[0.9, 0.1, 0, 0], [0, 0.9, 0.1, 0], [0, 0, 0.9, 0.1], [0, 0, 0, 1]])
CYCLE = np.roll(np.eye(3), 1, axis=1)
RATES = None  # In place of a number of steps: ask for the generator.


def shortened(matrix, n, tolerance=None):
    if n is RATES:
        return np.asarray(xm.mc_generator(matrix, None, tolerance))
    return np.asarray(xm.mc_power(matrix, n, tolerance))


def raised_back(answer, n):
    if n is RATES:
        return linalg.expm(answer)
    if 1 / n == round(1 / n):
        return np.linalg.matrix_power(answer, round(1 / n))
    return linalg.fractional_matrix_power(answer, 1 / n).real


def miss(matrix, answer, n):
    """The least tolerance for an answer, which must be valid."""
    assert (answer - np.diag(answer.diagonal()) * (n is RATES)).min() >= 0
    close(answer.sum(axis=1), n is not RATES)
    gaps = abs(raised_back(answer, n) - np.asarray(matrix))
    return gaps[gaps > 0.02 * np.asarray(matrix) + 1e-9].max(initial=0)


def offered_tolerance(matrix, n, tolerance=None):
    with pytest.raises(xm.InputError) as caught:
        shortened(matrix, n, tolerance)
    return float(re.search(r"set tolerance to ([\d.]+)\.$", str(caught.value))[1])


def rating_matrices():
    return [
        xm.mc_power(data_rows("jlt_1y.csv"), 1),
        xm.mc_normalize([row[1:] for row in data_rows("sp_1981_2016_percent.csv")[:8]], "NR"),
        xm.mc_mle(data_rows("sp_2000_counts.csv"), unvisited="absorb"),
    ]


def test_powers():
    matrix = np.array([[0.9, 0.1], [0.3, 0.7]])
    for n in (0, 1, 7, 0.5, 2.5, 1e15):
        close(
            xm.mc_power(matrix, n),
            [[0.75, 0.25]] + 0.6**n * np.array([[0.25, -0.25], [-0.75, 0.75]]),
        )
    close(xm.mc_power(xm.mc_power([[0.1, 0.9], [0.9, 0.1]], 1 / 3), 3), [[0.1, 0.9], [0.9, 0.1]])
    refused("round trip", "MC_POWER", [[0, 1], [1, 0]], 0.5)
    defective = [[0.8, 0.15, 0.05], [0, 0.8, 0.2], [0, 0, 1]]
    close(xm.mc_power(xm.mc_power(defective, 0.25), 4), defective)


def test_annual_ratings_to_monthly():
    annual = data_rows("jlt_1y.csv")
    monthly = xm.mc_power(annual, 1 / 12)
    assert np.min(monthly.values) >= 0
    close(np.sum(monthly.values, axis=1), 1, 1e-14)
    close(xm.mc_power(monthly, 12), [row[1:] for row in annual[1:]], 0, 6e-4)
    close(
        body("MC_POWER", xm.mc_mle(data_rows("cd4_counts.csv")), 1 / 6)[0],
        [0.9819, 0.0122, 0.0059],
        0,
        5e-5,
    )


def test_generators_reach_the_published_distances():
    rows = np.array([row[1:] for row in data_rows("jlt_1y.csv")[1:]], float)
    matrix = rows + np.diag(1 - rows.sum(axis=1))
    for method, published in (("diagonal", 0.002736), ("weighted", 0.002686)):
        rates = np.asarray(xm.mc_generator(matrix, method))
        assert (rates - np.diag(rates.diagonal())).min() == 0
        close(rates.sum(axis=1), 0)
        close(abs(matrix - np.asarray(xm.mc_from_generator(rates, 1))).sum(), published, 0, 5e-7)


def test_generator_round_trip():
    rates = 3 * (random_matrix(np.random.default_rng(0), 5, 0.4) - np.eye(5))
    for time in (0, 1e-9, 0.3, 50):
        close(xm.mc_from_generator(rates, time), linalg.expm(time * rates), 1e-11, 1e-15)
    close(xm.mc_generator(xm.mc_from_generator(rates / 10, 1)), rates / 10)
    refused("round trip", "MC_GENERATOR", [[0.1, 0.9], [0.9, 0.1]])
    refused("wrap it in MC_GENERATOR", "MC_FROM_GENERATOR", samples.WEATHER, 1)


@pytest.mark.parametrize("n", [1 / 12, 0.25, 0.0833, 0.7, 1.5, RATES])
def test_rating_matrices_pass_by_default(n):
    for annual in rating_matrices():
        answer = shortened(annual, n)
        assert miss(annual, answer, n) <= 0.001
        assert not answer[-1, :-1].any()


def test_an_accepted_answer_has_the_least_squares():
    annual = np.asarray(rating_matrices()[2])
    moves = ~np.eye(8, dtype=bool) & (np.arange(8) < 7)[:, None]

    def misses(entries):
        rates = np.zeros((8, 8))
        rates[moves] = entries
        back = linalg.expm(rates - np.diag(rates.sum(axis=1)))
        return np.ravel((back - annual) / np.maximum(0.001, 0.02 * annual))

    best = optimize.least_squares(misses, annual[moves] + 1e-4, bounds=(0, 1), xtol=1e-12)
    close(np.asarray(xm.mc_generator(annual, "nearest"))[moves], best.x, 0, 1e-6)
    close(xm.mc_generator(annual), xm.mc_generator(annual, "weighted"), 0, 0)


@pytest.mark.parametrize("n", [1 / 12, RATES])
def test_hiv_cohort_needs_a_tolerance(n):
    annual = xm.mc_mle([row[:5] for row in data_rows("hiv_cohort_counts.csv")], unvisited="absorb")
    tolerance = offered_tolerance(annual, n)
    assert tolerance == (0.039 if n is RATES else 0.036)
    answer = shortened(annual, n, tolerance)
    assert miss(annual, answer, n) <= tolerance
    assert not np.tril(answer, -1).any()


@pytest.mark.parametrize("matrix", [FAST, RARE_DEFAULT, TUNNEL], ids=["fast", "rare", "tunnel"])
@pytest.mark.parametrize("n", [1 / 12, 0.4, RATES])
def test_no_valid_answer_needs_less_tolerance(matrix, n):
    size = len(matrix)
    moves = ~np.eye(size, dtype=bool) & (np.arange(size) < size - 1)[:, None]

    def room(unknowns):
        rates = np.zeros((size, size))
        rates[moves] = unknowns[1:]
        rates -= np.diag(rates.sum(axis=1))
        gaps = raised_back(rates if n is RATES else np.eye(size) + n * rates, n) - matrix
        return np.ravel(np.maximum(unknowns[0], 0.02 * matrix) + np.array([gaps, -gaps]))

    best = optimize.minimize(
        lambda unknowns: unknowns[0],
        [0.3, *matrix[moves]],
        bounds=optimize.Bounds(0, 10),
        constraints={"type": "ineq", "fun": room},
    )
    tolerance = offered_tolerance(matrix, n)
    answer = shortened(matrix, n, tolerance)
    close(miss(matrix, answer, n), best.fun, 0.01)
    assert best.fun <= tolerance <= 1.1 * best.fun
    close(shortened(matrix, n, 1), answer, 0, 0)


def test_a_refusal_names_the_entry_and_both_values():
    matrix = labelled(["A", "B", "D"], RARE_DEFAULT.tolist())
    entry = r'turns 0.0001 into 0.00\d+ on the round trip, from "A" to "D"\..* tolerance to 0.00'
    refused(f"matrix: .*{entry}46", "MC_POWER", matrix, 1 / 12)
    refused(f"matrix: .*{entry}50", "MC_GENERATOR", matrix)
    refused(f'method: "diagonal" {entry}56', "MC_GENERATOR", matrix, "diagonal")
    wordy = labelled([letter * 99 for letter in "abc"], RARE_DEFAULT.tolist())
    refused('from "a+..." to "c+...". "nearest"', "MC_GENERATOR", wordy, "weighted")
    refused("turns 1 into 0.38", "MC_GENERATOR", CYCLE)


def test_the_search_passes_what_a_repair_fails():
    matrix = [[0.967, 0.033, 0], [0, 0.94, 0.06], [0, 0, 1]]
    refused("round trip", "MC_GENERATOR", matrix, "weighted")
    assert miss(matrix, shortened(matrix, RATES), RATES) <= 0.001


@pytest.mark.parametrize("n", [1 / 12, RATES])
def test_a_stricter_tolerance_is_sought_too(n):
    annual = rating_matrices()[2]
    tolerance = offered_tolerance(annual, n, 0)
    assert miss(annual, shortened(annual, n, tolerance), n) <= tolerance
    assert tolerance < miss(annual, shortened(annual, n), n)


def test_exact_answers_stay_exact():
    rng = np.random.default_rng(0)
    for size in (2, 3, 5, 8, 30):
        rates = 0.3 * (random_matrix(rng, size, 0.7) - np.eye(size))
        close(xm.mc_generator(linalg.expm(rates), "nearest", 1e-9), rates)
        for n in (1e-12, 1 / 365, 0.37, 2.5):
            close(xm.mc_power(linalg.expm(rates), n), linalg.expm(n * rates), 1e-8, 1e-12 * n**0.5)
        monthly = np.eye(size) + rates / 4
        close(xm.mc_power(np.linalg.matrix_power(monthly, 12), 1 / 12), monthly)
    close(xm.mc_power([[0.3, 0.7], [0.3, 0.7]], 1 / 12), [[0.3, 0.7], [0.3, 0.7]])
    close(xm.mc_power([[0.45, 0.55], [0.55, 0.45]], 1e15 + 0.5), 0.5)


def test_exact_answers_on_other_branches():
    close(xm.mc_power(CYCLE, 0.5), CYCLE.T)
    swinging = np.array([[0.2, 0.4, 0.4], [1, 0, 0], [0.4, 0.4, 0.2]])
    assert linalg.sqrtm(swinging @ swinging).real.min() < -0.001
    close(xm.mc_power(swinging @ swinging, 0.5), swinging)
    turning = np.array([[4], [4.2], [3.8], [4.1], [3.9]]) * (
        np.roll(np.eye(5), 1, axis=1) - np.eye(5)
    )
    assert (linalg.logm(linalg.expm(turning)).real + 99 * np.eye(5)).min() < -0.1
    close(xm.mc_generator(linalg.expm(turning)), turning, atol=1e-9)


def test_more_than_one_step():
    assert linalg.fractional_matrix_power(FAST, 1.5).real.min() < -1e-4
    assert miss(FAST, shortened(FAST, 1.5), 1.5) <= 0.001
    swapping = np.array([[0.1, 0.9], [0.9, 0.1]])
    close(
        np.linalg.matrix_power(shortened(swapping, 4 / 3), 3), np.linalg.matrix_power(swapping, 4)
    )
    refused("round trip", "MC_POWER", swapping, 2.5)


def test_a_large_matrix():
    rng = np.random.default_rng(0)
    matrix = 0.97 * np.eye(120) + 0.03 * random_matrix(rng, 120, 0.95)
    assert 0 < miss(matrix, shortened(matrix, 1 / 12), 1 / 12) <= 0.001


def test_resamples_are_repaired_and_never_refused():
    for matrix in (FAST, TUNNEL, CYCLE, np.eye(3)[[1, 2, 2]], np.eye(2)[::-1]):
        for n in (1 / 12, 1 / 3, 2.5):
            power = roots.repaired_power(matrix, n)
            assert power.min() >= 0
            close(power.sum(axis=1), 1)
    swapping = np.array([[0.1, 0.9], [0.9, 0.1]])
    close(np.linalg.matrix_power(roots.repaired_power(swapping, 1 / 3), 3), swapping)
    with pytest.raises(xm.InputError, match="no valid matrix"):
        evolution.power(RARE_DEFAULT, 1 / 12)
