"""Simulations that check the size of every test and the coverage of every interval."""

from benchmarks.calibration import branching, chain_intervals, chain_tests, events, hidden

CASES = [*chain_tests.CASES, *chain_intervals.CASES, *branching.CASES, *hidden.CASES, *events.CASES]
