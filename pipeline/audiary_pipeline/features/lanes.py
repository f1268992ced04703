"""A Numba type of 8 float32 values that are worked on at once: one lane for each frame of a tick.

A kernel reads as if it handled one frame, and LLVM turns each step into the machine's own vector instructions (one
AVX register, or two of NEON or SSE). Lanes take `+ - * / <` and `abs`, with each other and with plain numbers. All
of this works only inside a kernel.
"""

# Numba's extension interface carries no types.
# mypy: allow-untyped-calls

import itertools
import operator
from collections.abc import Callable
from typing import Any, Final, TypeAlias

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

Lanes: TypeAlias = Any
Rows: TypeAlias = Any  # a pointer to lanes, indexed like an array, with no negative indices or slices
Typed: TypeAlias = Any  # an intrinsic's signature, and the function that writes its code

intrinsic: Any = extending.intrinsic  # its own annotation counts the first argument, which callers never pass

COUNT: Final = 8
_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(_FLOAT, COUNT), ir.VectorType(_INT, COUNT)


class LanesType(types.Type):
    pass


_LANES = LanesType("Lanes")
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """Put a plain number in every lane."""
    if kind == _LANES:
        return value
    first = builder.insert_element(_FLOATS(None), context.cast(builder, value, kind, types.float32), _INT(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _lanewise(build: Callable[..., Any]) -> Callable[..., Any]:
    """Write code with `build(builder, *lanes)`, once each argument is spread."""
    return lambda context, builder, signature, values: build(
        builder, *(_spread(context, builder, *pair) for pair in zip(values, signature.args, strict=True))
    )


def _llvm(builder: Any, name: str, result: Any, *values: Any, flags: tuple[str, ...] = ()) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{COUNT}f32")
    return builder.call(function, values, fastmath=flags)


def _define(function: Callable[..., Any], build: Callable[..., Any]) -> None:
    """Give a binary operator its meaning for lanes."""
    type_callable(function)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)
    for kinds in itertools.product([LanesType, types.Number], repeat=2):
        if LanesType in kinds:
            lower_builtin(function, *kinds)(_lanewise(build))


def _arithmetic(name: str) -> Callable[..., Any]:
    # Fused multiply-adds are the only liberty: NaN and infinity keep their meaning.
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"])


def _choose(comparison: str) -> Callable[..., Any]:
    return _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b))


for _function in (operator.add, operator.iadd):
    _define(_function, _arithmetic("fadd"))
_define(operator.sub, _arithmetic("fsub"))
_define(operator.mul, _arithmetic("fmul"))
_define(operator.truediv, _arithmetic("fdiv"))
# `a < b` is 1 where it holds and 0 elsewhere.
_define(operator.lt, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), _FLOATS(1), _FLOATS(0)))
type_callable(abs)(lambda _: lambda a: _LANES if a == _LANES else None)
lower_builtin(abs, LanesType)(_lanewise(lambda builder, a: _llvm(builder, "fabs", _FLOATS, a)))


@intrinsic
def full(_: Any, number: Any) -> Typed:
    return _LANES(number), _lanewise(lambda builder, a: a)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Typed:
    """Gives `b` where `a` is NaN, as does `minimum`."""
    return _LANES(a, b), _choose(">")


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Typed:
    return _LANES(a, b), _choose("<")


@intrinsic
def sqrt(_: Any, a: Any) -> Typed:
    return _LANES(a), _lanewise(lambda builder, a: _llvm(builder, "sqrt", _FLOATS, a))


@intrinsic
def exponent_and_mantissa(_: Any, a: Any) -> Typed:
    """Split positive normal numbers into e and m, with a = 2**e * m and m between sqrt(1/2) and sqrt(2)."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits, mantissa_bits, root_half = builder.bitcast(values[0], _INTS), _INTS(23), _INTS(0x3F3504F3)
        exponent = builder.ashr(builder.sub(bits, root_half), mantissa_bits)
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, mantissa_bits)), _FLOATS)
        return context.make_tuple(builder, signature.return_type, [builder.sitofp(exponent, _FLOATS), mantissa])

    return types.UniTuple(_LANES, 2)(a), build


@intrinsic
def total(_: Any, a: Any) -> Typed:
    """The sum of the lanes."""

    def build(builder: Any, a: Any) -> Any:
        return _llvm(builder, "vector.reduce.fadd", _FLOAT, _FLOAT(-0.0), a, flags=("reassoc",))

    return types.float32(a), _lanewise(build)


@intrinsic
def lane(_: Any, a: Any, index: Any) -> Typed:
    return types.float32(a, types.intp), lambda context, builder, signature, values: builder.extract_element(*values)


@intrinsic
def shift_in(_: Any, first: Any, a: Any) -> Typed:
    """Move each lane up by one and put a number in the first: each frame gets the value of the frame before."""
    order = _INTS([0, *range(COUNT, 2 * COUNT - 1)])
    return _LANES(first, a), _lanewise(lambda builder, first, a: builder.shuffle_vector(first, a, order))


@intrinsic
def load(_: Any, array: Any, start: Any) -> Typed:
    """Lanes from a contiguous float32 array: `array[start:][:8]`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return builder.load(builder.bitcast(builder.gep(data, [values[1]]), _FLOATS.as_pointer()), align=4)

    return _LANES(types.float32[::1], types.intp), build


@intrinsic
def transpose(_: Any, rows: Any, first: Any) -> Typed:
    """Swap rows and lanes in the 8 rows from `first`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places = [builder.gep(values[0], [builder.add(values[1], values[1].type(row))]) for row in range(COUNT)]
        square, half = [builder.load(place) for place in places], COUNT // 2
        low, high = (_INTS([start + at // 2 + at % 2 * COUNT for at in range(COUNT)]) for start in (0, half))
        for _ in range(COUNT.bit_length() - 1):  # each round interleaves the first half of the rows with the second
            pairs = zip(square[:half], square[half:], strict=True)
            square = [builder.shuffle_vector(a, b, order) for a, b in pairs for order in (low, high)]
        for row, place in zip(square, places, strict=True):
            builder.store(row, place)
        return context.get_dummy_value()

    return types.none(rows, types.intp), build


@intrinsic(prefer_literal=True)
def scratch(_: Any, count: Any) -> Typed:
    """A constant number of unset rows on the stack, which last until the calling kernel returns."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.alloca_once(builder, _FLOATS, size=count.literal_value)

    return types.CPointer(_LANES)(count), build
