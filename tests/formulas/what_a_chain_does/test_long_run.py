import numpy as np
import pytest
from helpers import (
    case,
    close,
    exact_generator,
    labelled,
    listing,
    random_matrix,
    refused,
    solve_exactly,
    values,
)

from xlmarkov import mc_stationary


def test_periodic_and_reducible():
    given, expected = case("periodic-reducible")
    matrix = labelled(given["states"], given["P"])
    close(values("MC_STATIONARY", matrix, given["start"]), expected["long_run_average_from_start"])
    refused("2 closed classes", "MC_STATIONARY", matrix)
    assert listing("MC_CLASSES", matrix) == {
        "state": given["states"],
        "class": [1, 2, 2, 3],
        "kind": ["transient", "recurrent", "recurrent", "absorbing"],
        "period": [1, 2, 2, 1],
        "stationary": [0, 0.5, 0.5, 1],
    }


def test_nearly_decomposable():
    given, expected = case("nearly-decomposable")
    close(values("MC_STATIONARY", given["P"]), expected["stationary"], 1e-14)


@pytest.mark.parametrize("size", [2, 5, 9, 18])
def test_entries_spanning_fifteen_orders_match_exact_fractions(size):
    rng = np.random.default_rng(size)
    matrix = 10 ** rng.uniform(-15, 0, (size, size)) * (rng.random((size, size)) < 0.3)
    matrix += 1e-15 * np.roll(np.eye(size), 1, axis=1)
    matrix /= matrix.sum(axis=1, keepdims=True)
    equations = [*list(zip(*exact_generator(matrix)))[1:], [1] * size]
    close(mc_stationary(matrix), solve_exactly(equations, [0] * (size - 1) + [1]), 1e-12, 0)


def test_two_wells_joined_by_shares_below_the_smallest_double():
    size = 121
    matrix = np.zeros((size, size))
    for i in range(size - 1):
        matrix[i, i + 1], matrix[i + 1, i] = (0.5e-15, 0.5) if i < 60 else (0.5, 0.5e-15)
    matrix += np.diag(1 - matrix.sum(axis=1))
    order = np.random.default_rng(0).permutation(size)
    law = np.asarray(mc_stationary(matrix[np.ix_(order, order)]))[np.argsort(order)]
    close(law[[0, 3, -4, -1]], [0.5, 0.5e-45, 0.5e-45, 0.5], 1e-11, 0)


def test_large_chain_balances():
    matrix = random_matrix(np.random.default_rng(3), 333, zeros=0.8)
    law = np.asarray(mc_stationary(matrix))
    close(law @ matrix, law, 1e-12, 0)


def test_reducible_chains_match_the_limit_of_the_lazy_chain():
    rng = np.random.default_rng(4)
    for _ in range(30):
        matrix, start = random_matrix(rng, 7, zeros=0.92), rng.dirichlet(np.ones(7))
        limit = start @ np.linalg.matrix_power((matrix + np.eye(7)) / 2, 2**14)
        close(mc_stationary(matrix, start), limit, atol=1e-10)
