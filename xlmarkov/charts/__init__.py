"""A result's chart: declared beside its formula, and drawn alike by every host."""
