"""From angles to directions."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from echoform.contracts import Array


def toward_radar(theta: Array | float, phi: Array | float) -> NDArray[np.float64]:
    """(aspect, 3) unit vectors from the target to the radar, from paired angles in degrees."""
    t, p = np.broadcast_arrays(np.radians(theta, dtype=np.float64), np.radians(phi, dtype=np.float64))
    return np.stack([np.sin(t) * np.cos(p), np.sin(t) * np.sin(p), np.cos(t)], axis=-1)


def midway(angles: Mapping[str, Array]) -> NDArray[np.float64]:
    """(aspect, 3): the mean of the unit vectors toward transmitter and receiver, from the angle columns of echoes."""
    theta, phi = angles["theta"], angles["phi"]
    receiver = toward_radar(angles.get("receiver_theta", theta), angles.get("receiver_phi", phi))
    return (toward_radar(theta, phi) + receiver) / 2


def rotation(roll: ArrayLike = 0.0, pitch: ArrayLike = 0.0, yaw: ArrayLike = 0.0) -> NDArray[np.float64]:
    """(..., 3, 3): a right-handed roll about x, then a pitch about y, then a yaw about z, in degrees.

    Positive: port up, bow down, and bow to port.
    """
    angles = np.radians(np.broadcast_arrays(roll, pitch, yaw))
    (cr, cp, cy), (sr, sp, sy) = np.cos(angles), np.sin(angles)
    x, y, z = np.array([[cp, sp * sr, sp * cr], [0 * cr, cr, -sr], [-sp, cp * sr, cp * cr]])
    rows = [cy * x - sy * y, sy * x + cy * y, z]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def attitude(columns: Mapping[str, Array]) -> NDArray[np.float64]:
    """(sample, 3, 3), or (3, 3) for a level target: from the target's own axes to those of `theta` and `phi`."""
    return rotation(*(columns.get(name, 0.0) for name in ("roll", "pitch", "yaw")))


def seen_from_target(columns: Mapping[str, Array]) -> NDArray[np.float64]:
    """(sample, 3): `midway` in the target's own axes, which turn with the columns `roll`, `pitch` and `yaw`."""
    return np.asarray((midway(columns)[:, None] @ attitude(columns))[:, 0])
