"""The sizes of the kernels' working memory."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .kernels.exact import CROWD
from .kernels.lanes import WIDTH
from .kernels.layout import BOXES, CANDIDATE, LIT, PIECE, TILE, TUBE, WORK, Buffer, Light, Scratch
from .kernels.ringing import SLOTS

Allocator = Callable[[tuple[int, ...], Any], Buffer]


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> Buffer:
    """An array that starts on a cache line, so that no row of lanes straddles two."""
    dtype = np.dtype(dtype)
    size = int(np.prod(shape)) * dtype.itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def new_scratch(depth: int, capacity: int, allocate: Allocator = aligned_zeros) -> Scratch:
    """For a hierarchy of this depth. `capacity` starts at 1, and grows whenever a kernel runs out."""
    candidates, tubes = 2 * CROWD * capacity, 4 * CROWD * capacity
    return Scratch(
        work=allocate((1,), WORK),
        stack=allocate((WIDTH * depth,), np.int64),
        stack_depth=allocate((WIDTH * depth,), np.float32),
        spare=allocate((2 * WIDTH,), PIECE),
        current=allocate((2,), TUBE),
        tubes=allocate((tubes,), TUBE),
        rays=allocate((tubes + 1, TILE), np.int64),
        candidates=allocate((candidates,), CANDIDATE),
        order=allocate((candidates,), np.int64),
        boxes=allocate((candidates // WIDTH,), BOXES),
        pieces=allocate((CROWD * capacity,), PIECE),
        lit=allocate((2 * tubes,), PIECE),  # the shadows of a tanker's pipes cut one tube into over 1,000
        slots=allocate((SLOTS,), np.int32),
    )


def new_light(facets: int, capacity: int, allocate: Allocator = aligned_zeros) -> Light:
    groups = (facets // WIDTH**2 + 64) * capacity
    return Light(
        pieces=allocate((groups * WIDTH**2,), LIT),
        size=allocate((1,), np.int64),
        order=allocate((groups * WIDTH**2,), np.int64),
        boxes=allocate((groups * WIDTH,), BOXES),
        groups=allocate((groups,), BOXES),
        first=allocate((facets + 1,), np.int64),
    )
