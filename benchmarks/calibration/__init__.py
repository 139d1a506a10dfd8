"""Simulations that check the size of every test and the coverage of every interval."""

from benchmarks.calibration import branching, chain_intervals, chain_tests, drivers, events, hidden

CASES = [
    case
    for module in (chain_tests, chain_intervals, branching, hidden, events, drivers)
    for case in module.CASES
]
