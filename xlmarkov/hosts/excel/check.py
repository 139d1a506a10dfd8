"""Drives a real Excel through every declared example."""

from collections.abc import Iterator
from typing import Any

from xlmarkov.errors import InputError
from xlmarkov.hosts.examples import sheet_examples
from xlmarkov.hosts.excel import setup


def outcomes() -> Iterator[tuple[bool, str, str]]:
    """Whether each formula passed, its name, and what the sheet showed."""
    setup.require_excel()
    if not setup.installed_path().exists():
        raise InputError("the add-in is not installed. Run: xlmarkov excel install")
    import xlwings

    with xlwings.App(visible=False) as excel:
        # An Excel started by automation does not load its start-up folder.
        excel.api.Workbooks.Open(str(setup.installed_path()), ReadOnly=True)
        yield from run_examples(excel.books.add().sheets[0])


def run_examples(sheet: Any) -> Iterator[tuple[bool, str, str]]:
    for example in sheet_examples():
        for place, cells in example.inputs.items():
            sheet.range(place).value = cells
        area = sheet.range(example.anchor).resize(len(example.expected), len(example.expected[0]))
        area.formula_array = example.formula  # Older versions of Excel do not spill.
        area.api.Calculate()
        found = area.options(ndim=2, err_to_str=True).value
        yield example.matches(found), example.name, f"The first row was {found[0]}."
