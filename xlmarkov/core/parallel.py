"""Runs independent pieces of a job."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from xlmarkov.core import progress

Piece = TypeVar("Piece")
Result = TypeVar("Result")


def spread(function: Callable[[Piece], Result], pieces: Sequence[Piece]) -> list[Result]:
    results = []
    for k, piece in enumerate(pieces):
        with progress.stage(k / len(pieces), (k + 1) / len(pieces)):
            results.append(function(piece))
    return results
