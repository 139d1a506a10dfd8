"""The catalogue: each formula is declared once, as a decorated, typed function.

The signature gives each argument's kind, help and default. Hosts and reference pages read the
declaration, and `evaluate` is the one way in for all of them.
"""

import collections
import difflib
import functools
import inspect
import sys
import textwrap
import typing
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from xlmarkov.cells.block import InnerError, Range, as_range
from xlmarkov.cells.reading import noting
from xlmarkov.cells.results.result import Number, Table
from xlmarkov.cells.values import scalars
from xlmarkov.cells.values.cell import Rows, spelled
from xlmarkov.cells.values.naming import split_named
from xlmarkov.cells.values.scalars import Bounds
from xlmarkov.charts.declared import Charts
from xlmarkov.core import progress
from xlmarkov.errors import InputError
from xlmarkov.formulas.advice import worded

type Kind = Literal["range", "number", "whole number", "switch", "choice", "text"]
_KINDS: dict[Any, Kind] = {
    Range: "range", float: "number", int: "whole number", bool: "switch", str: "text",
}  # fmt: skip
MAY_BE_BLANK = object()
"""In place of bounds: the argument must be written, but may be empty."""
SPARE_HELP = 'Room for arguments given by name, such as "seed=7", or "ids=" and then a range.'


@dataclass(frozen=True)
class Argument:
    name: str
    kind: Kind
    help: str
    required: bool
    default: Any
    choices: tuple[str, ...] = ()
    bounds: Bounds | None = None
    may_be_blank: bool = False

    def read(self, source: Range) -> Any:
        if scalars.is_omitted(source):
            if self.required and not self.may_be_blank:
                raise InputError(f"{self.name}: it is missing or blank. {self.help}")
            return self.default
        match self.kind:
            case "range":
                return as_range(source, self.name)
            case "number":
                return scalars.read_number(source, self.name, self.bounds)
            case "whole number":
                return int(scalars.read_number(source, self.name, self.bounds, whole=True))
            case "switch":
                return scalars.read_switch(source, self.name)
            case "choice":
                return scalars.read_choice(source, self.name, self.choices)
            case "text":
                return scalars.read_text(source, self.name)


@dataclass(frozen=True)
class Formula:
    name: str
    category: str
    summary: str
    details: str
    arguments: tuple[Argument, ...]
    example: dict[str, Any]
    body: Callable[..., Table | float]
    pure: bool
    charts: Charts

    @property
    def signature(self) -> str:
        names = (each.name if each.required else f"[{each.name}]" for each in self.arguments)
        return f"{self.name}({', '.join(names)})"

    @property
    def wizard_category(self) -> str:
        """Excel allows 32 characters."""
        return f"Markov {self.category}"

    def positional(self, named: dict[str, Any]) -> list[Any]:
        """Named arguments in order, as a sheet takes them, with None for those skipped."""
        values = [named.get(argument.name) for argument in self.arguments]
        while values and values[-1] is None:
            values.pop()
        return values

    @property
    def spare_slots(self) -> list[str]:
        """More places for a host to offer: a range given by name takes two."""
        return [f"more_{k + 1}" for k in range(len(self.arguments))]

    def __call__(self, /, *args: Range, **kwargs: Range) -> Table | float:
        try:
            given = self.bind(args, kwargs)
            # NaN and infinity are answers here: undefined and infinite.
            with np.errstate(all="ignore"), progress.shown(self.name), noting() as notes:
                result = self.body(*(each.read(given.get(each.name)) for each in self.arguments))
        except SystemError as fault:
            # A kernel that is interrupted as it returns an array reports a fault of its own.
            cause: BaseException | None = fault
            while isinstance(cause, SystemError):
                cause = cause.__cause__
            raise (cause if isinstance(cause, KeyboardInterrupt) else fault) from None
        except MemoryError:
            raise InputError(
                f"{self.name}: this computer lacks the memory. Ask for less."
            ) from None
        except InnerError as error:
            raise InputError(str(error)) from None
        except InputError as error:
            message = worded(error, [each.name for each in self.arguments])
            FAILURES.append((self.name, str(InputError(message))))
            raise InputError(f"{self.name}: {message}") from None
        if isinstance(result, Table):
            return replace(result, notes=notes, charts=self.charts)
        number = Number(result)
        number.notes = notes
        return number

    def bind(self, args: tuple[Range, ...], kwargs: dict[str, Range]) -> dict[str, Range]:
        names = [argument.name for argument in self.arguments]
        ordered, named = split_named(args, names)
        if len(ordered) > len(names):
            raise InputError(f"it has too many arguments. Write {self.signature}.")
        given = dict(zip(names, ordered))
        for name, value in [*named, *kwargs.items()]:
            if name not in names:
                raise InputError(f'it has no argument "{name}". Write {self.signature}.')
            if scalars.is_omitted(given.get(name)):
                given[name] = value
            elif value is not None:
                raise InputError(f"{name}: it is given twice. Keep one.")
        return given


CATALOGUE: dict[str, Formula] = {}
FAILURES: collections.deque[tuple[str, str]] = collections.deque(maxlen=50)


def formula[**Parameters, Result: Table | float](
    *, pure: bool = True, chart: Charts = (), **example: Any
) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """Declare a formula. The other keywords are the arguments of its worked example.

    Its category is the `CATEGORY` of the folder that it stands in.
    """

    def declare(body: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        signature = inspect.signature(body)
        summary, _, details = inspect.cleandoc(body.__doc__ or "").partition("\n\n")
        arguments = tuple(map(_argument, signature.parameters.values()))
        name, summary = body.__name__.upper(), " ".join(summary.split())
        category = sys.modules[body.__module__.rpartition(".")[0]].CATEGORY
        declared = Formula(name, category, summary, details, arguments, example, body, pure, chart)
        CATALOGUE[name] = declared

        @functools.wraps(body)
        def function(*args: Any, **kwargs: Any) -> Any:
            return declared(*args, **kwargs)

        plain = [
            parameter.replace(annotation=typing.get_args(_meant(parameter.annotation))[0])
            for parameter in signature.parameters.values()
        ]
        vars(function)["__signature__"] = signature.replace(parameters=plain)
        function.__doc__ = _documentation(declared)
        return function

    return declare


def _meant(annotation: Any) -> Any:
    return annotation.__value__ if isinstance(annotation, typing.TypeAliasType) else annotation


def choices_of(literal: Any) -> tuple[str, ...]:
    """The words that a `Literal`, or a name for one, allows."""
    each = typing.get_args(_meant(literal))
    return tuple(word for one in each for word in choices_of(one) or [one])


def _argument(parameter: inspect.Parameter) -> Argument:
    base, help_text, *bounds = typing.get_args(_meant(parameter.annotation))
    if typing.get_origin(base) is typing.Union:
        base = typing.get_args(base)[0]
    choices = choices_of(base)
    required = parameter.default is parameter.empty
    default = None if required else parameter.default
    kind = "choice" if choices else _KINDS[base]
    if default is not None:
        help_text += f" Default: {spelled(default)}."
    declared = Argument(parameter.name, kind, help_text, required, default, choices)
    if bounds == [MAY_BE_BLANK]:
        return replace(declared, may_be_blank=True)
    return replace(declared, bounds=next(iter(bounds), None))


def _documentation(declared: Formula) -> str:
    lines = [textwrap.indent(f"{each.name}: {each.help}", "    ") for each in declared.arguments]
    parts = [declared.summary, declared.details, "\n".join(["Args:", *lines]) if lines else ""]
    return "\n\n".join(filter(None, parts))


def lookup(name: str) -> Formula:
    key = str(name).strip().upper()
    if key not in CATALOGUE:
        close = difflib.get_close_matches(key, CATALOGUE, 1)
        hint = f"Did you mean {close[0]}?" if close else "MC_FORMULAS lists them all."
        raise InputError(f'name: there is no formula "{key[:60]}". {hint}')
    return CATALOGUE[key]


def evaluate(name: str, /, *args: Range, **kwargs: Range) -> Rows:
    """Run a formula by name: cells in, a list of rows out, even for one number.

    Each argument is a value or a list of rows. `None` is a blank cell or an omitted argument.
    Undefined results are NaN and infinite ones `inf`. Bad input raises `InputError`.
    """
    return cells_of(lookup(name)(*args, **kwargs))


def cells_of(result: Table | float) -> Rows:
    return result.cells if isinstance(result, Table) else [[float(result)]]
