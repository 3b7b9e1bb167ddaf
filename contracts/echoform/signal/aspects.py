"""From angles to directions."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from echoform.contracts import Array


def toward_radar(theta: Array | float, phi: Array | float) -> NDArray[np.float64]:
    """(aspect, 3) unit vectors from the target to the radar, from paired angles in degrees."""
    t, p = np.broadcast_arrays(np.radians(theta, dtype=np.float64), np.radians(phi, dtype=np.float64))
    return np.stack([np.sin(t) * np.cos(p), np.sin(t) * np.sin(p), np.cos(t)], axis=-1)


def midway(angles: Mapping[str, Array]) -> NDArray[np.float64]:
    """(aspect, 3): the mean of the unit vectors toward sender and receiver, from the angle columns of echoes."""
    sender = angles["theta"], angles["phi"]
    receiver = angles.get("receiver_theta", sender[0]), angles.get("receiver_phi", sender[1])
    return (toward_radar(*sender) + toward_radar(*receiver)) / 2
