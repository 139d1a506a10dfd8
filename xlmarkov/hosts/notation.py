"""Reads a formula typed in a notebook, in which names are variables. Nothing is executed."""

import re
from collections.abc import Mapping
from typing import Any

from xlmarkov import limits
from xlmarkov.cells.frames import is_pandas
from xlmarkov.cells.records.columns import listed
from xlmarkov.cells.values.cell import quoted
from xlmarkov.cells.values.scalars import Bounds, read_number
from xlmarkov.errors import InputError
from xlmarkov.formulas.catalogue import lookup

_TOKEN = re.compile(
    r"""\s*("(?:[^"]|"")*"|'[^']*'|[+-]?[0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]+)?%?|\w+|\S)"""
)


def calculate(text: str, variables: Mapping[str, Any]) -> Any:
    """The value of a formula such as `=MC_POWER(MC_MLE(days, order=1), 1/12)`."""
    reader = _Reader(text.strip().removeprefix("="), variables)
    value = reader.value(0)
    reader.expect("")
    return value


def arguments(text: str, variables: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """Values and keywords, with spaces or commas between them: `log ids=customer steps=12`."""
    reader, ordered, named = _Reader(text, variables), list[Any](), dict[str, Any]()
    while reader.tokens[-1]:
        reader.argument(ordered, named, 0)
        reader.take(",")
    return ordered, named


class _Reader:
    def __init__(self, text: str, variables: Mapping[str, Any]) -> None:
        self.tokens, self.variables = ["", "", "", *reversed(_TOKEN.findall(text))], variables

    def take(self, *wanted: str) -> bool:
        return self.tokens[-1] in wanted and self.tokens.pop() is not None

    def expect(self, token: str) -> None:
        if not self.take(token):
            raise self.misplaced(self.tokens[-1])

    def misplaced(self, token: str) -> InputError:
        problem = f'"{token[:30]}" is out of place' if token else "it stops short"
        return InputError(f"formula: {problem}. Write it like =MC_STATIONARY(MC_MLE(days)).")

    def value(self, depth: int) -> Any:
        limits.require("formula", depth, limits.NESTING, "levels of nesting", "Use variables.")
        if not (token := self.tokens[-1]):
            raise self.misplaced(token)
        self.tokens.pop()
        if len(token) > 1 and token[0] in "\"'":
            return token[1:-1].replace('""', '"')
        if token == "[":
            return self.listed(depth + 1)
        if token == "{":
            return self.array(depth + 1)
        if re.match(r"[+-]?\.?[0-9]", token):
            return self.number(token)
        if not token.isidentifier():
            raise self.misplaced(token)
        if self.take("("):
            return self.call(token, depth + 1)
        if token == "None":
            return None
        if token.upper() in ("TRUE", "FALSE"):
            return token.upper() == "TRUE"
        if token not in self.variables:
            raise InputError(f'formula: there is no variable "{token}". Put text in quotes.')
        return self.picked(self.variables[token], token, depth + 1)

    def picked(self, value: Any, name: str, depth: int) -> Any:
        """A variable's columns: `df.x`, `df["x"]` or `df[["x", "y"]]`. No attribute is called."""
        while (opening := self.tokens[-1]) in (".", "["):
            self.tokens.pop()
            key = self.tokens.pop() if opening == "." else self.value(depth)
            if opening == "[":
                self.expect("]")
            if self.tokens[-1] == "(":
                raise self.misplaced("(")
            value = _column(value, key, name)
        return value

    def number(self, token: str) -> float:
        value = read_number(token, "formula")
        if self.take("/"):
            return value / read_number(self.tokens.pop(), "formula", Bounds(0, strict=True))
        return value

    def array(self, depth: int) -> list[list[Any]]:
        rows = [[self.value(depth)]]
        while not self.take("}"):
            if self.take(";"):
                rows.append([])
            else:
                self.expect(",")
            rows[-1].append(self.value(depth))
        return rows

    def listed(self, depth: int) -> list[Any]:
        values = [self.value(depth)]
        while not self.take("]"):
            self.expect(",")
            values.append(self.value(depth))
        return values

    def argument(self, ordered: list[Any], named: dict[str, Any], depth: int) -> None:
        if self.tokens[-2] != "=":
            return ordered.append(None if self.tokens[-1] in (",", ";") else self.value(depth))
        keyword, _, word = self.tokens.pop().lower(), self.tokens.pop(), self.tokens[-1]
        # After a keyword, a word that names no variable is a heading or a choice.
        known = word in self.variables or word.upper() in ("TRUE", "FALSE", "NONE")
        bare = word.isidentifier() and not known and self.tokens[-2] not in ("(", "[", ".")
        named[keyword] = self.tokens.pop() if bare else self.value(depth)
        return None

    def call(self, name: str, depth: int) -> Any:
        formula, ordered, named = lookup(name), list[Any](), dict[str, Any]()
        while not self.take(")"):
            self.argument(ordered, named, depth)
            if self.tokens[-1] != ")" and not self.take(";"):
                self.expect(",")
        return formula(*ordered, **named)


def _column(table: Any, key: Any, name: str) -> Any:
    if isinstance(key, float) and key.is_integer():
        key = int(key)
    try:
        return table[key]
    except LookupError, TypeError, ValueError:
        if is_pandas(table) and key == "index":
            return table.index
        headings = list(table.columns) if is_pandas(table) and table.ndim == 2 else []
        known = f"Its columns are {listed(headings)}." if headings else "Pick it in Python first."
        raise InputError(f"formula: {name} has no column {quoted(key)}. {known}") from None
