import numpy as np
import pytest
from helpers import body, case, close, column, joined, labelled, listing, number, refused, values
from scipy import optimize

import xlmarkov as xm
from xlmarkov import evaluate, samples


@pytest.mark.parametrize("name", ["onegin_mle", "snoqualmie_first_order"])
def test_two_state_estimates(name):
    given, expected = case(name)
    counts = labelled(given["states"], given["counts"])
    matrix = evaluate("MC_MLE", counts)
    close(body("MC_MLE", counts), expected["P"])
    close(number("MC_LOGLIK", counts, matrix), expected["loglik"])
    close(values("MC_STATIONARY", matrix), expected["stationary"])
    for key, options in {
        "wilson": {},
        "wald": {"method": "wald"},
        "bonferroni": {"method": "Wald", "joint": True},
    }.items():
        found = listing("MC_CI", counts, **options)
        close(found["se"], np.ravel(expected["se"]))
        close(np.transpose([found["lower"], found["upper"]])[1::2], expected[f"{key}95_p01_p11"])


def test_intervals_never_have_zero_width():
    given, expected = case("se")
    found = listing("MC_CI", column(given["sequence"]), method="wilson")
    close(found["se"][2:], [expected["se_g_to_b"], expected["se_g_to_g"]])
    bounds = dict(
        zip(map("{}_to_{}".format, found["from"], found["to"]), zip(found["lower"], found["upper"]))
    )
    for move, interval in expected["wilson95"].items():
        close(bounds[move], interval, 1e-9)
    refused("probabilities", "MC_CI", samples.WEATHER)


def test_intervals_cover_95_percent():
    matrix = np.array([[0.6, 0.3, 0.1], [0.2, 0.5, 0.3], [0.1, 0.2, 0.7]])
    single, joint = [], []
    for path in np.asarray(xm.mc_simulate(matrix, 300, paths=400)).T:
        for hits, together in ((single, False), (joint, True)):
            found = xm.mc_ci(path, joint=together)
            hits.append((found["lower"] <= matrix.ravel()) & (matrix.ravel() <= found["upper"]))
    assert 0.935 < np.mean(single) < 0.965
    assert np.all(joint, axis=1).mean() > 0.93


def test_one_parameter_model():
    given, expected = case("onegin_one_parameter")
    for counts in (given["counts"], samples.ONEGIN):
        _, [name, *found] = evaluate("MC_FIT", counts, [["1-p", "p"], ["P", "1 - p"]])
        assert name == "p"
        close(found, [expected["p"], expected["se"], *expected["wald95"]])
    assert evaluate("MC_FIT", samples.ONEGIN, samples.SYMMETRIC)[1][1:] == pytest.approx(found)


def test_nonlinear_template_matches_direct_optimisation():
    counts = np.array([[50, 30, 8], [20, 60, 25], [3, 22, 70]])
    template = [
        ["(1-a)^2", "2*a*(1-a)", "a^2"],
        ["exp(-r)/2", "1-exp(-r)", "0.5*exp(-r)"],
        ["a^k", "sqrt(a)-a^k", "1-sqrt(a)"],
    ]

    def loss(point):
        a, r, k = point
        e = np.exp(-r)
        rows = [
            [(1 - a) ** 2, 2 * a * (1 - a), a * a],
            [e / 2, 1 - e, e / 2],
            [a**k, a**0.5 - a**k, 1 - a**0.5],
        ]
        return -(counts * np.log(rows)).sum()

    found = listing("MC_FIT", counts, template)
    best = optimize.minimize(loss, [0.2, 1, 2], method="Nelder-Mead", tol=1e-12).x
    close(found["estimate"], best, 1e-6)
    steps = 1e-4 * np.eye(3)
    hessian = [
        [
            sum(s * t * loss(best + s * u + t * v) for s in (1, -1) for t in (1, -1)) / 4e-8
            for v in steps
        ]
        for u in steps
    ]
    close(found["se"], np.sqrt(np.linalg.inv(hessian).diagonal()), 1e-4)


def test_fit_finds_a_narrow_feasible_region():
    template = [["1001-t", "t-1000"], ["1/(1+exp(b))", "1-1/(1+exp(b))"]]
    close(listing("MC_FIT", [[3, 1], [9, 1]], template)["estimate"], [1000.25, -np.log(9)])


def test_a_factor_of_a_boundary_parameter_keeps_its_error():
    found = listing("MC_FIT", [[70, 30], [0, 50]], [["1-p", "p"], ["p*k", "1-p*k"]])
    close(found["se"], [np.sqrt(0.3 * 0.7 / 100), None])
    assert found["note"] == ["", "on the boundary"]
    vanishing = listing("MC_FIT", [[70, 0], [3, 5]], [["1-p^2", "p^2"], ["q", "1-q"]])
    assert vanishing["note"] == ["on the boundary", ""]


def test_boundary_and_unidentified_parameters():
    found = listing("MC_FIT", [[9, 0], [3, 7]], [["1-p", "p"], ["q", "1-q"]])
    close(found["estimate"], [0, 0.3])
    close(found["se"], [None, np.sqrt(0.021)])
    assert found["note"] == ["on the boundary", ""]
    refused(
        "a, b cannot be identified", "MC_FIT", [[9, 1], [3, 7]], [["1-a*b", "a*b"], ["q", "1-q"]]
    )


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("__import__('os')", "not a function"),
        ("p**2", "out of place"),
        ("2p", "out of place"),
        ("(p", "not closed"),
        ("p+", "stops short"),
        ("(" * 99 + "p" + ")" * 99, "nests"),
        ("9^9^9", "finite"),
        ("q", "sum to 1"),
    ],
)
def test_bad_expressions(entry, cause):
    refused(cause, "MC_FIT", [[9, 1], [3, 7]], [["1-p", entry], ["p", "1-p"]])


def test_count_in_a_forbidden_cell():
    refused('from "1" to "2" occurs 1 time', "MC_FIT", [[9, 1], [3, 7]], [[1, 0], ["p", "1-p"]])


def test_likelihood_of_several_sequences():
    given, expected = case("multi_sequence")
    data, ids = joined(given["sequences"])
    matrix = labelled(given["states"], expected["A_column_stochastic"], "to \\ from")
    initial = evaluate("MC_INITIAL", data, ids)
    close(number("MC_LOGLIK", data, matrix, ids), expected["loglik_conditional"])
    close(number("MC_LOGLIK", data, matrix, ids, None, initial), expected["loglik_with_initial"])
    close(
        np.exp(number("MC_LOGLIK", list(given["path"]), matrix, initial=initial)),
        expected["path_probability"],
    )


@pytest.mark.parametrize("name", ["unvisited_row", "never-left", "gaps"])
def test_undefined_rows_add_nothing(name):
    given, expected = case(name)
    data, ids = joined(given["sequences"])
    loglik = number("MC_LOGLIK", data, evaluate("MC_MLE", data, ids), ids)
    close(loglik, expected.get("loglik", expected.get("loglik_conditional")))


def test_an_undefined_row_that_is_needed_is_refused():
    refused('what follows "b"', "MC_LOGLIK", list("aba"), evaluate("MC_MLE", list("aab")))


def test_time_varying_chain():
    given, expected = case("inhomogeneous")
    for corner in ("from \\ to", None):
        stack = [
            row
            for rows in given["P_row_stochastic_by_step"]
            for row in labelled([0, 1], rows, corner)
        ]
        close(body("MC_FORECAST", stack, given["initial"], 3), expected["marginals"])
        loglik = number("MC_LOGLIK", given["path"], stack, initial=given["initial"])
        close(np.exp(loglik), expected["path_probability"])


def test_reference_measure_and_increments():
    given, expected = case("reference_measure")
    matrix = labelled([0, 1, 2], given["A_column_stochastic"], "to \\ from")
    running = values("MC_DENSITY", given["path"] * 2, matrix, given["initial"], [1] * 4 + [2] * 4)
    close(np.exp(running), np.tile(np.cumprod(expected["markov_factors"]), 2))
    independent = labelled([0, 1, 2], [given["q"]] * 3)
    close(
        np.exp(values("MC_DENSITY", given["path"], independent, given["q"])[-1]),
        expected["iid_density"],
    )
    given, expected = case("martingale_increments")
    rows = evaluate("MC_INNOVATIONS", ["x", *given["path"]], matrix)
    assert rows[0] == [0, 1, 2]
    close(rows[1:], [[None] * 3, *expected["V"]])
    close(body("MC_FORECAST", matrix, given["initial"], 3)[3], expected["mean_X3"])
