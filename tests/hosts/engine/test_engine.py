"""`xlmarkov calc`: references, arrays, failures, and the values that Excel stored."""

import io
import random
import re
import sys

import openpyxl
import pytest
import xlsxwriter
from engine_books import NA, VALUE, book, outcomes, rewritten, saved_by_excel
from helpers import close

import xlmarkov as xm
from xlmarkov.cells.values.cell import CellError
from xlmarkov.hosts.engine.forms import FORMS
from xlmarkov.hosts.engine.functions.signatures import SIGNATURES
from xlmarkov.hosts.engine.recalculation import recalculate, report

RISK = {"A1": 0.1, "A2": 0.2, "A3": 0.4}
DAYS = dict(zip(["A1", "A2", "A3", "A4", "A5"], ["dry", "dry", "wet", "wet", "dry"]))


def failures(content, read=recalculate):
    return {cell: each.failure for cell, each in outcomes(content, read).items() if each.failure}


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("=risk*1", 0.4),
        ("=A:A", 0.4),
        ("=A1:A2*1", VALUE),
        ("=A1:B3", VALUE),
        ("=ROUND(risk,0)+ABS(-risk)", 0.4),
        ("=SUM(risk*10)", 4),
        ("=SUM(IF(risk>0.3,risk))", 0.7),
        ("=SUMPRODUCT(ROUND(risk*10,0))", 7),
        ("=SUM({1,2}*risk)", 1.2),
        ("=INDEX(risk,0,1)", 0.4),
        ("=OFFSET(A1,0,0,3)", 0.4),
        ("=IF(TRUE,risk)", 0.4),
        ("=growing", 0.4),
        ("=doubled", 0.2),
        ("=SUM(doubled)", 1.4),
        ("=beside", 0.4),
        ("=local", 0.2),
        ("=Log[n]", 6),
        ("=Log[@n]+Log[[#This Row],[a '[b']]]", 14),
        ("=SUM(Log)+ROWS(Log[#All])+COUNTA(Log[#Headers])", 31),
        ("=SUM(Log[[n]:[a '[b']]])", 26),
        ("{=risk*1}", 0.1),
        ("{=SUM(risk*10)}", 7),
        ("#=SUM(IF(risk>0.3,risk))", 0.4),
        ("#=_xlfn.SINGLE(risk)", 0.4),
        ("#=_xlfn.LET(_xlpm.x,risk*2,SUM(_xlpm.x))", 1.4),
        ('=ISTEXT("#N/A")+ISNA(#N/A)', 2),
    ],
)
def test_a_range_where_one_value_is_usual(formula, expected):
    def table(workbook, sheet):
        columns = [{"header": "n"}, {"header": "a [b]"}]
        sheet.add_table("F1:G3", {"name": "Log", "data": [[5, 7], [6, 8]], "columns": columns})

    names = {
        "risk": "=S!$A$1:$A$3", "doubled": "=risk*2", "beside": "=S!$A1", "local": "=9",
        "S!local": "=S!$A$2", "growing": "=OFFSET(S!$A$1,0,0,COUNT(S!$A:$A))",
    }  # fmt: skip
    [[found]] = outcomes(book(RISK | {"C3": formula}, names, table))["C3"].rows
    assert found == (expected if expected is VALUE else pytest.approx(expected))


def test_fixed_arrays_keep_their_size_and_dynamic_ones_spill():
    cells = {"B1:B2": "{=A1:A3}", "C1:C4": "{=A1:A3}", "D1:D9": "#=A1:A3", "E1": "=COUNT(B:D)"}
    found = outcomes(book(RISK | cells))
    assert found["B1"].rows == [[0.1], [0.2]]
    assert found["C1"].rows == [[0.1], [0.2], [0.4], [NA]]
    assert found["D1"].rows == [[0.1], [0.2], [0.4]]
    assert found["E1"].rows == [[8]]


def test_a_bare_call_in_an_ordinary_formula_prints_whole_but_fills_one_cell():
    found = outcomes(book(DAYS | {"C1": "=MC_COUNTS(A1:A5)", "G1": "=COUNTA(C1:E3)"}))
    assert found["C1"].rows[1] == ["dry", 1, 1]
    assert "only the first cell" in found["C1"].note
    assert found["G1"].rows == [[1]]


def test_shared_formulas_move_with_their_cells():
    content = rewritten(
        book(RISK | {"B1": "=SUM($A$1:A1)+A1", "B2": "=2", "B3": "=2"}),
        ("<f>SUM", '<f t="shared" ref="B1:B3" si="0">SUM'),
        ("<f>2</f>", '<f t="shared" si="0"/>'),
    )
    last = outcomes(content)["B3"]
    assert (last.formula, last.rows) == ("=SUM($A$1:A3)+A3", [[pytest.approx(1.1)]])


@pytest.mark.parametrize(
    ("argument", "states"),
    [
        ("MONTH(B1:B4)", [3, 4, 3, 4]),
        ("ROUND(LN(C1:C4),0)", [0, 2, 2, 0]),
        ("UPPER(LEFT(TRIM(D1:D4),1))", list("ÉWÉÉ")),
        ('TEXT(B1:B4,"mmm")', ["Mar", "Apr", "Mar", "Apr"]),
        ('IFERROR(VLOOKUP(C1:C4,{1,"low";8,"high"},2,FALSE),"?x")', ["low", "high", "?x", "low"]),
    ],
)
def test_functions_of_one_value_over_a_range_inside_our_formulas(argument, states):
    data = {"B1": [45000, 45031, 45001, 45032], "C1": [1, 8, 7, 1], "D1": [" é", "w ", "É", "é"]}
    call = f"=MC_COUNTS({argument})"
    found = outcomes(book(data | {"F1": f"#{call}", "K1": call}))
    assert found["F1"].rows == xm.evaluate("MC_COUNTS", [[state] for state in states])
    assert "Enter it as an array formula" in found["K1"].failure


def test_large_results_spill_and_are_read_back():
    cells = {
        "A1": "=COUNT(C:C)",
        "C1": '#=MC_SIMULATE({0.9,0.1;0.5,0.5},25000,"seed=1")',
        "E1": "#=MC_MLE(_xlfn.ANCHORARRAY(C1))",
        "J1": "#=_xlfn.SEQUENCE(12000)*2",
    }
    found = outcomes(book(cells))
    assert not any(each.failure for each in found.values())
    assert found["A1"].rows == [[len(found["C1"].rows)]] != [[0]]
    assert found["E1"].rows == xm.evaluate("MC_MLE", found["C1"].rows)
    assert found["J1"].rows[-1] == [24000]


def test_a_spill_that_grows_reaches_formulas_calculated_before_it():
    cells = {"A1": "#=SUM(C2:C9)", "C1": "#=_xlfn.SEQUENCE(E2)", "E1": "#={1;3}"}
    assert outcomes(book(cells))["A1"].rows == [[5]]


def test_each_failed_cell_has_its_own_message():
    cells = {
        "A1": "#=MC_MLE({1,-2;3,4})", "A3": "#=MC_MLE({1,-7;3,4})", "A5": '=MC_MLE({1,2;3,4})+"x"',
        "A7": "#=MC_MLE({1,2;3,4})", "B8": "in the way", "A9": "=COUNT(A1:B1)", "A10": "=A9+1",
        "A11": "=COUNT(MC_MLE({1,-9;3,4}))",
    }  # fmt: skip
    found = failures(book(cells))
    assert ['"-2"' in found["A1"], '"-7"' in found["A3"], '"-9"' in found["A11"]] == [True] * 3
    assert found["A5"] == "#VALUE!"
    assert re.fullmatch(r"#SPILL! its \d by \d result needs cells that are not.*", found["A7"])
    assert found["A9"] == found["A10"] == "not calculated: it depends on S!A1, which failed."


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("=MYMACRO(1)", "the function MYMACRO"),
        ("=nowhere", "nowhere is not defined"),
        ("=[1]Other!A1", "another workbook"),
        ("=SUM(S:T!A1)", "spans sheets"),
        ("=SUM((A1,A2))", "joins references"),
        ("=C1+1", "depends on itself"),
        ("=loop", "refers to itself"),
        ('="1/2/2024"+0', "region"),
        ('="é"<"f"', "region"),
        ('=TEXT(0.5,"?/?")', "format"),
        ("=MATCH(2,{3,1,2})", "unsorted"),
        ("=SUMPRODUCT(IF(A1:A3>0,1))", "array formula"),
        ("#=SUM(EOMONTH(A1:A3,0))", "takes no range"),
        ("#=MC_MLE(IF(ROW(A1:A5)>0,A1:A5))", "blank"),
        ("=SUBTOTAL(109,A1:A3)", "hidden rows"),
        ("=YEAR(45000)", "1904"),
        ('=COUNTIF(A1:A3,">2024-01-01")', "1904"),
    ],
)
def test_what_excel_might_answer_otherwise_fails_and_reaches_no_formula(formula, cause):
    start, _, body = formula.partition("=")
    cells = {"C1": f"{start}=IFERROR({body},1)", "C2": "=IFERROR(C1,2)", "E1": "#=MC_MLE(C1:C2)"}

    def hide(workbook, sheet):
        sheet.set_row(1, None, None, {"hidden": True})

    content = book(RISK | cells, {"loop": "=loop+1"}, hide, date_1904=cause == "1904")
    found = failures(content, report)
    assert cause in found["C1"]
    assert found["E1"] == "not calculated: it depends on S!C1, which failed."


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("<f>1</f>", '<f t="dataTable" ref="A1:A2" r1="B1"/>'), "data table"),
        (("<calcPr", '<calcPr fullPrecision="0"'), "precision as displayed"),
        (("<f>1</f>", "<f>SUM(1</f>"), "cannot read"),
    ],
)
def test_workbook_features_that_the_engine_lacks(change, cause):
    assert cause in failures(rewritten(book({"A1": "=1"}), change))["A1"]


def test_the_report_has_our_formulas_their_dependants_and_failed_feeders():
    def other(workbook, sheet):
        chart = workbook.add_chart({"type": "bar"})
        chart.add_series({"values": "=S!$D$2:$D$3"})
        workbook.add_chartsheet().set_chart(chart)
        workbook.add_worksheet("T").write("Z1", "=S!D2*2")

    cells = {
        "A1": ["dry", '="dry"', "=NA()", "wet", "dry", "wet", "wet"], "C1": "#=MC_COUNTS(A1:A7)",
        "H1": "=D2+H2", "H2": "=IFERROR(H3,1)", "H3": "=1/0", "H4": "=MYMACRO(H1)",
        "H5": "=named", "H6": "=MC_MEL(A1:A7)", "J1": "=1/0", "J2": "=MYMACRO(A2)",
    }  # fmt: skip
    content = book(cells, {"named": "=SUM(MC_COUNTS(S!$A$1:$A$7))"}, other)
    found = outcomes(content, report)
    assert [cell for cell in found if found[cell].shown] == ["C1", "H1", "H4", "H5", "H6", "Z1"]
    assert list(failures(content, report)) == ["H3", "H4", "H6"]
    assert list(outcomes(content, report, "t")) == ["Z1"]
    with pytest.raises(xm.InputError, match="no xlmarkov formulas"):
        outcomes(book({"A1": "=1"}), report)


DISAGREEING = RISK | {"B1": ("=SUM(A1:A3)", 0.9), "B2": ("=B1", 0.9), "D1": "#=MC_MLE(B1:B2)"}


def test_a_value_that_excel_stored_exposes_a_wrong_one():
    found = failures(saved_by_excel(DISAGREEING), report)
    assert found.keys() == {"B1", "D1"}
    assert "Excel stored 0.9 in B1, but the embedded engine gives 0.7" in found["B1"]
    cells = {"A1": ('="a"', "a"), "A2": ("=1>0", True), "A3": ("=1/0", "#DIV/0!")}
    cells |= {"A4": ("=1/3", 0.333333333333333), "A5": ("=Z9", 0), "B1:B2": ("{={0;1}}", 0)}
    assert failures(saved_by_excel(cells)).keys() == {"A3", "B1"}


def test_stored_values_that_prove_nothing_raise_no_alarm():
    cells = RISK | {"B1": ("=SUM(A1:A3)", 0.7)}
    edit = ("<v>0.1</v>", "<v>5</v>")
    edited = openpyxl.load_workbook(io.BytesIO(saved_by_excel(cells)))
    edited["S"]["A1"] = 5
    edited.save(by_openpyxl := io.BytesIO())
    for content in (
        rewritten(book(cells), edit),
        rewritten(book(cells), edit, (' fullCalcOnLoad="1"', "")),
        rewritten(saved_by_excel(cells), edit),
        saved_by_excel(cells, edit, ("<calcPr", '<calcPr calcMode="manual"')),
        by_openpyxl.getvalue(),
    ):
        found = outcomes(content)["B1"]
        assert (found.failure, found.rows) == (None, [[pytest.approx(5.6)]])
    moving = {"A1": ("=RAND()", 2), "A2": ("=TODAY()", 1), "A3": ("=A1+A2", 3), "A4": ("=A3", 3)}
    moving |= {"C1": ("=SUM(MC_COUNTS({1;2;1}))", 99), "C2": ("=C1*2", 198)}
    assert not failures(saved_by_excel(moving))


def test_a_missing_engine_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "formualizer", None)
    with pytest.raises(xm.InputError, match="needs the package formualizer"):
        outcomes(book({"A1": "=1"}))


def test_a_long_cohort_model_written_backwards():
    cells = {f"A{k}:B{k}": f"{{=MMULT(A{k + 1}:B{k + 1},$D$1:$E$2)}}" for k in range(1, 1500)}
    cells |= {"A1500": 1, "B1500": 0, "D1": [0.9, 0.5], "E1": [0.1, 0.5]}
    close(outcomes(book(cells))["A1"].rows, [[5 / 6, 1 / 6]])


def random_formula(rng, leaves, names, depth=3):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(leaves)
    parts = [random_formula(rng, leaves, names, depth - 1) for _ in range(rng.randint(1, 4))]
    if rng.random() < 0.4:
        return f"({parts[0] or 1}{rng.choice([*'+-*/&<=', '<>'])}{parts[-1] or 1})"
    name = rng.choice(list(names))
    return f"{name}({','.join((parts * 4)[: names[name] or len(parts)])})"


@pytest.mark.parametrize("seed", range(3))
def test_an_array_formula_equals_the_ordinary_one_copied_down(seed):
    """Two routes through the evaluator: cell by cell over the range, and by intersection."""
    rng = random.Random(seed)
    names = {"ROUND": 2, "LN": 1, "LEFT": 2, "IF": 3, "IFERROR": 2, "ISNUMBER": 1, "MONTH": 1}
    cells = {"A1": [1, 2.5, -3, 0], "B1": ["x", 4, True, "7"]}
    for column in range(2, 202, 2):
        formula = "=" + random_formula(rng, ["A1:A4", "B1:B4", "2", '"a"'], names)
        first, second = map(xlsxwriter.utility.xl_col_to_name, (column, column + 1))
        cells |= {f"{first}1:{first}4": f"{{{formula}}}", f"{second}1": [formula] * 4}
    groups = {}
    for each in recalculate(book(cells), "book"):
        groups.setdefault(re.match("[A-Z]+", each.cell)[0], []).append(each)
    columns, compared = list(groups.values()), 0
    for [array], copies in zip(columns[::2], columns[1::2]):
        if "not calculated" not in str([each.failure for each in (array, *copies)]):
            assert array.rows == [each.rows[0] for each in copies], array.formula
            compared += 1
    assert compared > 80


@pytest.mark.parametrize("seed", range(3))
def test_any_formula_gives_cells_or_a_reason(seed):
    rng = random.Random(seed)
    leaves = [
        "A1:A3",
        "A1:B3",
        "A1",
        "B2",
        "Z9",
        "2",
        "-1",
        "0",
        '"a"',
        "{1,2}",
        "#N/A",
        "TRUE",
        "",
    ]
    names = dict.fromkeys([*SIGNATURES, *FORMS])
    cells = RISK | {"B1": "x"}
    for row in range(10, 1010):
        formula = "=" + (random_formula(rng, leaves, names, rng.randint(1, 2)) or "1")
        cells[f"D{row}"] = rng.choice([formula, f"{{{formula}}}"])
    for each in recalculate(book(cells), "book"):
        assert "a fault" not in str(each.failure), each.formula
        assert type(each.rows[0][0]) in (float, str, bool, CellError), each.formula
