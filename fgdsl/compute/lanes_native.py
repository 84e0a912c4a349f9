"""Teaches Numba the operations of `lanes`, as LLVM vector instructions."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from fgdsl.compute import lanes

_VECTOR = ir.VectorType(ir.DoubleType(), lanes.WIDTH)
_INDEX = ir.IntType(32)


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
_LANES = LanesType()


def _define(function: Callable[..., Any], takes: tuple[Any, ...], gives: Any, emit: Callable[..., Any]) -> None:
    def typer(first: Any, second: Any = None, third: Any = None) -> Any:
        given = [kind for kind in (first, second, third) if kind is not None]
        return gives if all(map(isinstance, given, takes)) else None

    def lower(context: Any, builder: Any, signature: Any, arguments: list[Any]) -> Any:
        if takes[0] is types.Array:
            data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
            at = context.cast(builder, arguments[1], signature.args[1], types.intp)
            arguments = [builder.bitcast(builder.gep(data, [at]), _VECTOR.as_pointer()), *arguments[2:]]
        result = emit(builder, *arguments)
        return context.get_dummy_value() if gives is types.none else result

    type_callable(function)(lambda context: typer)
    lower_builtin(function, *takes)(lower)


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, len(order)), order))


def _splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.Constant(_VECTOR, None), value, _INDEX(0))
    return _shuffled(builder, first, [0] * lanes.WIDTH)


def _folded(combine: Callable[..., Any], builder: Any, vector: Any) -> Any:
    for half in (4, 2, 1):
        low, high = list(range(half)), list(range(half, 2 * half))
        vector = combine(builder, _shuffled(builder, vector, low), _shuffled(builder, vector, high))
    return builder.extract_element(vector, _INDEX(0))


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _where_positive(builder: Any, test: Any, vector: Any) -> Any:
    zeros = ir.Constant(_VECTOR, None)
    return builder.select(builder.fcmp_ordered(">", test, zeros), vector, zeros)


def _any_below(builder: Any, vector: Any, bounds: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered("<", vector, bounds), ir.IntType(lanes.WIDTH))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


def _prefetch(builder: Any, place: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INDEX, _INDEX, _INDEX])
    fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for_reading, into_every_cache, of_data = _INDEX(0), _INDEX(3), _INDEX(1)
    builder.call(fetch, [builder.bitcast(place, cgutils.voidptr_t), for_reading, into_every_cache, of_data])


@lower_builtin(lanes.in_registers, types.Array, types.Boolean)  # type: ignore[untyped-decorator]
def _in_registers(context: Any, builder: Any, signature: Any, arguments: list[Any]) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    space = cgutils.alloca_once(builder, ir.ArrayType(_VECTOR, lanes.REGISTER_CELLS // lanes.WIDTH))
    array.data = builder.select(arguments[1], builder.bitcast(space, array.data.type), array.data)
    return array._getvalue()


type_callable(lanes.in_registers)(lambda context: lambda scratch, fits: scratch)
_PLACE, _PAIR = (types.Array, types.Integer), (LanesType, LanesType)
_define(lanes.load, _PLACE, _LANES, lambda builder, place: builder.load(place, align=8))
_define(lanes.store, (*_PLACE, LanesType), types.none, lambda builder, place, vector: builder.store(vector, place, 8))
_define(lanes.prefetch, _PLACE, types.none, _prefetch)
_define(lanes.splat, (types.Float,), _LANES, _splat)
_define(lanes.total, (LanesType,), types.float64, partial(_folded, ir.IRBuilder.fadd))
_define(lanes.greatest, (LanesType,), types.float64, partial(_folded, _larger))
_define(lanes.larger, _PAIR, _LANES, _larger)
_define(lanes.where_positive, _PAIR, _LANES, _where_positive)
_define(lanes.any_below, _PAIR, types.boolean, _any_below)
for _operation in (operator.add, operator.iadd):
    _define(_operation, _PAIR, _LANES, ir.IRBuilder.fadd)
for _operation in (operator.mul, operator.imul):
    _define(_operation, _PAIR, _LANES, ir.IRBuilder.fmul)
