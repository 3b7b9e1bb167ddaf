"""A target that rolls and pitches, in free space or on a level sea."""

import dataclasses
import itertools
from collections.abc import Callable

import numpy as np

from echoform.contracts.errors import InputError

from ..surfaces import Sea
from ..targets.solids import rotation
from .facets import Floats, Integers
from .found import Field, Found, made_from
from .request import Request
from .views import turned_back

_AWASH = 1e-6  # of the height; vertices this near the sea lie on it


def as_if_level(request: Request, attitudes: Floats, solve: Callable[[Request], Found]) -> Found:
    """In free space, the antennas are turned in place of the target. `attitudes` (aspects, 2) are roll and pitch."""
    turns = rotation(*attitudes.T)
    transmitters, outward = turned_back(request.transmitters, turns)
    receivers, back = turned_back(request.receivers, turns)
    axes = None if request.axes is None else (request.axes[:, None] @ turns)[:, 0]
    found = solve(dataclasses.replace(request, transmitters=transmitters, receivers=receivers, axes=axes))
    return found._replace(fields=np.einsum("apr,aqs->apqrs", back, outward).reshape(-1, 1, 4, 4) @ found.fields)


def tilted(triangles: Floats, roll: float, pitch: float, waterline: float) -> Floats:
    """Turned by degrees about +x and then about +y, through the point (0, 0, waterline)."""
    pivot = np.array([0, 0, waterline])
    return np.asarray((triangles - pivot) @ rotation(roll=roll, pitch=pitch).T + pivot)


def with_image(triangles: Floats, waterline: float) -> tuple[Floats, Integers]:
    """What stands above the sea, and then its mirror image to cast shadows. Also the triangle that each came from.

    A wave from an antenna's image has to pass the target's image, just as the real wave has to pass the target on its
    way to the sea. So the image casts the target's shadow on the water, and closes the hull from below.
    """
    triangles = triangles - [0, 0, waterline]
    heights = triangles[:, :, 2]
    if heights.max() <= 0:
        raise InputError(f"the whole target lies under the waterline, z = {waterline:g} m")
    heights[np.abs(heights) < _AWASH * heights.max()] = 0
    top, middle, bottom = np.take_along_axis(triangles, np.argsort(-heights)[:, :, None], axis=1).transpose(1, 0, 2)

    def at_sea(upper: Floats, lower: Floats) -> Floats:
        """`lower`, or where the side from `upper` enters the water on its way there."""
        sunk = (upper[:, 2:] > 0) & (lower[:, 2:] < 0)
        crossing = upper + (lower - upper) * upper[:, 2:] / np.where(sunk, upper[:, 2:] - lower[:, 2:], 1)
        return np.where(sunk, crossing * [1, 1, 0], lower)

    first = np.stack([top, at_sea(top, middle), at_sea(top, bottom)], axis=1)
    second = np.stack([middle, at_sea(middle, bottom), at_sea(top, bottom)], axis=1)
    kept = np.concatenate([top[:, 2] > 0, (middle[:, 2] > 0) & (bottom[:, 2] < 0)])
    above = np.concatenate([first, second])[kept]
    both = np.concatenate([above, above * [1, 1, -1]]) + np.array([0, 0, waterline])
    return both, np.tile(np.flatnonzero(kept) % len(triangles), 2)


def four_paths(sea: Sea, request: Request, solve: Callable[[Request], Found]) -> Found:
    """S = S(r, t) + G_r S(r', t) + G_t S(r, t') + G_r G_t S(r', t'), where ' is an antenna's image and G `Sea.mirror`.

    This is the four-path model (Johnson, Microwave Opt. Technol. Lett. 30, 130, 2001).
    """

    def antennas(angles: Floats) -> list[tuple[Floats, Field]]:
        mirror = sea.mirror(request.frequency, angles[:, 0])
        return [(angles, np.ones_like(mirror)), (angles * [-1, 1] + [180, 0], mirror)]

    traces, ends = [], (antennas(request.transmitters), antennas(request.receivers))
    for (transmitters, outward), (receivers, back) in itertools.product(*ends):
        path = dataclasses.replace(request, transmitters=transmitters, receivers=receivers)
        if request.gates is not None:  # `mirror` shortens an image's path where the sea lies above the origin
            down = np.maximum(-np.cos(np.radians([transmitters[:, 0], receivers[:, 0]])), 0).sum(axis=0)
            path = dataclasses.replace(path, gates=request.gates + down * sea.waterline)
        traces.append(solve(path))
        traces[-1].fields[:] *= (back[:, :, None] * outward[:, None]).reshape(len(transmitters), 1, 4, -1)
    return made_from(np.asarray(sum(trace.fields for trace in traces)), traces)
