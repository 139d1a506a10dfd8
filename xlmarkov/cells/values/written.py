"""A cell that holds a number or an expression, and knows its place."""

import re
from dataclasses import dataclass, field

from xlmarkov.cells.block import Block
from xlmarkov.cells.values.arithmetic import is_name, tokens_of
from xlmarkov.cells.values.cell import Doubtful, Kind, comma_style, parse_number, quoted, tidy
from xlmarkov.errors import InputError

_ACCOUNTING = re.compile(r"[$£€]? ?\( ?[$£€]?[\d., ]+[%€]? ?\)")
_POINTED = re.compile(r"(?<![\w.])[1-9]\d{0,2}\.\d{3}\b")


@dataclass(frozen=True, eq=False)
class Written:
    block: Block
    index: int
    number: float | None = None
    tokens: list[str] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)
    """Those that it uses as values, in lower case, with their spellings."""

    @property
    def shown(self) -> str:
        return quoted(self.block.values.flat[self.index])

    def error(self, problem: str) -> InputError:
        return self.block.error(problem, self.index)

    def with_tokens(self, tokens: list[str]) -> Written:
        pairs = zip(tokens, [*tokens[1:], ""])
        names = {
            token.casefold(): token for token, after in pairs if after != "(" and is_name(token)
        }
        return Written(self.block, self.index, None, tokens, names)


def written(block: Block, row: int, column: int) -> Written | None:
    """None for a blank."""
    kind, index = int(block.kinds[row, column]), int(row * block.shape[1] + column)
    if kind == Kind.BLANK:
        return None
    if kind == Kind.NUMBER:
        return Written(block, index, float(block.loose_numbers[row, column]))
    cell = block.values[row, column]
    if kind != Kind.TEXT or not isinstance(cell, str) or is_unclear_number(cell):
        raise block.not_a_number(index)
    if _ACCOUNTING.fullmatch(tidy(cell)):
        raise block.error(f"{quoted(cell)} could be negative. Write it with no brackets.", index)
    if _POINTED.search(cell) and (";" in cell or _has_decimal_commas(block)):
        problem = "could have a decimal point or a thousands separator. Leave out the separator."
        raise block.error(f"{quoted(cell)} {problem}", index)
    try:
        return Written(block, index).with_tokens(tokens_of(cell))
    except ValueError as error:
        raise block.error(f"{quoted(cell)} cannot be read: {error}.", index) from None


def _has_decimal_commas(block: Block) -> bool:
    texts = [cell for cell in (block.sheet or block).values.flat if isinstance(cell, str)]
    return bool(comma_style(texts)) or any(type(cell) is Doubtful for cell in texts)


def is_unclear_number(text: str) -> bool:
    """Such as `1,234`, where no other cell says what its comma means."""
    return not text[:1].isalpha() and parse_number(tidy(text), True) is not None
