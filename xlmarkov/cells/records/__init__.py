"""Columns that go together row for row: observations with their ids and times."""
