"""The curves that a coarse mesh stands for, and finer facets that follow them.

Each side of a triangle is taken for an arc, square to the surface's normals at its ends. Spheres and round cylinders
come out exact. Winding plays no role.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from echoform.contracts import InputError

from ..grouping import CREASE, Floats, Integers, cluster, components
from .meshes.stored import MAX_TRIANGLES
from .parts import remade
from .solids import Body, Triangles, extent

Flags = NDArray[np.bool_]

_WELDED = 3e-7  # of the mesh's size
_FLAT = np.cos(1e-3)
_TIP = np.cos(np.radians(32))  # of a corner's normal to its face; on a ring of six it is 30 degrees
_LARGER = 8
"""A flat face of this many times its neighbour's area keeps its own shape: a deck beside its rounded edge."""
_STEEPEST_RING, _FEWEST_SIDES = np.radians(60.5), 6
_ALIKE = 1.3  # the most by which the areas of a ring's neighbouring faces differ, as a factor
_MOST_HALVINGS = 12  # each brings the facets four times as near
_PARALLEL = 0.02  # two surfaces within 16 degrees of each other do not say where their common edge runs


def smoothed(body: Body, chosen: Flags, tolerance: float) -> Body:
    """The body with the `chosen` triangles cut until they lie within `tolerance` metres of their curves."""
    surface = _Surface.through(body.triangles, chosen)
    # However a doubly curved triangle is cut, its pieces are at least this many.
    _check_count(np.abs(surface.rises()).min(axis=1).sum() / tolerance, tolerance)
    for _ in range(_MOST_HALVINGS):
        if (finer := surface.halved(tolerance)) is surface:
            break
        surface = finer
    order = np.argsort(surface.sources, kind="stable")
    return remade(body, surface.vertices[surface.faces[order]], surface.sources[order])


def departures(triangles: Triangles) -> Floats:
    """(triangle,) in metres: how far each lies from the curve that it seems to stand for. A flat face has 0."""
    surface, found = _Surface.through(triangles, np.ones(len(triangles), np.bool_)), np.zeros(len(triangles))
    found[surface.sources] = np.abs(surface.rises()).max(axis=1)
    return found


class _Surface(NamedTuple):
    """Side k of a triangle runs from its corner k to the next."""

    vertices: Floats
    faces: Integers
    """(triangle, corner)."""
    normals: Floats
    """(triangle, corner, xyz): of the curve. They differ across a crease, and are zero at the tip of a cone."""
    sources: Integers
    """(triangle,): the row of the mesh that each came from."""

    @classmethod
    def through(cls, triangles: Triangles, curved: Flags) -> Self:
        points = triangles.reshape(-1, 3)
        numbers = cluster(points, gap := _WELDED * extent(triangles).max())
        vertices = np.empty((numbers.max() + 1, 3))
        vertices[numbers] = points
        faces = np.sort(numbers.reshape(-1, 3), axis=1)
        sides = _sides(vertices, faces)
        kept = np.flatnonzero(_length(np.cross(sides[:, 0], sides[:, 1])) > gap * _length(sides).max(axis=1))
        # A double-sided mesh has each face twice, which would make every edge a junction.
        copies = cluster(faces[kept].astype(np.float64), 0.5)
        first = np.unique(copies, return_index=True)[1]
        normals = _normals(vertices, faces[kept[first]], np.bincount(copies, curved[kept]) > 0)
        return cls(vertices, faces[kept], normals[copies], kept)

    def rises(self) -> Floats:
        """(triangle, side): the height of each side's arc over its middle, along the mean of its ends' normals.

        This is a circle's sagitta, for a chord c and the unit normals m and n at its ends: c.(n - m) / (4 + 2 |m + n|).
        """
        starts, ends = self.normals, _next(self.normals)
        bends = _dot(_sides(self.vertices, self.faces), ends - starts) * (_dot(starts, ends) != 0)
        return np.asarray(bends / (4 + 2 * _length(starts + ends)))

    def halved(self, tolerance: float) -> Self:
        """With each side that lies too far from its arc cut in two, in all the triangles that share it."""
        rises, edges = self.rises(), _edges(self.faces)
        is_cut = (np.bincount(edges.ravel(), np.abs(rises).ravel() > tolerance) > 0)[edges]
        if not is_cut.any():
            return self
        _check_count(len(self.faces) + is_cut.sum(), tolerance)
        _, first, edge = np.unique(edges[is_cut], return_index=True, return_inverse=True)
        centres = (self.vertices[self.faces[is_cut][first]] + self.vertices[_next(self.faces)[is_cut][first]]) / 2
        centres += _on_all(edge, _unit((self.normals + _next(self.normals))[is_cut]), rises[is_cut])
        middles = np.full(self.faces.shape, -1)
        middles[is_cut] = len(self.vertices) + edge
        return self._replace(vertices=np.vstack([self.vertices, centres]))._split(middles, np.abs(rises))

    def _split(self, middles: Integers, rises: Floats) -> Self:
        """Cut from each side's new vertex, or -1, to the opposite corner: first the side that bends most."""
        faces, normals, sources, done = self.faces, self.normals, self.sources, []
        while len(faces):
            is_whole = middles.max(axis=1) < 0
            done.append((faces[is_whole], normals[is_whole], sources[is_whole]))
            rows = np.flatnonzero(~is_whole)
            turned = rows[:, None], (np.where(middles < 0, -1, rises)[rows].argmax(axis=1)[:, None] + np.arange(3)) % 3
            faces, normals, middles, rises = map(
                _twice, (faces[turned], normals[turned], middles[turned], rises[turned])
            )
            sources = _twice(sources[rows])
            middle, between = middles[: len(rows), 0].copy(), _unit(normals[: len(rows), :2].sum(axis=1))
            for half, corner in ((slice(len(rows)), 1), (slice(len(rows), None), 0)):
                faces[half, corner], normals[half, corner] = middle, between
                middles[half, [corner, corner - 1]] = -1
        return type(self)(self.vertices, *map(np.concatenate, zip(*done, strict=True)))


def _normals(vertices: Floats, faces: Integers, curved: Flags) -> Floats:
    """(triangle, corner, xyz), each on the side that its triangle's winding gives."""
    sides = _sides(vertices, faces)
    doubled = np.cross(sides[:, 0], sides[:, 1])
    own, (one, other) = _unit(doubled), _seams(faces, sides, doubled, curved)

    # Seams join corners into fans. Each corner has a front and a back, so that winding does not matter.
    is_opposed = faces.ravel()[one] == faces.ravel()[other]
    ends = [side - side % 3 + (side + 1) % 3 for side in (one, other)]
    here = 2 * np.concatenate([one, ends[0]])
    there = np.concatenate([np.where(is_opposed, other, ends[1]), np.where(is_opposed, ends[1], other)])
    there = 2 * there + np.tile(is_opposed, 2)
    labels = components(np.append(here, here + 1), np.append(there, there ^ 1), 2 * faces.size).reshape(-1, 3, 2)
    fans = np.unique(labels.min(axis=2), return_inverse=True)[1]
    signs = np.where(labels[..., :1] <= labels[..., 1:], 1.0, -1.0)

    # N. Max's weights (Journal of Graphics Tools 4, 1999), which are exact for corners on a sphere.
    squares = _dot(sides, sides)
    normals = _unit(_sums(fans, signs * doubled[:, None] / (squares * np.roll(squares, 1, axis=1))[..., None]))
    is_crease = np.ones(faces.shape, np.bool_)
    is_crease.ravel()[np.append(one, other)] = False
    is_open = np.bincount(fans.ravel(), (is_crease | np.roll(is_crease, 1, axis=1)).ravel()) > 0
    is_tip = np.bincount(fans.ravel(), (_dot(signs * normals[fans], own[:, None]) < _TIP).ravel()) > 0
    normals = _carried_to_creases(normals, fans, signs, sides, is_open, ~is_open & ~is_tip)
    return np.asarray(signs * (normals * ~is_tip[:, None])[fans])


def _seams(faces: Integers, sides: Floats, doubled: Floats, curved: Flags) -> tuple[Integers, Integers]:
    """The pairs of sides, numbered 3 * triangle + side, across which the surface runs on smoothly."""
    edges = _edges(faces).ravel()
    order = np.argsort(edges)
    one, other = order[np.bincount(edges)[edges[order]] == 2].reshape(-1, 2).T
    inward = _unit(np.cross(doubled[:, None], sides)).reshape(-1, 3)
    cosine = -_dot(inward[one], inward[other])
    flat_face = components(one[cosine > _FLAT] // 3, other[cosine > _FLAT] // 3, len(faces))
    pairs = flat_face[[one // 3, other // 3]]
    areas = np.bincount(flat_face, _length(doubled))[pairs]
    is_gentle, unlike = cosine > np.cos(CREASE), areas.max(axis=0) / areas.min(axis=0)
    is_seam = ~is_gentle & (cosine > np.cos(_STEEPEST_RING)) & (unlike < _ALIKE)
    is_seam[is_seam] = _in_rings(np.sort(pairs[:, is_seam], axis=0), len(faces))
    is_seam |= is_gentle & (unlike < _LARGER)
    is_seam &= curved[one // 3] & curved[other // 3]
    return one[is_seam], other[is_seam]


def _in_rings(pairs: Integers, count: int) -> Flags:
    """Which folds (2, fold) between flat faces close into a ring, as round a mast. A chine or a roof does not."""
    folds = np.unique(pairs, axis=1)
    group = components(folds[0], folds[1], count)
    sides = np.bincount(group, minlength=count)
    is_ring = (sides >= _FEWEST_SIDES) & (np.bincount(group[folds[0]], minlength=count) >= sides)
    return np.asarray(is_ring[group[pairs[0]]])


def _carried_to_creases(
    normals: Floats, fans: Integers, signs: Floats, sides: Floats, is_open: Flags, is_whole: Flags
) -> Floats:
    """A fan at a crease sees one side only, so its normal lags. It is turned until its sides to whole fans are arcs."""
    at_a_crease = is_open[fans].any(axis=1)
    fans, signs, along = fans[at_a_crease], signs[at_a_crease], _unit(sides[at_a_crease])
    at_corners = signs * normals[fans]
    misfit = along * _dot(at_corners + _next(at_corners), along)[..., None]
    # Each side counts at its start, and then at its end.
    near, far = np.stack([fans, _next(fans)]), np.stack([_next(fans), fans])
    at = is_open[near]
    rows = (np.cumsum(is_open) - 1)[near[at]]
    misfit = (np.stack([signs, _next(signs)]) * misfit * is_whole[far][..., None])[at]
    stiffness = _sums(rows, _outer(np.stack([along, along])[at])) + _outer(normals[is_open]) + 1e-6 * np.eye(3)
    turned = normals.copy()
    turned[is_open] -= np.linalg.solve(stiffness, _sums(rows, misfit)[..., None])[..., 0]
    return _unit(turned)


def _on_all(edge: Integers, normals: Floats, rises: Floats) -> Floats:
    """(edge, xyz): the least step that rises by as much along each of an edge's normals. So a rim stays in its cap."""
    stiffness, wanted = _sums(edge, _outer(normals)), _sums(edge, normals * rises[:, None])
    counts = np.bincount(edge)
    steps = wanted / counts[:, None]
    is_crease = (stiffness**2).sum(axis=(1, 2)) < (1 - _PARALLEL) * counts**2
    steps[is_crease] = (np.linalg.pinv(stiffness[is_crease], _PARALLEL, True) @ wanted[is_crease, :, None])[..., 0]
    return np.asarray(steps)


def _check_count(triangles: float, tolerance: float) -> None:
    if triangles > MAX_TRIANGLES:
        raise InputError(
            f"smoothing it to {tolerance * 1e3:.2g} mm takes at least {triangles:,.0f} triangles; the limit is "
            f"{MAX_TRIANGLES:,}. Name the parts to smooth, or give a larger tolerance."
        )


def _sides(vertices: Floats, faces: Integers) -> Floats:
    """(triangle, side, xyz)."""
    return np.asarray(vertices.take(_next(faces), axis=0) - vertices.take(faces, axis=0))


def _edges(faces: Integers) -> Integers:
    """(triangle, side): a number that sides with the same ends share."""
    keys = np.minimum(faces, _next(faces)) * (faces.max(initial=0) + 1) + np.maximum(faces, _next(faces))
    return np.unique(keys, return_inverse=True)[1]


def _sums(groups: Integers, values: Floats) -> Floats:
    totals = np.zeros((groups.max(initial=-1) + 1, *values.shape[groups.ndim :]))
    np.add.at(totals, groups, values)
    return totals


def _twice(rows: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([rows, rows])


def _next(at_corners: NDArray[Any]) -> NDArray[Any]:
    return at_corners.take([1, 2, 0], axis=1)


def _dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("...i,...i->...", a, b))


def _outer(vectors: Floats) -> Floats:
    return vectors[:, :, None] * vectors[:, None]


def _length(vectors: Floats) -> Floats:
    return np.sqrt(_dot(vectors, vectors))


def _unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(_length(vectors), 1e-300)[..., None]
