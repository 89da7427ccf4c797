"""Sixteen float32 values as one, for kernels whose sums must stay in registers.

LLVM maps the type to whatever the processor has. Places are flat indices, and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_FLAGS = ("contract", "nnan", "ninf", "nsz")
#: What a kernel sees. It has +, - and *, also with a number on the left.
Vector = Any


class _VectorType(types.Type):
    pass


_VECTOR = _VectorType("hush_vector")
register_model(_VectorType)(lambda dmm, kind: models.PrimitiveModel(dmm, kind, _FLOATS))


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(data, [arguments[1]], inbounds=True)


def _everywhere(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_FLOATS(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _load(_context: Any, array: Any, _place: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _pointer(context, builder, signature, arguments)
        return builder.load(builder.bitcast(pointer, _FLOATS.as_pointer()), align=4)

    return _VECTOR(array, types.intp), build


def _load_one(_context: Any, array: Any, _place: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _everywhere(builder, builder.load(_pointer(context, builder, signature, arguments)))

    return _VECTOR(array, types.intp), build


def _store(_context: Any, array: Any, _place: Any, _values: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _pointer(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(pointer, _FLOATS.as_pointer()), align=4)

    return types.void(array, types.intp, _VECTOR), build


def _splat(_context: Any, _number: Any) -> Any:
    return _VECTOR(types.float32), lambda _, builder, __, given: _everywhere(builder, given[0])


def _binary(instruction: Callable[[Any, Any, Any], Any]) -> Any:
    def typed(_context: Any, _left: Any, _right: Any) -> Any:
        return _VECTOR(_VECTOR, _VECTOR), lambda _, builder, __, pair: instruction(builder, *pair)

    return intrinsic(typed)


def _define(operation: Callable[[Any, Any], Any], name: str) -> None:
    apply = _binary(lambda builder, *pair: getattr(builder, name)(*pair, flags=_FLAGS))

    def choose(left: Any, right: Any) -> Any:
        if right != _VECTOR:
            return None
        if left == _VECTOR:
            return lambda left, right: apply(left, right)
        return lambda left, right: apply(splat(left), right)

    overload(operation, strict=False)(choose)


_intrinsic: Callable[[Any], Any] = intrinsic
load: Callable[[Any, int], Vector] = _intrinsic(_load)
#: One value of an array in every lane.
load_one: Callable[[Any, int], Vector] = _intrinsic(_load_one)
store: Callable[[Any, int, Vector], None] = _intrinsic(_store)
splat: Callable[[float], Vector] = _intrinsic(_splat)
larger: Callable[[Vector, Vector], Vector] = _binary(
    lambda builder, left, right: builder.select(builder.fcmp_ordered(">", left, right), left, right)
)
_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
