"""Runs in LibreOffice's Python: starts Calc headless, and obeys one JSON command a line."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import uno


def options(**values):
    return tuple(
        uno.createUnoStruct("com.sun.star.beans.PropertyValue", k, 0, v, 0)
        for k, v in values.items()
    )


class Calc:
    def __init__(self):
        pipe = f"pipe,name=xlmarkov{os.getpid()};urp;"
        command = ["soffice", "--headless", "--norestore", f"--accept={pipe}"]
        self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sys.stderr)
        local = uno.getComponentContext()
        resolver = local.ServiceManager.createInstance("com.sun.star.bridge.UnoUrlResolver")
        for _ in range(600):
            try:
                self.context = resolver.resolve(f"uno:{pipe}StarOffice.ComponentContext")
                break
            except Exception:
                time.sleep(0.1)
        self.desktop = self.service("frame.Desktop")
        self.book = None

    def service(self, name):
        return self.context.ServiceManager.createInstance(f"com.sun.star.{name}")

    def open(self, path=None, read_only=False):
        if self.book:
            self.book.close(True)
        url = Path(path).as_uri() if path else "private:factory/scalc"
        how = options(Hidden=True, ReadOnly=read_only)
        self.book = self.desktop.loadComponentFromURL(url, "_blank", 0, how)

    def area(self, address):
        title, _, cells = address.rpartition("!")
        sheets = self.book.Sheets
        return (sheets.getByName(title) if title else sheets.getByIndex(0)).getCellRangeByName(
            cells
        )

    def put(self, address, rows):
        area = self.area(address)
        area.setDataArray([["" if cell is None else cell for cell in row] for row in rows])
        for i, row in enumerate(rows):
            for j in (j for j, cell in enumerate(row) if cell is None):
                area.getCellByPosition(j, i).setFormula("")

    def command(self, name, address=None, values=None):
        """As from a menu or the keyboard. Calc then gets a moment, as it would from a user."""
        if address:
            self.command("GoToCell", None, {"ToPoint": address})
        self.service("frame.DispatchHelper").executeDispatch(
            self.book.CurrentController.Frame, f".uno:{name}", "", 0, options(**values or {})
        )
        self.service("awt.Toolkit").processEventsToIdle()

    def type(self, address, formula):
        self.command("EnterString", address, {"StringName": formula})

    def enter(self, address, formula):
        """As with Ctrl+Shift+Enter."""
        self.command("InsertMatrix", address, {"Formula": formula})

    def script(self, address, formula):
        """Sets an array formula as a macro would, away from the selection."""
        self.area(address).setArrayFormula(formula)
        self.service("awt.Toolkit").processEventsToIdle()

    def macro(self, code, address):
        """Runs the Basic function Main on a cell, as one of the user's own."""
        library = self.service("script.ApplicationScriptLibraryContainer")
        library.createLibrary("Mine").insertByName("Module", code)
        url = "vnd.sun.star.script:Mine.Module.Main?language=Basic&location=application"
        try:
            return (
                self.book.getScriptProvider()
                .getScript(url)
                .invoke((self.area(address),), (), ())[0]
            )
        finally:
            library.removeLibrary("Mine")

    def formula(self, address):
        return self.area(address).Formula

    def state(self):
        return {"modified": self.book.isModified(), "undo": self.book.UndoManager.isUndoPossible()}

    def read(self, address):
        area = self.area(address)
        return [
            [
                area.getCellByPosition(j, i).String if cell is None else cell
                for j, cell in enumerate(row)
            ]
            for i, row in enumerate(area.getDataArray())
        ]

    def recalculate(self):
        began = time.perf_counter()
        self.book.calculateAll()
        return time.perf_counter() - began

    def save(self, path, kind):
        self.book.storeToURL(Path(path).as_uri(), options(FilterName=kind))

    def wizard(self, name):
        functions = self.service("sheet.FunctionDescriptions")
        entry = {each.Name: each.Value for each in functions.getByName(name)}
        return entry["Description"], [
            (a.Name, a.Description, a.IsOptional) for a in entry["Arguments"]
        ]


calc = Calc()
try:
    for line in sys.stdin:
        command, *arguments = json.loads(line)
        print(json.dumps(getattr(calc, command)(*arguments)), flush=True)
finally:
    if calc.book:
        calc.book.close(True)
    try:
        calc.desktop.terminate()
    finally:
        calc.process.wait(60)
