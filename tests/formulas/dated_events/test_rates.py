import numpy as np
import pytest
from helpers import close, labelled, refused
from scipy import integrate, linalg

import xlmarkov as xm
from xlmarkov import samples

RATES = samples.ILLNESS_RATES
Q = np.array(RATES)[1:, 1:].astype(float)


@pytest.mark.parametrize("discount", [0, 0.035])
@pytest.mark.parametrize("time", [0, 0.01, 10, 5000])
def test_total_times_are_integrals(time, discount):
    exact = integrate.quad_vec(lambda t: linalg.expm(Q * t)[0] / (1 + discount) ** t, 0, time)[0]
    close(xm.ctmc_stays(RATES, "well", time, discount)["total_time"], exact)


def test_totals_for_ever():
    found = xm.ctmc_stays(RATES, [["well", 10]])
    close(found["total_time"], [*10 * np.linalg.inv(-Q[:2, :2])[0], np.inf])
    close(found["mean_stay"], [1 / 0.17, 2, np.inf])
    exact = np.linalg.inv(np.log(1.05) * np.eye(3) - Q)[1]
    close(xm.ctmc_stays(RATES, "ill", discount=0.05)["total_time"], exact)
    close(xm.ctmc_stays(RATES, "dead")["total_time"], [0, 0, np.inf])


def test_chain_formulas_work_in_continuous_time():
    times = np.linalg.inv(-Q[:2, :2])
    close(xm.mc_fundamental(RATES), times)
    close(xm.mc_hit(RATES, "dead")["mean_steps"], [*times.sum(axis=1), 0])
    close(xm.mc_hit(RATES, "ill")["probability"][0], 0.13 / 0.17)
    ill_by = 0.13 / 0.17 * -np.expm1(-0.17 * np.arange(6))
    close(xm.mc_hit_times(RATES, "well", "ill", 5)["cumulative"], ill_by)
    switch = labelled(["on", "off"], [[None, 300], [0.01, None]], "Rates")
    close(xm.mc_stationary(switch), np.array([0.01, 300]) / 300.01)
    close(xm.mc_passage(switch), [[0, 1 / 300], [100, 0]])
    forked = labelled(list("abc"), [[-5, 2, 3], [0, 0, 0], [0, 0, 0]], "rates")
    close(xm.mc_absorb(forked), [[0.4, 0.6]])
    refused("Wrap it in MC_FROM_GENERATOR", "MC_FORECAST", RATES, "well", 3)
    refused('type "rates" in the corner', "MC_STATIONARY", Q)


def test_simulated_paths_have_the_matrix_exponentials_chances():
    log = xm.ctmc_simulate(RATES, "well", 5, 20_000).to_pandas()
    ends = log.groupby("id").state.last().value_counts(normalize=True)
    close(ends[["well", "ill", "dead"]], linalg.expm(5 * Q)[0], 0, 0.01)
    assert log.time.max() <= 5
    refused("past the limit", "CTMC_SIMULATE", [[-1e6, 1e6], [1e6, -1e6]], 1, 1e6)
