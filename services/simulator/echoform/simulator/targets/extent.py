"""How much range a target takes up at each aspect."""

import numpy as np
from numpy.typing import NDArray

from .solids import Triangles

_PRODUCTS_AT_ONCE = 2**21


def range_span(triangles: Triangles, directions: NDArray[np.float64]) -> NDArray[np.float64]:
    """(aspect, 2) in metres: the range of the nearest corner and of the farthest. Range grows away from the radar."""
    corners = triangles.reshape(-1, 3).T
    step = max(1, _PRODUCTS_AT_ONCE // corners.shape[1])
    ranges = (-directions[start : start + step] @ corners for start in range(0, len(directions), step))
    return np.concatenate([np.column_stack([block.min(axis=1), block.max(axis=1)]) for block in ranges])


def deepest_aspect(triangles: Triangles, directions: NDArray[np.float64], beyond: float) -> tuple[int, float] | None:
    """The aspect at which the target is longest in range, and that length; None if it never exceeds `beyond`."""
    bounds = np.abs(directions) @ np.ptp(triangles, axis=(0, 1))  # the bounding box spares most of the work
    order, deepest = np.argsort(-bounds, kind="stable"), None
    for start in range(0, len(order), 64):
        aspects = order[start : start + 64]
        if bounds[aspects[0]] <= beyond:
            break
        depths = np.ptp(range_span(triangles, directions[aspects]), axis=1)
        if depths.max() > beyond:
            beyond = float(depths.max())
            deepest = int(aspects[depths.argmax()]), beyond
    return deepest
