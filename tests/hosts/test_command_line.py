import csv
import datetime
import io
import sys
from importlib import metadata

import pytest
import xlsxwriter
from helpers import CORNER, ROOT

from xlmarkov.hosts.cli import main

COUNTS = f"{CORNER},dry,wet\ndry,1,1\nwet,1,1\n"
DAYS = ["dry", "dry", "wet", "wet", "dry"]


def results(output):
    blocks = [list(csv.reader(io.StringIO(text))) for text in output.strip().split("\n\n")]
    return {rows[0][0]: rows[1:] for rows in blocks}


@pytest.mark.engine
def test_tour(run):
    tour = ROOT / "workbooks" / "tour.xlsx"
    before = tour.read_bytes()
    status, output, _ = run("calc", tour)
    assert status == 0
    assert all(figure in output for figure in ("0.8719611021", "17534.3", "HMM_FIT"))
    assert "Chart values" not in output and output.count("\n") < 1000
    assert "0.8719" not in run("calc", tour, "--sheet", "grid")[1]
    assert tour.read_bytes() == before


@pytest.mark.engine
def test_workbook_as_excel_saves_it(run):
    with xlsxwriter.Workbook("book.xlsx") as book:
        data, sheet = book.add_worksheet("Bob's data"), book.add_worksheet("S")
        records = [[day, 1] for day in [*DAYS, None]]
        data.add_table(
            "A1:B7",
            {"name": "Log", "data": records, "columns": [{"header": "sky"}, {"header": "id"}]},
        )
        book.define_name("days", "='Bob''s data'!$A$2:$A$6")
        sheet.write_dynamic_array_formula("A1:C3", "=[1]!MC_MLE(days)", None, "stale")
        sheet.write_row("A2", ["stale", 9, 9])
        sheet.write_dynamic_array_formula("E1", "=_xll.MC_STATIONARY(_xlfn.ANCHORARRAY(A1))")
        sheet.write("E5", "=SUM(B2:C3)+SUM(Log[id])")
        sheet.write_dynamic_array_formula(
            "A10", "='C:\\add ins\\xlmarkov.xlam'!MC_COUNTS(Log[sky])"
        )
        sheet.write_dynamic_array_formula(
            "E10", "=_xldudf_XL_MC_MLE('Bob''s data'!A:A,'Bob''s data'!B:B,,,\"absorb\")"
        )
    status, output, errors = run("calc", "book.xlsx", "--csv")
    assert (status, errors) == (0, "")
    found = results(output)
    assert found["S!E1"] == [["dry", "0.5"], ["wet", "0.5"]]
    assert found["S!E5"] == [["8"]]
    assert found["S!A10"][1] == ["dry", "1", "1"]
    assert found["S!E10"] == found["S!A1"]


@pytest.mark.engine
@pytest.mark.parametrize("from_1904", [False, True])
def test_dates_as_labels_stay_dates(run, from_1904):
    with xlsxwriter.Workbook("book.xlsx", {"date_1904": from_1904}) as book:
        sheet, style = book.add_worksheet("S"), book.add_format({"num_format": "d mmm yy"})
        sheet.write_column("A1", [datetime.date(2024, 1, day) for day in (31, 31, 5, 31)], style)
        sheet.write_column("B1", [7, 7, 7, 8], book.add_format({"num_format": '0 "days"'}))
        sheet.write_dynamic_array_formula("D1", "=MC_COUNTS(A:A)")
        sheet.write_dynamic_array_formula("D5", "=MC_COUNTS(B:B)")
        sheet.write_dynamic_array_formula("D9", "=MC_COUNTS(A1:A4-A3)")
    found = results(run("calc", "book.xlsx", "--csv")[1])
    assert found["S!D9"][2] == ["26", "1", "1"]
    assert found["S!D1"][1:] == [["2024-01-05", "0", "1"], ["2024-01-31", "1", "1"]]
    assert found["S!D5"][1] == ["7", "2", "1"]


@pytest.mark.engine
def test_failures_name_their_cells(run):
    with xlsxwriter.Workbook("book.xlsx") as book:
        sheet = book.add_worksheet("S")
        sheet.write_column("A1", ["=MC_STATIONARY(MC_MLE({1,-2;3,4}))", "=1/0", "=MACRO(A2)"])
        sheet.write_column("A4", ["=SUM(MC_MLE({1,2;3,4}))+A2", "=MC_MLE(A3)"])
    status, _, errors = run("calc", "book.xlsx")
    assert status == 1
    assert errors.splitlines() == [
        'S!A1: #VALUE! MC_MLE: data, row 1, column 2: "-2" is negative. Counts are 0 or more.',
        "S!A2: #DIV/0!",
        "S!A3: not calculated: the function MACRO is not one that xlmarkov calc has.",
        "S!A4: #DIV/0!",
        "S!A5: not calculated: it depends on S!A3, which failed.",
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", ",;\t")
def test_csv_column_however_it_was_saved(run, tmp_path, encoding, separator):
    lines = [
        "Météo",
        "",
        f"day{separator} Sky",
        *(f"{k}{separator}{day}" for k, day in enumerate(DAYS)),
    ]
    lines.insert(5, "")
    (tmp_path / "a.csv").write_bytes("\r\n".join(lines).encode(encoding))
    assert run("run", "mc_counts", "a.csv:sky", "times=a.csv:day", "--csv") == (0, COUNTS, "")


def test_run_takes_files_ranges_and_literals(run, tmp_path):
    (tmp_path / "p.csv").write_text(";a;b\na;0,5;0,5\nb;50%;0,500\n")
    assert run("run", "MC_STATIONARY", "p.csv", "--csv")[1] == "a,0.5\nb,0.5\n"
    with xlsxwriter.Workbook("book.xlsx") as book:
        book.add_worksheet("My days").write_column("B2", DAYS)
    assert run("run", "MC_COUNTS", "--csv", "book.xlsx:'My days'!B2:B9")[1] == COUNTS
    assert run("run", "DIRICHLET_SOLVE", "{0,?,1}", "E", "bias=3", "--csv")[1] == "0,0.75,1\n"


def test_labels_stay_text_in_csv_and_read_back(run, tmp_path):
    output = run("run", "MC_COUNTS", "{=1+1;b;=1+1}", "--csv")[1]
    assert output.startswith(f"{CORNER},'=1+1,b")
    (tmp_path / "counts.csv").write_text(output)
    assert run("run", "MC_COUNTS", "counts.csv", "--csv")[1] == output


def test_bad_files(run, tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n")
    (tmp_path / "broken.xlsx").write_text("x")
    (tmp_path / "locked.xlsx").write_bytes(b"\xd0\xcf\x11\xe0")
    for arguments, cause in [
        (["run", "MC_MLE", "a.csv:z"], "Its columns are x, y"),
        (["run", "MC_MLE", "absent.csv"], "No such file"),
        (["run", "MC_MLE", "broken.xlsx"], "damaged"),
        (["run", "MC_MLE", "locked.xlsx"], "password"),
        *[(["calc", "broken.xlsx"], "damaged")] * (sys.platform != "win32"),
    ]:
        status, _, errors = run(*arguments)
        assert status == 1
        assert cause in errors


def test_an_argument_written_as_a_flag_gets_the_right_form(run, capsys):
    with pytest.raises(SystemExit):
        run("run", "MC_MLE", "loans.csv", "--ids", "loan")
    assert "name=value" in capsys.readouterr().err


def test_version(capsys):
    with pytest.raises(SystemExit) as stopped:
        main(["--version"])
    assert stopped.value.code == 0
    assert capsys.readouterr().out == f"xlmarkov {metadata.version('xlmarkov')}\n"
