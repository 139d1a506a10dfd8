"""The module that xlwings loads: one worksheet function for each formula in the catalogue."""

import inspect
from collections.abc import Callable
from typing import Any

import xlwings

from xlmarkov.errors import LONGEST_MESSAGE
from xlmarkov.formulas.catalogue import CATALOGUE, SPARE_HELP, Formula
from xlmarkov.hosts.sheets import sheet_result


def _worksheet_function(formula: Formula) -> Callable[..., Any]:
    def function(*arguments: Any) -> Any:
        # COM passes a one-row array flat.
        flat = [isinstance(a, tuple) and not isinstance(a[0], tuple) for a in arguments]
        given = [[a] if row else a for a, row in zip(arguments, flat)]
        return sheet_result(formula.name, given, longest=LONGEST_MESSAGE)

    function.__name__, function.__doc__ = formula.name, formula.summary
    # xlwings would take type hints for converters.
    function.__annotations__ = {}
    kind, required = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.empty
    vars(function)["__signature__"] = inspect.Signature(
        [
            inspect.Parameter(each.name, kind, default=required if each.required else None)
            for each in formula.arguments
        ]
        + [inspect.Parameter(name, kind, default=None) for name in formula.spare_slots]
    )
    # Only the raw converter keeps blanks, errors and text apart.
    for argument in formula.arguments:
        xlwings.arg(argument.name, "raw", doc=argument.help)(function)
    for name in formula.spare_slots:
        xlwings.arg(name, "raw", doc=SPARE_HELP)(function)
    xlwings.ret("raw")(function)
    # Last, because each decorator above resets these options.
    xlwings.func(category=formula.wizard_category, volatile=not formula.pure)(function)
    return function


globals().update({name: _worksheet_function(formula) for name, formula in CATALOGUE.items()})
