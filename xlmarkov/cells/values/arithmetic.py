"""Parses arithmetic expressions, such as 1-p and q^2, into programs. Nothing is executed."""

import math
import re

import numpy as np

from xlmarkov import limits
from xlmarkov.cells.values.cell import tidy
from xlmarkov.core import expressions as op
from xlmarkov.core.arrays import floats, ints

_TOKEN = re.compile(r"\s*((?:[0-9]*\.)?[0-9]+(?:[eE][+-]?[0-9]+)?%?|[^\W\d][\w.]*|[<>=!]=|<>|\S)")
_SIGNS = str.maketrans("\u2212\u2013\u00d7\u00b7\u00f7", "--**/") | str.maketrans(
    {"\u2264": "<=", "\u2265": ">=", "\u2260": "<>"}
)
_DECIMAL_COMMA = re.compile(r"(?<![\w.])(\d+),(?=\d)")
_CALL, _THOUSANDS = re.compile(r"\w\s*\("), re.compile(r"(?<![\w.])[1-9]\d{0,2},\d{3}\b")
_NAME, _NUMBER = re.compile(r"[^\W\d][\w.]*"), re.compile(r"\.?[0-9]")
FUNCTIONS = ("exp", "log", "ln", "sqrt")


def is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text))


def tokens_of(text: str) -> list[str]:
    text = tidy(text).translate(_SIGNS).removeprefix("=")
    if len(text) > limits.EXPRESSION_LENGTH:
        raise ValueError(f"it is longer than {limits.EXPRESSION_LENGTH} characters")
    # Where semicolons separate arguments, or nothing does, a comma is decimal.
    if ";" in text or ("," in text and not _CALL.search(text) and not _THOUSANDS.search(text)):
        text = _DECIMAL_COMMA.sub(r"\1.", text)
    return _TOKEN.findall(text)


class Parser:
    """Builds one program from many expressions, sharing their common parts.

    Its programs can be differentiated, and each name in them is a free parameter.
    """

    def __init__(self) -> None:
        self.nodes: list[tuple[int, int, int, float]] = []
        self.numbering: dict[tuple[int, int, int, float], int] = {}
        self.names: dict[str, str] = {}
        self.tokens: list[str] = []

    def node(self, operation: int, a: int = 0, b: int = 0, constant: float = 0.0) -> int:
        key = (operation, a, b, constant)
        if key not in self.numbering:
            self.numbering[key] = len(self.nodes)
            self.nodes.append(key)
        return self.numbering[key]

    def number(self, value: float) -> int:
        if not math.isfinite(value):
            raise ValueError("part of it has no finite value")
        return self.node(op.CONSTANT, constant=value)

    def constant_of(self, node: int) -> float | None:
        return self.nodes[node][3] if self.nodes[node][0] == op.CONSTANT else None

    def apply(self, operation: int, a: int, b: int | None = None, constant: float = 0.0) -> int:
        x, y = self.constant_of(a), self.constant_of(a if b is None else b)
        if x is not None and y is not None:
            nodes = [(op.CONSTANT, 0, 0, x), (op.CONSTANT, 0, 0, y), (operation, 0, 1, constant)]
            return self.number(float(op.values_at(_program(nodes, []), np.empty(0))[2]))
        if operation == op.MULTIPLY and 0 in (x, y):
            return self.number(0.0)
        if operation == op.POWER and constant in (0, 1):
            return a if constant else self.number(1.0)
        return self.node(operation, a, a if b is None else b, constant)

    def program(self, outputs: object) -> op.Program:
        return _program(self.nodes, outputs)

    def parse(self, text: str) -> int:
        return self.parsed(tokens_of(text))

    def parsed(self, tokens: list[str]) -> int:
        self.tokens = ["", *reversed(tokens)]
        node = self.expression(0)
        self.expect("")
        return node

    def expect(self, token: str) -> None:
        if (found := self.tokens.pop()) != token:
            raise ValueError(f'"{found}" is out of place' if found else "a bracket is not closed")

    def expression(self, depth: int) -> int:
        node = self.product(depth)
        while self.tokens[-1] in ("+", "-"):
            operation = op.ADD if self.tokens.pop() == "+" else op.SUBTRACT
            node = self.apply(operation, node, self.product(depth))
        return node

    def product(self, depth: int) -> int:
        node = self.power(depth)
        while self.tokens[-1] in ("*", "/"):
            times, factor = self.tokens.pop() == "*", self.power(depth)
            node = self.apply(op.MULTIPLY, node, factor) if times else self.divided(node, factor)
        return node

    def power(self, depth: int) -> int:
        if depth > limits.NESTING:
            raise ValueError(f"it nests more than {limits.NESTING} deep")
        if self.tokens[-1] in ("+", "-"):
            sign = self.number(1.0 if self.tokens.pop() == "+" else -1.0)
            return self.apply(op.MULTIPLY, sign, self.power(depth + 1))
        base = self.atom(depth + 1)
        if self.tokens[-1] != "^":
            return base
        self.tokens.pop()
        return self.raised(base, self.power(depth + 1))

    def atom(self, depth: int) -> int:
        token = self.tokens.pop()
        if token == "(":
            node = self.expression(depth)
            self.expect(")")
            return node
        if _NUMBER.match(token):
            return self.number(float(token.rstrip("%")) / 100 ** token.endswith("%"))
        if not is_name(token):
            raise ValueError(f'"{token}" is out of place' if token else "it stops short")
        return self.called(token, depth) if self.tokens[-1] == "(" else self.named(token)

    def divided(self, a: int, b: int) -> int:
        return self.apply(op.MULTIPLY, a, self.apply(op.POWER, b, constant=-1.0))

    def raised(self, base: int, exponent: int) -> int:
        if (constant := self.constant_of(exponent)) is not None:
            return self.apply(op.POWER, base, constant=constant)
        return self.apply(op.EXP, self.apply(op.MULTIPLY, exponent, self.apply(op.LOG, base)))

    def named(self, token: str) -> int:
        self.names.setdefault(token.casefold(), token)
        return self.node(op.PARAMETER, list(self.names).index(token.casefold()))

    def called(self, token: str, depth: int) -> int:
        if (name := token.casefold()) not in FUNCTIONS:
            raise ValueError(f'"{token}" is not a function')
        return self.function(name, self.atom(depth))

    def function(self, name: str, argument: int) -> int:
        if name == "sqrt":
            return self.raised(argument, self.number(0.5))
        return self.apply(op.EXP if name == "exp" else op.LOG, argument)


def _program(nodes: list[tuple[int, int, int, float]], outputs: object) -> op.Program:
    table = np.array(nodes)
    return op.Program(ints(table[:, 0]), ints(table[:, 1:3]), floats(table[:, 3]), ints(outputs))
