"""Lanes on a CUDA GPU: a team of eight threads holds one lane each, and all of them run the scalar code alike.

A team is a whole block. Its threads must stay in step, since they all write what the scalar code writes: so `store`
ends in a barrier, and no kernel may branch on a single lane.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.cuda.datamodel import PrimitiveModel
from numba.cuda.models import register_model

from . import WIDTH, LanesType, shared
from .shared import I1, I32, I64, Emitter, call, maximum, minimum

_MEMBERS = I32((1 << WIDTH) - 1)
_WITHIN_THE_TEAM = I32((32 - WIDTH) << 8 | 31)
_INDEXED, _BUTTERFLY, _BALLOT = I32(0), I32(3), I32(3)
_WORD_AND_FLAG = ir.LiteralStructType((I32, I1))


@register_model(LanesType)
class _OneLane(PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        super().__init__(manager, lanes, manager.lookup(lanes.element).get_value_type())


def _own_lane(builder: Any, lanes: int = WIDTH) -> Any:
    return builder.zext(builder.and_(call(builder, "llvm.nvvm.read.ptx.sreg.tid.x", I32), I32(lanes - 1)), I64)


def _fetch(builder: Any, x: Any, mode: Any, which: Any) -> Any:
    """Another thread's value. A shuffle moves 32 bits."""

    def shuffled(word: Any) -> Any:
        got = call(builder, "llvm.nvvm.shfl.sync.i32", _WORD_AND_FLAG, _MEMBERS, mode, word, which, _WITHIN_THE_TEAM)
        return builder.extract_value(got, 0)

    if isinstance(x.type, ir.FloatType):
        return builder.bitcast(shuffled(builder.bitcast(x, I32)), x.type)
    words = builder.bitcast(x, ir.VectorType(I32, 2))
    for at in map(I32, range(2)):
        words = builder.insert_element(words, shuffled(builder.extract_element(words, at)), at)
    return builder.bitcast(words, x.type)


def _swapped(stride: int) -> Emitter:
    return lambda builder, x: _fetch(builder, x, _BUTTERFLY, I32(stride))


def _arithmetic(instruction: str) -> Emitter:
    return lambda builder, a, b: getattr(builder, instruction)(a, b)


def _comparison(relation: str) -> Emitter:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        holds = builder.fcmp_ordered(relation, a, b)
        votes = builder.extract_value(call(builder, "llvm.nvvm.vote.sync", _WORD_AND_FLAG, _MEMBERS, _BALLOT, holds), 0)
        return builder.zext(builder.and_(votes, _MEMBERS), I64)

    return emit


def _elementwise(name: str) -> Emitter:
    return lambda builder, x: call(builder, f"__nv_{name}{'f' if isinstance(x.type, ir.FloatType) else ''}", x.type, x)


def _reduction(combine: Emitter) -> Emitter:
    def emit(builder: Any, x: Any) -> Any:
        for stride in (4, 2, 1):
            x = combine(builder, x, _swapped(stride)(builder, x))
        return x

    return emit


def _address(builder: Any, data: Any, row: Any, width: int = WIDTH) -> Any:
    return builder.gep(data, [builder.add(builder.mul(row, I64(width)), _own_lane(builder, width))])


add, sub, mul, truediv = map(_arithmetic, ("fadd", "fsub", "fmul", "fdiv"))
above, equal = map(_comparison, (">", "=="))
magnitude, floor = map(_elementwise, ("fabs", "floor"))
least, most = map(_reduction, (minimum, maximum))
pairs_swapped, halves_swapped = map(_swapped, (1, 4))
repeat = shared.splat


def rough(builder: Any, x: Any) -> Any:
    return builder.fptrunc(x, ir.FloatType())


def load(builder: Any, data: Any, row: Any) -> Any:
    return builder.load(_address(builder, data, row))


def load_twice(builder: Any, data: Any, row: Any) -> Any:
    return builder.load(_address(builder, data, row, 4))


def store(builder: Any, data: Any, row: Any, x: Any) -> None:
    builder.store(x, _address(builder, data, row))
    call(builder, "llvm.nvvm.bar.warp.sync", ir.VoidType(), _MEMBERS)


def accumulate(builder: Any, data: Any, row: Any, x: Any) -> None:
    call(builder, "llvm.nvvm.atomic.load.add.f64.p0f64", x.type, _address(builder, data, row), x)


def lane(builder: Any, x: Any, index: Any) -> Any:
    return _fetch(builder, x, _INDEXED, builder.trunc(index, I32))


def total(builder: Any, x: Any) -> Any:
    """All take the first thread's sum: fused multiply-add rounds each one's differently, and they must agree."""
    return lane(builder, _reduction(add)(builder, x), I64(0))


def following(builder: Any, x: Any) -> Any:
    return lane(builder, x, builder.add(_own_lane(builder), I64(1)))


def where(builder: Any, mask: Any, a: Any, b: Any) -> Any:
    own_bit = builder.lshr(builder.trunc(mask, I32), builder.trunc(_own_lane(builder), I32))
    return builder.select(builder.trunc(own_bit, I1), a, b)


def pick(builder: Any, a: Any, b: Any, order: Any) -> Any:
    own_byte = builder.lshr(order, builder.shl(_own_lane(builder), I64(3)))
    source, from_b = builder.and_(own_byte, I64(WIDTH - 1)), builder.trunc(builder.lshr(own_byte, I64(3)), I1)
    return builder.select(from_b, lane(builder, b, source), lane(builder, a, source))


def reserve(builder: Any, data: Any, at: Any, count: Any) -> Any:
    """The first thread adds, and tells the others."""
    old = cgutils.alloca_once_value(builder, I64(0))
    with builder.if_then(builder.icmp_unsigned("==", _own_lane(builder), I64(0))):
        builder.store(shared.reserve(builder, data, at, count), old)
    return lane(builder, builder.load(old), I64(0))
