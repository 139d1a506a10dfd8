"""Reads a formula typed in a notebook, in which names are variables. Nothing is executed."""

import re
from collections.abc import Mapping
from typing import Any

from xlmarkov import limits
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


class _Reader:
    def __init__(self, text: str, variables: Mapping[str, Any]) -> None:
        self.tokens, self.variables = ["", "", *reversed(_TOKEN.findall(text))], variables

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
        token = self.tokens.pop()
        if len(token) > 1 and token[0] in "\"'":
            return token[1:-1].replace('""', '"')
        if token == "{":
            return self.array(depth + 1)
        if re.match(r"[+-]?\.?[0-9]", token):
            return self.number(token)
        if not token.isidentifier():
            raise self.misplaced(token)
        if self.take("("):
            return self.call(token, depth + 1)
        if token.upper() in ("TRUE", "FALSE"):
            return token.upper() == "TRUE"
        if token not in self.variables:
            raise InputError(f'formula: there is no variable "{token}". Put text in quotes.')
        return self.variables[token]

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

    def call(self, name: str, depth: int) -> Any:
        formula, ordered, named = lookup(name), [], {}
        while not self.take(")"):
            if self.tokens[-2] == "=":
                keyword, _ = self.tokens.pop(), self.tokens.pop()
                named[keyword.lower()] = self.value(depth)
            else:
                ordered.append(None if self.tokens[-1] in (",", ";") else self.value(depth))
            if self.tokens[-1] != ")" and not self.take(";"):
                self.expect(",")
        return formula(*ordered, **named)
