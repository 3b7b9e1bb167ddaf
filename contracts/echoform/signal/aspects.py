"""From angles to directions."""

import numpy as np
from numpy.typing import NDArray

from echoform.contracts import Array


def toward_radar(theta: Array | float, phi: Array | float) -> NDArray[np.float64]:
    """(aspect, 3) unit vectors from the target to the radar, from paired angles in degrees."""
    t, p = np.broadcast_arrays(np.radians(theta, dtype=np.float64), np.radians(phi, dtype=np.float64))
    return np.stack([np.sin(t) * np.cos(p), np.sin(t) * np.sin(p), np.cos(t)], axis=-1)
