"""Vector instructions for kernels that loop over states, which numba would not find by itself.

A kernel takes `lanes`, and visits its states in blocks: `range(0, len(lanes), stride(lanes))`.
Up to eight states, `lanes` is a tuple, so the compiler knows that there is one block and keeps it
in a register. One more version serves every larger size. LLVM splits a vector that is too wide
for the processor.

The functions on vectors exist only inside kernels. They take any contiguous array as flat, and
check no bounds. Vectors add, multiply, divide and compare, with each other or with a number.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from xlmarkov.core.arrays import Floats
from xlmarkov.core.backend.compiling import kernel

type Lanes = Any
type Vector = Any
_WIDEST = 8
_INDEX, _LANE = ir.IntType(64), ir.IntType(32)


def lanes_for(size: int) -> Lanes:
    """A tuple or an array whose length is `size`, rounded up to whole vectors."""
    if size > _WIDEST:
        return np.empty(size + -size % _WIDEST)
    return (0,) * (2 if size <= 2 else 4 if size <= 4 else _WIDEST)


@kernel
def aligned(count: int) -> Floats:
    """Zeros that start on a cache line. A vector that straddles two lines loads at half speed."""
    room = np.zeros(count + _WIDEST)
    skipped = -(np.intp(room.ctypes.data) // 8) % _WIDEST
    return room[skipped : skipped + count]


@kernel
def packed(matrices: Floats, width: int, transposed: bool, filler: float) -> Floats:
    """(matrices, states, states) as strips a vector wide: flat (matrices, blocks, width, stride).

    Spare columns repeat the last state's, so spare lanes do too. Spare rows hold `filler`.
    """
    size, step, at = matrices.shape[1], min(width, _WIDEST), 0
    strips = aligned(len(matrices) * width * width)
    for m in range(len(matrices)):
        for block in range(0, width, step):
            for i in range(width):
                for lane in range(step):
                    j = min(block + lane, size - 1)
                    row, column = (j, i) if transposed else (i, j)
                    strips[at] = matrices[m, row, column] if i < size else filler
                    at += 1
    return strips


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, count: int, element: Any) -> None:
        self.count, self.element = count, element
        super().__init__(f"Vector({count} x {element})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        element = ir.IntType(1) if kind.element == types.boolean else ir.DoubleType()
        super().__init__(manager, kind, ir.VectorType(element, kind.count))


def _vector_type(*kinds: Any, element: Any = types.float64) -> _VectorType:
    """For the first of the arguments that is a vector, or else for the lanes that come first."""
    sized = next((kind for kind in kinds if isinstance(kind, _VectorType)), kinds[0])
    return _VectorType(getattr(sized, "count", _WIDEST), element)


class _Call:
    """Emits the instructions of one call. Its arguments are known by their positions."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.context, self.builder, self.arguments = context, builder, arguments
        self.kinds = signature.args
        self.count = _vector_type(*self.kinds).count
        self.doubles = ir.VectorType(ir.DoubleType(), self.count)

    def cast(self, k: int, kind: Any = types.intp) -> Any:
        return self.context.cast(self.builder, self.arguments[k], self.kinds[k], kind)

    def spread(self, value: Any) -> Any:
        empty = ir.VectorType(value.type, self.count)(ir.Undefined)
        first = self.builder.insert_element(empty, value, _LANE(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(_LANE, self.count)(None))

    def vector(self, k: int) -> Any:
        if isinstance(self.kinds[k], _VectorType):
            return self.arguments[k]
        return self.spread(self.cast(k, types.float64))

    def place(self, k: int) -> Any:
        """The address in an array, or a `local`, at the offset that follows it."""
        data = self.arguments[k]
        if isinstance(self.kinds[k], types.Array):
            data = self.context.make_array(self.kinds[k])(self.context, self.builder, data).data
        return self.builder.gep(data, [self.cast(k + 1)])

    def vector_place(self, k: int) -> Any:
        place = self.place(k)
        return self.builder.bitcast(
            place, ir.VectorType(place.type.pointee, self.count).as_pointer()
        )

    def leading(self, k: int) -> Any:
        """A mask of as many lanes as argument k counts."""
        lanes = ir.VectorType(_INDEX, self.count)(list(range(self.count)))
        return self.builder.icmp_signed("<", lanes, self.spread(self.cast(k)))

    def masked(self, action: str, result: Any, *arguments: Any) -> Any:
        signature = ir.FunctionType(result, [each.type for each in arguments])
        name = f"llvm.masked.{action}.v{self.count}f64.p0"
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, arguments)


def _instruction(result: Any) -> Callable[[Callable[[_Call], Any]], Callable[..., Any]]:
    """Makes an emitter callable in kernels. `result` is a type, or finds it from the arguments'."""

    def declare(emit: Callable[[_Call], Any]) -> Callable[..., Any]:
        def typer(a: Any, b: Any = None, c: Any = None, d: Any = None, e: Any = None) -> Any:
            return result if isinstance(result, types.Type) else result(a, b, c, d, e)

        def lower(context: Any, *call: Any) -> Any:
            return emit(_Call(context, *call)) or context.get_dummy_value()

        type_callable(emit)(lambda _: typer)
        lower_builtin(emit, types.VarArg(types.Any))(lower)
        return emit

    return declare


@_instruction(types.intp)
def stride(call: _Call) -> Any:
    """stride(lanes): how many states a vector holds."""
    return _INDEX(call.count)


@_instruction(types.intp)
def live(call: _Call) -> Any:
    """live(lanes, size): how many rows a loop should visit. A fixed count lets it be unrolled."""
    return _INDEX(call.count) if isinstance(call.kinds[0], types.UniTuple) else call.cast(1)


@_instruction(types.CPointer(types.float64))
def local(call: _Call) -> Any:
    """local(lanes): a number for each lane, on the stack. Never call it in a loop."""
    if isinstance(call.kinds[0], types.UniTuple):
        room = cgutils.alloca_once(call.builder, call.doubles)
    else:
        lanes = call.context.make_array(call.kinds[0])(
            call.context, call.builder, call.arguments[0]
        )
        room = call.builder.alloca(ir.DoubleType(), lanes.nitems)
    room.align = 8 * call.count
    return call.builder.bitcast(room, ir.DoubleType().as_pointer())


@_instruction(_vector_type)
def spread(call: _Call) -> Any:
    """spread(lanes, number): the number in every lane."""
    return call.vector(1)


@_instruction(_vector_type)
def load(call: _Call) -> Any:
    """load(lanes, array, at[, count]): the entries from `at`; past `count` of them, zeros."""
    place = call.vector_place(1)
    if len(call.kinds) == 3:
        return call.builder.load(place, align=8)
    return call.masked("load", call.doubles, place, _LANE(8), call.leading(3), call.doubles(None))


@_instruction(types.none)
def store(call: _Call) -> None:
    """store(array, at, vector[, count]): writes its lanes, or only the first `count`."""
    place, vector = call.vector_place(0), call.vector(2)
    if len(call.kinds) == 4:
        call.masked("store", ir.VoidType(), vector, place, _LANE(8), call.leading(3))
        return
    if isinstance(call.kinds[0].dtype, types.Integer):
        whole = call.builder.fptosi(vector, ir.VectorType(_LANE, call.count))
        vector = call.builder.trunc(whole, place.type.pointee)
    call.builder.store(vector, place, align=call.kinds[0].dtype.bitwidth // 8)


@_instruction(_vector_type)
def gather(call: _Call) -> Any:
    """gather(lanes, array, at, gap, count): entries `gap` apart; past `count`, the last again."""
    builder, vector, first = call.builder, call.doubles(ir.Undefined), call.place(1)
    last = builder.mul(builder.sub(call.cast(4), _INDEX(1)), call.cast(3))
    for lane in map(_INDEX, range(call.count)):
        offset = builder.mul(lane, call.cast(3))
        offset = builder.select(builder.icmp_signed("<", last, offset), last, offset)
        value = builder.load(builder.gep(first, [offset]))
        vector = builder.insert_element(vector, value, lane)
    return vector


@_instruction(_vector_type)
def where(call: _Call) -> Any:
    """where(flags, one, other): as in NumPy."""
    return call.builder.select(call.arguments[0], call.vector(1), call.vector(2))


@_instruction(types.float64)
def sum_of(call: _Call) -> Any:
    """sum_of(vector): the sum of its lanes."""
    vector, half = call.arguments[0], call.count
    while half := half // 2:
        swapped = ir.VectorType(_LANE, call.count)([lane ^ half for lane in range(call.count)])
        vector = call.builder.fadd(vector, call.builder.shuffle_vector(vector, vector, swapped))
    return call.builder.extract_element(vector, _LANE(0))


@_instruction(types.boolean)
def any_of(call: _Call) -> Any:
    """any_of(flags): whether a comparison holds in any lane."""
    bits = call.builder.bitcast(call.arguments[0], ir.IntType(call.count))
    return call.builder.icmp_unsigned("!=", bits, bits.type(0))


def _declare_operator(function: Any, element: Any, emit: Callable[..., Any]) -> None:
    def typer(one: Any, other: Any) -> Any:
        return _vector_type(one, element=element) if isinstance(one, _VectorType) else None

    def lower(*given: Any) -> Any:
        call = _Call(*given)
        return emit(call.builder, call.vector(0), call.vector(1))

    type_callable(function)(lambda _: typer)
    lower_builtin(function, _VectorType, types.Any)(lower)


for _operator in (
    (operator.add, types.float64, lambda to, *pair: to.fadd(*pair, flags=["contract"])),
    (operator.mul, types.float64, lambda to, *pair: to.fmul(*pair, flags=["contract"])),
    (operator.truediv, types.float64, lambda to, *pair: to.fdiv(*pair)),
    (operator.gt, types.boolean, lambda to, *pair: to.fcmp_ordered(">", *pair)),
    (operator.lt, types.boolean, lambda to, *pair: to.fcmp_ordered("<", *pair)),
):
    _declare_operator(*_operator)
