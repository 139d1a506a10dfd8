"""A real LibreOffice Calc, with the add-in installed for an ordinary user in a fresh home."""

import io
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import xlsxwriter

UNO_PYTHON = "/usr/bin/python3"
NEWER = "XLMARKOV_NEWER_CALC"  # Names the folder that .ci/calc filled.


def book(inputs, arrays, finish=lambda workbook, sheet: None):
    """An .xlsx with bare names, as Excel users have them. Inputs are at (row, column), from 1."""
    with xlsxwriter.Workbook(output := io.BytesIO(), {"strings_to_formulas": False}) as workbook:
        sheet = workbook.add_worksheet()
        for (top, left), rows in inputs.items():
            for k, row in enumerate(rows):
                sheet.write_row(top + k - 1, left - 1, row)
        for area, formula in arrays.items():
            sheet.write_dynamic_array_formula(area, formula)
        finish(workbook, sheet)
    return output.getvalue()


class User:
    """The current user or, since LibreOffice refuses root, `nobody`.

    LibreOffice is the system's, or the one unpacked under `root`.
    """

    def __init__(self, root="/", **variables):
        self.programs = Path(root, "usr/lib/libreoffice/program")
        self.home = Path(tempfile.mkdtemp(prefix="calc user é "))
        self.home.chmod(0o777)
        environment = {key: value for key, value in os.environ.items() if key != "XDG_CONFIG_HOME"}
        # As from the desktop: no virtual environment on the path.
        environment |= {"HOME": str(self.home), "PATH": f"{self.programs}:/usr/bin:/bin"}
        self.options = {"env": environment | variables, "cwd": self.home, "text": True}
        if os.geteuid() == 0:
            self.options |= {"user": 65534, "group": 65534, "extra_groups": []}

    def run(self, *command):
        return subprocess.run(command, capture_output=True, check=False, **self.options)

    def xlmarkov(self, *arguments):
        done = self.run(sys.executable, "-m", "xlmarkov", *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def obstacle(self):
        try:
            if not all((self.programs / name).exists() for name in ("scalc", "pyuno.so")):
                return f"{self.programs} lacks LibreOffice Calc with python3-uno"
            return self.run(sys.executable, "-c", "import xlmarkov").stderr
        except OSError as error:
            return f"an ordinary user cannot run this Python: {error}"


class Calc:
    def __init__(self, user):
        self.user = user
        script = Path(__file__).with_name("calc_driver.py").read_text("utf-8")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        command = ["env", f"PYTHONPATH={user.programs}", UNO_PYTHON, "-c", script]
        self.process = subprocess.Popen(command, **pipes, **user.options)

    def __getattr__(self, command):
        def send(*arguments):
            print(json.dumps([command, *arguments]), file=self.process.stdin, flush=True)
            return json.loads(self.process.stdout.readline())

        return send

    def load(self, content, kind="xlsx", read_only=False):
        (path := self.user.home / f"book.{kind}").unlink(missing_ok=True)
        path.write_bytes(content)
        path.chmod(0o666)
        self.open(str(path), read_only)

    def saved(self, kind="xlsx"):
        path = self.user.home / f"saved.{kind}"
        self.save(str(path), {"xlsx": "Calc MS Excel 2007 XML", "ods": "calc8"}[kind])
        return path.read_bytes()

    def quit(self):
        if self.process.poll() is None:
            self.process.communicate(timeout=90)
