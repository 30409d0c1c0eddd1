"""The inner steps of the matching programme, on 16 target samples at once.

They are written as LLVM vector code because the loops are too short, and too full of minima and
shifted reads, for the auto-vectoriser. LLVM lowers them to whatever the processor has.
All arrays are flat float32, and nothing is bounds-checked.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

#: Target samples in a block.
LANES = 16
#: From one source sample to the next, a match moves on by 0 to STEPS - 1 target samples.
STEPS = 12
#: What is compared at each sample: x, y, the tangent's x and y, and the bend.
FEATURES = 5
#: A source row is its features, then the x and y of the edge that leads to it.
ROW = FEATURES + 2

# Numba's annotations count the typing context among the caller's arguments.
_intrinsic: Any = intrinsic
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDICES = ir.VectorType(ir.IntType(32), LANES)


class _Vectors:
    """Emits operations on vectors of `LANES` floats."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.builder = builder
        #: The call's arguments, with each array replaced by the address of its data.
        self.arguments = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(signature.args, arguments, strict=True)
        ]

    def address(self, data: Any, index: Any, vectors: int = 0) -> Any:
        start = self.builder.gep(data, [self.builder.add(index, index.type(vectors * LANES))])
        return self.builder.bitcast(start, _VECTOR.as_pointer())

    def load(self, data: Any, index: Any, vectors: int = 0) -> Any:
        return self.builder.load(self.address(data, index, vectors), align=4)

    def spread(self, value: Any) -> Any:
        single = self.builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
        return self.builder.shuffle_vector(single, single, _INDICES(None))

    def spread_item(self, data: Any, index: Any, offset: int) -> Any:
        item = self.builder.gep(data, [self.builder.add(index, index.type(offset))])
        return self.spread(self.builder.load(item))

    def window(self, first: Any, second: Any, start: int) -> Any:
        """Lanes `start` onwards of two vectors laid end to end."""
        lanes = _INDICES(list(range(start, start + LANES)))
        return self.builder.shuffle_vector(first, second, lanes)

    def pick(self, comparison: str, a: Any, b: Any) -> Any:
        return self.builder.select(self.builder.fcmp_ordered(comparison, a, b), a, b)

    def multiply_add(self, a: Any, b: Any, total: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        name = f"llvm.fmuladd.v{LANES}f32"
        return self.builder.call(
            cgutils.get_or_insert_function(self.builder.module, kind, name), [a, b, total]
        )


@_intrinsic
def relax_block(
    _: Any,
    table: Any,
    cell: Any,
    above: Any,
    above_before: Any,
    target: Any,
    block: Any,
    block_before: Any,
    rows: Any,
    row: Any,
    entry: Any,
    pull: Any,
) -> Any:
    """Fill the block of `table` at `cell`, and return its least value.

    table[j] = pull |features_j - row's|² + min(entry, min over k of above[k] + |b_j - b_k - edge|²)
    where k is j or one of the STEPS - 1 samples before it, in this block or the one before.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        v = _Vectors(context, builder, signature, arguments)
        table, cell, above, above_before, target, block, before, rows, row, entry, pull = (
            v.arguments
        )
        costs = v.load(table, above_before), v.load(table, above)
        axes = [(v.load(target, before, axis), v.load(target, block, axis)) for axis in range(2)]
        origins = [
            builder.fsub(axes[axis][1], v.spread_item(rows, row, FEATURES + axis))
            for axis in range(2)
        ]
        options = [v.spread(entry)]
        for step in range(STEPS):
            cost = v.window(*costs, LANES - step)
            for origin, (earlier, own) in zip(origins, axes, strict=True):
                miss = builder.fsub(origin, v.window(earlier, own, LANES - step))
                cost = v.multiply_add(miss, miss, cost)
            options.append(cost)
        # Pairing off from the front makes a tree, whose branches run side by side.
        while len(options) > 1:
            options = [*options[2:], v.pick("<", *options[:2])]
        distance = _VECTOR(None)
        for feature in range(FEATURES):
            miss = builder.fsub(v.load(target, block, feature), v.spread_item(rows, row, feature))
            distance = v.multiply_add(miss, miss, distance)
        least = v.multiply_add(distance, v.spread(pull), options[0])
        builder.store(least, v.address(table, cell), align=4)
        for half in (8, 4, 2, 1):
            least = v.pick("<", least, v.window(least, least, half))
        return builder.extract_element(least, ir.IntType(32)(0))

    index, real = types.intp, types.float32
    kinds = (table, index, index, index, target, index, index, rows, index, real, real)
    return real(*kinds), emit


@_intrinsic
def boxes_within(_: Any, boxes: Any, group: Any, rows: Any, row: Any, reach: Any) -> Any:
    """A bit for each of 16 boxes whose squared distance from the row's features is under `reach`.

    From `group` on, `boxes` holds a vector of lows and a vector of highs for each feature.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        v = _Vectors(context, builder, signature, arguments)
        boxes, group, rows, row, reach = v.arguments
        distance = _VECTOR(None)
        for feature in range(FEATURES):
            value = v.spread_item(rows, row, feature)
            low, high = v.load(boxes, group, 2 * feature), v.load(boxes, group, 2 * feature + 1)
            miss = builder.fsub(value, v.pick(">", v.pick("<", value, high), low))
            distance = v.multiply_add(miss, miss, distance)
        near = builder.fcmp_ordered("<", distance, v.spread(reach))
        return builder.zext(builder.bitcast(near, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(boxes, types.intp, rows, types.intp, types.float32), emit
