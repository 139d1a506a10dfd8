"""The exception that users meet, and the core's refusals that become one."""

import enum
import re
from collections.abc import Collection

LONGEST_MESSAGE = 255  # Longer text inside an array fails in Excel.


class InputError(ValueError):
    """Input that cannot be answered. The message names the argument, the place and the remedy."""

    def __init__(self, message: str) -> None:
        self.whole = message
        if len(message) > LONGEST_MESSAGE:
            # Cut the middle: the start says where, and the end says what to do.
            half = (LONGEST_MESSAGE - 3) // 2
            message = f"{message[:half]}...{message[-half:]}"
        super().__init__(message)


class About(enum.Enum):
    """What a computation was given. Each formula has its own name for it."""

    DATA = enum.auto()
    MODEL = enum.auto()
    STATES = enum.auto()
    """The number of hidden states."""
    ORDER = enum.auto()
    GROUPS = enum.auto()
    HORIZON = enum.auto()
    """How many steps or generations, or how far along a distribution."""
    EFFORT = enum.auto()
    """How many restarts, sweeps, walks or replicates."""
    DRIFT = enum.auto()


class CoreError(InputError):
    """A refusal by the core, which knows no formulas. `formulas/advice.py` completes it."""

    def __init__(self, about: About, problem: str) -> None:
        super().__init__(problem)
        self.about = about

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.about, self.whole), vars(self)


def sentences(message: str) -> list[str]:
    """The problem, then each piece of advice."""
    return re.split(r"(?<=[.?]) (?=[A-Z])", message)


def can_follow(advice: str, arguments: Collection[str]) -> bool:
    """Whether the user has every `argument` that the advice names."""
    return all(name in arguments for name in re.findall(r"`(\w+)`", advice))
