"""The add-in: it answers calls, and describes the formulas to the function wizard."""

from __future__ import annotations

from typing import Any

from . import cells
from .pipe import WORKER
from .settings import FORMULAS, SERVICE
from .watching import maybe_skipped

MAYBE_BLANK = 'Calc cannot tell 0 from a blank cell here. Write "0" or "".'
MAYBE_SKIPPED = 'Calc cannot tell 0 from a skipped argument here. Write "0" or "".'


def answer(name: str, values: Any) -> Any:
    return cells.to_calc(WORKER.ask(name, values))


def refusal(name: str, problem: str, place: int | None = None) -> Any:
    where = "" if place is None else FORMULAS[name]["arguments"][place]["name"] + ": "
    return cells.to_calc([["#VALUE!", f"{name}: {where}{problem}"]])


def direct(name: str) -> Any:
    """The way in for a formula that has not been moved to Basic."""

    def call(self: Any, *given: Any) -> Any:
        if 0 in given:
            return refusal(name, MAYBE_BLANK, given.index(0))
        return answer(name, [cells.from_calc(each) for each in given])

    return call


class Functions:
    """The method names are UNO's."""

    locale: Any = None

    def __init__(self, context: Any) -> None:
        pass

    def forward(self, names: tuple[str], given: Any) -> Any:
        """The way in for the Basic functions."""
        [name], values = names, list(given)
        for place in maybe_skipped(name, given):
            before = given[place - 1] if place else None
            by_name = isinstance(before, str) and before.rstrip().endswith("=")
            if by_name or FORMULAS[name]["arguments"][place]["takes_zero"]:
                return refusal(name, MAYBE_SKIPPED, place)
            values[place] = None
        try:
            return answer(name, [cells.from_calc(each) for each in values])
        except cells.TooDeep:
            problem = "too many formulas wait on each other. Put each below the one that it uses."
            return refusal(name, problem)

    def setLocale(self, locale: Any) -> None:
        self.locale = locale

    def getLocale(self) -> Any:
        return self.locale

    def getServiceName(self) -> str:
        return SERVICE

    def getImplementationName(self) -> str:
        return SERVICE

    def getSupportedServiceNames(self) -> tuple[str, ...]:
        return SERVICE, "com.sun.star.sheet.AddIn"

    def supportsService(self, name: str) -> bool:
        return name in self.getSupportedServiceNames()

    def getProgrammaticFuntionName(self, name: str) -> str:
        return name

    def getDisplayFunctionName(self, name: str) -> str:
        return name

    def getFunctionDescription(self, name: str) -> str:
        return str(FORMULAS[name]["summary"])

    def getDisplayArgumentName(self, name: str, index: int) -> str:
        return str(FORMULAS[name]["arguments"][index]["name"])

    def getArgumentDescription(self, name: str, index: int) -> str:
        return str(FORMULAS[name]["arguments"][index]["help"])

    def getProgrammaticCategoryName(self, name: str) -> str:
        return "Add-In"

    def getDisplayCategoryName(self, name: str) -> str:
        return "Add-In"
