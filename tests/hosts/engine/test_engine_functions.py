"""The worksheet functions of `xlmarkov calc`, against real LibreOffice Calc and by hand."""

import datetime
import math
import random
import re
import shutil
import subprocess

import openpyxl
import pytest
from engine_books import NA, VALUE, book, outcomes
from helpers import ROOT, lacking
from openpyxl.utils import get_column_letter
from openpyxl.utils.datetime import to_excel

from xlmarkov.cells.values.cell import CellError
from xlmarkov.hosts.engine.forms import FORMS
from xlmarkov.hosts.engine.functions.signatures import SIGNATURES, VOLATILE

DATA = {
    "A1": [0.1, 0.2, 0.4, 0.2, 3, -1.5],
    "B1": [1, 2, 3, 5, 8, 13],
    "C1": ["dry", "Wet", " a  b ", "wet", "é", "d*y"],
    "D1": [1, None, "x", 4, None, 0],
    "E1": [45000, 45031.75, 45351, 36526, 45322, 45016],
    "F1": ["a", "b", "c", "d", "e", "f"],
    "G1": ["=1/0", 1, 2, 3, '=""', "=0.1+0.2"],
    "H1": [13, 8, 5, 3, 2, 1],
    "I1": ["2023-03-15", "2023-03-15", "2023-03-16", "18-24", "TRUE x", "z"],
}
# Each small letter in a pattern is drawn from its pool. The pools keep to where Calc and Excel
# are meant to agree: Calc, for one, has no logicals apart from the numbers 1 and 0.
POOLS = {
    "x": "0 1 2 -1 -2.5 2.5 1.005 2.675 0.285 -0.3 12 1234.5678 D2 4.35*100",
    "y": "0.5 1 2 2.5 12 0.1",
    "p": "0.05 0.285 0.5 0.975",
    "k": "1 2 3 2.5",
    "j": "-1 0 1 2",
    "d": "45000 45031.75 45351 45322 45016 44985.3125",
    "w": "45000 45351 45322 36526",
    "b": "TRUE FALSE",
    "t": 'C1 C2 C3 C5 "w" "É" "?e" 12.5 "naïve\xa0café" "o\'neil\t2nd"',
    "r": "A1:A6 B1:B6 D1:D6 H1:H6",
    "q": "A1:A6 B1:B6 C1:C6 D1:D6 F1:F6 G1:G6",
    "c": '2 0.2 "WET" "d*" ">2" "<>wet" "<>" "=" D2 "<=20%" "d~*y" ">b" "<>2" "É"',
    "v": '2 4 0.5 20 "WET" "c" "d*"',
    "e": '1 D2 "x" 1/0 NA() ""',
    "f": '"0" "0.00" "0.0%" "#,##0.00" "000" "$#,##0" "0.0#" "General"',
    "g": '"yyyy-mm" "mmm-yy" "dddd" "m/d/yy" "YYYYMMDD" "hh:mm" "mmmm"',
}
PATTERNS = {
    "(x)": """ABS ACOS ASIN ATAN COS DEGREES EVEN EXP INT LN LOG LOG10 N NORMSDIST NOT
        ODD RADIANS SIGN SIN SQRT TAN TANH TRUNC CEILING.MATH FLOOR.MATH""",
    "(y)": "COSH FACT GAMMALN ISEVEN ISODD SINH",
    "(p)": "NORM.S.INV NORMSINV",
    "(x,j)": "ROUND ROUNDDOWN ROUNDUP TRUNC",
    "(x,y)": "ATAN2 CEILING CEILING.MATH FLOOR FLOOR.MATH MOD QUOTIENT",
    "(y,y)": "CHISQ.DIST.RT COMBIN LOG MROUND POWER",
    "(p,k)": "CHISQ.INV CHISQ.INV.RT T.INV T.INV.2T",
    "(p,y,y)": "BETA.INV BETAINV GAMMA.INV GAMMAINV LOGINV LOGNORM.INV NORM.INV NORMINV",
    "(p,k,x)": "FV PMT PV",
    "(p,-y,1)": "NPER",
    "(x,b)": "NORM.S.DIST",
    "(y,k,b)": "CHISQ.DIST EXPON.DIST POISSON POISSON.DIST T.DIST",
    "(p,y,y,b)": "BETA.DIST GAMMA.DIST LOGNORM.DIST NORM.DIST NORMDIST WEIBULL WEIBULL.DIST",
    "(k,12,p,b)": "BINOM.DIST BINOMDIST",
    "(d)": "DAY HOUR ISOWEEKNUM MINUTE MONTH SECOND WEEKDAY WEEKNUM YEAR",
    "(w,j)": "EDATE EOMONTH",
    "(w,w)": "DAYS YEARFRAC",
    "(2024,x,j)": "DATE",
    "(12,30,j+1)": "TIME",
    "(t)": "CLEAN LEN LOWER PROPER TRIM UPPER VALUE",
    "(t,t)": "CONCATENATE EXACT FIND SEARCH",
    "(t,k)": "LEFT REPT RIGHT",
    "(t,k,k)": "MID",
    "(t,t,t)": "SUBSTITUTE",
    "(t,k,k,t)": "REPLACE",
    "(x,f)": "TEXT",
    "(d,g)": "TEXT",
    "(t,b,q)": "TEXTJOIN",
    "(e)": "ISBLANK ISERR ISERROR ISLOGICAL ISNA ISNONTEXT ISNUMBER ISTEXT",
    "(e,x)": "IFERROR IFNA",
    "(b,e,e)": "IF",
    "(k,e,e)": "CHOOSE",
    "(b,x,b,x)": "IFS",
    "(j,1,x,2,x,x)": "SWITCH",
    "(q)": """AND AVERAGE CONCAT COUNT COUNTA COUNTBLANK MAX MEDIAN MIN OR PRODUCT STDEV STDEV.P
        STDEV.S STDEVP SUM SUMSQ VAR VAR.P VAR.S VARP XOR ROWS COLUMNS ROW COLUMN""",
    "(r,k)": "LARGE QUARTILE QUARTILE.INC SMALL INDEX",
    "(r,p)": "PERCENTILE PERCENTILE.EXC PERCENTILE.INC",
    "(p,r)": "NPV",
    "(2,B1:B6,j)": "RANK RANK.EQ",
    "(r,r)": "CORREL COVARIANCE.P COVARIANCE.S INTERCEPT RSQ SLOPE SUMPRODUCT",
    "(q,c)": "COUNTIF",
    "(r,c,q)": "SUMIF",
    "(C1:C6,c,r)": "AVERAGEIF",
    "(r,c,C1:C6,c)": "COUNTIFS",
    "(B1:B6,r,c)": "AVERAGEIFS MAXIFS MINIFS SUMIFS",
    "(v,q,0)": "MATCH",
    "(x+30/7,B1:H6,k,b)": "VLOOKUP",
    "(v,A2:F6,k,FALSE)": "HLOOKUP",
    "(y,B1:B6,F1:F6)": "LOOKUP",
}
SINGLES = """0.1+0.2=0.3 ; 1/3&"" ; 0.00001&"" ; "a"<"B" ; D2=0 ; D2="" ; "1">1 ; -C1
    "5%"*2 ; "2023-03-15"+1 ; -2^2 ; 2^3^2 ; 50%% ; PI() ; TRUE() ; FALSE() ; CHAR(65) ; CODE("a")
    GEOMEAN(B1:B6) ; MODE(A1:A6) ; MODE.SNGL(A1:A6) ; QUARTILE(B1:B6,0) ; SUBTOTAL(109,B1:B6)
    DATEDIF(E4,E1,"y")&DATEDIF(E4,E1,"m")&DATEDIF(E4,E1,"ym")&DATEDIF(E5,E3,"md") ; COUNT(1/0,1)
    COUNTIFS(B1:B900,"<>1",D1:D900,"") ; COUNTIFS(B1:B5,">1",B1:B6,">1") ; SUMIF(B1:B6,">1",A1)
    COUNTIF(I1:I6,I1) ; COUNTIF(I1:I6,"<>"&I1) ; COUNTIF(I1:I6,"18-24") ; CHISQ.INV(0,2)
    COUNTIF(E1:E6,">2023-04-01") ; REPLACE("e",4,1,"x") ; MATCH(4,H1:H6,-1) ; MATCH("cc",F1:F6)
    VLOOKUP(4,B1:H6,2,) ; LEFT("abc",) ; INDEX(A1:H1,2) ; SUM(INDEX(A1:B6,0,2)) ; SUM(A1:B3 B2:C9)
    SUM(A1:INDEX(A1:A6,3)) ; SUM(OFFSET(A1,1,1,2)) ; SUM(INDIRECT("b1:b"&3)) ; MDETERM(A1:B2)
    LOOKUP(2,1/(B1:B6<4),F1:F6) ; SUMPRODUCT(--(MONTH(E1:E5)=3))
    SUMPRODUCT(1/COUNTIF(A1:A6,A1:A6)) ; TEXT(4.35*100,"General")
    {MMULT(A1:B3,A4:B5) ; {MMULT(A1:B3,A1:B3) ; {MINVERSE(A4:B5) ; {MUNIT(2) ; {TRANSPOSE(A1:C2)
    {FREQUENCY(B1:B6,{2;5}) ; {IF(A1:A3>0.15,B1:B3,"n") ; {IFERROR(G1:G3,9) ; {LEFT(C1:C3,{1,2})
    {CHOOSE({1,2},A1:A3,F1:F3) ; {ROW(A2:A4)*COLUMN(A1:B1) ; {VLOOKUP(B1:B3,B1:H6,5,FALSE)
    {INDEX(F1:F6,B1:B3) ; {ROUND(LN(B1:B3),2) ; {TEXT(E1:E3,"yyyy-mm") ; {TRIM(C1:C3)"""
# Ordinary formulas in rows 1 to 7, where a range means the cell in their own row.
INTERSECTING = """risk*1 ; B:B+risk ; A2:A4 ; -risk ; ROUND(risk,0) ; IF(risk>0.3,B1:B6,H1:H6)
    SUM(risk,B1:B6) ; SUMPRODUCT(risk*B1:B6) ; VLOOKUP(B1:B6,B1:H6,5,FALSE) ; INDEX(A1:B6,0,2)
    CHOOSE(B1:B6,10,20,30) ; F1:F6&C1:C6 ; COUNTIF(risk,risk) ; OFFSET(risk,0,1) ; LEN(C1:C6)
    MAX(risk*2) ; IFERROR(G1:G6,risk) ; MATCH(B1:B6,H1:H6,0) ; INDIRECT("risk")"""
# Calc 7.4 lacks these functions, or differs from Excel's documentation on these cases.
BY_HAND = {
    "SEQUENCE(2,,5)": [[5], [6]],
    "SORT(A3:B5,,-1)": [[3, 8], [0.4, 3], [0.2, 5]],
    "SORT(H1:H3)": [[5], [8], [13]],
    "SORTBY(F1:F3,H1:H3)": [["c"], ["b"], ["a"]],
    "UNIQUE(C1:C4)": [["dry"], ["Wet"], [" a  b "]],
    "UNIQUE(A1:A4,,TRUE)": [[0.1], [0.4]],
    "FILTER(F1:F6,B1:B6>5)": [["e"], ["f"]],
    "FILTER(A1:C1,{1,0,1})": [[0.1, "dry"]],
    'FILTER(F1:F6,B1:B6>50,"none")': [["none"]],
    "FILTER(F1:F6,G1:G6)": [[CellError("#DIV/0!")]],
    "VSTACK(B1,A2:B2)": [[1, NA], [0.2, 2]],
    "HSTACK(B1:B2,F1:F2)": [[1, "a"], [2, "b"]],
    "TAKE(A1:B2,,-1)": [[1], [2]],
    "DROP(A1:B6,-4,1)": [[1], [2]],
    "CHOOSECOLS(A1:C1,3,-3)": [["dry", 0.1]],
    "CHOOSEROWS(A1:B3,-1)": [[0.4, 3]],
    "TOCOL(A1:B2)": [[0.1], [1], [0.2], [2]],
    "TOROW(D1:D4,1)": [[1, "x", 4]],
    'XLOOKUP("WET",C1:C6,A1:B6)': [[0.2, 2]],
    'XLOOKUP({4,5},B1:B6,F1:F6,"no")': [["no", "d"]],
    "XLOOKUP(4,H1:H6,F1:F6,,1)": [["c"]],
    "XLOOKUP(0.3,A1:A6,F1:F6,,-1,-1)": [["d"]],
    'XMATCH("d*",C1:C6,2)': [[1]],
    "LET(a,B1:B2,SUM(a)*a)": [[3], [6]],
    "1-0.9-0.1": [[0]],
    "SUMPRODUCT(B1:B6>2)": [[0]],
    "MMULT(A1:B1>0,A1:A2)": [[VALUE]],
    'MATCH("3",B1:B6)': [[NA]],
    "RANK(4,B1:B6)": [[NA]],
}


def listed(text):
    return re.split(r" ; |\n +", text)


def sample(draws):
    rng = random.Random(0)
    pools = {letter: pool.split(" ") for letter, pool in POOLS.items()}
    drawn = (
        name + re.sub("[a-z]", lambda letter: rng.choice(pools[letter[0]]), pattern)
        for pattern, names in PATTERNS.items()
        for name in names.split()
        for _ in range(draws)
    )
    return list(dict.fromkeys([*drawn, *listed(SINGLES)]))


def comparable(cell):
    cell = getattr(cell, "text", cell)
    if isinstance(cell, datetime.datetime | datetime.time | datetime.timedelta):
        return to_excel(cell)
    # Calc has its own choice of error.
    return "" if cell is None else "#" if str(cell).startswith("#") else cell


def agree(ours, theirs):
    if isinstance(ours, str) or isinstance(theirs, str):
        return ours == theirs
    return math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-13)


def test_real_calc_agrees_on_a_sample_of_every_function(tmp_path):
    if not shutil.which("soffice"):
        lacking("the comparison needs LibreOffice on the path")
    cells = dict(DATA)
    for k, formula in enumerate(sample(25)):
        top, array = 1000 + 3 * k, formula.startswith("{")
        place = f"K{top}:L{top + 2}" if array else f"K{top}"
        cells[place] = f"{{={formula[1:]}}}" if array else f"={formula}"
    for k, formula in enumerate(listed(INTERSECTING)):
        cells[f"{get_column_letter(20 + k)}1"] = [f"={formula}"] * 7
    path = tmp_path / "sample.xlsx"
    path.write_bytes(book(cells, {"risk": "=S!$A$1:$A$6"}, use_future_functions=True))
    openpyxl.load_workbook(path).save(path)  # With no stored values, Calc has to calculate.
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", "--headless", profile, "--convert-to", "xlsx", "--outdir", "calc", path]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=300)
    sheet = openpyxl.load_workbook(tmp_path / "calc" / path.name, data_only=True)["S"]
    found, refused, differing = outcomes(path.read_bytes()), 0, []
    for place, outcome in found.items():
        pairs = [
            (comparable(cell), comparable(sheet[place].offset(i, j).value))
            for i, row in enumerate(outcome.rows)
            for j, cell in enumerate(row)
        ]
        if "not calculated" in str(outcome.failure):
            refused += 1
        elif not all(agree(*pair) for pair in pairs):
            differing.append((place, outcome.formula, pairs))
    print(f"{len(found)} formulas, {refused} refused")
    assert not differing, "\n".join(map(str, differing))
    assert refused < 0.02 * len(found)


@pytest.mark.parametrize("formula", BY_HAND)
def test_worked_by_hand(formula):
    assert outcomes(book(DATA | {"K1": f"#={formula}"}))["K1"].rows == BY_HAND[formula]


def test_random_draws_differ():
    cells = {"A1": ["=RAND()", "=RAND()"], "B1": "#=RANDBETWEEN(SEQUENCE(200)*0+1,3)"}
    found = outcomes(book(cells))
    assert found["A1"].rows != found["A2"].rows
    assert {row[0] for row in found["B1"].rows} == {1, 2, 3}


def test_every_function_is_checked_and_documented():
    names = {*SIGNATURES, *FORMS} - {"SINGLE", "ANCHORARRAY"}
    called = set(re.findall(r"([A-Z][A-Z.\d]*)\(", " ".join([*sample(5), *BY_HAND])))
    assert names - called == VOLATILE
    page = (ROOT / "docs" / "calc.md").read_text("utf-8").partition("## Functions")[2]
    assert not names - set(re.findall(r"[A-Z][A-Z.\d]*\b", page))


@pytest.mark.parametrize("seed", range(4))
def test_ragged_columns_stay_in_line_and_arrays_leave_no_trace(seed):
    """The engine trims ranges to the cells in use, and every array passes through one place."""
    rng = random.Random(seed)
    keys = [None] * rng.randint(0, 9) + rng.choices([1, 2, 3, None], k=rng.randint(5, 90)) + [2]
    amounts = [None] * rng.randint(0, 9) + rng.choices([10, 20, 70, None], k=120)
    padded = keys + [None] * 200

    def other(workbook, sheet):
        workbook.add_worksheet("T").write_column("A1", keys)

    def total(key):
        return sum(amount or 0 for amount, each in zip(amounts, padded) if each == key)

    expected = {
        "SUMIFS(A:A,T!A:A,2)": total(2),
        'SUMIF(T!A1:A150,"",A1:A150)': total(None),
        'SUMIFS(A:A,T!A:A,"<>2")': total(1) + total(3) + total(None),
        'COUNTIFS(A1:A150,">0",T!A1:A150,"")': sum(
            bool(a and not k) for a, k in zip(amounts, padded)
        ),
        'COUNTIF(T!A1:A150,"<>2")': 150 - keys.count(2),
        "COUNTBLANK(T!A:A)": 2**20 - len(keys) + keys.count(None),
        "MATCH(2,T!A:A,0)": keys.index(2) + 1,
        "XMATCH(2,T!A:A,0,-1)": len(keys),
        "ROWS(CHOOSECOLS(T!A1:A150,1))+ROWS(TRANSPOSE(TOROW(T!A1:A150)))": 300,
    }
    for k in range(1, 20):
        expected[f"MATCH({2 * k},T!A1:A150*{k},0)+{k}*0"] = keys.index(2) + 1
        window = padded[k - 1 : k + 8]
        expected[f"COUNTA(TRANSPOSE(T!A{k}:A{k + 8}))"] = 9 - window.count(None)
    cells = {f"C{k}": f"#={formula}" for k, formula in enumerate(expected, 1)}
    found = outcomes(book(cells | {"A1": amounts}, more=other)).values()
    assert {each.formula[1:]: each.rows[0][0] for each in found} == expected
