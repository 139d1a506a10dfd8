"""Forwards each call to one worker process."""

import json
import os
import subprocess
import threading
from typing import Any

from .settings import PYTHON


class Worker:
    def __init__(self) -> None:
        self.process: Any = None
        self.lock = threading.Lock()

    def ask(self, name: str, arguments: Any) -> Any:
        request = json.dumps([name, arguments]).encode() + b"\n"
        with self.lock:
            for _ in range(2):  # The second try is on a fresh worker.
                try:
                    self.process = self.process or self.start()
                    self.process.stdin.write(request)
                    self.process.stdin.flush()
                    return json.loads(self.process.stdout.readline())
                except (OSError, ValueError):
                    if self.process:
                        self.process.kill()
                        self.process.wait()
                    self.process = None
        return [["#VALUE!", name + ": Python stopped. Run: xlmarkov libreoffice install"]]

    def start(self) -> Any:
        # LibreOffice points these at its own Python and libraries.
        own = ("PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
        return subprocess.Popen(
            [PYTHON, "-P", "-m", "xlmarkov.hosts.libreoffice.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={key: value for key, value in os.environ.items() if key not in own},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )


WORKER = Worker()
