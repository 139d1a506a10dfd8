import doctest
import re

import pytest
import sheet_examples
from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GUIDES = [page for page in PAGES if ">>>" in page.read_text("utf-8")]
REFERENCE = sorted((ROOT / "docs/reference").glob("[a-z]*.md"))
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


@pytest.mark.engine
@pytest.mark.parametrize("page", REFERENCE, ids=lambda page: page.name)
def test_reference_formulas_give_what_it_shows_by_position_and_by_name(page):
    found = sheet_examples.examples(page.read_text("utf-8"))
    for by_position, by_name in zip(found[::2], found[1::2], strict=True):
        assert re.search(r'"\w+=', by_name.formula)
        for example in (by_position, by_name):
            rows = sheet_examples.calculated(example)[example.place]
            assert sheet_examples.matches(by_name.shown, rows), (example.formula, rows[:30])


def anchors(page):
    text = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_links_lead_somewhere():
    for page in [*PAGES, *REFERENCE, ROOT / "docs/reference/README.md", ROOT / "CHANGELOG.md"]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            assert not anchor or anchor in anchors(target), (page.name, name, anchor)
