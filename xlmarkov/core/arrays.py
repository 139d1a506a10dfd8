"""Array types, and helpers that every part of the core shares."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Flags = NDArray[np.bool_]
type Array = NDArray[Any]


def floats(values: Any) -> Floats:
    """`values` in the one memory layout that kernels are compiled for."""
    array = np.asarray(values, np.float64, "C")
    return array if array.flags.writeable else array.copy()


def ints(values: Any) -> Ints:
    """`values` as 64-bit integers, in the layout that kernels are compiled for."""
    array = np.asarray(values, np.int64, "C")
    return array if array.flags.writeable else array.copy()


def normalized(weights: Array) -> Floats:
    """Rescale the last axis to sum to 1. A row of zeros becomes NaN."""
    return floats(weights / weights.sum(axis=-1, keepdims=True))


def first(flags: Array) -> int:
    """The flat index of the first true entry."""
    return int(np.argmax(flags))


def extent(flags: Array) -> tuple[int, int]:
    """The rows and columns up to the last that has a true entry; at least one of each."""
    height, width = (int(np.flatnonzero(flags.any(axis=k)).max(initial=0)) + 1 for k in (1, 0))
    return height, width


def tail_sums(values: Floats) -> Floats:
    """Each entry plus all that follow it, along the last axis."""
    return np.cumsum(values[..., ::-1], axis=-1)[..., ::-1]


def objects(items: Iterable[Any]) -> Array:
    """A vector that holds each item as it is, whatever its type."""
    return np.fromiter(items, object)
