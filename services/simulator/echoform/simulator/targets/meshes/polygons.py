"""Faces of any number of corners as triangles. The usual fan would spill over the notch of a concave face."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from echoform.contracts import Array, InputError

from ..solids import Body, Triangles, fan
from .stored import check_count


class Faces(NamedTuple):
    vertices: Array
    """(v, 3)"""
    corners: Array
    """(f, corners), which index the vertices."""
    names: tuple[str, ...] = ()
    """The parts that they belong to."""


def triangle_count(groups: Iterable[Faces]) -> int:
    return sum(len(corners) * max(0, corners.shape[1] - 2) for _, corners, _ in groups)


def triangulate(groups: Iterable[Faces]) -> Body:
    groups = [group for group in groups if triangle_count([group])]
    check_count(triangle_count(groups))
    pieces, parts, start = [np.empty((0, 3, 3))], defaultdict(list), 0
    for vertices, faces, names in groups:
        if faces.min() < 0 or faces.max() >= len(vertices):
            raise InputError(f"a face names a vertex that is not among the file's {len(vertices):,}")
        polygons = np.asarray(vertices, dtype=np.float64).take(faces, axis=0)
        pieces += [polygons] if faces.shape[1] == 3 else _split(polygons)
        rows = np.arange(start, start := start + len(faces) * (faces.shape[1] - 2))
        for name in dict.fromkeys(filter(None, map(str.strip, names))):
            parts[name].append(rows)
    return Body(np.concatenate(pieces), {name: np.concatenate(rows) for name, rows in parts.items()})


def by_corner_count(indices: Array, counts: Array) -> list[Array]:
    """Faces whose indices are laid end to end, as one (f, corners) array for each number of corners."""
    if counts.sum() != len(indices):
        raise InputError(f"its faces promise {counts.sum():,} corners, and it lists {len(indices):,}")
    starts = np.cumsum(counts) - counts
    return [indices[starts[counts == count, None] + np.arange(count)] for count in np.unique(counts)]


def strip(indices: Array) -> Array:
    """(triangle, corner): each has the last side of the one before, and its winding."""
    corners = np.column_stack([indices[:-2], indices[1:-1], indices[2:]])
    corners[1::2] = corners[1::2, ::-1]
    return corners


def _split(polygons: NDArray[np.float64]) -> list[Triangles]:
    """(f, corners, 3) as triangles: a fan from the first corner wherever that does not fold over."""
    spokes = polygons[:, 1:] - polygons[:, :1]
    areas = np.cross(spokes[:, :-1], spokes[:, 1:])
    normals = areas.sum(axis=1)
    folds = (np.einsum("fcx,fx->fc", areas, normals) < -1e-9 * np.sum(normals**2, axis=1, keepdims=True)).any(axis=1)
    fans = polygons[~folds][:, fan(np.arange(polygons.shape[1]))]
    return [fans.reshape(-1, 3, 3), *map(_clip_ears, polygons[folds], normals[folds])]


def _clip_ears(polygon: NDArray[np.float64], normal: NDArray[np.float64]) -> Triangles:
    """Cut off, one at a time, corners that point outward and hold no other corner."""
    axis = int(np.abs(normal).argmax())
    flat = polygon[:, (axis + 1) % 3] + 1j * np.sign(normal[axis]) * polygon[:, (axis + 2) % 3]  # anticlockwise
    left, ears, at, misses = list(range(len(polygon))), [], 0, 0
    while len(left) > 2:
        at %= len(left)
        ear = [left[at - 1], left[at], left[(at + 1) % len(left)]]
        corners, rest = flat[ear], flat[left][:, None]
        sides = np.roll(corners, -1) - corners
        turn = (sides[0].conjugate() * sides[1]).imag
        within = ((sides.conjugate() * (rest - corners)).imag >= 0).all(axis=1) & (rest != corners).all(axis=1)
        # A face that crosses itself, or is far from flat, may have no ear: after a whole round any corner will do.
        if turn == 0 or (turn > 0 and not within.any()) or misses > len(left):
            ears.append(ear)
            del left[at]
            misses = 0
        else:
            at, misses = at + 1, misses + 1
    return np.take(polygon, ears, axis=0)
