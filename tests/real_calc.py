"""A real LibreOffice Calc, with the add-in installed for an ordinary user in a fresh home."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

UNO_PYTHON = "/usr/bin/python3"


class User:
    """The current user or, since LibreOffice refuses root, `nobody`."""

    def __init__(self):
        self.home = Path(tempfile.mkdtemp(prefix="calc user é "))
        self.home.chmod(0o777)
        environment = {key: value for key, value in os.environ.items() if key != "XDG_CONFIG_HOME"}
        self.options = {
            "env": environment | {"HOME": str(self.home)},
            "cwd": self.home,
            "text": True,
        }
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
            if not shutil.which("soffice") or self.run(UNO_PYTHON, "-c", "import uno").returncode:
                return "LibreOffice with python3-uno is not installed"
            return self.run(sys.executable, "-c", "import xlmarkov").stderr
        except OSError as error:
            return f"an ordinary user cannot run this Python: {error}"


class Calc:
    def __init__(self, user):
        self.user = user
        script = Path(__file__).with_name("calc_driver.py").read_text("utf-8")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen([UNO_PYTHON, "-c", script], **pipes, **user.options)

    def __getattr__(self, command):
        def send(*arguments):
            print(json.dumps([command, *arguments]), file=self.process.stdin, flush=True)
            return json.loads(self.process.stdout.readline())

        return send

    def load(self, content):
        (path := self.user.home / "book.xlsx").write_bytes(content)
        path.chmod(0o666)
        self.open(str(path))

    def quit(self):
        if self.process.poll() is None:
            self.process.communicate(timeout=90)
