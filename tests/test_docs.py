import doctest
import re

import pytest
import sheet_examples
from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GUIDES = [page for page in PAGES if ">>>" in page.read_text("utf-8")]
SHEETS = [page for page in PAGES if "```excel" in page.read_text("utf-8")]


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_examples_give_what_the_page_shows(page):
    assert doctest.testfile(str(page), module_relative=False, encoding="utf-8").failed == 0


@pytest.mark.engine
@pytest.mark.parametrize("page", SHEETS, ids=lambda page: page.name)
def test_sheet_formulas_give_what_the_page_shows(page):
    for example in sheet_examples.examples(page.read_text("utf-8")):
        results = sheet_examples.calculated(example)
        rows = results[example.place]
        assert example.shown or example.place != sheet_examples.SPARE, example.formula
        if example.shown:
            assert sheet_examples.matches(example.shown, rows), (example.formula, rows[:30])
        if example.python:
            same = sheet_examples.in_python(example, results)
            assert sheet_examples.matches(example.shown, same), (example.python, same[:30])


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
