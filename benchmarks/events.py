"""Times CTMC_FIT beside R's msm on the cav data, and on long logs beside their reading.

Usage: python benchmarks/events.py CAV_CSV [RSCRIPT]. The file has id, years, state and donor_age.
"""

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
from scipy import linalg
from timing import best_time

import xlmarkov
from xlmarkov import samples

ALLOWED = [[0, 1, 0, 1], [1, 0, 1, 1], [0, 1, 0, 1], [0, 0, 0, 0]]
# msm overflows on the covariate unless it is told the likelihood's scale.
MSM = """
suppressMessages(library(msm)); cav <- read.csv(commandArgs(TRUE)[1])
q <- rbind(c(0, .25, 0, .25), c(.166, 0, .166, .166), c(0, .25, 0, .25), c(0, 0, 0, 0))
for (covariates in list(NULL, ~donor_age)) {
  fit <- function() msm(state ~ years, id, cav, q, deathexact = 4, covariates = covariates,
    control = if (length(covariates)) list(fnscale = 4000, maxit = 1000) else list())
  seconds <- min(replicate(3, system.time(m <<- fit())[3]))
  cat(format(m$minus2loglik, digits = 12), seconds, "\\n")
}
"""


def beside_msm(path, rscript="Rscript"):
    cav = pd.read_csv(path)
    printed = subprocess.check_output([rscript, "-", path], input=MSM, text=True)
    print("| Fit of cav | xlmarkov | With intervals | msm | Ratios |\n" + "|---" * 5 + "|")
    for line, covariates in zip(printed.splitlines(), (None, cav[["donor_age"]])):
        deviance, theirs = map(float, line.split())
        fit = partial(
            xlmarkov.ctmc_fit, cav.state, cav.id, cav.years, "deaths", ALLOWED, covariates
        )
        np.testing.assert_allclose(-2 * fit(show="summary")["loglik"], deviance, atol=0.05)
        ours = [best_time(partial(fit, show=show))[1] for show in ("model", "intervals")]
        name = "No covariate" if covariates is None else "By donor age"
        times = " | ".join(f"{1000 * each:,.0f} ms" for each in (*ours, theirs))
        print(f"| {name} | {times} | {theirs / ours[0]:.0f}x, {theirs / ours[1]:.0f}x |")


def visits(rows, rng):
    """Ten visits for each id, with gaps of any length."""
    rates = np.array([[-0.3, 0.25, 0.05], [0.2, -0.5, 0.3], [0.1, 0.1, -0.2]])
    gaps, states = rng.uniform(0.3, 1.7, (10, rows // 10)), [rng.integers(3, size=rows // 10)]
    roots, vectors = linalg.eig(rates)
    for gap in gaps[1:]:
        chances = ((vectors[states[-1]] * np.exp(gap[:, None] * roots)) @ linalg.inv(vectors)).real
        states.append((chances.cumsum(axis=1)[:, :2] < rng.random((len(gap), 1))).sum(axis=1))
    return np.ravel(states, "F"), np.arange(rows) // 10, gaps.cumsum(axis=0).ravel("F")


def long_logs():
    log = xlmarkov.ctmc_simulate(samples.ILLNESS_RATES, "well", 9, 385_000).to_pandas()
    jobs = {f"{len(log):,} dated changes": ((log.state, log.id, log.time), "changes", 9)}
    for rows in (10_000, 100_000, 1_000_000):
        jobs[f"{rows:,} visits"] = (visits(rows, np.random.default_rng(rows)), "visits", None)
    print("\n| Log | Reading | Reading and fitting |\n|---|---|---|")
    for name, (given, observed, end) in jobs.items():
        read = best_time(partial(xlmarkov.mc_read, *given, layout="events"))[1]
        fit = best_time(partial(xlmarkov.ctmc_fit, *given, observed, end=end))[1]
        print(f"| {name} | {1000 * read:,.0f} ms | {1000 * fit:,.0f} ms |", flush=True)


if __name__ == "__main__":
    beside_msm(*sys.argv[1:])
    long_logs()
