"""The names of a model: its parameters, and what each strategy sets them to."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from graphlib import CycleError, TopologicalSorter

import numpy as np

from xlmarkov import limits
from xlmarkov.cells.block import Block, Range
from xlmarkov.cells.decisions.headed import NOTES, is_note, small_table
from xlmarkov.cells.decisions.language import CLOCKS
from xlmarkov.cells.values.arithmetic import is_name
from xlmarkov.cells.values.cell import Kind, Label, as_label, quoted, tidy
from xlmarkov.cells.values.labels import States
from xlmarkov.cells.values.words import mentions, word
from xlmarkov.cells.values.written import Written, written
from xlmarkov.core.arrays import first
from xlmarkov.errors import InputError

type Settings = dict[str, Written]
_ROLES = {
    "low": frozenset(["low", "lower", "min", "minimum", "lo", "lcl"]),
    "high": frozenset(["high", "upper", "max", "maximum", "hi", "ucl"]),
    "distribution": frozenset(["distribution", "dist", "distr", "psa"]),
    "value": frozenset(["value", "base", "baseline", "basecase", "mean", "estimate", "default"]),
    "name": frozenset(["name", "parameter", "parameters", "param", "variable"]),
}
_FIXED = ("fixed", "constant", "none", "-")
_COLUMNS = ("name", "value", "low", "high", "distribution")


@dataclass(frozen=True)
class Parameter:
    name: str
    value: Written
    low: Written | None = None
    high: Written | None = None
    distribution: Written | None = None


@dataclass(frozen=True)
class Strategies:
    labels: list[Label]
    settings: list[Settings]
    block: Block | None = None
    columns: tuple[tuple[str, int], ...] = ()


ONE_STRATEGY = Strategies([""], [{}])


def read_parameters(source: Range) -> dict[str, Parameter]:
    """By their names in lower case. A row with only its first cell is a section's title."""
    if (block := small_table(source)) is None:
        return {}
    limits.require(block.name, block.shape[0], limits.NAMES, "rows", "Use fewer.")
    roles, start = _roles(block)
    found: dict[str, Parameter] = {}
    for row in range(start, block.shape[0]):
        cells = {role: written(block, row, k) for role, k in roles.items() if role != "name"}
        if not any(cells.values()):
            continue
        name = _name(block, row, roles["name"], found)
        if (value := cells.pop("value")) is None:
            raise block.not_a_number(row * block.shape[1] + roles["value"])
        if (cells.get("low") is None) != (cells.get("high") is None):
            raise value.error(f'"{name}" has only one of low and high. Give both, or neither.')
        if "distribution" in cells and word(block.values[row, roles["distribution"]]) in _FIXED:
            del cells["distribution"]
        found[name.casefold()] = Parameter(name, value, **cells)
    return found


def _roles(block: Block) -> tuple[dict[str, int], int]:
    """The column of each role, and the first row of parameters."""
    top = block.values[0].tolist()
    said = [next((r for r, words in _ROLES.items() if mentions(h, words)), None) for h in top]
    if (block.kinds[0] == Kind.NUMBER).any() or "value" not in said[1:]:
        if block.shape[1] < 2 or ((block.kinds[0] == Kind.TEXT).all() and _heads_numbers(block)):
            raise block.error(
                'head its columns "name" and "value"; then "low", "high", "distribution".'
            )
        if block.shape[1] == 3 or block.shape[1] > len(_COLUMNS):
            raise block.error(f"its columns have no headings. Head them {', '.join(_COLUMNS)}.")
        return dict(zip(_COLUMNS, range(block.shape[1]))), 0
    roles: dict[str, int] = {}
    for k, role in enumerate(said):
        if role and not is_note(top[k]) and roles.setdefault(role, k) != k:
            raise block.error(
                f"{quoted(top[roles[role]])} and {quoted(top[k])} could each be the {role}. Rename "
                "one, or leave it out."
            )
    if "value" not in roles or ("name" not in roles and said[0]):
        raise block.error('head one column "name", and one "value".')
    return {"name": 0} | roles, 1


def _heads_numbers(block: Block) -> bool:
    """Whether the first value is a word that no row defines, and so a heading."""
    cell = word(block.values[0, 1])
    return is_name(cell) and cell not in (*CLOCKS, *map(word, block.values[:, 0]))


def _name(block: Block, row: int, column: int, taken: Iterable[str]) -> str:
    cell, index = block.values[row, column], row * block.shape[1] + column
    name = tidy(cell) if isinstance(cell, str) else ""
    if block.kinds[row, column] == Kind.BLANK:
        raise block.error("a name is missing. Fill it in.", index)
    if not is_name(name):
        problem = "is no name. Use letters, digits and _, with no spaces and a letter first."
    elif name.casefold() in (*CLOCKS, "rest"):
        problem = "already has a meaning. Choose another name."
    elif name.casefold() in taken:
        problem = "is repeated; case does not matter. Keep one."
    else:
        return name
    raise block.error(f"{quoted(cell)} {problem}", index)


def read_strategies(source: Range) -> Strategies:
    block = small_table(source)
    if block is None or block.shape[0] < 2 or (block.kinds[0, 1:] == Kind.NUMBER).any():
        raise InputError(
            "strategies: it needs a heading row, then a row for each strategy: its name first, "
            "and a column for each name that it sets."
        )
    limits.require(block.name, block.shape[0] - 1, limits.STRATEGIES, "strategies", "Use fewer.")
    labels = block.part(slice(1, None), slice(1))
    if (blank := labels.kinds == Kind.BLANK).any():
        raise labels.error("a strategy's name is missing. Fill it in.", first(blank))
    labels.refuse(~np.isin(labels.kinds, (Kind.TEXT, Kind.NUMBER)), "is no name for a strategy.")
    columns: dict[str, int] = {}
    for k in range(1, block.shape[1]):
        if not (word(block.values[0, k]) in NOTES and (block.kinds[1:, k] != Kind.NUMBER).all()):
            columns[_name(block, 0, k, columns).casefold()] = k
    settings = [
        {name: cell for name, k in columns.items() if (cell := written(block, row, k))}
        for row in range(1, block.shape[0])
    ]
    last = word(block.values[-1, 0])
    if columns and not settings[-1] and re.match(r"(\*|(sources?|notes?)\b)", last):
        raise labels.error("it could be a strategy, or a note. Leave notes out.", len(settings) - 1)
    names = States.declared(labels.values[:, 0].tolist(), block.name).labels
    return Strategies(list(map(as_label, names)), settings, block, tuple(columns.items()))


def check_strategies(
    strategies: Strategies, parameters: dict[str, Parameter], cells: Iterable[Written]
) -> None:
    """A column that nothing reads, such as a misspelt one, would make the strategies alike."""
    if (block := strategies.block) is None:
        return
    used, waiting = set[str](), {name for cell in cells for name in cell.names}
    values = {name: each.value for name, each in parameters.items()}
    while waiting:
        used.add(name := waiting.pop())
        sources = (each[name] for each in (values, *strategies.settings) if name in each)
        waiting |= {other for cell in sources for other in cell.names} - used
    if word(block.values[0, 0]) in used and (block.kinds[1:, 0] == Kind.NUMBER).any():
        problem = "is a name in the model, but this column only names the strategies."
        raise block.error(f"{quoted(block.values[0, 0])} {problem} Put their names before it.", 0)
    for name, k in strategies.columns:
        if name not in used:
            close = get_close_matches(name, used, 1)
            advice = f"Did you mean {close[0]}?" if close else "Use it, or leave the column out."
            if used.issuperset(map(word, strategies.labels)):
                advice = "Transpose the table, so that each strategy has a row."
            problem = f"{quoted(block.values[0, k])} has no part in the matrix or the rewards."
            raise block.error(f"{problem} {advice}", k)
        for row, settings in enumerate(strategies.settings, 1):
            if name not in settings and name not in parameters:
                problem = f'it is blank, and no parameter gives "{name}" a value. Fill it in.'
                raise block.error(problem, row * block.shape[1] + k)


def in_order(parameters: dict[str, Parameter], settings: Settings) -> list[str]:
    """Each name after those that it needs. In its own setting, a name is the parameter."""
    needs = {name: set(each.value.names) for name, each in parameters.items()}
    for name, cell in settings.items():
        own = needs.get(name, {name}) if name in cell.names else set()
        needs[name] = (cell.names.keys() - {name}) | own
    try:
        order = TopologicalSorter({name: sorted(each) for name, each in needs.items()})
        return [name for name in order.static_order() if name in needs]
    except CycleError as error:
        circle = error.args[1][::-1]
        blamed = next((settings[n] for n in circle if n in settings), None)
        raise (blamed or parameters[circle[0]].value).error(
            f"the names are circular: {' needs '.join(circle)}. Give one of them its own value."
        ) from None
