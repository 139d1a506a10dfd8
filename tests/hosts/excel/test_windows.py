"""The Windows side under Wine: the real Python, xlwings' DLL, COM and pywin32. Not Excel or VBA."""

import datetime
import os
import pickle
import subprocess
from pathlib import Path

import pytest
from helpers import CORNER, ROOT, column, lacking
from vba_harness import run_vba

from xlmarkov.formulas import CATALOGUE
from xlmarkov.hosts.examples import sheet_examples
from xlmarkov.hosts.excel import addin

PYTHON = r"C:\Zoë's Python"
OFFICE = r"HKLM\SOFTWARE\Microsoft\Windows\CurrentVersion\App Paths\excel.exe"
RULES = (
    r"HKLM\SOFTWARE\Policies\Microsoft\Windows Defender\Windows Defender Exploit Guard\ASR\Rules"
)


class Windows:
    def __init__(self, prefix):
        self.prefix, self.folder = prefix, prefix / "drive_c" / "Données 2026"
        self.folder.mkdir(exist_ok=True)
        ours = ("CI", "DISPLAY", "PYTEST_ADDOPTS", "PYTHONPATH", "VIRTUAL_ENV")
        self.environment = {k: v for k, v in os.environ.items() if k not in ours} | {
            "WINEPREFIX": str(prefix),
            "WINEDEBUG": "-all",
            "LANG": "C.UTF-8",
            # SciPy needs Microsoft's C runtime, which Python brings.
            "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml=",
        }

    def quietly(self, *command):
        """Wine's services would hold a pipe open."""
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(command, env=self.environment, check=False, **streams)

    def python(self, *arguments, timeout=600):
        command = ["wine", rf"{PYTHON}\python.exe", *map(str, arguments)]
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
        }
        done = subprocess.run(
            command, env=self.environment, cwd=self.folder, timeout=timeout, check=False, **streams
        )
        return done.returncode, done.stdout.decode(errors="replace")

    def excel(self, action):
        return self.python("-m", "xlmarkov", "excel", action)

    @property
    def installed(self):
        return next(self.prefix.glob("drive_c/users/*/AppData/Roaming/**/xlmarkov.xlam"), None)

    def calls(self, *calls):
        """Each call's answer and seconds, from the command that the installed add-in holds."""
        code = addin.stored_modules(self.installed.read_bytes())["ThisWorkbook"]
        held = code[code.index("Private Function XLPyCommand") : code.index("Private Function Pyt")]
        command = run_vba("Probe = XLPyCommand", held)
        (exchange := self.folder / "calls").write_bytes(pickle.dumps((command, calls)))
        status, output = self.python(ROOT / "tests/harness/windows_client.py", "calls")
        assert status == 0, output
        return pickle.loads(exchange.read_bytes())


def rows(answer):
    """COM gives one cell bare, and one row flat."""
    if not isinstance(answer, tuple):
        return [[answer]]
    return list(map(list, answer)) if isinstance(answer[0], tuple) else [list(answer)]


@pytest.fixture(scope="module")
def windows():
    if not os.environ.get("XLMARKOV_WINDOWS"):
        lacking("set XLMARKOV_WINDOWS to a folder made by .ci/windows")
    machine = Windows(Path(os.environ["XLMARKOV_WINDOWS"]))
    machine.quietly("wineserver", "--persistent")
    machine.quietly("wine", "wineboot")
    machine.quietly("wine", "reg", "add", OFFICE, "/ve", "/d", r"C:\Office\excel.exe", "/f")
    status, output = machine.excel("install")
    assert (status, "Installed." in output, "FAIL" in output) == (0, True, False), output
    yield machine
    machine.quietly("wineserver", "--kill")


def test_every_example(windows):
    formulas = [formula for formula in CATALOGUE.values() if formula.pure]
    given = [(f.name, [... if a is None else a for a in f.positional(f.example)]) for f in formulas]
    answers = zip(sheet_examples(), windows.calls(*given))
    assert [each.name for each, (found, _) in answers if not each.matches(rows(found))] == []


def test_errors_dates_booleans_long_labels_and_a_full_column(windows):
    days = [datetime.datetime(1965, 3, 26) + datetime.timedelta(k) for k in (3, 2, 0, 1, 5)]
    hours = [datetime.datetime(2026, 3, 29) + datetime.timedelta(hours=k) for k in range(5)]
    answers = windows.calls(
        ("MC_COUNTS", [column(["a", "b", 2042j, "a", None, "b", "b"])]),
        ("MC_COUNTS", [column([1, 2, 2007j, 1])]),
        ("MC_COUNTS", [column([1, 2, 2045j, 1])]),
        ("MC_COUNTS", [column([True, False, False])]),
        ("MC_COUNTS", [column("bbaab"), ..., column(days)]),
        ("MC_READ", [column("bbaab"), ..., column(hours)]),
        ("MC_STATIONARY", [[[None, *days[:2]], [days[0], 1, 0], [days[1], 0, 1]], days[1]]),
        ("MC_COUNTS", [column(["é雨", "x" * 256, "é雨"])]),
        ("MC_COUNTS", [column(["é雨", "🌧"] * 2**19)]),
        ("MC_SIMULATE", [[[0, 1], [1, 0]], 100_000, 1]),
    )
    gaps, divided, spilled, switches, dated, hourly, labelled, long, full, drawn = (
        rows(found) for found, _ in answers
    )
    assert gaps == [[CORNER, "a", "b"], ["a", 0, 1], ["b", 0, 1]]
    assert "row 3: it holds the error #DIV/0!" in divided[0][1]
    assert "row 3: it holds the error #SPILL!" in spilled[0][1]
    assert switches == [[CORNER, False, True], [False, 1, 0], [True, 1, 0]]
    assert switches[0][1] is False
    assert dated == [[CORNER, "a", "b"], ["a", 1, 1], ["b", 0, 1]]
    assert (dict(hourly)["step"], dict(hourly)["moves"]) == ("hour", 4)
    assert labelled == [["1965-03-29", 0], ["1965-03-28", 1]]
    assert long[0][0] == "#VALUE!"
    assert "over 255 characters" in long[0][1]
    assert full == [[CORNER, "é雨", "🌧"], ["é雨", 0, 2**19], ["🌧", 2**19 - 1, 0]]
    assert drawn == column([1, 2] * 50_000)


def test_a_python_that_dies_is_replaced_or_reported_at_once(windows):
    call = ("BRANCH_EXTINCTION", ["binomial(2, 0.75)"])
    first, _, again = windows.calls(call, ("kill", []), call)
    assert first[0] == again[0] == pytest.approx(1 / 9)
    numba = windows.prefix / "drive_c" / PYTHON[3:] / "Lib" / "site-packages" / "numba"
    numba.rename(hidden := numba.with_name("hidden"))
    try:
        [(message, seconds)] = windows.calls(call)
        status, output = windows.excel("doctor")
    finally:
        hidden.rename(numba)
    assert "Python process exited" in message
    assert seconds < 60  # Through cmd, the DLL waits out its two minutes.
    assert status == 1
    assert ("--force-reinstall" in output, "Traceback" in output) == (True, False)


def test_files_and_the_command_line(windows):
    tests = [
        ROOT / "tests" / name
        for name in ("files/test_reading_files.py", "hosts/test_command_line.py")
    ]
    options = ("-q", "-p", "no:cacheprovider", "-m", "not engine", "-o", "pythonpath=tests/harness")
    status, output = windows.python(
        "-B", "-m", "pytest", *options, *(f"Z:{path}" for path in tests)
    )
    assert status == 0, output


def test_calc_says_so_when_its_engine_cannot_load(windows):
    """It cannot in Wine 8, just as there is none for Windows on ARM. The add-in needs none."""
    status, output = windows.python("-m", "xlmarkov", "calc", f"Z:{ROOT}/workbooks/tour.xlsx")
    assert "Traceback" not in output
    assert ("0.8719611021" in output) if status == 0 else ("formualizer" in output)


def test_a_read_only_installation_does_not_hang(windows):
    """Wine has no such permissions, so opening a file there is refused as Windows refuses it."""
    script = """
import os, sys
def refuse(event, given):
    if event == "open" and "site-packages" in str(given[0]) and given[2] & os.O_CREAT:
        raise PermissionError(13, "Access is denied")
sys.addaudithook(refuse)
import xlmarkov
print(xlmarkov.mc_stationary([[0.5, 0.5], [0.25, 0.75]]))"""
    (windows.folder / "refused.py").write_text(script)
    status, output = windows.python("refused.py", timeout=200)
    assert (status, "0.666667" in output) == (0, True), output
    assert list(windows.prefix.glob("drive_c/users/*/AppData/Local/xlmarkov/kernels/**/*.nbi"))


def test_the_check_finds_defenders_rule_and_uninstall_leaves_nothing(windows):
    rule = "d4f940ab-401b-4efc-aadc-ad5f3c50688a"
    windows.quietly("wine", "reg", "add", RULES, "/v", rule, "/d", "1", "/f")
    status, output = windows.excel("check")
    windows.quietly("wine", "reg", "delete", RULES, "/f")
    # There is also no Excel to start, which the report must say.
    assert (status, output.count("FAIL"), "child processes" in output) == (1, 2, True), output
    assert "FAIL  Excel can be driven" in max(windows.folder.glob("xlmarkov-check-*")).read_text()
    folder = windows.installed.parent
    assert windows.excel("uninstall")[0] == 0
    assert not list(folder.iterdir())
