"""Sixteen float32 numbers as one value, for kernels that LLVM cannot vectorise by itself.

`Lanes` values exist only inside kernels. They support + - * / with each other. LLVM lowers them to
whatever vector registers the processor has. `load` and `store` check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.extending import models, overload, register_model
from numpy.typing import NDArray

WIDTH = 16

# Numba's own annotations mistake an intrinsic's typing context for one of its arguments.
intrinsic: Any = extending.intrinsic

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INDICES = ir.VectorType(ir.IntType(32), WIDTH)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: Any) -> None:
        super().__init__(manager, lanes_type, _VECTOR)


_LANES = _LanesType()


def aligned_zeros(count: int) -> NDArray[np.float32]:
    """Zeros that start on a cache line, so that a load at a multiple of 16 touches only one."""
    spare = np.zeros(count + WIDTH, dtype=np.float32)
    return spare[-spare.ctypes.data // 4 % WIDTH :][:count]


def _unary(emit: Callable[[Any, Any], Any], result: Any = _LANES) -> Any:
    def typer(_: Any, a: Any) -> Any:
        return result(_LANES), lambda _, builder, signature, values: emit(builder, *values)

    return intrinsic(typer)


def _binary(emit: Callable[[Any, Any, Any], Any], result: Any = _LANES) -> Any:
    def typer(_: Any, a: Any, b: Any) -> Any:
        return result(_LANES, _LANES), lambda _, builder, signature, values: emit(builder, *values)

    return intrinsic(typer)


def _llvm_function(name: str) -> Any:
    def emit(builder: Any, a: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v16f32")
        return builder.call(function, [a])

    return _unary(emit)


def _define_operator(symbols: tuple[Any, Any], instruction: str) -> None:
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    for symbol in symbols:
        overload(symbol, jit_options={"forceinline": True})(
            lambda a, b: (lambda a, b: apply(a, b)) if a == b == _LANES else None
        )


_define_operator((operator.add, operator.iadd), "fadd")
_define_operator((operator.sub, operator.isub), "fsub")
_define_operator((operator.mul, operator.imul), "fmul")
_define_operator((operator.truediv, operator.itruediv), "fdiv")


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    start = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(start, [values[1]]), _VECTOR.as_pointer())


def _spread(builder: Any, value: Any) -> Any:
    kind = ir.VectorType(value.type, WIDTH)
    one = builder.insert_element(kind(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(one, one, _INDICES(None))


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The numbers from `index` on, counted through the whole of a C-ordered float32 array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return _LANES(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return types.void(array, types.intp, _LANES), emit


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """`value` in every lane."""
    return _LANES(types.float32), lambda _, builder, signature, values: _spread(builder, *values)


@intrinsic
def first(_: Any, lanes: Any, count: Any) -> Any:
    """`lanes` with all but the first `count` set to zero."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kept = builder.icmp_signed("<", _INDICES(list(range(WIDTH))), _spread(builder, values[1]))
        return builder.select(kept, values[0], _VECTOR(None))

    return _LANES(_LANES, types.int32), emit


@intrinsic
def count_ones(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, signature, values: builder.ctpop(*values)


def _alternate(builder: Any, a: Any, b: Any, start: int = 0) -> Any:
    return builder.shuffle_vector(a, b, _INDICES(list(range(start, 2 * WIDTH, 2))))


def _total(builder: Any, a: Any) -> Any:
    for shift in (8, 4, 2, 1):
        partners = _INDICES([lane ^ shift for lane in range(WIDTH)])
        a = builder.fadd(a, builder.shuffle_vector(a, a, partners))
    return builder.extract_element(a, ir.IntType(32)(0))


sqrt = _llvm_function("sqrt")
log = _llvm_function("log")
magnitude = _llvm_function("fabs")
larger = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
smaller = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
#: The sums of neighbouring lanes: those of `a`, then those of `b`.
pair_sums = _binary(
    lambda builder, a, b: builder.fadd(_alternate(builder, a, b), _alternate(builder, a, b, 1))
)
#: Lanes 0, 2, 4, ... of `a`, then those of `b`.
evens = _binary(_alternate)
total = _unary(_total, types.float32)
#: Bit i is set where lane i of `a` is above lane i of `b`.
above = _binary(
    lambda builder, a, b: builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(WIDTH)),
    types.uint16,
)
