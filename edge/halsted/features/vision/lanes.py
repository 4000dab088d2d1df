"""Eight floats at a time, inside numba kernels.

LLVM's vectoriser gives up on filters that read many rows at once, so the kernels say what they mean with this
type. LLVM maps it to what the processor has: one AVX register, or two of NEON's.

`load` and `store` take a flat index into a C-contiguous array and check no bounds. Rows are therefore
`padded` to whole vectors.

numba's cache watches only a kernel's own file. After changing what kernels take from another file, such as
this one, delete `__pycache__`.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_jitable, register_model

from halsted.features.compiled import Function

LANES = 8
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)


def inner(function: Function) -> Function:
    """For what only kernels call. It is cached as part of them."""
    return cast(Function, register_jitable(error_model="numpy", forceinline=True)(function))


def padded(width: int) -> int:
    return -(-width // LANES) * LANES


class Lanes(types.Type):  # type: ignore[misc]
    pass


_lanes = Lanes("Lanes")
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _vectors(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    """The values as vectors: a plain number fills every lane."""
    vectors = []
    for kind, value in zip(kinds, values, strict=True):
        if kind != _lanes:
            number = context.cast(builder, value, kind, types.float32)
            first = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
            value = builder.shuffle_vector(first, first, _INTEGERS(None))
        vectors.append(value)
    return vectors


def _binary(build: Callable[..., Any], result: Any = _lanes) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return build(builder, *_vectors(context, builder, signature.args, values))

    return intrinsic(lambda _, a, b: (result(a, b), generate))


def _define_operator(python_operators: list[Any], instruction: str) -> None:
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    for each in python_operators:
        overload(each)(lambda a, b: (lambda a, b: apply(a, b)) if _lanes in (a, b) else None)


_define_operator([operator.add, operator.iadd], "fadd")
_define_operator([operator.sub], "fsub")
_define_operator([operator.mul], "fmul")


def _any_above(builder: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(LANES))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


def _root(builder: Any, a: Any, b: Any) -> Any:
    square = builder.fadd(builder.fmul(a, a), builder.fmul(b, b))
    kind = ir.FunctionType(_VECTOR, [_VECTOR])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32"), [square]
    )


larger = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
smaller = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
evens = _binary(lambda builder, a, b: builder.shuffle_vector(a, b, _INTEGERS(list(range(0, 2 * LANES, 2)))))
hypot = _binary(_root)
any_above = _binary(_any_above, types.boolean)


def _if_above(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, then, otherwise = _vectors(context, builder, signature.args, values)
        return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)

    return _lanes(a, b, then, otherwise), generate


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return builder.bitcast(first, ir.VectorType(context.get_data_type(kind.dtype), LANES).as_pointer())


def _load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored = builder.load(_address(context, builder, array, *values), align=1)
        if array.dtype == types.float32:
            return stored
        return (builder.sitofp if array.dtype.signed else builder.uitofp)(stored, _VECTOR)

    return _lanes(array, types.intp), generate


def _store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address, vector = _address(context, builder, array, *values[:2]), values[2]
        if array.dtype != types.float32:
            vector = builder.trunc(builder.fptosi(vector, _INTEGERS), address.type.pointee)
        builder.store(vector, address, align=1)

    return types.void(array, types.intp, _lanes), generate


if_above = intrinsic(_if_above)
load = intrinsic(_load)
store = intrinsic(_store)
