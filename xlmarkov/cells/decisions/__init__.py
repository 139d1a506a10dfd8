"""Cohort models whose cells are expressions, with their parameters and strategies."""
