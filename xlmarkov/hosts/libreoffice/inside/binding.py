"""Moves a workbook's formulas to Basic, with "" for each skipped argument.

The change is made to tokens, because Calc binds any text to the add-in.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import uno

from .cells import FORMULA_CELLS
from .settings import FORMULAS, SERVICE

# What stands before a name that is bound to the extension, or to Excel's add-in.
_PREFIX = re.compile(rf"{re.escape(SERVICE)}\.|\[\d+\]!", re.I)
_NAME, _SKIP = f"(?:{'|'.join(FORMULAS)})", r"(?:\s*;|.*;\s*[;)])"
# A quick look at a formula's text, to spare reading its tokens.
_SUSPECT = re.compile(rf"(?:{_PREFIX.pattern}){_NAME}|\b{_NAME}\s*\({_SKIP}", re.I | re.S)
# Places in Calc's list of special tokens.
_SPECIAL = {
    "push": 0, "external": 3, "name": 4, "missing": 6, "unknown": 7, "spaces": 8, "macro": 11,
    "whitespace": 13,
}  # fmt: skip
_WRITTEN = ("(", ";", ")", "ROWS", "COLUMNS")


class _Call(NamedTuple):
    """An open bracket. If it is of one of our formulas, it has a name."""

    name: str = ""
    in_basic: bool = False
    place: int = 0  # Of the argument being read.
    start: int = 0  # That argument's first token.


def _ours(token: Any) -> str:
    """The formula that a function's token names, if it is one of ours."""
    name = _PREFIX.sub("", token.Data or "").upper()
    return name if name in FORMULAS else ""


def _token(code: int, data: str | None = None) -> Any:
    return uno.createUnoStruct("com.sun.star.sheet.FormulaToken", code, data)


def whole_array(part: Any) -> Any:
    array = part.Spreadsheet.createCursorByRange(part)
    array.collapseToCurrentArray()
    return array


class Binder:
    def __init__(self, book: Any) -> None:
        self.book = book
        mapper = book.createInstance("com.sun.star.sheet.FormulaOpCodeMapper")
        special = mapper.getAvailableMappings(0, 0)
        self.codes = {key: special[place].Token.OpCode for key, place in _SPECIAL.items()}
        self.codes.update(zip(_WRITTEN, (each.OpCode for each in mapper.getMappings(_WRITTEN, 0))))
        # The formulas and places of skipped arguments that could not be filled in.
        self.left_skipped: set[tuple[str, int]] = set()

    def bind_all(self) -> None:
        self.left_skipped.clear()
        for holder in (self.book, *self.book.Sheets):
            for name in holder.NamedRanges:
                if _SUSPECT.search(name.Content):
                    self._rewrite(name.getTokens, name.setTokens)
        self.bind(self.book.Sheets)

    def bind(self, areas: Iterable[Any]) -> None:
        for area in areas:
            for block in area.queryContentCells(FORMULA_CELLS):
                for cell, array in self._suspects(block):
                    if array:
                        self._rewrite(array.getArrayTokens, array.setArrayTokens)
                    else:
                        self._rewrite(cell.getTokens, cell.setTokens)

    def would_move(self, tokens: Any) -> bool:
        direct = any(each.OpCode == self.codes["external"] and _ours(each) for each in tokens)
        return direct and all(map(self._survives, tokens))

    def wrapped(self, function: str, tokens: Any) -> list[Any]:
        """The bound formula, as the argument of one of Calc's functions."""
        name, opening, closing = (_token(self.codes[each]) for each in (function, "(", ")"))
        return [name, opening, *self._bound(tokens)[0], closing]

    def write(self, setter: Any, tokens: Any) -> None:
        """It is no step to undo. The lock lasts for just one change, whatever its count says."""
        self.book.UndoManager.lock()
        try:
            setter(tokens)
        finally:
            self.book.UndoManager.unlock()

    def _suspects(self, block: Any) -> Iterator[tuple[Any, Any]]:
        """Each cell that may need a change, and the array formula that it stands for, if any."""
        corner, sheet = block.RangeAddress, block.Spreadsheet
        done: set[tuple[int, int]] = set()
        for i, row in enumerate(block.getFormulaArray(), corner.StartRow):
            for j, text in enumerate(row, corner.StartColumn):
                if (i, j) in done or not _SUSPECT.search(text):
                    continue
                cell, array = sheet.getCellByPosition(j, i), None
                if text.startswith("{"):
                    array = whole_array(cell)
                    end = array.RangeAddress
                    columns = range(j, end.EndColumn + 1)
                    done.update((r, c) for r in range(i, end.EndRow + 1) for c in columns)
                yield cell, array

    def _rewrite(self, getter: Any, setter: Any) -> None:
        tokens = getter()
        bound, _ = self._bound(tokens)
        if bound != list(tokens):
            if all(map(self._survives, tokens)):
                self.write(setter, bound)
            # Calc ignores a change to a protected array.
            self.left_skipped |= self._bound(getter())[1]

    def _survives(self, token: Any) -> bool:
        """Calc cannot take back an error in an inline array, nor 7.4 a reference to a table."""
        if getattr(token.Data, "typeName", "") == "com.sun.star.sheet.NameToken":
            return bool(token.OpCode == self.codes["name"])
        return token.Data is not None or token.OpCode != self.codes["push"]

    def _bound(self, tokens: Any) -> tuple[list[Any], set[tuple[str, int]]]:
        """The changed tokens, and the skipped arguments that Basic would take for 0."""
        codes, skipped = self.codes, set()
        result: list[Any] = []
        calls: list[_Call] = []  # One for each open bracket.
        coming, functions = _Call(), (codes["macro"], codes["external"], codes["unknown"])
        for token in tokens:
            code = token.OpCode
            if calls and code in (codes[";"], codes[")"]):
                call = calls.pop()
                argument = result[call.start :]
                if call.name and (call.place or code == codes[";"]) and self._empty(argument):
                    spaces = [each for each in argument if each.OpCode != codes["missing"]]
                    result[call.start :] = [*spaces, _token(codes["push"], "")]
                    skipped |= {(call.name, call.place)} if call.in_basic else set()
                if code == codes[";"]:
                    calls.append(call._replace(place=call.place + 1, start=len(result) + 1))
            elif code == codes["("]:
                calls.append(coming._replace(start=len(result) + 1))
                coming = _Call()
            elif code in functions and (name := _ours(token)):
                coming = _Call(name, in_basic=code == codes["macro"])
                token = token if coming.in_basic else _token(codes["macro"], name)
            result.append(token)
        return result, skipped

    def _empty(self, tokens: list[Any]) -> bool:
        gaps = (self.codes[kind] for kind in ("missing", "spaces", "whitespace"))
        return {token.OpCode for token in tokens} <= set(gaps)
