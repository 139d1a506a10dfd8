"""The expressions of a cohort model: arithmetic, comparisons, conditions and table look-ups."""

import math
import re
from collections.abc import Mapping
from difflib import get_close_matches
from functools import reduce

from xlmarkov.cells.decisions.lookups import Lookups
from xlmarkov.cells.values.arithmetic import FUNCTIONS, Parser
from xlmarkov.cells.values.written import Written
from xlmarkov.core import expressions
from xlmarkov.core.decisions import evaluation as op
from xlmarkov.errors import InputError

CLOCKS = ("cycle", "stay")
_COMPARISONS = ("<", "<=", ">", ">=", "=", "==", "<>", "!=")
_OF_ONE = {"prob": op.PROB, "rate": op.RATE, "floor": op.FLOOR, "int": op.FLOOR}
_ARITY = {"if": 3, "mod": 2, "log10": 1}
_OF_MANY = {"min": op.MIN, "max": op.MAX, "and": op.MIN, "or": op.MAX}
_FUNCTIONS = (*_ARITY, *_OF_MANY, *_OF_ONE, *FUNCTIONS)
_TIGHT_COMMA = re.compile(r"(?<![\w.])\d+,\d")
_USUAL = {
    "model_time": "cycle", "markov_cycle": "cycle", "state_time": "stay", "state_cycle": "stay",
    "ifelse": "if", "rate_to_prob": "prob", "pmin": "min", "pmax": "max",
}  # fmt: skip


class ModelParser(Parser):
    """A name stands for the node that its scope gives it."""

    def __init__(self, lookups: Lookups) -> None:
        super().__init__()
        self.lookups, self.zero, self.one = lookups, self.number(0.0), self.number(1.0)
        self.clocks = dict(zip(CLOCKS, map(self.node, (op.CYCLE, op.STAY))))
        self._scope: Mapping[str, int] = {}
        self._read: dict[tuple[object, ...], int] = {}
        self._text = ""

    def read(self, cell: Written, scope: Mapping[str, int]) -> int:
        if cell.number is not None:
            return self.number(cell.number)
        for name, spelling in cell.names.items():
            if name not in scope:
                raise cell.error(_unknown(spelling, scope, self.lookups))
        key = (*cell.tokens, *(scope[name] for name in cell.names))
        if key not in self._read:
            self._scope, self._text = scope, cell.block.values.flat[cell.index]
            try:
                self._read[key] = self.parsed(cell.tokens)
            except InputError:
                raise
            except ValueError as error:
                raise cell.error(f"{cell.shown} cannot be read: {error}.") from None
        return self._read[key]

    def input(self, row: int) -> int:
        return self.node(expressions.PARAMETER, row)

    def apply(self, operation: int, a: int, b: int | None = None, constant: float = 0.0) -> int:
        if operation == expressions.ADD and b is not None and self.zero in (a, b):
            return a + b - self.zero
        return self.node(operation, a, a if b is None else b, constant)

    def total(self, nodes: list[int]) -> int:
        return reduce(lambda a, b: self.apply(expressions.ADD, a, b), nodes, self.zero)

    def one_minus(self, node: int) -> int:
        return self.apply(expressions.SUBTRACT, self.one, node)

    def either(self, condition: int, yes: int, no: int) -> int:
        if yes == no:
            return yes
        branches = ((condition, yes), (self.apply(op.EQUAL, condition, self.zero), no))
        return self.total([self.apply(op.WHEN, *each) for each in branches if each[1] != self.zero])

    def expression(self, depth: int) -> int:
        left = super().expression(depth)
        if (sign := self.tokens[-1]) not in _COMPARISONS:
            return left
        self.tokens.pop()
        right = super().expression(depth)
        if self.tokens[-1] in _COMPARISONS:
            raise ValueError("comparisons cannot be chained. Write and(1 < stay, stay < 5)")
        if sign in ("=", "==", "<>", "!="):
            node = self.apply(op.EQUAL, left, right)
        else:
            node = self.apply(op.LESS, *((left, right) if sign in ("<", ">=") else (right, left)))
        return node if sign in ("<", ">", "=", "==") else self.one_minus(node)

    def expect(self, token: str) -> None:
        if self.tokens[-1] == ",":
            raise ValueError("a comma is out of place. Write 0.5 and 1000, not 0,5 and 1,000")
        super().expect(token)

    def divided(self, a: int, b: int) -> int:
        return self.apply(op.DIVIDE, a, b)

    def raised(self, base: int, exponent: int) -> int:
        return self.apply(op.RAISE, base, exponent)

    def named(self, token: str) -> int:
        return self._scope[token.casefold()]

    def called(self, token: str, depth: int) -> int:
        name, given = token.casefold(), self._arguments(depth)
        if name in self.lookups.columns and name in _FUNCTIONS:
            raise ValueError(f'"{token}" is a function, and a column of tables. Rename the column')
        if name not in _FUNCTIONS and name not in self.lookups.columns:
            close = _closest(name, [*self.lookups.columns, *_FUNCTIONS])
            hint = f". Did you mean {close}? Mend it" if close else ""
            if name in self._scope:
                hint = ". To multiply, write * before the bracket"
            raise ValueError(f'"{token}" is no function, and no column of tables{hint}')
        if name in _OF_MANY:
            return self._of_many(name, given)
        if len(given) != (wanted := _ARITY.get(name, 1)):
            raise ValueError(f"{name} takes {wanted} value{'s' * (wanted > 1)}, not {len(given)}")
        if name == "if":
            return self.either(*given)
        if name == "mod":
            whole = self.apply(op.FLOOR, self.divided(*given))
            return self.apply(
                expressions.SUBTRACT, given[0], self.apply(expressions.MULTIPLY, whole, given[1])
            )
        if name == "log10":
            return self.divided(self.function("log", given[0]), self.number(math.log(10)))
        if name in _OF_ONE:
            return self.apply(_OF_ONE[name], given[0])
        if name in FUNCTIONS:
            return self.function(name, given[0])
        return self.apply(op.LOOKUP, given[0], constant=self.lookups.number(name))

    def _arguments(self, depth: int) -> list[int]:
        self.expect("(")
        given = [self.expression(depth)]
        while self.tokens[-1] in (",", ";"):
            self.tokens.pop()
            given.append(self.expression(depth))
        self.expect(")")
        return given

    def _of_many(self, name: str, given: list[int]) -> int:
        if len(given) < 2:
            raise ValueError(f"{name} takes two or more values")
        if len(given) > 2 and ";" not in self._text and _TIGHT_COMMA.search(self._text):
            raise ValueError(
                "a comma could be part of a number. Put a space after each that is not"
            )
        if name in ("and", "or"):
            given = [self.either(each, self.one, self.zero) for each in given]
        return reduce(lambda a, b: self.apply(_OF_MANY[name], a, b), given)


def _closest(name: str, known: list[str]) -> str:
    return _USUAL.get(name) or next(iter(get_close_matches(name, known, 1)), "")


def _unknown(spelling: str, scope: Mapping[str, int], lookups: Lookups) -> str:
    name = spelling.casefold()
    if name == "rest":
        return '"rest" stands alone, in one cell of a row of the matrix. Mend this cell.'
    if name in lookups.columns:
        return f'"{spelling}" is a column of tables. Give its key, like {spelling}(cycle).'
    close = _closest(name, list(scope))
    return (
        f'the name "{spelling[:30]}" is unknown. {f"Did you mean {close}? " * bool(close)}'
        "Mend the cell. Or give it a value in `parameters`."
    )
