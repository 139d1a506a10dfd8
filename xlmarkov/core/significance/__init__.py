"""Tests of hypotheses about counts: nulls, statistics, and asymptotic or Monte Carlo p-values."""
