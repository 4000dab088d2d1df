# mypy: disable-error-code="untyped-decorator, no-any-return"
"""Bit counting and short vectors for the entropy kernels, which numba does not offer itself.

All of it is generic LLVM, so it becomes NEON on ARM and AVX on x86. Nothing checks bounds.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 8
SET_BITS = 64 * LANES

_WORDS = ir.VectorType(ir.IntType(64), LANES)
_FLOATS = ir.VectorType(ir.DoubleType(), LANES)


class _BitSet(types.Type):  # type: ignore[misc]
    """SET_BITS flags, held in vector registers."""


_BIT_SET = _BitSet("BitSet")
register_model(_BitSet)(lambda manager, kind: models.PrimitiveModel(manager, kind, _WORDS))


def _call(builder: Any, name: str, returns: Any, argument: Any) -> Any:
    signature = ir.FunctionType(returns, [argument.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), [argument])


def _load(context: Any, builder: Any, kind: Any, array: Any, start: Any, vector: Any) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [start])
    return builder.load(builder.bitcast(first, vector.as_pointer()), align=8)


def _repeat(builder: Any, number: Any) -> Any:
    single = builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), LANES)(None))


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), emit


@intrinsic
def count_further(_: Any, values: Any, start: Any, centre: Any, limit: Any) -> Any:
    """sum(centre - values[start : start + LANES] > limit)"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        ahead = _load(context, builder, values, args[0], args[1], _FLOATS)
        gaps = builder.fsub(_repeat(builder, args[2]), ahead)
        further = builder.fcmp_ordered(">", gaps, _repeat(builder, args[3]))
        return builder.ctpop(builder.zext(builder.bitcast(further, ir.IntType(LANES)), ir.IntType(64)))

    return types.int64(values, types.int64, types.float64, types.float64), emit


@intrinsic
def set_between(_: Any, sets: Any, low: Any, high: Any) -> Any:
    """sets[low] ^ sets[high], where each row of `sets` is LANES words."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        starts = [builder.mul(row, row.type(LANES)) for row in args[1:]]
        return builder.xor(*(_load(context, builder, sets, args[0], start, _WORDS) for start in starts))

    return _BIT_SET(sets, types.int64, types.int64), emit


@intrinsic
def set_common(_: Any, first: Any, second: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.and_(*args)

    return _BIT_SET(_BIT_SET, _BIT_SET), emit


@intrinsic
def set_size(_: Any, members: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sizes = _call(builder, f"llvm.ctpop.v{LANES}i64", _WORDS, args[0])
        return _call(builder, f"llvm.vector.reduce.add.v{LANES}i64", _WORDS.element, sizes)

    return types.int64(_BIT_SET), emit
