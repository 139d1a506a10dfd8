"""Runs in LibreOffice when a workbook opens, and spells out its unclear arguments.

Formulas from an .xlsx go through Basic, to which Calc passes a skipped argument as 0. Where 0 is
also a valid value, the skipped one becomes "" and a typed 0 becomes "0". Both mean the same in
Excel. The change is made to tokens, because text would be bound to the add-in's long name.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import uno
import unohelper

SERVICE = "org.xlmarkov.Opening"
FORMULAS = json.loads(Path(__file__).with_name("settings.json").read_text("utf-8"))["formulas"]
UNCLEAR = {
    name: places
    for name, formula in FORMULAS.items()
    if (places := {k for k, each in enumerate(formula["arguments"]) if each["zero"] == "unclear"})
}
PUSH, MISSING, SPACES, MACRO = 0, 6, 8, 11  # Places in the list of special tokens.


def spelled_out(tokens: Any, codes: dict[Any, int]) -> list[Any] | None:
    """The tokens with unclear arguments replaced; None if there are none."""
    result: list[Any] = []
    calls: list[list[Any]] = []  # For each open bracket: unclear places, place, and its start.
    changed = False
    for token in tokens:
        if calls and token.OpCode in (codes[";"], codes[")"]):
            places, place, start = calls[-1]
            written = [t for t in result[start:] if t.OpCode not in (codes[MISSING], codes[SPACES])]
            zero = len(written) == 1 and written[0].OpCode == codes[PUSH] and written[0].Data == 0
            if place in places and (not written or (zero and token.OpCode == codes[";"])):
                text = uno.createUnoStruct(
                    "com.sun.star.sheet.FormulaToken", codes[PUSH], "0" * zero
                )
                result[start:], changed = [text], True
            calls[-1:] = [[places, place + 1, len(result) + 1]] * (token.OpCode == codes[";"])
        elif token.OpCode == codes["("]:
            macro = result and result[-1].OpCode == codes[MACRO]
            places = UNCLEAR.get(result[-1].Data.upper(), ()) if macro else ()
            calls.append([places, 0, len(result) + 1])
        result.append(token)
    return result if changed else None


def spell_out(book: Any) -> None:
    mapper = book.createInstance("com.sun.star.sheet.FormulaOpCodeMapper")
    codes: dict[Any, int] = {
        k: entry.Token.OpCode for k, entry in enumerate(mapper.getAvailableMappings(0, 0))
    }
    codes.update(zip("(;)", (token.OpCode for token in mapper.getMappings(("(", ";", ")"), 0))))
    for sheet in book.Sheets:
        search = sheet.createSearchDescriptor()
        search.SearchRegularExpression = True
        search.SearchString = "(" + "|".join(UNCLEAR) + r")\(.*[,;] *0? *[,;)]"
        found = sheet.findAll(search)
        for cell in list(found.Cells) if found else ():
            area = sheet.createCursorByRange(cell)
            area.collapseToCurrentArray()
            if tokens := spelled_out(area.getArrayTokens(), codes):
                area.setArrayTokens(tokens)
            elif not area.ArrayFormula and (tokens := spelled_out(cell.getTokens(), codes)):
                cell.setTokens(tokens)


def execute(self: Any, arguments: Any) -> None:
    environment = next(each.Value for each in arguments if each.Name == "Environment")
    book = next((each.Value for each in environment if each.Name == "Model"), None)
    if hasattr(book, "Sheets"):
        spell_out(book)


JOB = __import__("com.sun.star.task", fromlist=["XJob"]).XJob
Opening = type("Opening", (unohelper.Base, JOB), {"execute": execute})
g_ImplementationHelper = unohelper.ImplementationHelper()
g_ImplementationHelper.addImplementation(lambda context: Opening(), SERVICE, (SERVICE,))
