import numpy as np
import scipy
from helpers import close, refused, report

import xlmarkov as xm

STICKY = [[0.97, 0.03], [0.03, 0.97]]


def record(rng, steps, stay):
    return (rng.integers(2) + np.cumsum(rng.random(steps) > stay)) % 2 + 1


def test_dependent_windows_keep_the_size():
    rng = np.random.default_rng(0)
    found = [
        xm.mc_test_visits(STICKY, 1, 7, xm.mc_windows(record(rng, 700, 0.97), 1, 7), 0, 99)
        for _ in range(300)
    ]
    assert np.mean([scipy.stats.chi2.sf(each["G2"], each["df"]) <= 0.05 for each in found]) > 0.12
    assert 0.015 < np.mean([each["p"] <= 0.05 for each in found]) < 0.085


def test_independent_windows_get_the_multinomial_p_value():
    counts, law = np.array([12, 9, 9]), np.array([0.25, 0.5, 0.25])
    tables = np.array([(a, b, 30 - a - b) for a in range(31) for b in range(31 - a)])
    ratios = scipy.special.xlogy(tables, tables / (30 * law)).sum(axis=1)
    extreme = ratios >= counts @ np.log(counts / (30 * law)) - 1e-9
    exact = scipy.stats.multinomial.pmf(tables[extreme], 30, law).sum()
    close(xm.mc_test_visits(np.full((2, 2), 0.5), 1, 2, counts, 0, 100_000)["p"], exact, 0, 0.004)


def test_a_fitted_matrix_is_rejected_where_the_chain_changes():
    rng = np.random.default_rng(0)
    days = np.append(record(rng, 1400, 0.97), record(rng, 1400, 0.7))
    found = report("MC_TEST_VISITS", xm.mc_mle(days), 1, 7, xm.mc_windows(days, 1, 7), 2)
    assert list(found)[-1] == "p"
    assert found["p"] < 0.01


def test_refusals():
    refused("whole numbers", "MC_TEST_VISITS", STICKY, 1, 2, [30.5, 10, 30], 0)
    refused("records: 70 windows", "MC_TEST_VISITS", STICKY, 1, 2, [30, 10, 30], 0, records=71)
