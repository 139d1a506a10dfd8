"""A stored formula as a tree, with the prefixes of add-ins and of newer functions taken off."""

import functools
import re
from typing import Any, NamedTuple

import formualizer

from xlmarkov.formulas import CATALOGUE
from xlmarkov.hosts.engine.areas import shifted
from xlmarkov.hosts.engine.values import Doubt

type Node = dict[str, Any]

TEXT_MARK = "t"  # The parser gives the text "#N/A" and the error #N/A alike.
_ADD_IN = re.compile(r"(?:.*[!.]|_XLDUDF_[^_]+_)?(\w+)", re.DOTALL)
_FAMILIES = tuple({name.partition("_")[0] + "_" for name in CATALOGUE})


class Parsed(NamedTuple):
    text: str
    tree: Node | None
    references: list[str]
    ours: bool
    """Whether it calls an xlmarkov formula, even a misspelt one."""

    @property
    def root(self) -> Node:
        if self.tree is None:
            raise Doubt(f"the embedded engine cannot read {self.text[:60]}")
        return self.tree


@functools.lru_cache(1024)
def parse(stored: str, down: int = 0, across: int = 0) -> Parsed:
    """The formula, copied `down` and `across`. One that cannot be read has no tree."""
    shown, marked, references, ours = ["="], ["="], [], False
    try:
        for token in filter(None, formualizer.tokenize(f"={stored}")):
            text, kind = token.value, str(token.subtype)
            if kind == "Range":
                references.append(text := shifted(text, down, across) if down or across else text)
            elif kind == "Open" and str(token.token_type) == "Func":
                text = _function_name(text[:-1].upper()) + "("
                ours |= text.startswith(_FAMILIES)
            shown.append(text)
            marked.append(f'"{TEXT_MARK}{text[1:]}' if kind == "Text" else text)
        tree = formualizer.parse("".join(marked)).to_dict()
    except formualizer.TokenizerError, formualizer.ParserError:
        ours = any(family in stored.upper() for family in _FAMILIES)
        return Parsed(f"={stored}", None, references, ours)
    return Parsed("".join(shown), tree, references, ours)


def _function_name(stored: str) -> str:
    bare = _ADD_IN.fullmatch(stored)
    if bare and bare[1].startswith(_FAMILIES):
        return bare[1]
    return re.sub(r"_XL(FN|WS)\.", "", stored)
