from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
from distributed import Client, LocalCluster, get_task_stream

from xlmarkov import evaluate, samples
from xlmarkov.formulas import CATALOGUE

JOBS = [
    ("HMM_SELECT", samples.EVENTS, 2, "poisson"),
    ("HSMM_FIT", samples.EVENTS, 2, "poisson", "poisson"),
    ("MC_ORDER", samples.DAYS, 2),
    ("MC_TEST_ORDER", samples.DAYS),
    ("MC_TEST_FIT", samples.ONEGIN, samples.SYMMETRIC, None, None, None, 600),
    ("MC_BOOTSTRAP", samples.DAYS, "power(2)"),
    ("BRANCH_OFFSPRING", [1, 3, 4, 7], 8),
]


def test_the_same_seed_gives_the_same_answer_on_any_number_of_workers():
    alone = [evaluate(*job) for job in JOBS]
    with (
        LocalCluster(1, 1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        for workers in (1, 2):
            cluster.scale(workers)
            client.wait_for_workers(workers)
            with joblib.parallel_config("dask"), get_task_stream() as stream:
                np.testing.assert_equal([evaluate(*job) for job in JOBS], alone)
        assert len({task["worker"] for task in stream.data}) == 2


def test_calls_from_several_threads_agree_with_calls_in_turn():
    formulas = [formula for formula in CATALOGUE.values() if formula.pure] * 2

    def run(formula):
        return evaluate(formula.name, **formula.example)

    with ThreadPoolExecutor(6) as pool:
        np.testing.assert_equal(list(pool.map(run, formulas)), list(map(run, formulas)))
