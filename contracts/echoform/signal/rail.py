"""How a rail scan is shared out among its objects, in a pipeline and on the Pi alike."""

import numpy as np
from numpy.typing import NDArray


def piece_positions(positions: int, count: int, width: int) -> NDArray[np.intp]:
    """(piece, width) indices: `width` positions from the middle of each of `count` equal shares of the rail."""
    starts = ((2 * np.arange(count) + 1) * positions - count * width) // (2 * count)
    return np.asarray(starts[:, None] + np.arange(width))
