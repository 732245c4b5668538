"""A Numba type for WIDTH floats in a register, on which scalar code compiles unchanged.

LLVM's own vectoriser stops at 256 bits on most AVX-512 processors and adds overlap checks and remainder
loops. Explicit vectors have none of that, and LLVM splits them where the registers are narrower.
A mask is a vector whose chosen lanes are negative.
"""

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from illumap.simd.compiler import WIDTH

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)


class VectorType(types.Type):
    pass


vector = VectorType(f"float32x{WIDTH}")
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _shuffle(builder: Any, value: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(value, value, ir.Constant(_INTEGERS, lanes))


def _widen(builder: Any, value: Any) -> Any:
    if value.type == _FLOATS:
        return value
    first = builder.insert_element(ir.Constant(_FLOATS, None), value, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * WIDTH)


def _define(function: Callable[..., Any], emit: Callable[[Any, Any, Any], Any]) -> None:
    """Give a binary function its meaning lane by lane. Either side may be a float32, but never a float64."""
    pairs = [(vector, vector), (vector, types.float32), (types.float32, vector)]
    type_callable(function)(lambda context: lambda a, b: vector if (a, b) in pairs else None)
    for pair in pairs:
        lower_builtin(function, *pair)(
            lambda context, builder, signature, args: emit(builder, *(_widen(builder, a) for a in args))
        )


def _call(builder: Any, name: str, operands: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS] * len(operands))
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32"), operands)


def _add(builder: Any, a: Any, b: Any, *, minus: bool = False) -> Any:
    """a ± b, fused with the first of them that is a product in the same Python function.

    That is the only liberty taken. Left to LLVM, it would differ between two copies of the same code.
    """

    def signed(value: Any) -> Any:
        return builder.fneg(value) if minus else value

    if getattr(a, "opname", None) == "fmul":
        operands = [*a.operands, signed(b)]
    elif getattr(b, "opname", None) == "fmul":
        operands = [signed(b.operands[0]), b.operands[1], a]
    else:
        return builder.fadd(a, signed(b))
    return _call(builder, "fmuladd", operands)


_define(operator.add, _add)
_define(operator.sub, lambda builder, a, b: _add(builder, a, b, minus=True))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_define(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
type_callable(math.sqrt)(lambda context: lambda a: vector if a == vector else None)
lower_builtin(math.sqrt, vector)(lambda context, builder, signature, args: _call(builder, "sqrt", args))


def _pointer(context: Any, builder: Any, kind: Any, array: Any, *indices: Any) -> Any:
    pointer = context.make_array(kind)(context, builder, array).data
    for index in indices:
        pointer = builder.gep(pointer, [index])
    return builder.bitcast(pointer, _FLOATS.as_pointer())


@intrinsic
def load(typing: Any, array: Any, at: Any) -> Any:
    """The vector that starts `at` floats into an array. Like all access here, it is unchecked."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *args), align=4)

    return vector(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, at: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(_widen(builder, args[2]), _pointer(context, builder, array, *args[:2]), align=4)

    return types.void(array, types.intp, value), emit


@intrinsic
def load_each(typing: Any, array: Any, at: Any, offsets: Any) -> Any:
    """A tuple of vectors, one from each offset beyond `at`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointers = [
            _pointer(context, builder, array, *args[:2], offset) for offset in cgutils.unpack_tuple(builder, args[2])
        ]
        return cgutils.pack_array(builder, [builder.load(pointer, align=4) for pointer in pointers])

    count = len(offsets)
    return types.UniTuple(vector, count)(array, types.intp, types.UniTuple(types.intp, count)), emit


@intrinsic
def store_each(typing: Any, array: Any, at: Any, offsets: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for offset, value in zip(*(cgutils.unpack_tuple(builder, a) for a in args[2:]), strict=True):
            pointer = _pointer(context, builder, array, *args[:2], offset)
            builder.store(_widen(builder, value), pointer, align=4)

    return types.void(array, types.intp, types.UniTuple(types.intp, len(offsets)), values), emit


def _lane_pointers(context: Any, builder: Any, signature: Any, args: Any) -> Iterator[tuple[Any, Any]]:
    """Each lane's number, and a pointer to the place that `places` gives it from `at` on."""
    array, places = (context.make_array(signature.args[i])(context, builder, args[i]).data for i in (0, 1))
    for lane in map(ir.IntType(64), range(WIDTH)):
        place = builder.load(builder.gep(builder.gep(places, [args[2]]), [lane]))
        yield lane, builder.gep(array, [builder.zext(place, lane.type)])


@intrinsic(prefer_literal=True)
def gather(typing: Any, array: Any, places: Any, at: Any, count: Any) -> Any:
    """A tuple of `count` vectors, of the floats at WIDTH places and at each whole vector beyond them."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = [ir.Constant(_FLOATS, None)] * count.literal_value
        for lane, pointer in _lane_pointers(context, builder, signature, args):
            floats = (builder.load(builder.gep(pointer, [lane.type(i * WIDTH)])) for i in range(len(values)))
            values = [builder.insert_element(value, each, lane) for value, each in zip(values, floats, strict=True)]
        return cgutils.pack_array(builder, values)

    return types.UniTuple(vector, count.literal_value)(array, places, types.intp, count), emit


@intrinsic
def scatter(typing: Any, array: Any, places: Any, at: Any, values: Any) -> Any:
    """The reverse of `gather`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for lane, pointer in _lane_pointers(context, builder, signature, args):
            for i, value in enumerate(cgutils.unpack_tuple(builder, args[3])):
                builder.store(builder.extract_element(value, lane), builder.gep(pointer, [lane.type(i * WIDTH)]))

    return types.void(array, places, types.intp, values), emit


@intrinsic
def barrier(typing: Any) -> Any:
    """No instruction, but the compiler may not move or merge memory accesses across it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.fence("seq_cst", "singlethread")

    return types.void(), emit


@intrinsic
def align_stack(typing: Any) -> Any:
    """Without this, vectors that the calling kernel spills may straddle cache lines."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        slot = cgutils.alloca_once(builder, _FLOATS)
        slot.align = 4 * WIDTH
        builder.asm(ir.FunctionType(ir.VoidType(), [slot.type]), "", "r", [slot], side_effect=True)

    return types.void(), emit


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """Choose lane by lane between two vectors, or two tuples of them."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        test = builder.icmp_signed("<", builder.bitcast(args[0], _INTEGERS), ir.Constant(_INTEGERS, None))
        if chosen == vector:
            return builder.select(test, *args[1:])
        pairs = zip(*(cgutils.unpack_tuple(builder, a) for a in args[1:]), strict=True)
        return cgutils.pack_array(builder, [builder.select(test, *pair) for pair in pairs])

    return chosen(vector, chosen, chosen), emit


@intrinsic(prefer_literal=True)
def roll(typing: Any, value: Any, shift: Any) -> Any:
    """As `numpy.roll`, by a constant."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _shuffle(builder, args[0], [(lane - shift.literal_value) % WIDTH for lane in range(WIDTH)])

    return vector(vector, shift), emit


@intrinsic
def broadcast(typing: Any, value: Any) -> Any:
    return vector(types.float32), lambda context, builder, signature, args: _widen(builder, args[0])


@intrinsic
def lanes(typing: Any, value: Any) -> Any:
    """A vector as a tuple of floats."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.pack_array(
            builder, [builder.extract_element(args[0], ir.IntType(32)(lane)) for lane in range(WIDTH)]
        )

    return types.UniTuple(types.float32, WIDTH)(vector), emit
