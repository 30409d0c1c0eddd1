"""Explicit SIMD for kernels: sixteen float64 values that compute as one.

LLVM's loop vectoriser gives up on short loops, on loops that iterate to convergence, and on calls
such as `atan2`. A `Lanes` value is an LLVM vector, so its arithmetic is vector instructions on any
processor: two registers with AVX-512, four with AVX2, eight with NEON. Several registers side by
side also hide the latency of long dependent chains.

Inside a kernel, `+ - * /`, `abs` and `< <= > >=` take lanes, or lanes and a number. Comparisons
give masks, which combine with `&` and `|`. Multiply-adds may be fused, but nothing is reordered.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from pullback.core.arrays import Floats
from pullback.core.jit import inlined

WIDTH = 16
#: For annotations: lanes and masks exist only inside kernels.
Lanes = Any

# Numba supplies the first argument of an intrinsic, which type checkers cannot know.
_intrinsic: Callable[..., Any] = intrinsic

_VALUES = ir.VectorType(ir.DoubleType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(1), WIDTH)


class _LanesType(types.Type):
    stored_as = _VALUES


class _MaskType(types.Type):
    stored_as = _BITS


_lanes, _mask = _LanesType("Lanes"), _MaskType("LaneMask")


@register_model(_LanesType)
@register_model(_MaskType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, kind.stored_as)


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments as vectors, each plain number repeated in every lane."""
    vectors = []
    for value, kind in zip(values, signature.args, strict=True):
        if isinstance(kind, types.Number):
            number = context.cast(builder, value, kind, types.float64)
            first = builder.insert_element(_VALUES(None), number, ir.IntType(32)(0))
            value = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))
        vectors.append(value)
    return vectors


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, *call: emit(builder, *_operands(context, builder, *call))


def _call(builder: Any, name: str, result: Any, *values: Any, flags: Any = ()) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, values, fastmath=flags)


def _define(function: Any, operand: Any, result: Any, emit: Callable[..., Any]) -> None:
    """Let a binary operator take two vectors, or a vector and a number."""

    def infer(left: Any, right: Any) -> Any:
        fitting = all(kind == operand or isinstance(kind, types.Number) for kind in (left, right))
        return result if fitting and operand in (left, right) else None

    type_callable(function)(lambda context: infer)
    vector = type(operand)
    for pair in ((vector, vector), (vector, types.Number), (types.Number, vector)):
        lower_builtin(function, *pair)(_lowering(emit))


def _define_arithmetic(instruction: str, *functions: Any) -> None:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        return getattr(builder, instruction)(left, right, flags=("contract",))

    for function in functions:
        _define(function, _lanes, _lanes, emit)


def _define_comparison(symbol: str, function: Any) -> None:
    _define(function, _lanes, _mask, lambda builder, *pair: builder.fcmp_ordered(symbol, *pair))


_define_arithmetic("fadd", operator.add, operator.iadd)
_define_arithmetic("fsub", operator.sub, operator.isub)
_define_arithmetic("fmul", operator.mul, operator.imul)
_define_arithmetic("fdiv", operator.truediv, operator.itruediv)
_define_comparison("<", operator.lt)
_define_comparison("<=", operator.le)
_define_comparison(">", operator.gt)
_define_comparison(">=", operator.ge)
_define(operator.and_, _mask, _mask, ir.IRBuilder.and_)
_define(operator.or_, _mask, _mask, ir.IRBuilder.or_)
type_callable(abs)(lambda context: lambda x: _lanes if x == _lanes else None)
lower_builtin(abs, _LanesType)(
    _lowering(lambda builder, x: _call(builder, f"llvm.fabs.v{WIDTH}f64", _VALUES, x))
)


@_intrinsic
def spread(context: Any, number: Any) -> Any:
    """`number` in every lane."""
    return _lanes(number), _lowering(lambda builder, x: x)


@_intrinsic
def where(context: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    return _lanes(mask, chosen, otherwise), _lowering(ir.IRBuilder.select)


@_intrinsic
def sqrt(context: Any, x: Any) -> Any:
    name = f"llvm.sqrt.v{WIDTH}f64"
    return _lanes(x), _lowering(lambda builder, x: _call(builder, name, _VALUES, x))


@_intrinsic
def all_lanes(context: Any, mask: Any) -> Any:
    name = f"llvm.vector.reduce.and.v{WIDTH}i1"
    return types.boolean(mask), _lowering(lambda builder, x: _call(builder, name, _BITS.element, x))


@_intrinsic
def lane_sum(context: Any, x: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        name, zero = f"llvm.vector.reduce.fadd.v{WIDTH}f64", _VALUES.element(-0.0)
        return _call(builder, name, _VALUES.element, zero, x, flags=("reassoc",))

    return types.float64(x), _lowering(emit)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, index_kind = signature.args[:2]
    indices = [
        context.cast(builder, index, each, types.intp)
        for index, each in zip(cgutils.unpack_tuple(builder, values[1]), index_kind, strict=True)
    ]
    array = context.make_array(kind)(context, builder, values[0])
    first = cgutils.get_item_pointer(context, builder, kind, array, indices)
    return builder.bitcast(first, _VALUES.as_pointer())


def _is_addressable(array: Any, index: Any) -> bool:
    return array.layout == "C" and array.dtype == types.float64 and len(index) == array.ndim


@_intrinsic
def load(context: Any, array: Any, index: Any) -> Any:
    """The `WIDTH` values of a C-ordered array from the tuple `index` on. They must all exist."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8)

    return (_lanes(array, index), emit) if _is_addressable(array, index) else None


@_intrinsic
def store(context: Any, array: Any, index: Any, x: Any) -> Any:
    """Write lanes where `load` would read them."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=8)
        return context.get_dummy_value()

    return (types.none(array, index, _lanes), emit) if _is_addressable(array, index) else None


def as_columns(rows: Floats) -> Floats:
    """One item a column, in whole lanes: the last item is repeated to fill them."""
    count = -(-len(rows) // WIDTH) * WIDTH
    return np.ascontiguousarray(rows[np.minimum(np.arange(count), len(rows) - 1)].T)


@inlined
def atan2(y: Lanes, x: Lanes) -> Lanes:
    """The angle of (x, y), not both zero, to a few units in the last place."""
    steep = abs(y) > abs(x)
    short, long = where(steep, abs(x), abs(y)), where(steep, abs(y), abs(x))
    # Turning back by π/4 brings the tangent within tan(π/8), still with a single division.
    turned = short > long * math.tan(math.pi / 8)
    tangent = where(turned, short - long, short) / where(turned, short + long, long)
    z = tangent * tangent
    # A Chebyshev fit of (atan(t) / t - 1) / t² in z = t², its even and odd terms side by side.
    zz = z * z
    even = ((-0.04483334622272886 * zz - 0.06649613695291669) * zz - 0.09090852557176049) * zz
    even = (even - 0.1428571426609662) * zz - 0.3333333333333325
    odd = ((0.02275052699336167 * zz + 0.05736332165907643) * zz + 0.0769105515839315) * zz
    odd = (odd + 0.11111109636534361) * zz + 0.19999999999898407
    angle = tangent + tangent * z * (even + z * odd)
    angle = where(turned, angle + math.pi / 4, angle)
    angle = where(steep, math.pi / 2 - angle, angle)
    angle = where(x < 0.0, math.pi - angle, angle)
    return where(y < 0.0, 0.0 - angle, angle)
