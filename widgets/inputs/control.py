"""What every input of a panel has."""

from collections.abc import Callable
from typing import Any

from xlmarkov.cells.block import Range
from xlmarkov.cells.values.cell import Rows
from xlmarkov.hosts.calls import Input

type State = dict[str, Any]
"""All that must be kept of an input: its "cells", and perhaps "mark", "typed" and "roles"."""
type Place = tuple[int, int] | None


class Control:
    """Only the user's own changes call `changed`."""

    widget: Any

    def __init__(self, name: str, cells: Rows) -> None:
        self.name, self.input = name, Input(name, cells)
        self.changed: Callable[[], None] = lambda: None

    @property
    def label(self) -> str:
        return self.name.replace("_", " ")

    @property
    def blank(self) -> bool:
        return all(cell is None for row in self.input.cells for cell in row)

    @property
    def value(self) -> Any:
        raise NotImplementedError

    def set(self, value: Range) -> None:
        """Take a value from code."""
        raise NotImplementedError

    @property
    def state(self) -> State:
        return {"cells": self.input.cells}

    def restore(self, state: State) -> None:
        self.set(state["cells"])

    def complain(self, message: str = "", place: Place = None) -> None:
        """Show a formula's message, or clear it."""
        raise NotImplementedError
