"""Eight float64 values worked on at once: eight boxes, eight facets, or the corners of one polygon.

numba does not vectorise such short loops, so this gives it LLVM's vector type. Arithmetic operators work on lanes, and
on lanes mixed with numbers. Each function's Python body says what it does and runs in the CUDA simulator; the
`_emit` function above it builds the same in LLVM, for the CPU and for CUDA. A mask is an int with bit i for lane i.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from .compiling import Function

WIDTH = 8
ALL = (1 << WIDTH) - 1
LANE_NUMBERS = np.arange(WIDTH, dtype=np.float64)

Lanes: TypeAlias = Any
"""To Python a NumPy array of `WIDTH` floats; to numba a vector register."""

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_INDICES = ir.VectorType(_I32, WIDTH)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_LANES = _LanesType()
_ACCEPTED = {"lanes": (_LanesType, types.Number), "int": (types.Integer,), "array": (types.Array,)}


def _register(key: Any, result: Any, kinds: tuple[str, ...], emit: Callable[..., Any], overloads: bool = False) -> None:
    """Teach numba `key`. `emit` gets the builder, then a vector, an int64 or a data pointer for each argument."""

    def result_type(*arguments: Any) -> Any:
        fits = all(isinstance(given, _ACCEPTED[kind]) for given, kind in zip(arguments, kinds, strict=True))
        return result if fits and (not overloads or _LANES in arguments) else None

    # numba reads the typer's signature, so it has to name its arguments.
    typers = (lambda a: result_type(a), lambda a, b: result_type(a, b), lambda a, b, c: result_type(a, b, c))
    type_callable(key)(lambda _: typers[len(kinds) - 1])

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def convert(kind: str, given: Any, value: Any) -> Any:
            if kind == "array":
                return context.make_array(given)(context, builder, value).data
            if kind == "int":
                return context.cast(builder, value, given, types.int64)
            if given == _LANES:
                return value
            number = context.cast(builder, value, given, types.float64)
            return _shuffle(builder, builder.insert_element(_VECTOR(ir.Undefined), number, _I32(0)), [0] * WIDTH)

        value = emit(builder, *map(convert, kinds, signature.args, values))
        return context.get_dummy_value() if result is types.void else value

    if not overloads:
        lower_builtin(key, *[types.Any] * len(kinds))(lower)
        return
    for operands in ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)):
        lower_builtin(key, *operands)(lower)


def _emit(result: Any, kinds: str, emit: Callable[..., Any]) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        _register(function, result, tuple(kinds.split()), emit)
        return function

    return decorate


def _on_gpu(builder: Any) -> bool:
    return bool(builder.module.triple.startswith("nvptx"))


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, _VECTOR(ir.Undefined), _INDICES(order))


def _row(builder: Any, data: Any, row: Any, vector: Any = _VECTOR) -> Any:
    return builder.bitcast(builder.gep(data, [builder.mul(row, _I64(WIDTH))]), vector.as_pointer())


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _reduction(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, vector: Any) -> Any:
        for stride in (4, 2, 1):
            vector = combine(builder, vector, _shuffle(builder, vector, [i ^ stride for i in range(WIDTH)]))
        return builder.extract_element(vector, _I32(0))

    return emit


def _comparison(relation: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.zext(
        builder.bitcast(builder.fcmp_ordered(relation, a, b), ir.IntType(8)), _I64
    )


def _elementwise(name: str) -> Callable[..., Any]:
    def emit(builder: Any, vector: Any) -> Any:
        signature = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()])
        if not _on_gpu(builder):
            signature = ir.FunctionType(_VECTOR, [_VECTOR])
            return builder.call(
                cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v8f64"), [vector]
            )
        function = cgutils.get_or_insert_function(builder.module, signature, f"__nv_{name}")
        return _assemble(builder, [builder.call(function, [value]) for value in _separate(builder, vector)])

    return emit


def _separate(builder: Any, vector: Any) -> list[Any]:
    return [builder.extract_element(vector, _I32(i)) for i in range(WIDTH)]


def _assemble(builder: Any, values: list[Any]) -> Any:
    vector = _VECTOR(ir.Undefined)
    for i, value in enumerate(values):
        vector = builder.insert_element(vector, value, _I32(i))
    return vector


def _choose(builder: Any, mask: Any, a: Any, b: Any) -> Any:
    return builder.select(
        builder.bitcast(builder.trunc(mask, ir.IntType(8)), ir.VectorType(ir.IntType(1), WIDTH)), a, b
    )


def _permute(builder: Any, vector: Any, table: Any, row: Any) -> Any:
    # LLVM recognises these eight variable extractions as one permutation instruction.
    order = builder.load(_row(builder, table, row, ir.VectorType(_I64, WIDTH)), align=8)
    return _assemble(builder, [builder.extract_element(vector, index) for index in _separate(builder, order)])


def _accumulate(builder: Any, data: Any, row: Any, vector: Any) -> None:
    address = _row(builder, data, row)
    if not _on_gpu(builder):
        builder.store(builder.fadd(builder.load(address, align=8), vector), address, align=8)
        return
    first = builder.bitcast(address, ir.DoubleType().as_pointer())
    signature = ir.FunctionType(ir.DoubleType(), [first.type, ir.DoubleType()])
    add = cgutils.get_or_insert_function(builder.module, signature, "llvm.nvvm.atomic.load.add.f64.p0f64")
    for i, value in enumerate(_separate(builder, vector)):
        builder.call(add, [builder.gep(first, [_I32(i)]), value])


def _arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=() if _on_gpu(builder) else ("contract",))


for _key, _name in ((operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul"), (operator.truediv, "fdiv")):
    _register(_key, _LANES, ("lanes", "lanes"), _arithmetic(_name), overloads=True)


@_emit(_LANES, "array int", lambda builder, data, row: builder.load(_row(builder, data, row), align=8))
def load(table: Any, row: int) -> Lanes:
    """One row of a contiguous float64 array whose last axis is `WIDTH` long."""
    return np.asarray(table).reshape(-1, WIDTH)[row].copy()


@_emit(types.void, "array int lanes", lambda builder, data, row, x: builder.store(x, _row(builder, data, row), align=8))
def store(table: Any, row: int, values: Lanes) -> None:
    np.asarray(table).reshape(-1, WIDTH)[row] = values


@_emit(types.void, "array int lanes", _accumulate)
def accumulate(table: Any, row: int, values: Lanes) -> None:
    """Add to one row. Atomic on a GPU, where threads share the table."""
    np.add.at(np.asarray(table).reshape(-1, WIDTH), row, values)


@_emit(_LANES, "lanes", lambda builder, x: x)
def splat(value: float) -> Lanes:
    return np.full(WIDTH, value, dtype=np.float64)


@_emit(types.float64, "lanes int", lambda builder, x, index: builder.extract_element(x, index))
def lane(values: Lanes, index: int) -> float:
    return float(values[index])


@_emit(_LANES, "lanes", lambda builder, x: _shuffle(builder, x, [(i + 1) % WIDTH for i in range(WIDTH)]))
def following(values: Lanes) -> Lanes:
    """Lane i gets lane i + 1, cyclically."""
    return np.roll(values, -1)


@_emit(_LANES, "lanes", lambda builder, x: _shuffle(builder, x, [i ^ 1 for i in range(WIDTH)]))
def pairs_swapped(values: Lanes) -> Lanes:
    return values[np.arange(WIDTH) ^ 1]


@_emit(_LANES, "lanes", lambda builder, x: _shuffle(builder, x, [i ^ 4 for i in range(WIDTH)]))
def halves_swapped(values: Lanes) -> Lanes:
    return values[np.arange(WIDTH) ^ 4]


@_emit(_LANES, "lanes array int", _permute)
def permute(values: Lanes, table: Any, row: int) -> Lanes:
    """The lanes in the order that one row of an int64 table lists."""
    return values[table[row]]


@_emit(_LANES, "int lanes lanes", _choose)
def where(mask: int, chosen: Lanes, otherwise: Lanes) -> Lanes:
    return np.asarray(np.where((mask >> np.arange(WIDTH)) & 1, chosen, otherwise), np.float64)


@_emit(types.int64, "lanes lanes", _comparison(">"))
def above(a: Lanes, b: Lanes) -> int:
    """The mask of a > b."""
    return int(np.packbits(a > b, bitorder="little")[0])


@_emit(types.int64, "lanes lanes", _comparison("=="))
def equal(a: Lanes, b: Lanes) -> int:
    return int(np.packbits(a == b, bitorder="little")[0])


@_emit(_LANES, "lanes lanes", _smaller)
def minimum(a: Lanes, b: Lanes) -> Lanes:
    return np.minimum(a, b)


@_emit(_LANES, "lanes lanes", _larger)
def maximum(a: Lanes, b: Lanes) -> Lanes:
    return np.maximum(a, b)


@_emit(_LANES, "lanes", _elementwise("fabs"))
def magnitude(values: Lanes) -> Lanes:
    return np.abs(values)


@_emit(_LANES, "lanes", _elementwise("floor"))
def floor(values: Lanes) -> Lanes:
    return np.floor(values)


@_emit(types.float64, "lanes", _reduction(_smaller))
def least(values: Lanes) -> float:
    return float(values.min())


@_emit(types.float64, "lanes", _reduction(_larger))
def most(values: Lanes) -> float:
    return float(values.max())


@_emit(types.float64, "lanes", _reduction(lambda builder, a, b: builder.fadd(a, b)))
def total(values: Lanes) -> float:
    return float(values.sum())


@_emit(types.int64, "int", lambda builder, mask: builder.cttz(mask, ir.IntType(1)(0)))
def first_bit(mask: int) -> int:
    """The number of the lowest set bit."""
    return (int(mask) & -int(mask)).bit_length() - 1
