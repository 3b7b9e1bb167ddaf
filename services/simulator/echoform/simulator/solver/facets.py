"""From a soup of triangles to few, clean facets: welded, on shared planes, and merged where that changes nothing."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..grouping import Floats as Floats
from ..grouping import Integers as Integers
from ..grouping import cluster, components, number_rows
from ..targets.solids import area_vectors

_SAME = 1e-11
"""Relative to the mesh's radius, what differs by less is equal. Far above rounding, and far below any wavelength."""
_FLAT = np.cos(1e-3)
_WELDED = 1e-7  # of the mesh's size
_SKEW = np.array([0.5377, 0.8622, 0.3188])  # a direction that no modeller aligns anything with


class Facets(NamedTuple):
    corners: Integers
    """(facets, 3 or 4) vertex numbers, anticlockwise about the normal. Among four, a triangle repeats its first."""
    planes: Floats
    """(facets, 4): unit normal and offset. Facets in one plane have the very same numbers."""
    plane_ids: Integers
    materials: Integers
    shells: Integers
    """(facets, 2): the number of the closed shell that the front faces into, and the back; -1 for the open air."""
    sources: Integers
    """One of the given triangles that each facet holds."""

    @property
    def exposed(self) -> NDArray[np.bool_]:
        """(facets, 2): whether a wave can reach the front, and the back."""
        return self.shells < 0

    def take(self, rows: NDArray[Any]) -> "Facets":
        return Facets(*(array[rows] for array in self))


def edge_keys(start: Integers, end: Integers) -> Integers:
    """A number for each pair of vertices, the same in either order."""
    return np.asarray(np.minimum(start, end) << 32 | np.maximum(start, end))


def clean(triangles: Floats, materials: Integers, radius: float) -> tuple[Floats, Facets]:
    """Vertices (n, 3), and the triangles that have an area, each once and whatever its winding was."""
    points = triangles.reshape(-1, 3)
    numbers = cluster(points, _SAME * radius / 100)
    vertices = np.empty((numbers.max() + 1, 3))
    vertices[numbers] = points
    top_first = np.argsort(-materials, kind="stable")
    corners = np.sort(numbers.reshape(-1, 3), axis=1)[top_first]
    distinct = np.unique(number_rows(*corners.T), return_index=True)[1]
    corners, sources = corners[distinct], top_first[distinct]
    a, b, c = vertices[corners].transpose(1, 0, 2)
    normals = np.cross(b - a, c - a)
    areas = np.linalg.norm(normals, axis=1)
    solid = areas > _SAME * radius * (np.linalg.norm(b - a, axis=1) + np.linalg.norm(c - a, axis=1))
    corners, normals, areas, a = corners[solid], normals[solid] / areas[solid, None], areas[solid], a[solid]
    flipped = normals @ _SKEW < 0
    corners[flipped], normals[flipped] = corners[flipped, ::-1], -normals[flipped]
    planes = np.column_stack([normals, np.einsum("ij,ij->i", normals, a)])
    plane_ids = cluster(planes / [1, 1, 1, radius], _SAME)
    by_area = np.argsort(areas)
    shared = np.empty_like(planes)
    shared[plane_ids[by_area]] = planes[by_area]  # the largest facet is written last, and its plane is the most exact
    sources, shells = sources[solid], np.full((len(corners), 2), -1)
    return vertices, Facets(corners, shared[plane_ids], plane_ids, materials[sources], shells, sources)


def merge(vertices: Floats, triangles: Facets, parts: Integers, radius: float) -> Facets:
    """Join like neighbours in one plane, again and again, wherever they make a convex quadrilateral or a triangle."""
    alike = number_rows(triangles.plane_ids, triangles.materials, *triangles.shells.T, parts[triangles.sources])
    facets = triangles._replace(corners=triangles.corners[:, [0, 1, 2, 0]], plane_ids=alike)
    finished = []
    while len(facets.corners):
        first, second, corners, hopeful = _best_pairs(vertices, facets, radius)
        joined = facets.take(first)._replace(corners=corners)
        alone = np.ones(len(facets.corners), bool)
        alone[first] = alone[second] = False
        waiting = np.isin(facets.plane_ids, facets.plane_ids[hopeful])
        finished.append(facets.take(~waiting))
        facets = _concatenate([joined, facets.take(alone & waiting)])
    return _concatenate([facets, *finished])


def _concatenate(groups: list[Facets]) -> Facets:
    return Facets(*map(np.concatenate, zip(*groups, strict=True)))


def _best_pairs(vertices: Floats, facets: Facets, radius: float) -> tuple[Integers, Integers, Integers, Integers]:
    """Pairs of facets that are each other's best match, their joint corners, and all facets that have any match."""
    corners = facets.corners
    sizes = np.where(corners[:, 3] == corners[:, 0], 3, 4)
    shares_a_plane = np.bincount(facets.plane_ids)[facets.plane_ids] > 1
    facet, slot = np.nonzero((np.arange(4) < sizes[:, None]) & shares_a_plane[:, None])
    # Each facet's corners from the end of an edge round to its start; a triangle's last column repeats the first.
    walk = corners[facet[:, None], (slot[:, None] + 1 + np.arange(4)) % sizes[facet, None]]
    start, end = corners[facet, slot], walk[:, 0]
    order = np.lexsort((facets.plane_ids[facet], edge_keys(start, end)))
    one, other = order[:-1], order[1:]
    shared = (start[one] == end[other]) & (end[one] == start[other])
    shared &= facets.plane_ids[facet[one]] == facets.plane_ids[facet[other]]
    one, other = one[shared], other[shared]

    def turn(arriving: Integers, leaving: Integers) -> Floats:
        """How far the joint outline bulges, in radii, where it passes from one facet to the other."""
        before, at, after = (
            vertices[walk[arriving, sizes[facet[arriving]] - 2]],
            vertices[start[arriving]],
            vertices[walk[leaving, 1]],
        )
        twice_area = np.einsum("ij,ij->i", np.cross(at - before, after - at), facets.planes[facet[arriving], :3])
        return np.asarray(twice_area / (np.linalg.norm(after - before, axis=1) * radius + 1e-300))

    at_end, at_start = turn(other, one), turn(one, other)
    outline = np.column_stack([walk[one, :3], walk[other, :3]])
    kept = np.ones(outline.shape, bool)
    kept[:, 0], kept[:, 2] = at_end > _SAME, sizes[facet[one]] == 4
    kept[:, 3], kept[:, 5] = at_start > _SAME, sizes[facet[other]] == 4
    count = kept.sum(axis=1)
    fits = np.flatnonzero((np.minimum(at_end, at_start) > -_SAME) & (count >= 3) & (count <= 4))
    # Long seams go first, as a quadrilateral's diagonal is; scrambling ties lets many equal pairs join in one round.
    lengths = np.linalg.norm(vertices[start[one[fits]]] - vertices[end[one[fits]]], axis=1)
    fits = fits[np.lexsort((fits * 0.6180339887 % 1, np.round(lengths / radius, 9)))]
    first, second, rank = facet[one[fits]], facet[other[fits]], np.arange(len(fits))
    best = np.full(len(corners), -1)
    np.maximum.at(best, first, rank)
    np.maximum.at(best, second, rank)
    mutual = (best[first] == rank) & (best[second] == rank)
    chosen = fits[mutual]
    joint = np.take_along_axis(outline[chosen], np.argsort(~kept[chosen], axis=1, kind="stable")[:, :4], axis=1)
    joint[:, 3] = np.where(count[chosen] == 4, joint[:, 3], joint[:, 0])
    return first[mutual], second[mutual], joint, first


def faces_of(triangles: Floats, parts: Integers) -> Integers:
    """Number the triangles (n, 3, 3) so that those of one part that share a corner and a plane share a number."""
    points = triangles.reshape(-1, 3)
    vertex = cluster(points, _WELDED * np.ptp(points, axis=0).max())
    normals = area_vectors(triangles)
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-300)
    owner = np.arange(len(points)) // 3
    order = np.lexsort((np.abs(normals @ _SKEW)[owner], parts[owner], vertex))
    one, other = owner[order[:-1]], owner[order[1:]]
    linked = (np.diff(vertex[order]) == 0) & (parts[one] == parts[other])
    linked &= np.abs(np.einsum("ij,ij->i", normals[one], normals[other])) > _FLAT
    return np.unique(components(one[linked], other[linked], len(triangles)), return_inverse=True)[1]
