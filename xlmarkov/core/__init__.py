"""Numerics on arrays. Nothing here knows about cells, labels or hosts."""
