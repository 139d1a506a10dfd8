"""The add-in, as far as it can be checked without Excel."""

import os
import re
import subprocess
import sys
from pathlib import Path
from unittest import mock

import openpyxl
import pytest
import vba_harness
from helpers import ROOT
from oletools.olevba import VBA_Parser
from pyopenvba.apps.excel import ExcelApplication

import xlmarkov
from xlmarkov import InputError
from xlmarkov.formulas import CATALOGUE
from xlmarkov.hosts import recent
from xlmarkov.hosts.calls import Call
from xlmarkov.hosts.cli import main
from xlmarkov.hosts.examples import sheet_examples
from xlmarkov.hosts.excel import addin, check, doctor, server, setup
from xlmarkov.workbooks.builders import tour

PYTHON = "C:\\Users\\Zoë O'Neil\\my env\\Scripts\\pythonw.exe"
RESERVED = """
abs addressof and any array as attribute boolean byref byte byval call case cbool cbyte ccur cdate
cdbl cdec cdecl cint circle clng clnglng clngptr close const csng cstr currency cvar cverr date
debug decimal declare defbool defbyte defcur defdate defdbl defdec defint deflng defobj defsng
defstr defvar dim do doevents double each else elseif empty end endif enum eqv erase event exit
false fix for friend function get global gosub goto if imp implements in input inputb int integer
is lbound len lenb let like lineinput lock long longlong longptr loop lset me mod new next not
nothing null on open option optional or paramarray preserve print private pset public put
raiseevent redim rem resume return rset scale seek select set sgn shared single spc static stop
string sub tab then to true type typeof ubound unlock until variant wend while with withevents
write xor caller
"""


@pytest.fixture(scope="module")
def vba():
    parser = VBA_Parser("xlmarkov.xlam", addin.build(PYTHON))
    return {name.partition(".")[0]: code for _, _, name, code in parser.extract_macros()}


def test_built_file_reads_back(vba):
    for name, code in addin.modules(PYTHON).items():
        assert code.strip() in vba[name].replace("\r", "")
        assert code.isascii()
        assert max(map(len, code.splitlines())) < 1024
    assert re.findall(r"(?m)^Function (\w+)", vba[addin.FUNCTIONS_MODULE]) == list(CATALOGUE)
    assert vba["ThisWorkbook"].count("\n    Describe ") == len(CATALOGUE)


def test_a_workbook_cannot_choose_what_runs(vba):
    code = "\n".join(line for line in "".join(vba.values()).splitlines() if line.strip()[:1] != "'")
    for word in ("ActiveWorkbook", ".conf", "RunPython", "GetConfigFrom", "prepare_sys_path"):
        assert word not in code
    assert " -P -m xlmarkov.hosts.excel.server " in code
    for word in ("cmd", "ComSpec", "CommandBars", ".Save(", ".Save\n"):
        assert word not in code
    assert "Declare" not in vba[addin.FUNCTIONS_MODULE]
    assert not re.search(r"(?m)^\s*(Public )?(Declare|Const) ", vba["ThisWorkbook"])


def test_names_suit_vba_and_the_wizard(vba):
    parameters = re.findall(r"MarkovCall\(.*Array\((.*)\)\)", vba[addin.FUNCTIONS_MODULE])
    assert len(parameters) == len(CATALOGUE)
    assert not set(", ".join(parameters).split(", ")) & set(RESERVED.split())
    for formula in CATALOGUE.values():
        names = [argument.name for argument in formula.arguments]
        assert re.fullmatch(r"[A-Z]+(_[A-Z]+)+", formula.name)
        assert all(re.fullmatch(r"[a-z][a-z_]*", name) for name in names)
        assert len(formula.wizard_category) <= 32
        assert len(names) < 24 and len(",".join(names)) < 254
        assert max(map(len, [formula.summary, *(each.help for each in formula.arguments)])) <= 255


def run_vba(body):
    return vba_harness.run_vba(body, addin.modules(PYTHON)[addin.FUNCTIONS_MODULE])


def test_vba_turns_text_into_true_errors():
    assert run_vba('Probe = IsError(WithErrors("#N/A")) And WithErrors(2.5) = 2.5')
    assert run_vba(
        'r = WithErrors(Array("#VALUE!", "why"))\n'
        'Probe = CStr(r(0)) = "Error 2015" And r(1) = "why"'
    )
    table = 'Dim t(1, 1)\nt(0, 0) = "=1+1"\nt(1, 1) = "#NUM!"\nr = WithErrors(t)\n'
    assert run_vba(table + 'Probe = r(0, 0) = "=1+1" And CStr(r(1, 1)) = "Error 2036"')


def test_vba_trims_whole_columns_only():
    fill = 'Range("B2:B7").Value = 1.23456\n'
    assert run_vba(fill + 'Probe = Trimmed(Range("B:B")).Address') == "$B$1:$B$7"
    assert run_vba(fill + 'Probe = Trimmed(Range("B3:C20")).Address') == "$B$3:$C$20"
    values = 'v = AsValues(Array(Range("B:B"), "x"))\nProbe = UBound(v(0), 1) & v(1) & v(0)(2, 1)'
    assert run_vba(fill + values) == "7x1.23456"


def test_vba_passes_dates_as_dates_and_currency_in_full():
    fill = """Range("A1:A2").Value2 = 45000.123456
Range("A1").NumberFormat = "yyyy-mm-dd"
Range("A2").NumberFormat = "$#,##0.00"
v = AsValues(Array(Range("A1:A2"), Range("A2")))
"""
    assert run_vba(fill + "Probe = TypeName(v(0)(1, 1))") == "Date"
    assert run_vba(fill + "Probe = v(0)(2, 1)") == run_vba(fill + "Probe = v(1)") == 45000.123456


def test_vba_waits_for_uncalculated_cells_but_not_for_blank_ones():
    """The interpreter calculates at once, so a stand-in shows a range as Excel does midway."""
    excel = ExcelApplication()
    excel.add_workbook()
    excel.add_module("Public Value, Formula, HasFormula", name="Midway", kind="class")
    probe = """Function Probe(text)
    Dim area As New Midway, cells(1 To 2, 1 To 1), texts(1 To 2, 1 To 1), waiting As Boolean
    cells(1, 1) = 5: texts(1, 1) = "=2+3": texts(2, 1) = text
    area.Value = cells: area.Formula = texts: area.HasFormula = Null
    CellsOf area, waiting
    Probe = waiting
End Function"""
    excel.add_module(addin.modules(PYTHON)[addin.FUNCTIONS_MODULE] + probe)
    assert (excel.run("Probe", "=A1"), excel.run("Probe", "")) == (True, False)


def test_vba_puts_the_remedy_before_a_long_failure():
    code = addin.modules(PYTHON)[addin.FUNCTIONS_MODULE].replace("ThisWorkbook.XLPy.", "Dead().")
    code += 'Function Dead()\nErr.Raise 1000, , String(400, "x")\nEnd Function'
    message = vba_harness.run_vba('Probe = MarkovCall("MC_MLE", Array(1))(1)', code)
    assert (len(message), "xlmarkov excel doctor" in message[:80]) == (255, True)


def test_vba_launches_again_after_a_death_and_remembers_a_failure():
    stubs = """
Private Function LoadLibrary(path)
    LoadLibrary = 1
End Function
Private Function XLPyDLLActivateAuto(result, command, mode)
    tried = tried & Right(command, 1)
    result = "answer"
    XLPyDLLActivateAuto = Abs(InStr(dead, Right(command, 1)) > 0)
End Function
"""
    code = addin.bridge(PYTHON)
    code = (
        f'Dim tried, dead\nConst XLPyDLLName = "x"\n{code[code.index("Private failedAt") :]}{stubs}'
    )
    body = 'x = XLPy()\ndead = "0"\nx = XLPy()\ndead = "012"\nOn Error Resume Next\n'
    body += 'x = XLPy()\nx = XLPy()\nx = XLPy()\nProbe = tried & " " & Err.Description'
    assert vba_harness.run_vba(body, code) == "00112 answer"


def binding(has_links=False):
    """The interpreter has no links between workbooks."""
    code = addin.modules(PYTHON)["ThisWorkbook"]
    names = code[
        code.index("Private Function FormulaNames") : code.index("Private Sub Workbook_Op")
    ]
    code = code[code.index("Private Sub OfferToMakeLive") : code.index("Private Sub DescribeAll")]
    return names + code.replace("book.HasVBProject Or LinksHere(book)", str(has_links))


@pytest.mark.parametrize(
    ("stored", "bare", "calls"),
    [
        ("='C:\\Users\\O''Neil (x)\\xlmarkov.xlam'!MC_MLE(A1:A9)", "=MC_MLE(A1:A9)", 1),
        ("=1+ORG.XLMARKOV.MARKOV.MC_AT(_xludf.mc_mle(A:A),1)", "=1+MC_AT(MC_MLE(A:A),1)", 2),
        ("=@xlmarkov.xlam!HMM_LOGLIK('my data'!A1,B1)", "=@HMM_LOGLIK('my data'!A1,B1)", 1),
        ('=LEN("xlmarkov.xlam!MC_MLE(""")&MY_MC_MLE(1)+other.xlam!MC_MLE(1)', None, 0),
    ],
)
def test_vba_finds_our_names_and_no_others(stored, bare, calls):
    body = f'Dim n As Long\nProbe = BareNames({addin.vba_text(stored)}, n) & "|" & n'
    assert vba_harness.run_vba(body, binding()) == f"{bare or stored}|{calls}"


@pytest.mark.parametrize("consent", [True, False])
def test_vba_asks_before_making_formulas_live_and_touches_nothing_else(consent):
    excel = ExcelApplication()
    excel.add_workbook()
    excel.add_module(f"""{binding()}
Function Probe()
    Range("A1").Formula2 = "=ORG.XLMARKOV.MARKOV.MC_MLE(F1:F9)"
    Range("A5:B6").FormulaArray = "=ORG.XLMARKOV.MARKOV.MC_COUNTS(F1:F9)"
    Range("D1").Value = "'=ORG.XLMARKOV.MARKOV.MC_MLE(F1)"
    Range("D2").Formula = "=SUM(F1:F9)"
    OfferToMakeLive ActiveWorkbook
    For Each place In Array("A1", "B6", "D1", "D2")
        Probe = Probe & Range(place).Formula2 & " "
    Next place
    Probe = Probe & Range("B6").CurrentArray.Address & " " & Application.Calculation
End Function""")
    excel.answer_dialogs(6 if consent else 7)
    long = "ORG.XLMARKOV.MARKOV."
    prefix = "" if consent else long
    assert excel.run("Probe").split() == [
        f"={prefix}MC_MLE(F1:F9)", f"={prefix}MC_COUNTS(F1:F9)", f"={long}MC_MLE(F1)",
        "=SUM(F1:F9)", "$A$5:$B$6", "-4105",
    ]  # fmt: skip
    [(_, question, *_)] = excel.dialogs
    assert "has 2 xlmarkov formulas" in question


def test_vba_finds_the_tours_formulas_and_none_in_another_workbook():
    excel = ExcelApplication.open(ROOT / "workbooks" / "tour.xlsx")
    count = "Function Probe()\nProbe = UnboundCells(ActiveWorkbook).Count\nEnd Function"
    excel.add_module(binding() + count)
    ours = [item for page in tour.pages() for item in page.items if isinstance(item.content, Call)]
    assert excel.run("Probe") == len(ours)
    excel.add_workbook()
    assert excel.run("Probe") == 0


def test_vba_spells_any_path():
    assert run_vba(f"Probe = {addin.vba_text(PYTHON + chr(34))}") == PYTHON + '"'


@pytest.fixture
def windows(monkeypatch, tmp_path):
    """A pretend Windows with Excel. Returns its registry values, by name."""
    values = {"": "C:\\Office\\excel.exe"}
    monkeypatch.setenv("APPDATA", str(tmp_path))
    monkeypatch.setattr(setup, "on_windows", lambda: True)
    monkeypatch.setattr(setup, "registry", lambda hive, key, name="": values.get(name))
    monkeypatch.setattr(doctor, "_starts", lambda module: True)
    monkeypatch.setattr(setup, "compile_kernels", lambda: None)
    return values


def faults():
    return {subject: remedy for well, subject, remedy in doctor.diagnoses() if not well}


def test_install_doctor_and_uninstall(windows, monkeypatch):
    assert "excel install" in faults()["The add-in is in Excel's start-up folder"]
    setup.install()
    assert not any("add-in" in subject for subject in faults())
    monkeypatch.setattr(setup, "interpreter", lambda: PYTHON)
    windows["RequireAddinSig"] = 1
    assert sum("add-in" in subject for subject in faults()) == 2
    setup.uninstall()
    assert not list(setup.installed_path().parent.iterdir())
    setup.installed_path().write_text("the user's own")
    for action in (setup.install, setup.uninstall):
        with pytest.raises(InputError, match="did not make this file"):
            action()


def test_check_tells_right_cells_from_wrong():
    sheet, examples = mock.MagicMock(), sheet_examples()
    shown = [[["#NAME?"]], *(example.expected for example in examples[1:])]
    type(sheet.range().resize().options()).value = mock.PropertyMock(side_effect=shown)
    assert [name for passed, name, _ in check.run_examples(sheet) if not passed] == [
        examples[0].name
    ]


@pytest.mark.parametrize("binds", ["unaided", "when made live", "never"])
def test_check_edits_the_tour_and_reports(binds, tmp_path, monkeypatch):
    book, live = openpyxl.load_workbook(ROOT / "workbooks" / "tour.xlsx", data_only=True), []
    page, sheet = book["Chain"], mock.MagicMock()
    sheet.used_range.options().value = [list(row) for row in page.values]

    def calculate():
        if binds == "unaided" or (live and binds != "never"):
            page["B13"] = (
                xlmarkov.mc_mle([[c.value for c in row] for row in page["A7:C9"]]).body[0, 0].item()
            )

    sheet.api.Calculate = calculate
    sheet.range = lambda place: _Cell(page.cell(*place))
    verdicts = list(check.run_tour(sheet, lambda: live.append(True)))
    assert [passed for passed, *_ in verdicts] == [True, True, binds != "never"]
    assert ("do not follow" in verdicts[1][1]) == (binds != "unaided")
    monkeypatch.chdir(tmp_path)
    report = check.write_report([*verdicts, (False, "A path", f"{Path.home()}/x")]).read_text()
    assert ("xlwings 0." in report, "FAIL  A path: ~/x" in report) == (True, True)


class _Cell:
    """As much of xlwings' Range as the check uses."""

    def __init__(self, cell):
        self.cell = cell

    def options(self, **_):
        return self

    value = property(lambda self: self.cell.value, lambda self, x: setattr(self.cell, "value", x))


def test_install_does_not_say_installed_when_something_is_wrong(windows, capsys):
    windows["ASRRules"] = (
        "be9ba2d9-53ea-4cdc-84e5-9b1eeee46550=1|d4f940ab-401b-4efc-aadc-ad5f3c50688a=1"
    )
    assert main(["excel", "install"]) == 1
    output = capsys.readouterr().out
    assert ("child processes" in output, "Installed" in output) == (True, False)


def test_a_conda_environment_is_activated_for_the_server(monkeypatch, tmp_path):
    (tmp_path / "conda-meta").mkdir()
    monkeypatch.setattr(sys, "base_prefix", str(tmp_path))
    monkeypatch.setenv("PATH", "others")
    server.activate()
    assert os.environ["PATH"].endswith(f"{tmp_path / 'Library' / 'bin'}{os.pathsep}others")


def test_the_excel_commands_need_no_embedded_engine(tmp_path):
    script = "import sys; sys.modules['formualizer'] = None\nfrom xlmarkov.hosts.cli import main\n"
    script += "import xlmarkov.widgets\nsys.exit(main(['excel', 'build', 'a.xlam']))"
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=False).returncode == 0


@pytest.mark.skipif(sys.platform == "win32", reason="Excel may be installed")
@pytest.mark.parametrize("action", ["install", "uninstall", "doctor", "check"])
def test_without_excel_the_commands_say_so(action, capsys):
    assert main(["excel", action]) == 1
    assert "nothing was changed" in capsys.readouterr().err


@pytest.mark.parametrize("host", ["excel", "libreoffice"])
def test_build_replaces_a_file_only_when_told(host, tmp_path):
    (target := tmp_path / "add-in").write_text("mine")
    assert main([host, "build", str(target)]) == 1
    assert target.read_text() == "mine"
    assert main([host, "build", str(target), "--force"]) == 0
    assert target.read_bytes().startswith(b"PK")


def test_an_unchanged_fit_is_not_recomputed(monkeypatch):
    monkeypatch.setattr(recent, "SLOW_SECONDS", 0)
    monkeypatch.setattr(recent, "MOST_RESULTS", 2)
    results = recent.RecentResults()

    def fit(*data):
        return results.evaluate("HMM_FIT", [[[x] for x in data], 1, "poisson"])

    first = fit(1, 2, 3)
    assert fit(1, 2, 3) is first
    assert fit(1, 2, 4) != first != fit(1, 2, 5)
    assert fit(1, 2, 3) is not first
