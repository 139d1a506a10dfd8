"""Files reach the same reader as a sheet's cells do."""

import csv
import io
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from helpers import close, panel

import xlmarkov as xm
from xlmarkov.files import delimited
from xlmarkov.hosts.engine.recalculation import recalculate

ROWS, MOVES = panel(np.random.default_rng(4))
MONTHS = pd.period_range("2023-06", periods=14, freq="M").astype(str)
SHEET = [["id", "month", "status"]] + [
    [ROWS[k][0], MONTHS[ROWS[k][1]], ROWS[k][2]] for k in np.random.default_rng(5).permutation(168)
]
MATRIX = MOVES / MOVES.sum(axis=1, keepdims=True)


def as_csv(rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def numbers(outcome):
    assert outcome[0] == 0, outcome[2]
    return [list(map(float, row[1:])) for row in list(csv.reader(io.StringIO(outcome[1])))[1:]]


def workbook(rows, formula=None):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        sheet = book.add_worksheet("Log")
        for k, row in enumerate(rows):
            sheet.write_row(k, 0, row)
        if formula:
            book.add_worksheet("Model").write_dynamic_array_formula("A1", formula)
    return content.getvalue()


def test_a_shuffled_file_gives_the_same_matrix_through_every_door(run):
    Path("log.csv").write_text(as_csv(SHEET), newline="")
    Path("log.xlsx").write_bytes(workbook(SHEET))
    for arguments in (
        ["log.csv", "id", "month"],
        ["log.csv:status", "ids=id", "times=month"],
        ["log.csv:status", "log.csv:id", "times=log.csv:month"],
        ["log.csv:A1:C169", "ids=id", "times=month"],
        ["log.xlsx", "ids=id", "times=month"],
        ["log.xlsx:Status", "log.xlsx:id", "log.xlsx:Log!month"],
    ):
        outcome = run("run", "MC_MLE", *arguments, "--csv")
        close(numbers(outcome), MATRIX)
        assert (
            outcome[2]
            == "xlmarkov: Read 168 rows and 156 transitions; rows put in order of time.\n"
        )
    close(xm.mc_mle(pd.read_csv("log.csv"), ids="id", times="month"), MATRIX)


@pytest.mark.engine
def test_the_same_file_through_a_workbooks_formula():
    for formula in (
        '=MC_MLE(Log!A:C,"id","month")',
        '=MC_MLE(Log!B:C,"times=month","ids=",Log!A:A)',
    ):
        [outcome] = recalculate(workbook(SHEET, formula), "book")
        close([row[1:] for row in outcome.rows[1:]], MATRIX)


def test_a_closing_total_and_an_empty_record(run):
    Path("a.csv").write_text("day,sky\n1,dry\n2,dry\n,\n4,wet\n\n5,wet\nTotal,4\n")
    for arguments in (["a.csv:sky"], ["a.csv", "times=day"]):
        outcome = run("run", "MC_COUNTS", *arguments, "--csv")
        assert numbers(outcome) == [[1, 0], [0, 1]]
        assert "lost at gaps" in outcome[2]


def test_a_point_that_may_separate_thousands(run):
    Path("a.csv").write_text(";good;bad\ngood;12.345;678\nbad;90;10\n")
    assert (
        'row 2, column 2: "12.345" could have a decimal point' in run("run", "MC_MLE", "a.csv")[2]
    )
    Path("b.csv").write_text(";good;bad\ngood;12.345;678\nbad;90,0;10\n")
    close(numbers(run("run", "MC_MLE", "b.csv", "--csv"))[0][0], 12345 / 13023)
    Path("c.csv").write_text(";a;b\na;12.345;87.655\nb;0.5;99.5\n")
    close(numbers(run("run", "MC_POWER", "c.csv", 1, "--csv"))[0][0], 0.12345)


def test_quoted_fields():
    assert delimited.parse('1,a,"x;y"\n2,b,"x;y"\n', "f") == [["1", "a", "x;y"], ["2", "b", "x;y"]]
    assert delimited.parse("n,s,note\n1,a,x;y\n2,b,x;y\n", "f")[1] == ["1", "a", "x;y"]
    note = "\n".join(["one; two"] * 7)
    assert delimited.parse(f'n,note\n1,"{note}"\n2,\n', "f")[1:] == [["1", note], ["2", None]]
    with pytest.raises(xm.InputError, match="line 2: a quotation mark is never closed"):
        delimited.parse('n,note\n1,"open\n2,b\n3,c\n', "f")


def test_ranges_and_messages_count_the_files_own_rows(run):
    Path("a.csv").write_text("Counts\n\n,a,b,note\na,9,1,x\nb,2,8,y\n\nother,1,2,3\n")
    assert numbers(run("run", "MC_MLE", "a.csv:A3:C5", "--csv")) == [[0.9, 0.1], [0.2, 0.8]]
    Path("b.csv").write_text("Rain\n\nday,mm\n1,0\n\n2,-3\n")
    assert 'row 6, column 2: "-3" is negative' in run("run", "RAIN_FIT", "b.csv:mm")[2]
    Path("c.xlsx").write_bytes(workbook([[], [], [None, 0], [None, -3]]))
    assert 'row 4, column 2: "-3" is negative' in run("run", "RAIN_FIT", "c.xlsx:B3:B4")[2]


@pytest.mark.engine
def test_a_strict_workbook_with_escaped_line_ends(run):
    rows = [[c, f"{state}\r" if k % 2 else state] for k, (c, _, state) in enumerate(ROWS)]
    with zipfile.ZipFile(io.BytesIO(workbook(rows, "=MC_MLE(Log!B:B,Log!A:A)"))) as usual:
        assert b"_x000D_" in usual.read("xl/sharedStrings.xml")
        with zipfile.ZipFile("strict.xlsx", "w") as strict:
            for name in usual.namelist():
                content = usual.read(name)
                for part in (b"spreadsheetml", b"officeDocument", b"drawingml"):
                    old = b"http://schemas.openxmlformats.org/%s/2006/" % part
                    content = content.replace(old, b"http://purl.oclc.org/ooxml/%s/" % part)
                strict.writestr(name, content)
    close(numbers(run("run", "MC_MLE", "strict.xlsx:B:B", "strict.xlsx:A:A", "--csv")), MATRIX)
    [outcome] = recalculate(Path("strict.xlsx").read_bytes(), "strict")
    close([row[1:] for row in outcome.rows[1:]], MATRIX)
