# mypy: disable-error-code="untyped-decorator"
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
BLOCK = 32

_WORDS = ir.VectorType(ir.IntType(64), LANES)
_RANKS = ir.VectorType(ir.IntType(32), BLOCK)
_COUNTS = ir.VectorType(ir.IntType(16), 32)
_FLOATS = ir.VectorType(ir.DoubleType(), LANES)


class _BitSet(types.Type):  # type: ignore[misc]
    """SET_BITS flags, held in vector registers."""


_BIT_SET = _BitSet("BitSet")
register_model(_BitSet)(lambda manager, kind: models.PrimitiveModel(manager, kind, _WORDS))


def _call(builder: Any, name: str, returns: Any, *args: Any) -> Any:
    signature = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def _address(context: Any, builder: Any, kind: Any, array: Any, start: Any, vector: Any) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [start])
    return builder.bitcast(first, vector.as_pointer())


def _load(context: Any, builder: Any, kind: Any, array: Any, start: Any, vector: Any) -> Any:
    return builder.load(_address(context, builder, kind, array, start, vector), align=1)


def _repeat(builder: Any, number: Any, vector: Any) -> Any:
    single = builder.insert_element(vector(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), vector.count)(None))


def _as_word(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), ir.IntType(64))


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), emit


@intrinsic
def prefetch(_: Any, array: Any, start: Any) -> Any:
    """Starts to bring array.flat[start] into the cache."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, args[0], args[1], ir.IntType(8))
        read, keep, data = (ir.IntType(32)(value) for value in (0, 3, 1))
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, read, keep, data)
        return context.get_dummy_value()

    return types.void(array, types.int64), emit


@intrinsic
def count_further(_: Any, values: Any, start: Any, centre: Any, limit: Any) -> Any:
    """sum(centre - values[start : start + LANES] > limit)"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        ahead = _load(context, builder, values, args[0], args[1], _FLOATS)
        gaps = builder.fsub(_repeat(builder, args[2], _FLOATS), ahead)
        further = builder.fcmp_ordered(">", gaps, _repeat(builder, args[3], _FLOATS))
        return builder.ctpop(_as_word(builder, further))

    return types.int64(values, types.int64, types.float64, types.float64), emit


@intrinsic
def flag_inside(_: Any, ranks: Any, start: Any, low: Any, high: Any) -> Any:
    """A word whose bit i says low <= ranks[start + i] < high, for i below BLOCK. `ranks` is uint32."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block = _load(context, builder, ranks, args[0], args[1], _RANKS)
        above = builder.sub(block, _repeat(builder, args[2], _RANKS))
        width = _repeat(builder, builder.sub(args[3], args[2]), _RANKS)
        return _as_word(builder, builder.icmp_unsigned("<", above, width))

    return types.int64(ranks, types.int64, types.uint32, types.uint32), emit


@intrinsic
def add_after(_: Any, counts: Any, row: Any, column: Any) -> Any:
    """counts[row, column + 1 :] += 1, counting `counts` in rows of 32 uint16."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, counts, args[0], builder.mul(args[1], args[1].type(32)), _COUNTS)
        after = builder.icmp_signed(">", _COUNTS(list(range(32))), _repeat(builder, args[2], _COUNTS))
        builder.store(
            builder.add(builder.load(address, align=1), builder.zext(after, _COUNTS)), address, align=1
        )
        return context.get_dummy_value()

    return types.void(counts, types.int64, types.int16), emit


@intrinsic
def set_between(_: Any, sets: Any, low: Any, high: Any) -> Any:
    """sets[low] ^ sets[high], counting `sets` in rows of LANES words."""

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
