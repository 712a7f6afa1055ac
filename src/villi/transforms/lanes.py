"""For kernels: steps on a fixed number of neighbouring float32 values, held in vector registers.

A row of a patch is only a few vectors long, and a loop that the compiler vectorises spends longer on its checks and
remainders than on such a row. Arrays are flat and contiguous, and `lanes` is a constant.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

INDEX = ir.IntType(32)


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def weighted_sum(_: Any, lanes: Any, source: Any, starts: Any, taps: Any, shift: Any, out: Any, place: Any) -> Any:
    """out[place:][:lanes] = Σ taps[t] × source[starts[t] + shift:][:lanes]"""
    count = lanes.literal_value
    vector = ir.VectorType(ir.FloatType(), count)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        given, offsets, weights, target = (
            context.make_array(signature.args[each])(context, builder, values[each]) for each in (1, 2, 3, 5)
        )
        add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{count}f32"
        )
        total = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range(builder, weights.nitems) as loop:
            start, tap = (builder.load(builder.gep(each.data, [loop.index])) for each in (offsets, weights))
            run = builder.load(_run(context, builder, given, builder.add(start, values[4]), vector), align=4)
            spread = _shuffled(builder, builder.insert_element(vector(None), tap, INDEX(0)), [0] * count)
            builder.store(builder.call(add, [spread, run, builder.load(total)]), total)
        builder.store(builder.load(total), _run(context, builder, target, values[6], vector), align=4)

    return types.void(lanes, source, starts, taps, types.intp, out, types.intp), build


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def reverse(_: Any, lanes: Any, line: Any, source: Any, target: Any) -> Any:
    """line[target:][:lanes] = line[source:][:lanes][::-1]"""
    vector = ir.VectorType(ir.FloatType(), lanes.literal_value)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        array = context.make_array(line)(context, builder, values[1])
        here, there = (_run(context, builder, array, start, vector) for start in values[2:])
        builder.store(_shuffled(builder, builder.load(here, align=4), [*range(vector.count)][::-1]), there, align=4)

    return types.void(lanes, line, types.intp, types.intp), build


def _run(context: Any, builder: Any, array: Any, start: Any, vector: Any) -> Any:
    """A pointer to the vector at that place."""
    if context.enable_boundscheck:
        for index in start, builder.add(start, start.type(vector.count - 1)):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [start]), vector.as_pointer())


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(INDEX, len(order))(order))
