"""Drives a real Excel through every declared example and the tour, and writes a report."""

import datetime
import math
import platform
import tempfile
from collections.abc import Iterable, Iterator
from importlib import metadata, resources
from pathlib import Path
from typing import Any

from xlmarkov.errors import InputError
from xlmarkov.files.output import write_file
from xlmarkov.hosts.examples import sheet_examples
from xlmarkov.hosts.excel import doctor, setup
from xlmarkov.hosts.excel.setup import Verdict

_PACKAGES = ("xlmarkov", "xlwings", "numba", "numpy", "scipy")


def outcomes() -> Iterator[Verdict]:
    setup.require_excel()
    if not setup.installed_path().exists():
        raise InputError("the add-in is not installed. Run: xlmarkov excel install")
    yield from doctor.diagnoses()
    import xlwings

    try:
        with tempfile.TemporaryDirectory() as folder, xlwings.App(visible=False) as excel:
            yield True, f"Excel {excel.version} starts, build {excel.api.Build}", ""
            # An Excel started by automation does not load its start-up folder.
            addin = excel.api.Workbooks.Open(str(setup.installed_path()), ReadOnly=True)
            yield from run_examples(excel.books.add().sheets[0])
            tour = resources.files("xlmarkov.workbooks") / "tour.xlsx"
            (copy := Path(folder, "tour.xlsx")).write_bytes(tour.read_bytes())
            book = excel.books.open(copy)
            try:
                call = f"'{addin.Name}'!ThisWorkbook.MakeLive"
                yield from run_tour(book.sheets["Chain"], lambda: excel.api.Run(call, book.api))
            finally:
                book.close()
    except Exception as fault:  # COM raises its own kinds, and the report must still be written.
        yield False, "Excel can be driven to the end", repr(fault)


def run_tour(sheet: Any, make_live: Any) -> Iterator[Verdict]:
    """The tour's first matrix, before and after its first count is changed."""
    cells = sheet.used_range.options(ndim=2, err_to_str=True).value
    counts, matrix = (k + 1 for k, row in enumerate(cells) if row[0] == "from \\ to")
    first, second = cells[counts][1:3]

    def follows(count: float, change: bool = True) -> tuple[bool, str]:
        if change:
            sheet.range((counts + 1, 2)).value = count
            sheet.api.Calculate()
        found = sheet.range((matrix + 1, 2)).options(err_to_str=True).value
        right = isinstance(found, float) and math.isclose(found, count / (count + second))
        return right, f"It showed {found}."

    right, seen = follows(first, change=False)
    yield right, "The tour opens with its values", seen
    # Either is well, but we cannot find out which without Excel.
    unaided = "follow" if follows(2000)[0] else "do not follow"
    yield True, f"Its formulas {unaided} an edit before they are made live", ""
    make_live()
    right, seen = follows(3000)
    yield right, "Its formulas follow an edit once they are made live", seen


def write_report(verdicts: Iterable[Verdict]) -> Path:
    """It holds none of the user's data, and not their home folder's name."""
    verdicts, now = list(verdicts), datetime.datetime.now()
    examples = {example.name for example in sheet_examples()}
    matched = sum(passed for passed, subject, _ in verdicts if subject in examples)
    lines = [
        f"xlmarkov excel check, {now:%Y-%m-%d}",
        f"{platform.platform()}, {platform.machine()}, Python {platform.python_version()}",
        ", ".join(f"{name} {metadata.version(name)}" for name in _PACKAGES),
        f"{matched} of {len(examples)} examples matched.",
        *(
            f"pass  {subject}" if passed else f"FAIL  {subject}: {detail[:300]}"
            for passed, subject, detail in verdicts
            if not passed or subject not in examples
        ),
    ]
    text, home = "\n".join([*lines, ""]), str(Path.home())
    text = text.replace(repr(home)[1:-1], "~").replace(home, "~")
    write_file(path := Path(f"xlmarkov-check-{now:%Y%m%d-%H%M%S}.txt").absolute(), text.encode())
    return path


def run_examples(sheet: Any) -> Iterator[Verdict]:
    for example in sheet_examples():
        for place, cells in example.inputs.items():
            sheet.range(place).value = cells
        area = sheet.range(example.anchor).resize(len(example.expected), len(example.expected[0]))
        area.formula_array = example.formula  # Older versions of Excel do not spill.
        area.api.Calculate()
        found = area.options(ndim=2, err_to_str=True).value
        yield example.matches(found), example.name, f"The first row was {found[0]}."
