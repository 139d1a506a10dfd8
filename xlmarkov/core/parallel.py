"""Runs independent pieces of a job: in turn, or on the joblib backend that the user has chosen.

Each piece carries its own random stream, so the answer does not depend on the workers.
"""

import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from xlmarkov.core import progress


def spread[Piece, Result](
    function: Callable[[Piece], Result], pieces: Sequence[Piece]
) -> list[Result]:
    """The function's result for each piece, in order."""
    # Whoever chose a backend has imported joblib; nobody else should wait for it to load.
    joblib = sys.modules.get("joblib")
    workers = getattr(joblib, "effective_n_jobs", None)  # Another thread may be importing it.
    if joblib and workers and len(pieces) > 1 and workers(None) > 1:
        return list(joblib.Parallel()(joblib.delayed(_quietly)(function, each) for each in pieces))
    results = []
    for k, piece in enumerate(pieces):
        with progress.stage(k / len(pieces), (k + 1) / len(pieces)):
            results.append(function(piece))
    return results


def _quietly[Piece, Result](function: Callable[[Piece], Result], piece: Piece) -> Result:
    with np.errstate(all="ignore"):
        return function(piece)


class Lot(NamedTuple):
    """Some of a job's replicates, and the stream to draw them from."""

    replicates: int
    rng: np.random.Generator


def lots(replicates: int, seed: int) -> list[Lot]:
    """Replicates in up to 16 lots, each with its own stream."""
    parts = np.array_split(np.arange(replicates), min(replicates // 250 + 1, 16))
    streams = np.random.default_rng(seed).spawn(len(parts))
    return [Lot(len(part), stream) for part, stream in zip(parts, streams) if len(part)]
