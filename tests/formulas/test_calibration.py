"""The quick, seeded part of benchmarks/calibration."""

import pytest

from benchmarks.calibration import CASES
from benchmarks.calibration.cases import score
from xlmarkov import evaluate
from xlmarkov.formulas import CATALOGUE


@pytest.mark.parametrize(
    "case", [case for case in CASES if case.quick], ids=lambda c: f"{c.formula} {c.setting}"
)
def test_size_or_coverage(case):
    found = score(case, case.quick)
    assert found.answered >= case.quick / 3
    assert found.holds, found


def test_every_test_and_interval_has_cases():
    for formula in (each for each in CATALOGUE.values() if each.pure):
        rows = evaluate(formula.name, **formula.example)
        labels = {*rows[0], *(row[0] for row in rows)}
        if "_TEST" in formula.name:
            assert rows[-1][0] == "p"
        if "_TEST" in formula.name or "lower" in labels:
            assert any(case.formula == formula.name and case.quick for case in CASES), formula.name
