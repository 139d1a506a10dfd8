"""Compiles the usual kernels ahead of time, so that a first formula does not wait."""

import contextlib

import numpy as np

from xlmarkov import samples
from xlmarkov.core.hidden.families import FAMILIES
from xlmarkov.errors import InputError
from xlmarkov.formulas import CATALOGUE, evaluate


def compile_kernels() -> None:
    print("Compiling the formulas. This takes a minute or two, once.", flush=True)
    for formula in CATALOGUE.values():
        evaluate(formula.name, **formula.example)
    # These reach the kernels that the declared examples do not.
    timed = evaluate("HSMM_FIT", samples.EVENTS, 2, "normal", "negbin")
    for name in ("HMM_VITERBI", "HMM_POSTERIOR"):
        evaluate(name, samples.EVENTS, timed)
    evaluate("HMM_SIMULATE", evaluate("HMM_FIT", samples.DAYS, 2, "categorical"), 2)
    evaluate("MC_TEST_ORDER", samples.DAYS, low=0, high=2, replicates=9)
    evaluate("MC_TEST_INDEPENDENCE", [[0, 2, 3], [3, 0, 1], [2, 2, 0]])
    sparse = evaluate("MC_SIMULATE", [[0.25] * 4] * 4, 30)
    evaluate("MC_TEST_ORDER", sparse)
    evaluate("MC_TEST_FIT", sparse, [[0.25] * 4] * 4)
    evaluate("MC_TEST_HOMOGENEITY", evaluate("MC_COUNTS", sparse, groups=[1, 2] * 15), 2)
    evaluate("MC_SIMULATE", samples.MTD, 2)
    for size in (3, 5, 9):  # With 2, one for each version of the recursions.
        model = evaluate("HMM_FIT", samples.EVENTS, size, "poisson", restarts=1)
        evaluate("HMM_VITERBI", samples.EVENTS, model)
    for family in FAMILIES:
        with contextlib.suppress(InputError):
            evaluate("HMM_FIT", samples.EVENTS, 1, family)
    evaluate("MC_FORECAST", timed, "S1", 2)
    evaluate("CTMC_FIT", samples.RATING_LOG, "id", "date", "deaths", show="summary")
    given = {"covariates": [["week"], *([k % 5] for k in range(len(samples.EVENTS)))]}
    counts = [["count"], *samples.EVENTS]
    evaluate("HMM_FIT", counts, 2, "poisson", restarts=1, **given)
    evaluate("HMM_SIMULATE", evaluate("HMM_REGRESS", samples.EVENTS, 1, lags=1), 2)
    evaluate("MC_PASSAGE", samples.CUSTOMERS)
    evaluate("MC_COMPARE", **samples.PREVENTION, cycles=2, show="trace")
    evaluate("MC_COHORT", samples.HEALTH, "well", 2, [["well", 1]], inflow="well", clock="own")
    _large_networks()


def _large_networks() -> None:
    """One for each preconditioner."""
    nodes = np.arange(150**2).reshape(150, -1)
    ends = np.hstack([[each[:-1].ravel(), each[1:].ravel()] for each in (nodes, nodes.T)])
    for spread in (1.0, 1e12):
        conductances = spread ** np.random.default_rng(0).random(ends.shape[1])
        edges = [["from", "to", "conductance"], *np.vstack([ends, conductances]).T.tolist()]
        evaluate("NET_VOLTAGE", edges, [[0, 1], [77, 0]])


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        compile_kernels()
