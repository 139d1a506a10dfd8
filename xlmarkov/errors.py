"""The one exception that users meet."""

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


def sentences(message: str) -> list[str]:
    """The problem, then each piece of advice."""
    return re.split(r"(?<=[.?]) (?=[A-Z])", message)


def can_follow(advice: str, arguments: Collection[str]) -> bool:
    """Whether the user has every `argument` that the advice names."""
    return all(name in arguments for name in re.findall(r"`(\w+)`", advice))
