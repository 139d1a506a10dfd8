"""The add-in, as far as it can be checked without Excel."""

import re
import sys
from unittest import mock

import pytest
from oletools.olevba import VBA_Parser
from pyopenvba.apps.excel import ExcelApplication

from xlmarkov import InputError
from xlmarkov.formulas import CATALOGUE
from xlmarkov.hosts import recent
from xlmarkov.hosts.cli import main
from xlmarkov.hosts.examples import sheet_examples
from xlmarkov.hosts.excel import addin, check, setup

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
    assert " -P -c " in code
    assert "Declare" not in vba[addin.FUNCTIONS_MODULE]
    assert not re.search(r"(?m)^\s*(Public )?(Declare|Const) ", vba["ThisWorkbook"])


def test_names_suit_vba_and_the_wizard():
    for formula in CATALOGUE.values():
        names = [argument.name for argument in formula.arguments]
        assert re.fullmatch(r"[A-Z]+(_[A-Z]+)+", formula.name)
        assert all(re.fullmatch(r"[a-z][a-z_]*", name) for name in names)
        assert not set(names) & set(RESERVED.split())
        assert len(names) < 24 and len(",".join(names)) < 254
        assert max(map(len, [formula.summary, *(each.help for each in formula.arguments)])) <= 255


def run_vba(body):
    excel = ExcelApplication()
    excel.add_workbook()
    calls = addin.modules(PYTHON)[addin.FUNCTIONS_MODULE]
    excel.add_module(f"{calls}\nFunction Probe()\n{body}\nEnd Function\n")
    return excel.run("Probe")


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


def test_vba_spells_any_path():
    assert run_vba(f"Probe = {addin.vba_text(PYTHON + chr(34))}") == PYTHON + '"'


@pytest.fixture
def windows(monkeypatch, tmp_path):
    """A pretend Windows with Excel. Returns its registry values, by name."""
    values = {"": "C:\\Office\\excel.exe"}
    monkeypatch.setenv("APPDATA", str(tmp_path))
    monkeypatch.setattr(setup, "on_windows", lambda: True)
    monkeypatch.setattr(setup, "registry", lambda hive, key, name="": values.get(name))
    monkeypatch.setattr(setup, "_starts", lambda module: True)
    monkeypatch.setattr(setup, "compile_kernels", lambda: None)
    return values


def faults():
    return {subject: remedy for well, subject, remedy in setup.diagnoses() if not well}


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
