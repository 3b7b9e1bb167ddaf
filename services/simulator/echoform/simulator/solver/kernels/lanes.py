"""Eight values worked on at once: eight boxes, eight facets, or the corners of one polygon.

numba does not vectorise such short loops, so `lowering` gives it a type of their own. Lanes are float64, or float32 if
`rough` or loaded from such an array. Arithmetic operators work on lanes of one precision, and on lanes mixed with
numbers. Each function's Python body says what it does, and runs in the CUDA simulator. A mask is an int with bit i for
lane i.
"""

import threading
from typing import Any, TypeAlias

import numpy as np

from .lowering import WIDTH as WIDTH
from .lowering import operation

ALL = (1 << WIDTH) - 1
LANE_NUMBERS = np.arange(WIDTH, dtype=np.float64)

Lanes: TypeAlias = Any
"""To Python a NumPy array of `WIDTH` floats; to numba a vector register, or one value in each of eight threads."""

_ATOMIC = threading.Lock()  # the simulator's threads are Python's, and NumPy lets go of the GIL in mid-addition


@operation("array int", "lanes")
def load(table: Any, row: int) -> Lanes:
    """One row of a contiguous array whose last axis is `WIDTH` long."""
    return np.asarray(table).reshape(-1, WIDTH)[row].copy()


@operation("array int", "lanes")
def load_twice(table: Any, row: int) -> Lanes:
    """One row of a contiguous array whose last axis is 4 long, and the same again."""
    return np.tile(np.asarray(table).reshape(-1, 4)[row], 2)


@operation("array int lanes", "none")
def store(table: Any, row: int, values: Lanes) -> None:
    np.asarray(table).reshape(-1, WIDTH)[row] = values


@operation("array int lanes", "none")
def accumulate(table: Any, row: int, values: Lanes) -> None:
    """Add to one row. Atomic on a GPU, where threads share the table."""
    with _ATOMIC:
        np.asarray(table).reshape(-1, WIDTH)[row] += values


@operation("array int int", "int")
def reserve(counters: Any, at: int, count: int) -> int:
    """Add to an int64 counter that threads share, and return its old value."""
    with _ATOMIC:
        counters[at] += count
        return int(counters[at] - count)


@operation("array int int", "none")
def raise_to(counters: Any, at: int, value: int) -> None:
    """Make an int64 counter that threads share at least this value."""
    with _ATOMIC:
        counters[at] = max(counters[at], value)


@operation("lanes", "lanes")
def splat(value: float) -> Lanes:
    return np.full(WIDTH, value, dtype=np.float64)


@operation("lanes", "rough")
def rough(values: Lanes) -> Lanes:
    """Rounded to float32, which takes half the registers and half the work."""
    return np.asarray(values, np.float32)


@operation("lanes int", "float")
def lane(values: Lanes, index: int) -> float:
    return float(values[index])


@operation("lanes", "lanes")
def following(values: Lanes) -> Lanes:
    """Lane i gets lane i + 1, cyclically."""
    return np.concatenate([values[1:], values[:1]])


@operation("lanes", "lanes")
def pairs_swapped(values: Lanes) -> Lanes:
    return values[np.arange(WIDTH) ^ 1]


@operation("lanes", "lanes")
def halves_swapped(values: Lanes) -> Lanes:
    return values[np.arange(WIDTH) ^ 4]


def packed(orders: Any) -> Any:
    """Each row of eight lane numbers as one int64, a byte for each.

    A GPU has 64 KiB for constants, and numba copies a global table there wherever it is used.
    """
    return np.ascontiguousarray(orders, np.uint8).view(np.int64)[:, 0].copy()


@operation("lanes lanes int", "lanes")
def pick(first: Lanes, second: Lanes, order: int) -> Lanes:
    """Lanes in a `packed` order. Those of `second` are numbered from `WIDTH`."""
    return np.concatenate([first, second])[np.array([order], np.int64).view(np.uint8)]


@operation("int lanes lanes", "lanes")
def where(mask: int, chosen: Lanes, otherwise: Lanes) -> Lanes:
    return np.asarray(np.where((mask >> np.arange(WIDTH)) & 1, chosen, otherwise)) * 1.0


@operation("lanes lanes", "int")
def above(a: Lanes, b: Lanes) -> int:
    """The mask of a > b."""
    return int(np.packbits(a > b, bitorder="little")[0])


@operation("lanes lanes", "int")
def equal(a: Lanes, b: Lanes) -> int:
    return int(np.packbits(a == b, bitorder="little")[0])


@operation("lanes lanes", "lanes")
def minimum(a: Lanes, b: Lanes) -> Lanes:
    return np.minimum(a, b)


@operation("lanes lanes", "lanes")
def maximum(a: Lanes, b: Lanes) -> Lanes:
    return np.maximum(a, b)


@operation("lanes", "lanes")
def magnitude(values: Lanes) -> Lanes:
    return np.abs(values)


@operation("lanes", "lanes")
def floor(values: Lanes) -> Lanes:
    return np.floor(values)


@operation("lanes", "float")
def least(values: Lanes) -> float:
    return float(values.min())


@operation("lanes", "float")
def most(values: Lanes) -> float:
    return float(values.max())


@operation("lanes", "float")
def total(values: Lanes) -> float:
    return float(values.sum())


@operation("int", "int")
def first_bit(mask: int) -> int:
    """The number of the lowest set bit."""
    return (int(mask) & -int(mask)).bit_length() - 1


@operation("int", "int")
def bit_count(mask: int) -> int:
    return int(mask).bit_count()
