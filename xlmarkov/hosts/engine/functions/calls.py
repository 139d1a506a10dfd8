"""What a correction is given, and where it is registered."""

from collections.abc import Callable
from dataclasses import dataclass

from xlmarkov.hosts.engine.library import Library
from xlmarkov.hosts.engine.values import Doubt, Value

CORRECTIONS: dict[str, Callable[..., Value]] = {}


@dataclass(frozen=True)
class WorksheetFunction:
    library: Library
    name: str

    def __call__(self, *arguments: Value) -> Value:
        """The engine's own answer."""
        return self.library.call(self.name, arguments)

    def require(self, condition: object, case: str) -> None:
        if not condition:
            raise Doubt(f"{self.name} {case} might not give what Excel does.")


def corrects[Correction: Callable[..., Value]](*names: str) -> Callable[[Correction], Correction]:
    def register(function: Correction) -> Correction:
        CORRECTIONS.update(dict.fromkeys(names, function))
        return function

    return register
