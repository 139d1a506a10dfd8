"""Branching processes, with and without immigration."""
