"""Surfaces as triangles, and closed solids to build them from, wound outward."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from echoform.contracts import Array
from echoform.signal.aspects import rotation as rotation

Triangles = NDArray[np.float64]
"""(n, 3, 3): facet, corner, xyz, in metres."""
Point = tuple[float, float, float]
Span = tuple[float, float]


@dataclass(frozen=True)
class Body:
    """A target's surface, and the names that its file gives to pieces of it."""

    triangles: Triangles
    parts: Mapping[str, NDArray[np.intp]] = field(default_factory=dict)
    """The rows of `triangles` under each name: of an object, a group or a material. So parts may overlap."""


def bounds(triangles: Triangles) -> NDArray[np.float64]:
    """(2, 3): the least and the greatest x, y and z. One axis at a time is several times as fast as all at once."""
    along = triangles.reshape(-1, 3).T
    return np.array([[axis.min() for axis in along], [axis.max() for axis in along]])


def extent(triangles: Triangles) -> NDArray[np.float64]:
    """(3,): the size along x, y and z."""
    return np.diff(bounds(triangles), axis=0).ravel()


def join(*parts: Triangles) -> Triangles:
    return np.concatenate(parts)


def moved(part: Triangles, x: float = 0.0, y: float = 0.0, z: float = 0.0) -> Triangles:
    return np.asarray(part + np.array([x, y, z]))


def transformed(part: Triangles, matrix: NDArray[np.float64]) -> Triangles:
    return np.reshape(part.reshape(-1, 3) @ matrix.T, part.shape)


def both_sides(*parts: Triangles) -> Triangles:
    """The parts and their mirror images in y = 0."""
    port = join(*parts)
    return join(port, port[:, ::-1] * np.array([1.0, -1.0, 1.0]))


def area_vectors(triangles: Triangles) -> NDArray[np.float64]:
    """(n, 3): each facet's normal, as long as its area."""
    return _cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2


def _cross(a: NDArray[np.float64], b: NDArray[np.float64]) -> NDArray[np.float64]:
    """As `np.cross`, whose fixed cost is most of what it takes to build a ship from small solids."""
    (ax, ay, az), (bx, by, bz) = a.T, b.T
    return np.array([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx]).T.copy()


def fan(polygon: Array) -> Array:
    """(triangle, corner, ...): a convex polygon's corners, as points or as indices, from the first of them."""
    return np.stack([polygon[:1].repeat(len(polygon[2:]), axis=0), polygon[1:-1], polygon[2:]], axis=1)


def skin(rows: Array) -> Array:
    """(triangle, corner, ...): the surface through a grid of points or indices (row, column, ...)."""
    a, b, c, d = rows[:-1, :-1], rows[:-1, 1:], rows[1:, 1:], rows[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, *rows.shape[2:])


def outward(closed: Triangles) -> Triangles:
    """A consistently wound closed surface, facing out, without its collapsed facets."""
    areas = area_vectors(closed)
    sizes = np.linalg.norm(areas, axis=1)
    inside_out = np.sum(areas * closed[:, 0]) < 0
    kept: Triangles = closed[sizes > 1e-12 * sizes.max()]
    return kept[:, ::-1] if inside_out else kept


def loft(sections: ArrayLike) -> Triangles:
    """The solid through cross-sections (sections, corners, 3). The first and last must be convex."""
    rings = np.asarray(sections, dtype=np.float64)
    return outward(rings.reshape(-1, 3)[_loft_corners(*rings.shape[:2])])


@cache
def _loft_corners(sections: int, corners: int) -> NDArray[np.intp]:
    """(facet, corner): places among a loft's points."""
    rings = np.arange(sections * corners).reshape(sections, corners)
    return np.concatenate([skin(np.hstack([rings, rings[:, :1]])), fan(rings[0, ::-1]), fan(rings[-1])])


def box(x: Span, y: Span, z: Span) -> Triangles:
    return loft([[(x[0], y[0], h), (x[1], y[0], h), (x[1], y[1], h), (x[0], y[1], h)] for h in z])


def circle(sides: int) -> NDArray[np.float64]:
    """(sides, 2) corners on the unit circle, with a side facing along the first axis."""
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)


def spar(start: Point, end: Point, width: float, sides: int = 4, taper: float = 1.0) -> Triangles:
    """A straight bar of regular section, `width` across its flats at the start and `taper` times that at the end."""
    ends = np.array([start, end], dtype=np.float64)
    along = (ends[1] - ends[0]) / np.linalg.norm(ends[1] - ends[0])
    across = _cross(np.array([0.0, 0.0, 1.0]), along) if along[:2].any() else np.array([0.0, 1.0, 0.0])
    across /= np.linalg.norm(across)
    section = circle(sides) @ np.array([across, _cross(along, across)]) * width / (2 * np.cos(np.pi / sides))
    return loft([ends[0] + section, ends[1] + taper * section])


def turned(profile: ArrayLike, sides: int) -> Triangles:
    """The solid of revolution about z with this outline: (points, 2) of radius and height."""
    return loft([np.column_stack([r * circle(sides), np.full(sides, z)]) for r, z in np.asarray(profile)])
