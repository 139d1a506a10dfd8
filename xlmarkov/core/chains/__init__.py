"""Observed chains: counting, estimation, tests, and what a chain does."""
