"""Cohort models written as expressions, their uncertainty, and the choice between them."""
