"""The kernel extension: `%markov`, `%%markov` and `%markov_panel`."""

import contextlib
import inspect
from collections import ChainMap
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from IPython.core.error import UsageError
from IPython.core.magic import no_var_expand

from xlmarkov import widgets
from xlmarkov.cells.results.result import Table
from xlmarkov.errors import InputError
from xlmarkov.files import delimited
from xlmarkov.hosts import notation


@contextlib.contextmanager
def _without_traceback() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise UsageError(str(error)) from None
    except Exception as fault:
        raise UsageError(f"a fault in xlmarkov: {fault!r}") from None


def _panel(line: str, variables: Mapping[str, Any]) -> Any:
    panels = {
        name.removesuffix("Panel").lower(): name for name in widgets.__all__ if name != "Panel"
    }
    name, rest = _first_word(line)
    if name.lower() not in panels:
        raise InputError(f'there is no panel "{name}". Use {", ".join(panels)}.')
    panel, formula = getattr(widgets, panels[name.lower()]), ""
    if panel is widgets.FormulaPanel:
        formula, rest = _first_word(rest)
    ordered, named = notation.arguments(rest, variables)
    ordered = [formula.strip("\"'")] * bool(formula) + ordered
    signature = inspect.signature(panel.__init__)
    try:
        signature.bind(None, *ordered, **named)
    except TypeError as error:
        known = ", ".join(list(signature.parameters)[1:])
        raise InputError(f"{name}: {error}. Its arguments are {known}.") from None
    return panel(*ordered, **named)


def _first_word(line: str) -> tuple[str, str]:
    word, rest = [*line.split(maxsplit=1), "", ""][:2]
    return word.rstrip(","), rest


def register(shell: Any) -> None:
    def markov(line: str, cell: str | None = None) -> Table:
        """Run a formula whose names are notebook variables: `%markov =MC_MLE(days)`.

        As `%%markov MC_MLE [name=value, ...]`, the cell is a pasted table and the first argument.
        In a longer formula, it is called `table`.
        """
        with _without_traceback():
            pasted = {} if cell is None else {"table": delimited.parse_pasted(cell.strip("\r\n"))}
            name, _, options = line.strip().partition(" ")
            if pasted and "(" not in name:
                line = f"{name}(table, {options})"
            result = notation.calculate(line, ChainMap(pasted, shell.user_ns))
        return Table(np.array([result])) if isinstance(result, float) else result

    def markov_panel(line: str) -> Any:
        """Open a panel, on its example or on variables: `%markov_panel chain log ids=customer`."""
        with _without_traceback():
            return _panel(line, shell.user_ns)

    shell.register_magic_function(no_var_expand(markov), "line_cell")
    shell.register_magic_function(no_var_expand(markov_panel))
