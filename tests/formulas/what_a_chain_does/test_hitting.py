import numpy as np
import pytest
from helpers import (
    body,
    case,
    close,
    exact_generator,
    labelled,
    listing,
    random_matrix,
    report,
    solve_exactly,
    values,
)
from scipy import stats

import xlmarkov as xm
from xlmarkov import evaluate, samples


@pytest.mark.parametrize("name", ["ruin_fair", "ruin_biased"])
def test_gamblers_ruin(name):
    given, expected = case(name)
    walk = given["p_up"] * np.eye(11, k=1) + (1 - given["p_up"]) * np.eye(11, k=-1)
    walk[[0, 10]] = np.eye(11)[[0, 10]]
    matrix = labelled(range(11), walk.tolist())
    close(listing("MC_HIT", matrix, 10)["probability"], expected["prob_reach_K"])
    close(listing("MC_HIT", matrix, [0, 10])["mean_steps"], expected["expected_steps"])
    close(values("MC_HARMONIC", matrix, [[0, 0], [10, 1]]), expected["prob_reach_K"])
    close(values("MC_ABSORB", matrix)[1:], expected["prob_reach_K"][1:-1])
    close(np.sum(body("MC_FUNDAMENTAL", matrix), axis=1), expected["expected_steps"][1:-1])


def test_infinite_and_conditional_times():
    found = listing("MC_HIT", samples.CUSTOMERS, "loyal")
    assert found["mean_steps"] == [np.inf, np.inf, 0, np.inf]
    close(found["mean_steps_given_hit"], [1 / 0.8 + 1 / 0.3, 1 / 0.3, 0, None])
    law = listing("MC_HIT_TIMES", samples.CUSTOMERS, "trial", "loyal", 200)
    close(law["cumulative"][-1], found["probability"][0])
    close(np.average(law["step"], weights=law["probability"]), found["mean_steps_given_hit"][0])
    close(listing("MC_HIT", samples.CUSTOMERS, "lost", "paid")["probability"], [0.375, 0, 0, 1])


def test_traps():
    given, expected = case("columns")
    matrix = labelled(given["states"], given["grid"], "to \\ from")
    close(listing("MC_HIT", matrix, "closed")["mean_steps"][:2], expected["mean_steps_to_closed"])
    given, expected = case("periodic-reducible")
    matrix = labelled(given["states"], given["P"])
    close(
        body("MC_FORECAST", matrix, "new", 201)[-2:],
        [expected["law_at_even_steps"], expected["law_at_odd_steps"]],
    )
    assert evaluate("MC_ABSORB", matrix)[0][1:] == ["odd + even", "gone"]
    given, _ = case("rounded")
    close(report("MC_SUMMARY", given["percent"])["largest row repair"], 0.001)


def test_rare_exits_match_exact_fractions():
    rng = np.random.default_rng(0)
    matrix = np.eye(8)
    matrix[:6, :6] = random_matrix(rng, 6)
    matrix[:6, 6:] = 1e-18 * rng.random((6, 2))
    system = [[-entry for entry in row[:6]] for row in exact_generator(matrix)[:6]]
    close(
        np.asarray(xm.mc_absorb(matrix))[:, 0], solve_exactly(system, matrix[:6, 6].tolist()), 1e-13
    )
    close(xm.mc_hit(matrix, [7, 8])["mean_steps"][:6], solve_exactly(system, [1] * 6), 1e-13)
    close(
        np.asarray(xm.mc_fundamental(matrix))[:, 2],
        solve_exactly(system, [0, 0, 1, 0, 0, 0]),
        1e-13,
    )


def test_passage_times_agree_with_one_target_at_a_time():
    rng = np.random.default_rng(1)
    matrices = [random_matrix(rng, 7, zeros) for zeros in np.linspace(0, 1, 60)]
    for matrix in [*matrices, np.array(case("nearly-decomposable")[0]["P"])]:
        singly = [xm.mc_hit(matrix, j + 1)["mean_steps"] for j in range(len(matrix))]
        close(xm.mc_passage(matrix), np.transpose(singly), 1e-11)


def test_summary_of_two_states():
    found = report("MC_SUMMARY", [[0.99, 0.01], [0.03, 0.97]])
    entropy = 0.75 * stats.entropy([0.99, 0.01]) + 0.25 * stats.entropy([0.03, 0.97])
    mixing = np.ceil(np.log(0.25 / 0.75) / np.log(0.96))
    close(list(found.values()), [True, 1, True, 0.96, mixing, 25, entropy, 0])
    cycle = report("MC_SUMMARY", np.roll(np.eye(3), 1, axis=1))
    assert (cycle["period"], cycle["reversible"], cycle["mixing time"]) == (3, False, np.inf)


def test_simulation():
    matrix = random_matrix(np.random.default_rng(2), 6, zeros=0.3)
    estimate = np.asarray(xm.mc_mle(xm.mc_simulate(matrix, 300_000)))
    close(estimate, matrix, 0, 0.01)
    assert not estimate[matrix == 0].any()
    assert evaluate("MC_SIMULATE", matrix, 9, seed=1) == evaluate("MC_SIMULATE", matrix, 9, seed=1)
    stack = labelled("ab", [[0, 1], [1, 0]]) + labelled("ab", [[1, 0], [0, 1]])
    assert values("MC_SIMULATE", stack, 4, "a") == list("abbb")
