"""Which sides of facets face the inside of a closed part, where no wave can reach. Winding plays no role."""

import numpy as np

from ..grouping import components
from .contacts import contacts_of, sides_of
from .facets import Facets, Floats, Integers, edge_keys
from .kernels.layout import ABSORBER, Mesh


def enclosing_shells(vertices: Floats, triangles: Facets) -> Integers:
    """(triangles, 2): for the front and the back, the number of the closed shell that it faces into, or -1.

    Going round an edge, each side faces the opposite side of the next triangle. Sides linked so bound one region, and
    the sign of its volume tells a cavity from the space outside. An open edge links a triangle's own two sides.
    """
    corners = triangles.corners
    start, end = corners.ravel(), corners[:, [1, 2, 0]].ravel()
    keys = edge_keys(start, end)
    order = np.argsort(keys)
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    counts = np.diff(starts, append=len(order))
    is_crowded = np.repeat(counts > 2, counts)  # two triangles follow each other in either order
    sides = np.sort(order[is_crowded])
    angles = _angles_about(vertices, start[sides], end[sides], triangles.planes[sides // 3, :3])
    order[is_crowded] = sides[np.lexsort((angles, keys[sides]))]
    successor = np.arange(1, len(order) + 1)
    successor[starts + counts - 1] = starts
    leading = 2 * (order // 3) + (start > end)[order]
    shells = components(leading, leading[successor] ^ 1, 2 * len(corners)).reshape(-1, 2)

    a, b, c = vertices[corners].transpose(1, 0, 2)
    cones = np.einsum("ij,ij->i", np.cross(b - a, c - a), a)
    volume = np.bincount(shells.ravel(), np.column_stack([-cones, cones]).ravel())
    rounding = 1e-9 * np.bincount(shells.ravel(), np.repeat(np.abs(cones), 2))
    # A sheet with both sides in one shell encloses nothing, and may stick out through the wall.
    enclosed = (volume > rounding)[shells] & (shells[:, :1] != shells[:, 1:])
    enclosed &= ~np.isin(shells, shells[triangles.materials < ABSORBER])  # walls let waves in
    return np.where(enclosed, shells, -1)


def _angles_about(vertices: Floats, start: Integers, end: Integers, normals: Floats) -> Floats:
    """In radians: how far each triangle is turned about its edge, from the lower vertex number to the higher."""
    sense = np.where(start > end, -1.0, 1.0)[:, None]
    axis, ahead = (vertices[end] - vertices[start]) * sense, normals * sense
    axis /= np.linalg.norm(axis, axis=1, keepdims=True)
    zero = np.cross(axis, np.eye(3)[np.abs(axis).argmin(axis=1)])
    return np.asarray(np.arctan2(np.vecdot(ahead, np.cross(axis, zero)), np.vecdot(ahead, zero)))


def tangled_shells(mesh: Mesh, depth: int, gap: float, vertices: Floats, facets: Facets) -> Integers:
    """The shells that pass through themselves or fold back flat. Parts of them are inside out."""
    facet, face = np.nonzero(facets.shells >= 0)
    owners, start, end = sides_of(facets.corners[facet])
    shells = facets.shells[facet, face][owners]
    sides = np.flatnonzero((start < end) == face[owners])  # a shell runs along each of its edges once in each sense
    tangled = np.empty(0, np.int64)
    for found in contacts_of(mesh, depth, vertices[np.column_stack([start, end])[sides]], mesh.tolerance, -gap):
        piercing = shells[sides[found.segment]]
        tangled = np.union1d(tangled, piercing[(facets.shells[found.facet] == piercing[:, None]).any(axis=1)])
    return tangled
