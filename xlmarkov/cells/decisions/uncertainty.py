"""How a model's parameters vary: between their limits, or by their distributions."""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xlmarkov.cells.decisions.definitions import Parameter, in_order
from xlmarkov.cells.decisions.model import Model, Variation
from xlmarkov.cells.values.scalars import Bounds
from xlmarkov.cells.values.written import Written
from xlmarkov.core import expressions as op
from xlmarkov.core.arrays import Floats, ints
from xlmarkov.core.decisions import evaluation
from xlmarkov.core.decisions.distributions import DIRICHLET, FAMILIES, Uncertain
from xlmarkov.errors import InputError

_FAR_TAIL = 1e-6


class Ranges(NamedTuple):
    """The parameters with limits. Case 0 is the base; 2k + 1 and 2k + 2 are the kth's limits."""

    names: list[str]
    limits: Floats
    vary: Variation
    inputs: Floats


class _Stated(NamedTuple):
    """A distribution as it is written: `gamma(5294, 1487)`, `dirichlet(well, 12)` or `beta`."""

    family: str
    arguments: list[Written]
    group: str = ""


def read_ranges(model: Model) -> Ranges:
    """A member of a Dirichlet group takes the others with it, so that their sum stays."""
    parser = model.parser
    ranged = {name: each for name, each in model.parameters.items() if each.low}
    if not ranged:
        raise InputError('parameters: none has limits. Add columns "low" and "high".')
    cells = [cell for each in ranged.values() for cell in (each.low, each.high, each.value)]
    low, high, value = _numbers(model, list(filter(None, cells))).reshape(-1, 3).T
    for each, a, b, x in zip(ranged.values(), low, high, value):
        if not min(a, b) - 1e-9 * abs(x) <= x <= max(a, b) + 1e-9 * abs(x):
            raise each.value.error(
                f'"{each.name}" is {x:.6g}, not between its limits of {a:.6g} and {b:.6g}. '
                "Give them in its own units."
            )
    groups = {
        n: _stated(p.distribution).group for n, p in model.parameters.items() if p.distribution
    }
    which, limit, names = parser.input(0), parser.input(1), list(ranged)

    def vary(name: str, node: int) -> int:
        usual = node
        for k, other in enumerate(names):
            if other == name:
                varied = limit
            elif groups.get(name) and groups.get(name) == groups.get(other) and value[k] < 1:
                share = parser.divided(parser.one_minus(limit), parser.number(1 - value[k]))
                varied = parser.apply(op.MULTIPLY, usual, share)
            else:
                continue
            node = parser.either(
                parser.apply(evaluation.EQUAL, which, parser.number(k)), varied, node
            )
        return node

    ends = np.column_stack([low, high])
    inputs = np.array([np.arange(-1, ends.size) // 2, [0, *ends.ravel()]], float)
    return Ranges([each.name for each in ranged.values()], ends, vary, inputs)


def read_distributions(model: Model) -> tuple[list[str], list[Uncertain]]:
    """The names of the parameters that are drawn, in lower case, and their distributions."""
    drawn = {n: (p, _stated(p.distribution)) for n, p in model.parameters.items() if p.distribution}
    if not drawn:
        raise InputError('parameters: none has a distribution. Add a column "distribution".')
    _refuse_uncertain_arguments(model, drawn)
    cells = [
        cell
        for each, stated in drawn.values()
        for cell in (each.value, *(stated.arguments or _limits(each, stated.family)))
    ]
    numbers = iter(_numbers(model, cells).tolist())
    found: dict[tuple[str, str], Uncertain] = {}
    values = []
    for k, (name, (each, stated)) in enumerate(drawn.items()):
        values.append(next(numbers))
        arguments = _arguments(each, stated, [next(numbers) for _ in range(2 - bool(stated.group))])
        _refuse_mean_and_se(each, stated, arguments, values[-1])
        key = (stated.group or name, stated.family)
        *_, earlier, members = found.get(key, Uncertain(*key, (), ()))
        found[key] = Uncertain(*key, (*earlier, *arguments), (*members, k))
    parameters = [each for each, _ in drawn.values()]
    for uncertain in found.values():
        _check_values(uncertain, parameters, values)
    return list(drawn), list(found.values())


def _stated(cell: Written) -> _Stated:
    family, *rest = cell.tokens or [""]
    if family.casefold() == "log" and "normal" in map(str.casefold, rest[:2]):
        family, rest = "lognormal", rest[1 + (rest[0] == "-") :]
    if (family := family.casefold()) not in (*FAMILIES, DIRICHLET):
        raise cell.error(
            f"{cell.shown} is no distribution. Use {', '.join(FAMILIES)} or {DIRICHLET}; or leave "
            "it blank."
        )
    if not rest and family != DIRICHLET:
        return _Stated(family, [])
    depths = np.cumsum([(token == "(") - (token == ")") for token in rest])
    commas = [k for k, token in enumerate(rest) if token in ",;" and depths[k] == 1]
    if len(commas) != 1 or rest[0] != "(" or depths[-1] or not depths[:-1].all():
        arguments = "group, count" if family == DIRICHLET else FAMILIES[family].arguments
        raise cell.error(f"{cell.shown} cannot be read. Write {family}({arguments}).")
    one, other = rest[1 : commas[0]], rest[commas[0] + 1 : -1]
    if family == DIRICHLET:
        group = "".join(one).strip("\"'").casefold() or DIRICHLET
        return _Stated(family, [cell.with_tokens(other)], group)
    return _Stated(family, [cell.with_tokens(one), cell.with_tokens(other)])


def _limits(parameter: Parameter, family: str) -> list[Written]:
    if parameter.low and parameter.high:
        return [parameter.low, parameter.high]
    raise (parameter.distribution or parameter.value).error(
        f'"{parameter.name}" has no low and high to fit it to. Give them, or write '
        f"{family}({FAMILIES[family].arguments})."
    )


def _arguments(parameter: Parameter, stated: _Stated, given: list[float]) -> tuple[float, ...]:
    cell = parameter.distribution or parameter.value
    if stated.group:
        if not 0 <= given[0] < 1e100:
            raise cell.error(f"{cell.shown} needs a count of 0 or more.")
        return tuple(given)
    family = FAMILIES[stated.family]
    if stated.arguments:
        if not family.valid(*given):
            raise cell.error(
                f"{cell.shown} is {stated.family}({family.arguments}), and needs "
                f"{family.requirement}."
            )
        return tuple(given)
    (low, high), (least, most) = sorted(given), family.support
    with contextlib.suppress(ValueError):  # No root: the limits are too near, or too far apart.
        if least < low < high < most and family.valid(*(fitted := family.fitted(low, high))):
            return fitted
    raise cell.error(
        f"no {stated.family} distribution has 95% limits of {low:.6g} and {high:.6g}. They must "
        f"differ, and lie {Bounds(least, most, strict=True)}."
        if least == 0
        else "its low and high are the same. Widen them, or clear this cell."
    )


def _refuse_mean_and_se(
    parameter: Parameter, stated: _Stated, arguments: tuple[float, ...], value: float
) -> None:
    """The arguments of gamma and normal, given to another family, or an se as a share."""
    if len(stated.arguments) < 2:
        return
    (mean, se), cell = arguments, stated.arguments[0]
    # With both arguments so small, a beta has nearly all its draws at 0 and 1.
    odd = stated.family == "lognormal" or (stated.family == "beta" and se < 0.5)
    if odd and abs(mean - value) <= 0.01 * value:
        form = FAMILIES[stated.family].arguments
        raise cell.error(
            f"{cell.shown} looks like a mean and an se, but is read as {stated.family}({form}). "
            f"Give 95% limits as low and high, and write only {stated.family}."
        )
    share = stated.arguments[1].tokens
    if (
        stated.family in ("gamma", "normal")
        and abs(mean) > 1
        and share[1:] == []
        and "%" in share[0]
    ):
        raise cell.error(
            f"{cell.shown} could mean a share of the mean. Write {share[0]} * {mean:g}."
        )


def _check_values(uncertain: Uncertain, parameters: list[Parameter], values: list[float]) -> None:
    """A value far out in its own distribution shows arguments in another convention."""
    first = parameters[uncertain.members[0]]
    cell, group = first.distribution or first.value, uncertain.family == DIRICHLET
    total = sum(values[k] for k in uncertain.members)
    if group and (abs(total - 1) > 0.01 or not any(uncertain.arguments)):
        raise cell.error(
            f"the values in its group add up to {total:.6g}, not 1, or it has no counts. List "
            "every outcome in the group, staying included."
        )
    for k, (low, high) in zip(uncertain.members, uncertain.quantiles(_FAR_TAIL)):
        slack = 1e-3 * (high - low) + 1e-9 * abs(values[k])
        if not (low - slack <= values[k] <= high + slack and slack < np.inf):
            cell, usual = parameters[k].distribution or cell, uncertain.quantiles(0.025)
            low, high = usual[uncertain.members.index(k)]
            form = "group, count" if group else FAMILIES[uncertain.family].arguments
            raise cell.error(
                f"{cell.shown} draws mostly from {low:.4g} to {high:.4g}, far from the value "
                f"{values[k]:.6g}. Mend one of them: it is read as {uncertain.family}({form})."
            )


def _refuse_uncertain_arguments(model: Model, drawn: dict[str, tuple[Parameter, _Stated]]) -> None:
    """They would be held at their values, where a user could expect them to be drawn."""
    sources: dict[str, set[str]] = {}
    for name in in_order(model.parameters, {}):
        needed = (sources.get(other, set()) for other in model.parameters[name].value.names)
        sources[name] = {name} if name in drawn else set().union(*needed)
    for name, (_, stated) in drawn.items():
        for cell in stated.arguments:
            if others := set().union(*(sources.get(each, ()) for each in cell.names)) - {name}:
                raise cell.error(
                    f'{cell.shown} depends on "{min(others)}", which is drawn too. Give it fixed '
                    "numbers; to link two parameters, make the value of one an expression."
                )


def _numbers(model: Model, cells: Sequence[Written]) -> Floats:
    """At the parameters' own values, with no strategy."""
    parser, given = model.parser, model.parameters
    needed = {name for cell in cells for name in cell.names}
    scope = dict(parser.clocks)
    order = in_order(given, {})
    for name in reversed(order):
        needed |= given[name].value.names.keys() if name in needed else set()
    for name in filter(needed.__contains__, order):
        scope[name] = parser.read(given[name].value, scope)
    nodes = ints([parser.read(cell, scope) for cell in cells])
    schedule, nodes = evaluation.scheduled(parser.nodes, model.lookups.tables, nodes)
    numbers = evaluation.first_values(schedule, np.zeros(1))[schedule.slots[nodes]]
    for cell, varies, number in zip(cells, schedule.varies[nodes], numbers):
        if varies:
            raise cell.error(
                f"{cell.shown} changes with the cycle or the stay, so it cannot be varied. "
                "Multiply it by a parameter of 1, and vary that."
            )
        if not np.isfinite(number):
            raise cell.error(f"{cell.shown} has no finite value. Mend it.")
    return numbers
