"""Random streams that depend on the model as well as the seed.

People give one seed to many formulas. If their streams were the same, so would be their luck.
"""

import dataclasses
import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from xlmarkov.core.arrays import Array, Floats

_DIGITS = 10
_FINENESS = 1e6  # Numbers within a millionth of each other are one model.
_OFFSET = 0.3183  # Keeps round numbers away from the edges between two models.


def stream(seed: int, *model: object) -> np.random.Generator:
    """The same on every machine, and unmoved by noise in the model's last digits."""
    digest = hashlib.sha256()
    for piece in _pieces(model):
        digest.update(len(piece).to_bytes(8, "little"))
        digest.update(piece)
    return np.random.default_rng([seed, int.from_bytes(digest.digest()[:16], "little")])


def _pieces(part: Any) -> Iterator[bytes]:
    """A dataclass counts by its name and fields, or by its `fingerprint` if it has one.

    Workbooks hold seeds, so what a released model yields here must never change.
    """
    if hasattr(part, "fingerprint"):
        part = part.fingerprint
    elif dataclasses.is_dataclass(part):
        values = (getattr(part, field.name) for field in dataclasses.fields(part))
        part = (type(part).__name__.encode(), *values)
    if isinstance(part, bytes):
        yield part
    elif isinstance(part, tuple):
        for each in part:
            yield from _pieces(each)
    elif part is None or isinstance(part, str | list):
        yield repr(part).encode("utf-8", "backslashreplace")
    else:
        yield repr(np.shape(part)).encode()
        yield _coarse(np.nan_to_num(np.asarray(part, float))).astype("<i8").tobytes()


def _coarse(values: Floats) -> Array:
    """Each number's bin on a log scale that turns linear near 0, where noise has no scale."""
    largest = abs(values).max(initial=0.0) or 1.0
    logs = np.append(np.arcsinh(values / largest * 1e3), np.log(largest))
    return np.asarray(np.floor(logs * _FINENESS + _OFFSET))


def steadied[Model](model: Model) -> Model:
    """Rounded to ten digits. Samplers change method at round values, such as a rate of 10."""
    given: Any = model
    if isinstance(given, tuple):
        given = tuple(map(steadied, given))
    elif dataclasses.is_dataclass(given) and not isinstance(given, type):
        fields = {f.name: steadied(getattr(given, f.name)) for f in dataclasses.fields(given)}
        given = dataclasses.replace(given, **fields)
    elif isinstance(given, float) or (isinstance(given, np.ndarray) and given.dtype.kind == "f"):
        fraction, exponent = np.frexp(given)
        bits = 2.0 ** int(_DIGITS * np.log2(10))
        given = np.ldexp(np.rint(fraction * bits) / bits, exponent)
    result: Model = given
    return result
