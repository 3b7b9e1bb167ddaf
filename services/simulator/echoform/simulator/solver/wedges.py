"""The real edges of a mesh, found from its shape and not from how its triangles are connected.

An edge is real where the facets that touch it leave a sector of open air well over a half turn wide. So the foot of a
box that stands on a deck is none, nor is a seam between unwelded plates, nor one of a faceted curve. A
wall has an edge only at its free rim, where nothing else touches it.
"""

from typing import NamedTuple

import numpy as np

from ..grouping import CREASE, cluster
from .contacts import Contacts, contacts_of, sides_of
from .facets import Facets, Floats, Integers, edge_keys
from .kernels.layout import ABSORBER, CONDUCTOR, WEDGE, Buffer, Mesh

_ALIGNED = 1e-3  # radians between fins that are one face
_SKEW = np.array([0.7163, 0.2875, 0.6358])
_NONE = np.iinfo(np.int64).max


class _Kind(NamedTuple):
    """Conductors' edges, or walls' rims."""

    owns: Buffer
    """(facets,): whether a facet can have such an edge."""
    touches: Buffer
    """(facets,): whether it changes one that it touches."""
    least_air: float
    """Radians."""


class _Sides(NamedTuple):
    """Sides of facets that may be edges. Turning about the tangent leads from `inward` to `normal`, into the air."""

    facet: Integers
    ends: Floats  # (sides, 2, 3)
    length: Floats
    tangent: Floats
    inward: Floats
    normal: Floats


def find_wedges(mesh: Mesh, depth: int, gap: float, vertices: Floats, facets: Facets) -> Buffer:
    is_opaque = facets.materials >= ABSORBER
    edges = _Kind(facets.materials == CONDUCTOR, is_opaque, np.pi + CREASE)  # a wall against one leaves it as it is
    rims = _Kind(~is_opaque & (facets.materials % 2 == 1), np.ones_like(is_opaque), 2 * np.pi - _ALIGNED)
    found = [np.empty(0, WEDGE)]
    for kind in (edges, rims):
        sides = _creases(vertices, facets, kind)
        for contacts in contacts_of(mesh, depth, sides.ends, gap, gap):
            found.append(_wedges_on(sides, _fins(contacts, gap, vertices, facets, kind, sides), kind, gap))
    return np.concatenate(found, dtype=WEDGE)


def _creases(vertices: Floats, facets: Facets, kind: _Kind) -> _Sides:
    """The sides that are not plainly smooth seams.

    Both faces of a wedge would find it, with opposite tangents. So a side looks only one way round: about the tangent
    that points along `_SKEW`.
    """
    exposed = facets.exposed
    chosen = np.flatnonzero(kind.owns & (exposed[:, 0] | exposed[:, 1]))
    rows, start, end = sides_of(facets.corners[chosen])
    keys = edge_keys(start, end)
    order = np.argsort(keys)
    facet, is_new = chosen[rows[order]], np.diff(keys[order], prepend=-1) > 0
    normals, rising = facets.planes[facet, :3], (start < end)[order]
    cosine = np.einsum("ij,ij->i", normals[:-1], normals[1:]) * np.where(rising[:-1] == rising[1:], -1, 1)
    edge = np.cumsum(is_new)
    seams = edge[1:][~is_new[1:] & (cosine > np.cos(CREASE))]
    kept = np.sort(order[~np.isin(edge, seams, kind="table")])

    facet, start, end, heights = chosen[rows[kept]], start[kept], end[kept], vertices @ _SKEW
    is_back = heights[end] < heights[start]
    ends = np.where(is_back, [end, start], [start, end]).T
    in_air = exposed[facet, is_back.astype(np.int64)]
    facet, ends = facet[in_air], vertices[ends[in_air]]
    normal, step = facets.planes[facet, :3] * np.where(is_back[in_air], -1.0, 1.0)[:, None], ends[:, 1] - ends[:, 0]
    length = np.linalg.norm(step, axis=1)
    tangent = step / length[:, None]
    return _Sides(facet, ends, length, tangent, np.cross(normal, tangent), normal)


class _Fins(NamedTuple):
    """A facet that ends along a side is one fin, and a facet that runs on past it is two."""

    side: Integers
    facet: Integers
    stretch: Floats  # (fins, 2), in fractions of the side
    angle: Floats  # radians from the side's own facet, -pi to pi


def _fins(contacts: Contacts, gap: float, vertices: Floats, facets: Facets, kind: _Kind, sides: _Sides) -> _Fins:
    side, facet, stretch, distance = contacts
    along = (distance < gap) & ((stretch[:, 1] - stretch[:, 0]) * sides.length[side] > 8 * gap) & kind.touches[facet]
    side, facet, stretch = side[along], facet[along], stretch[along]
    across = np.cross(facets.planes[facet, :3], sides.tangent[side])
    reach = np.einsum("cij,ij->ci", vertices[facets.corners[facet].T] - sides.ends[side, 0], across, order="C")
    contact, way = np.nonzero(np.column_stack([reach.max(axis=0), -reach.min(axis=0)]) > 2 * gap)
    x, y = (np.einsum("ij,ij->i", across, axis[side])[contact] * (1 - 2 * way) for axis in (sides.inward, sides.normal))
    return _Fins(side[contact], facet[contact], stretch[contact], np.arctan2(y, x))


def _wedges_on(sides: _Sides, fins: _Fins, kind: _Kind, gap: float) -> Buffer:
    # Cut each side wherever a fin starts or stops. A fin then covers a run of pieces.
    cuts = np.column_stack([np.repeat(fins.side, 2).astype(np.float64), fins.stretch.ravel()])
    numbers = cluster(cuts, 1e-9)
    ends = np.empty((numbers.max(initial=0) + 2, 2))
    ends[numbers] = cuts
    first, stop = numbers.reshape(-1, 2).T

    def least(values: Integers, among: Buffer) -> Integers:
        """For each piece, over some of the fins that cover it."""
        return _least_over_runs(values[among], first[among], stop[among], np.full(len(ends), _NONE))

    aligned, turn = np.abs(fins.angle) < _ALIGNED, fins.angle % (2 * np.pi)
    lowest = least(fins.facet, aligned)  # of several facets that make one face, it speaks for all
    pieces = np.flatnonzero((lowest != _NONE) & (least(fins.facet, ~kind.owns[fins.facet]) == _NONE))
    side, low, high = ends[pieces, 0].astype(np.int64), ends[pieces, 1], ends[pieces + 1, 1]
    order = np.argsort(turn)
    nearest = np.minimum(least(np.argsort(order), ~aligned)[pieces], len(order))
    air, second = np.append(turn[order], 2 * np.pi)[nearest], np.append(fins.facet[order], -1)[nearest]
    length = (high - low) * sides.length[side]
    real = (lowest[pieces] == sides.facet[side]) & (length > 16 * gap) & (air > kind.least_air)

    side, air, second = side[real], air[real, None], second[real]
    x, y, wedges = sides.inward[side], sides.normal[side], np.zeros(len(side), WEDGE)
    wedges["start"] = sides.ends[side, 0] + sides.tangent[side] * (low[real] * sides.length[side])[:, None]
    wedges["tangent"], wedges["length"], wedges["opening"] = sides.tangent[side], length[real], air[:, 0] / np.pi
    wedges["inward"] = np.stack([x, x * np.cos(air) + y * np.sin(air)], axis=1)
    wedges["clear"] = (x * np.cos(air / 2) + y * np.sin(air / 2)) * (4 * gap)
    wedges["facet"], wedges["second"] = sides.facet[side], np.where(second < 0, sides.facet[side], second)
    return wedges


def _least_over_runs(values: Integers, first: Integers, stop: Integers, result: Integers) -> Integers:
    """Lower each `result[first:stop]` to its value, in memory that does not grow with the runs' lengths.

    Two blocks of a power of two cover a run. Blocks hand their values down to their halves, the longest first.
    """
    levels = np.frexp(stop - first)[1] - 1
    for level in range(levels.max(initial=-1), -1, -1):
        size, now = 1 << level, levels == level
        result[size:] = np.minimum(result[size:], result[:-size])
        np.minimum.at(result, np.concatenate([first[now], stop[now] - size]), np.tile(values[now], 2))
    return result
