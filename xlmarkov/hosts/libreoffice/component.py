"""The add-in itself. LibreOffice's own Python runs it, with only the standard library.

It forwards each call to one worker process, over pipes.
"""

from __future__ import annotations

import json
import os
import struct
import subprocess
import threading
from pathlib import Path
from typing import Any

import uno
import unohelper

SERVICE = "org.xlmarkov.Markov"
SETTINGS = json.loads(Path(__file__).with_name("settings.json").read_text("utf-8"))
FORMULAS = SETTINGS["formulas"]
ERROR_TEXTS = {0x7FFF: "#N/A", 519: "#VALUE!", 503: "#NUM!", 532: "#DIV/0!", 524: "#REF!"}
# Calc reads an error's code from the low bits of a quiet NaN.
ERRORS = {
    text: struct.unpack("<d", struct.pack("<Q", 0x7FF8 << 48 | code))[0]
    for code, text in ERROR_TEXTS.items()
}
DEEPEST_CHAIN = 120
UNDER_WAY: list[Any] = []
SHEET_ROWS = 1_048_576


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
            [SETTINGS["python"], "-P", "-m", "xlmarkov.hosts.libreoffice.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={key: value for key, value in os.environ.items() if key not in own},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )


WORKER = Worker()


def to_calc(cell: Any) -> Any:
    return ERRORS.get(cell, cell) if isinstance(cell, str) else float(cell)


def cells_of(area: Any) -> list[list[Any]]:
    """A range's values, with errors as their text. Whole columns end with the used area."""
    where = area.RangeAddress
    if where.EndRow - where.StartRow >= SHEET_ROWS - 1:
        used = area.Spreadsheet.createCursor()
        used.gotoEndOfUsedArea(False)
        area = area.getCellRangeByPosition(
            0, 0, where.EndColumn - where.StartColumn, used.RangeAddress.EndRow
        )
    rows = [list(row) for row in area.getDataArray()]
    for i, row in enumerate(rows):
        for j in (j for j, cell in enumerate(row) if cell is None):
            row[j] = ERROR_TEXTS.get(area.getCellByPosition(j, i).getError(), "#VALUE!")
    return rows


def forwarder(name: str) -> Any:
    def call(self: Any, *arguments: Any) -> Any:
        return tuple(tuple(map(to_calc, row)) for row in WORKER.ask(name, arguments))

    return call


class Descriptions:
    """What the function wizard shows. The method names are UNO's."""

    locale: Any = None

    def __init__(self, context: Any) -> None:
        pass

    def forward(self, name: tuple[str], arguments: Any) -> Any:
        """The way in for the Basic functions."""
        # Reading a range calculates the formulas in it, and too deep a chain would crash Calc.
        if len(UNDER_WAY) >= DEEPEST_CHAIN:
            problem = "too many formulas wait on each other. Put each below the one that it uses."
            return ((ERRORS["#VALUE!"], f"{name[0]}: {problem}"),)
        UNDER_WAY.append(name)
        try:
            return self.answer(name, arguments)
        finally:
            UNDER_WAY.pop()

    def answer(self, name: tuple[str], arguments: Any) -> Any:
        """Calc passes Basic a skipped argument as 0."""
        values: list[Any] = []
        slots, named = FORMULAS[name[0]]["arguments"], False
        for k, (value, argument) in enumerate(zip(arguments, slots)):
            before = values[-1] if values else None
            before = before[0][0] if isinstance(before, list) and len(before) == 1 else before
            key, equals, text = before.partition("=") if isinstance(before, str) else ("", "", "")
            by_name = bool(equals) and key.strip().lower() in (slot["name"] for slot in slots)
            named |= by_name
            if by_name and not text.strip():
                pass  # This is the value of "order=", whatever its place.
            elif value == 0 and (named or argument["zero"] == "skipped"):
                value = None
            elif (
                value == 0
                and argument["zero"] == "unclear"
                and any(a is not None for a in arguments[k + 1 :])
            ):
                problem = 'Calc cannot tell 0 from a skipped argument here. Write "0" or "".'
                return ((ERRORS["#VALUE!"], f"{name[0]}: {argument['name']}: {problem}"),)
            values.append(cells_of(value) if hasattr(value, "getDataArray") else value)
        return forwarder(name[0])(self, *values)

    def setLocale(self, locale: Any) -> None:
        self.locale = locale

    def getLocale(self) -> Any:
        return self.locale

    def getServiceName(self) -> str:
        return SERVICE

    def getImplementationName(self) -> str:
        return SERVICE

    def getSupportedServiceNames(self) -> tuple[str, ...]:
        return SERVICE, "com.sun.star.sheet.AddIn"

    def supportsService(self, name: str) -> bool:
        return name in self.getSupportedServiceNames()

    def getProgrammaticFuntionName(self, name: str) -> str:
        return name

    def getDisplayFunctionName(self, name: str) -> str:
        return name

    def getFunctionDescription(self, name: str) -> str:
        return str(FORMULAS[name]["summary"])

    def getDisplayArgumentName(self, name: str, index: int) -> str:
        return str(FORMULAS[name]["arguments"][index]["name"])

    def getArgumentDescription(self, name: str, index: int) -> str:
        return str(FORMULAS[name]["arguments"][index]["help"])

    def getProgrammaticCategoryName(self, name: str) -> str:
        return "Add-In"

    def getDisplayCategoryName(self, name: str) -> str:
        return "Add-In"

    def getCompatibilityNames(self, name: str) -> tuple[Any, ...]:
        english = uno.createUnoStruct("com.sun.star.lang.Locale", "en", "US", "")
        return (uno.createUnoStruct("com.sun.star.sheet.LocalizedName", english, name),)


def interface(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(__import__(module, fromlist=[name]), name)


INTERFACES = (
    "org.xlmarkov.XMarkov",
    "com.sun.star.sheet.XAddIn",
    "com.sun.star.sheet.XCompatibilityNames",
    "com.sun.star.lang.XServiceName",
    "com.sun.star.lang.XServiceInfo",
)
Markov = type(
    "Markov",
    (Descriptions, unohelper.Base, *map(interface, INTERFACES)),
    {name: forwarder(name) for name in FORMULAS},
)
g_ImplementationHelper = unohelper.ImplementationHelper()
g_ImplementationHelper.addImplementation(Markov, SERVICE, (SERVICE, "com.sun.star.sheet.AddIn"))
