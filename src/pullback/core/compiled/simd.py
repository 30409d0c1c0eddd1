"""Explicit SIMD for kernels: sixteen float32 or float64 values that compute as one.

LLVM's loop vectoriser gives up on short loops, on loops that iterate to convergence, and on calls
such as `atan2`. A `Lanes` value is an LLVM vector, so its arithmetic is vector instructions on any
processor, in as many registers as it takes. Lanes exist only inside kernels.

`+ - * /`, `abs` and `< <= > >=` take lanes of one precision, or lanes and a number. Comparisons
give masks, which combine with `&` and `|`. Multiply-adds may be fused, but nothing is reordered.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

WIDTH = 16
#: For annotations.
Lanes = Any

# Numba's own annotations mistake an intrinsic's typing context for one of its arguments.
_intrinsic: Any = extending.intrinsic
_INDICES = ir.VectorType(ir.IntType(32), WIDTH)


class _VectorType(types.Type):
    def __init__(self, dtype: Any) -> None:
        super().__init__(f"Lanes({dtype})")
        self.dtype = dtype


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, WIDTH))


_MASK = _VectorType(types.boolean)


def _common(*kinds: Any) -> Any:
    """The one vector type among `kinds` if all the others are numbers, and otherwise None."""
    others = {kind for kind in kinds if not isinstance(kind, types.Number)}
    return others.pop() if [type(kind) for kind in others] == [_VectorType] else None


def _repeated(builder: Any, value: Any) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, WIDTH)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(one, one, _INDICES(None))


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Call `emit` with the arguments as vectors, each plain number repeated in every lane."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _common(
            *(kind for kind in (*signature.args, signature.return_type) if kind != _MASK)
        )
        vectors = [
            _repeated(builder, context.cast(builder, value, kind, lanes.dtype))
            if isinstance(kind, types.Number)
            else value
            for value, kind in zip(values, signature.args, strict=True)
        ]
        return emit(builder, *vectors)

    return lower


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(builder.module.declare_intrinsic(name, fnty=kind), values)


def _members(builder: Any, values: Any) -> list[Any]:
    return [builder.extract_value(values, i) for i in range(len(values.type.elements))]


def _llvm_function(name: str) -> Callable[..., Any]:
    def emit(builder: Any, x: Any) -> Any:
        return _call(builder, f"llvm.{name}.v{WIDTH}{x.type.element.intrinsic_name}", x.type, x)

    return _lowering(emit)


def _define(function: Any, emit: Callable[..., Any], gives_mask: bool = False) -> None:
    def infer(left: Any, right: Any) -> Any:
        lanes = _common(left, right)
        return _MASK if gives_mask and lanes is not None else lanes

    type_callable(function)(lambda context: infer)
    for pair in ((_VectorType,) * 2, (_VectorType, types.Number), (types.Number, _VectorType)):
        lower_builtin(function, *pair)(_lowering(emit))


def _define_arithmetic(instruction: str, *functions: Any) -> None:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        return getattr(builder, instruction)(left, right, flags=("contract",))

    for function in functions:
        _define(function, emit)


def _define_comparison(symbol: str, function: Any) -> None:
    _define(function, lambda builder, *pair: builder.fcmp_ordered(symbol, *pair), gives_mask=True)


_define_arithmetic("fadd", operator.add, operator.iadd)
_define_arithmetic("fsub", operator.sub, operator.isub)
_define_arithmetic("fmul", operator.mul, operator.imul)
_define_arithmetic("fdiv", operator.truediv, operator.itruediv)
_define_comparison("<", operator.lt)
_define_comparison("<=", operator.le)
_define_comparison(">", operator.gt)
_define_comparison(">=", operator.ge)
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.or_, ir.IRBuilder.or_)
type_callable(abs)(lambda context: lambda x: _common(x))
lower_builtin(abs, _VectorType)(_llvm_function("fabs"))


@_intrinsic
def broadcast(_: Any, number: Any) -> Any:
    """A float32 or float64 in every lane."""
    return _VectorType(number)(number), _lowering(lambda builder, x: x)


@_intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    lanes = _common(chosen, otherwise) or _VectorType(types.float64)
    return lanes(mask, chosen, otherwise), _lowering(ir.IRBuilder.select)


@_intrinsic
def clip(_: Any, x: Any, low: Any, high: Any) -> Any:
    def emit(builder: Any, x: Any, low: Any, high: Any) -> Any:
        x = builder.select(builder.fcmp_ordered(">", x, low), x, low)
        return builder.select(builder.fcmp_ordered("<", x, high), x, high)

    return x(x, low, high), _lowering(emit)


@_intrinsic
def sqrt(_: Any, x: Any) -> Any:
    return x(x), _llvm_function("sqrt")


@_intrinsic
def log(_: Any, x: Any) -> Any:
    return x(x), _llvm_function("log")


@_intrinsic
def first(_: Any, count: Any) -> Any:
    """The mask of the first `count` lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.icmp_signed("<", _INDICES(list(range(WIDTH))), _repeated(builder, *values))

    return _MASK(types.int32), emit


@_intrinsic
def bits(_: Any, mask: Any) -> Any:
    """A mask as an integer, with lane i in bit i."""
    return types.uint16(mask), _lowering(lambda builder, x: builder.bitcast(x, ir.IntType(WIDTH)))


@_intrinsic
def count_ones(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, signature, values: builder.ctpop(*values)


def _across_lanes(combine: Callable[..., Any]) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        for shift in (8, 4, 2, 1):
            partners = _INDICES([lane ^ shift for lane in range(WIDTH)])
            x = combine(builder, x, builder.shuffle_vector(x, x, partners))
        return builder.extract_element(x, ir.IntType(32)(0))

    return _intrinsic(lambda _, x: (x.dtype(x), _lowering(emit)))


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


#: The sum, and the least, of a value's lanes.
lane_sum, lane_min = _across_lanes(ir.IRBuilder.fadd), _across_lanes(_smaller)


@_intrinsic
def minimum(_: Any, options: Any) -> Any:
    """Lane by lane, the least of a tuple of values."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left = _members(builder, values[0])
        # Pairing off from the front makes a tree, whose branches run side by side.
        while len(left) > 1:
            left = [*left[2:], _smaller(builder, *left[:2])]
        return left[0]

    return options.dtype(options), emit


@_intrinsic(prefer_literal=True)
def delayed(_: Any, before: Any, x: Any, count: Any) -> Any:
    """`x` moved up by a constant `count` of lanes, with the last of `before` moving in."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = WIDTH - count.literal_value
        return builder.shuffle_vector(*values[:2], _INDICES(list(range(start, start + WIDTH))))

    return (x(before, x, count), emit) if isinstance(count, types.IntegerLiteral) else None


def _alternate(start: int) -> Any:
    picks = _INDICES(list(range(start, 2 * WIDTH, 2)))
    emit = _lowering(lambda builder, a, b: builder.shuffle_vector(a, b, picks))
    return _intrinsic(lambda _, a, b: (a(a, b), emit))


#: Lanes 0, 2, 4, ... (or 1, 3, 5, ...) of one value, and then those of another.
evens, odds = _alternate(0), _alternate(1)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, index_kind = signature.args[:2]
    array = context.make_array(kind)(context, builder, values[0])
    if isinstance(index_kind, types.Integer):
        start = builder.gep(array.data, [values[1]])
    else:
        shape, offset = _members(builder, array.shape), context.get_constant(types.intp, 0)
        for axis, index in enumerate(_members(builder, values[1])):
            index = context.cast(builder, index, index_kind[axis], types.intp)
            step = reduce(builder.mul, shape[axis + 1 :], context.get_constant(types.intp, 1))
            offset = builder.add(offset, builder.mul(index, step))
        start = builder.gep(array.data, [offset])
    return builder.bitcast(start, context.get_value_type(_VectorType(kind.dtype)).as_pointer())


@_intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The values of a C-ordered array from a tuple or flat `index` on. They must all exist."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return (_VectorType(array.dtype)(array, index), emit) if array.layout == "C" else None


@_intrinsic
def store(_: Any, array: Any, index: Any, x: Any) -> Any:
    """Write lanes where `load` would read them."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=4)
        return context.get_dummy_value()

    signature = types.none(array, index, _VectorType(array.dtype))
    return (signature, emit) if array.layout == "C" else None


def aligned_zeros(count: int) -> NDArray[np.float32]:
    """Zeros that start on a cache line, so that a load at a multiple of 16 touches only one."""
    spare = np.zeros(count + WIDTH, dtype=np.float32)
    return spare[-spare.ctypes.data // 4 % WIDTH :][:count]
