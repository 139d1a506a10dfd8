"""Kernels compiled for a fixed number of states, whose short loops then live in registers.

A kernel takes `lanes` and loops to `len(lanes)`. For a tuple, the compiler knows that length.
States are padded to a few widths, so that few versions are ever compiled. Each helper here is a
plain loop, with a twin in vector instructions that numba would not find by itself.
"""

# mypy: allow-untyped-defs
# (numba requires each overload to have the bare signature of its implementation.)

from typing import Any, TypeAlias

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, overload

from xlmarkov.core.arrays import Floats

Lanes: TypeAlias = Any
_WIDTHS = (2, 3, 4, 8, 16, 32, 64)


def lanes_for(size: int) -> Lanes:
    """A tuple of the least width that holds `size` states; past the widest, an array."""
    return next(((0,) * width for width in _WIDTHS if width >= size), np.empty(size))


def padded(values: Floats, lanes: Lanes, filler: float = 0.0) -> Floats:
    """A vector, or a stack of square matrices, widened to the lanes, and flat."""
    axes, size = min(values.ndim, 2), values.shape[-1]
    if size == len(lanes):
        return values.flatten()
    wide = np.full(values.shape[:-axes] + (len(lanes),) * axes, filler)
    corner = wide[..., :size, :size] if axes == 2 else wide[:size]
    corner[:] = values
    return wide.ravel()


def local(lanes: Lanes) -> Floats:
    """A vector of zeros that only the calling kernel sees. Never return it or pass it on."""
    return np.zeros(len(lanes))


def add_scaled(
    lanes: Lanes, target: Floats, at: int, scale: float, source: Floats, start: int
) -> None:
    """`target[at:] += scale * source[start:]`, over the width of the lanes (axpy)."""
    for j in range(len(lanes)):
        target[np.uint64(at + j)] += scale * source[np.uint64(start + j)]


def keep_best(
    lanes: Lanes,
    best: Floats,
    origins: Floats,
    origin: float,
    score: float,
    source: Floats,
    start: int,
) -> None:
    """Where `score + source[start:]` beats `best`, `(lanes,)`, record it and its origin."""
    for j in range(len(lanes)):
        through = score + source[np.uint64(start + j)]
        origins[j] = origin if through > best[j] else origins[j]
        best[j] = through if through > best[j] else best[j]


class _Vectors:
    """Emits loads, stores and broadcasts of one vector width."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.builder, self.types = context, builder, signature.args
        self.vector = ir.VectorType(ir.DoubleType(), self.types[0].count)

    def place(self, arguments: Any, array: int, offset: int | None = None) -> Any:
        data = self.context.make_array(self.types[array])(
            self.context, self.builder, arguments[array]
        ).data
        data = data if offset is None else self.builder.gep(data, [arguments[offset]])
        return self.builder.bitcast(data, self.vector.as_pointer())

    def load(self, place: Any) -> Any:
        return self.builder.load(place, align=8)

    def spread(self, value: Any) -> Any:
        zeros = ir.Constant(ir.VectorType(ir.IntType(32), self.vector.count), None)
        first = self.builder.insert_element(self.vector(ir.Undefined), value, ir.IntType(32)(0))
        return self.builder.shuffle_vector(first, first, zeros)


def _stack_space(typing, lanes):
    def emit(context, builder, *_):
        return cgutils.alloca_once(builder, ir.DoubleType(), size=lanes.count)

    return numba.types.CPointer(numba.float64)(lanes), emit


def _vector_add(typing, lanes, target, at, scale, source, start):
    def emit(context, builder, signature, arguments):
        vectors, fused = _Vectors(context, builder, signature), ("contract",)
        place = vectors.place(arguments, 1, 2)
        term = builder.fmul(
            vectors.spread(arguments[3]), vectors.load(vectors.place(arguments, 4, 5)), flags=fused
        )
        builder.store(builder.fadd(vectors.load(place), term, flags=fused), place, align=8)

    return numba.void(lanes, target, numba.intp, numba.float64, source, numba.intp), emit


def _vector_best(typing, lanes, best, origins, origin, score, source, start):
    def emit(context, builder, signature, arguments):
        vectors = _Vectors(context, builder, signature)
        through = builder.fadd(
            vectors.spread(arguments[4]), vectors.load(vectors.place(arguments, 5, 6))
        )
        better = builder.fcmp_ordered(">", through, vectors.load(vectors.place(arguments, 1)))
        for array, new in ((1, through), (2, vectors.spread(arguments[3]))):
            place = vectors.place(arguments, array)
            builder.store(builder.select(better, new, vectors.load(place)), place, align=8)

    return numba.void(lanes, best, origins, numba.float64, numba.float64, source, numba.intp), emit


_on_stack, _add, _best = map(intrinsic, (_stack_space, _vector_add, _vector_best))


def _is_wide(lanes: Any) -> bool:
    """Narrower loops do best as scalars, and longer ones are vectorised anyway."""
    return isinstance(lanes, numba.types.UniTuple) and 8 <= lanes.count <= 32


def _compile_local(lanes):
    def on_stack(lanes):
        vector = numba.carray(_on_stack(lanes), len(lanes))
        for j in range(len(lanes)):
            vector[j] = 0.0
        return vector

    return on_stack if isinstance(lanes, numba.types.UniTuple) else local


def _compile_add(lanes, target, at, scale, source, start):
    def vectorised(lanes, target, at, scale, source, start):
        _add(lanes, target, at, scale, source, start)

    return vectorised if _is_wide(lanes) else add_scaled


def _compile_best(lanes, best, origins, origin, score, source, start):
    def vectorised(lanes, best, origins, origin, score, source, start):
        _best(lanes, best, origins, origin, score, source, start)

    return vectorised if _is_wide(lanes) else keep_best


for _plain, _chooser in (
    (local, _compile_local),
    (add_scaled, _compile_add),
    (keep_best, _compile_best),
):
    overload(_plain, inline="always", strict=False)(_chooser)
