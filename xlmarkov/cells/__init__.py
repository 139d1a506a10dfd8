"""Reads cells into arrays, and lays results out as tables."""
