import subprocess
import sys
import zipfile

import numpy as np
import pytest
import xlsxwriter
from helpers import close, labelled, random_matrix

import xlmarkov as xm


def test_a_full_column():
    cells = [["dry"], ["wet"]] * 524_288
    assert xm.evaluate("MC_COUNTS", cells)[1] == ["dry", 0, 524_288]


def test_two_thousand_states():
    matrix = random_matrix(np.random.default_rng(0), 2000)
    law = np.asarray(xm.mc_stationary(labelled([f"s{k}" for k in range(2000)], matrix.tolist())))
    close(law @ matrix, law, 1e-12, 0)


def test_a_grid_of_2000_by_2000():
    grid = np.full((2000, 2000), np.nan)
    grid[0], grid[-1] = 0, 1999
    close(np.asarray(xm.dirichlet_solve(grid))[:, 7], np.arange(2000), 0, 1e-7)


CAPPED = """
import resource, sys
import numpy as np, xlmarkov as xm
from xlmarkov.samples import *
from xlmarkov.hosts.cli import main
xm.mc_stationary(WEATHER)
resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
for line in sys.stdin:
    try:
        print(eval(line))
    except xm.InputError as error:
        print(error)
"""
TOO_MUCH = [
    "xm.mc_mle(np.arange(100_000))",
    "xm.mc_counts([1, 2, 1], times=[1, 2, 1e12])",
    "xm.mc_simulate(WEATHER, 1e8, paths=1e4)",
    "xm.mc_forecast(WEATHER, 'dry', 2e8)",
    "xm.mc_visits(WEATHER, 'wet', 1e7)",
    "xm.mc_lift(xm.mtd_fit(np.arange(900) % 30, 5))",
    "xm.mc_test_order(np.sqrt(np.arange(1e6) ** 3) // 1 % 3, replicates=1e7)",
    "xm.dirichlet_solve(np.zeros((3000, 3000)))",
    "xm.dirichlet_relax([[1] + [None] * 999], 1e8)",
    "xm.hmm_fit(np.arange(1e6), 200, 'normal')",
    "xm.branch_offspring([1000, 1e6])",
    "xm.branch_offspring([1000, 1e14])",
]


def capped(lines):
    done = subprocess.run(
        [sys.executable, "-c", CAPPED],
        input="\n".join(lines),
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.skipif(sys.platform != "linux", reason="it caps memory as Linux does")
def test_refusals_under_a_cap_on_memory():
    answers = capped(TOO_MUCH).stdout.splitlines()
    assert [
        line
        for line, answer in zip(TOO_MUCH, answers, strict=True)
        if "past the limit" not in answer
    ] == []


@pytest.mark.skipif(sys.platform != "linux", reason="it caps memory as Linux does")
def test_absurd_workbooks(tmp_path):
    def book(name, cells):
        with xlsxwriter.Workbook(tmp_path / name) as workbook:
            sheet = workbook.add_worksheet()
            for address, cell in cells.items():
                sheet.write(address, cell)
        return str(tmp_path / name)

    paths = [
        book("far.xlsx", {"A1": "=MC_MLE(B1:XFD1048576)", "XFD1048576": 1}),
        book("spill.xlsx", {"A1": "=SUM(_xlfn.SEQUENCE(1000000,16000))"}),
        book("nested.xlsx", {"A1": "=" + "ABS(" * 1500 + "1" + ")" * 1500}),
        inflated := book("inflated.xlsx", {"A1": 1}),
    ]
    with (
        zipfile.ZipFile(inflated, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/big.xml", "w") as part,
    ):
        for _ in range(51):
            part.write(bytes(10_000_000))
    (tmp_path / "cut.xlsx").write_bytes((tmp_path / "far.xlsx").read_bytes()[:2000])
    done = capped(
        f"print(main(['calc', {path!r}]), file=sys.stderr)"
        for path in [*paths, str(tmp_path / "cut.xlsx")]
    )
    assert [line for line in done.stderr.splitlines() if len(line) == 1] == ["1"] * 5
    assert "bytes unpacked" in done.stderr
    assert "damaged" in done.stderr
