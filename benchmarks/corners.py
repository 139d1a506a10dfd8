"""Times the jobs that are slow or hungry if anything is: each in a process of its own.

Usage: python benchmarks/corners.py. Memory is the process's peak, so it needs Linux or macOS.
"""

import os
import resource
import signal
import subprocess
import sys
import threading
import time

import numpy as np

import xlmarkov

RNG = np.random.default_rng(0)


def plate(side=2048):
    cells = np.full((side, side), np.nan)
    cells[0], cells[-1] = 1, 0
    return cells


def timed(call):
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def grid(drift=None):
    xlmarkov.dirichlet_solve(plate(300), drift)
    cells = plate()
    return timed(lambda: xlmarkov.dirichlet_solve(cells, drift))


def interrupted():
    """The longest wait, after Ctrl+C at each of several moments."""
    xlmarkov.dirichlet_solve(plate(300))
    cells, waits = plate(), []
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    for delay in (0.2, 0.5, 0.8, 1.1):
        threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
        began = time.perf_counter()
        try:
            xlmarkov.dirichlet_solve(cells)
            time.sleep(2)
        except KeyboardInterrupt:
            waits.append(time.perf_counter() - began - delay)
    return max(waits)


def series(steps):
    return RNG.normal(2.0 * RNG.integers(3, size=steps // 20).repeat(20))


def gap(last):
    x, times = series(1000), np.append(np.arange(999), last)
    return min(timed(lambda: xlmarkov.hmm_fit(x, 3, "normal", times=times)) for _ in range(2))


def semi_markov(steps):
    stays = RNG.poisson(15, steps // 16) + 1
    x = RNG.normal(2.0 * (np.cumsum(RNG.integers(1, 3, len(stays))) % 3).repeat(stays))
    xlmarkov.hsmm_fit(x[:500], 3, "normal", "poisson")
    return timed(lambda: xlmarkov.hsmm_fit(x, 3, "normal", "poisson"))


JOBS = {
    "A 2048 x 2048 grid": grid,
    "The same, with a drift": lambda: grid("N"),
    "Stopping that grid with Ctrl+C": interrupted,
    "A default fit of 1,000 rows, with no gap": lambda: gap(999),
    "The same, with one time mistyped as 1,000,000": lambda: gap(1_000_000),
    "A default `HSMM_FIT` of 10,000 steps": lambda: semi_markov(10_000),
    "The same, of 100,000": lambda: semi_markov(100_000),
}

if len(sys.argv) > 1:
    seconds, peak = JOBS[sys.argv[1]](), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gigabytes = peak / (1e9 if sys.platform == "darwin" else 1e6)
    print(f"| {sys.argv[1]} | {seconds:.2f} | {gigabytes:.2f} |")
else:
    print("| Job | Seconds | GB |\n|---|---|---|", flush=True)
    for name in JOBS:
        subprocess.run([sys.executable, __file__, name], check=True)
