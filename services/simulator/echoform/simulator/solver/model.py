"""A mesh made ready for the kernels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from echoform.contracts.errors import InputError

from ..targets.solids import bounds
from .buffers import aligned_zeros
from .facets import Facets, Floats, Integers, clean, merge
from .kernels.hierarchy import BINS, build_hierarchy
from .kernels.lanes import WIDTH
from .kernels.layout import FACET, LEAF, NODE, Buffer, Mesh
from .shells import enclosing_shells, tangled_shells
from .wedges import find_wedges

_TOLERANCE = 1e-9  # of the radius
_ROUGH = 2e-6  # likewise: what float32 may lose in the search
_FLOAT32, _SIX_DECIMALS = 2e-7, 2e-6  # relative, and in metres
_FINEST, _COARSEST = 1e-6, 1e-4  # the gap's limits, in radii
_LIFT = 4  # gaps


@dataclass(frozen=True)
class Model:
    mesh: Mesh
    depth: int
    """Levels of the hierarchy."""
    gap: float
    """In metres. Facets closer than this are meant to touch, as far as a file can say."""
    centre: Floats
    """(3,): where the kernels' origin lies in the user's coordinates. Working about it keeps far meshes exact."""
    vertices: Floats
    facets: Facets
    """In the kernels' numbering, where the leaves' unused lanes have all four corners alike."""

    @cached_property
    def areas(self) -> Floats:
        """(facets,) in square metres."""
        return np.where(self.facets.corners.any(axis=1), self.mesh.leaves["area"].ravel(), 0.0)

    @cached_property
    def thickness(self) -> Floats:
        """(facets,) in metres: twice the volume over the surface of the closed body that each bounds, or else 0."""
        shells = self.facets.shells.ravel() + 1
        volume = np.bincount(shells, np.outer(self.areas * self.facets.planes[:, 3] / 3, [-1, 1]).ravel())
        surface, volume[0] = np.bincount(shells, np.repeat(self.areas, 2)), 0
        return np.asarray((2 * volume[shells] / np.maximum(surface[shells], 1e-300)).reshape(-1, 2).max(axis=1))

    @cached_property
    def half_size(self) -> Floats:
        """(3,): half the mesh's extent along each axis."""
        return np.asarray(np.abs(self.vertices).max(axis=0))

    @cached_property
    def wedges(self) -> Buffer:
        return find_wedges(self.mesh, self.depth, self.gap, self.vertices, self.facets)


def prepare(triangles: Floats, materials: Integers, parts: Integers) -> Model:
    """From triangles (n, 3, 3) in metres, and the numbers of each one's material and part."""
    centre = bounds(triangles).mean(axis=0)
    triangles = triangles - centre
    radius = float(np.sqrt(np.einsum("tcx,tcx->tc", triangles, triangles).max()))
    vertices, facets = clean(triangles, materials, radius)
    if not len(facets.corners):
        raise InputError("triangles: none of them has an area")
    facets = merge(vertices, facets._replace(shells=enclosing_shells(vertices, facets)), parts, radius)
    nodes, slots, depth = _hierarchy(vertices[facets.corners.T])
    facets = facets.take(slots.ravel())
    leaves, records = _records(vertices, facets, slots >= 0)
    gap = _precision(radius, centre)
    lift = _LIFT * gap
    margin = _ROUGH * radius + lift * max(int(materials.max()), 0)
    no_tables = np.zeros((0, 0, 0, WIDTH)), np.zeros((0, 0, 2))
    mesh = Mesh(nodes, leaves, records, *no_tables, radius, _TOLERANCE * radius, lift, margin)
    facets.corners[slots.ravel() < 0] = 0
    facets.shells[np.isin(facets.shells, tangled_shells(mesh, depth, gap, vertices, facets))] = -1
    mesh.leaves["front"], mesh.leaves["back"] = (
        _mask(side.reshape(slots.shape) & (slots >= 0)) for side in facets.exposed.T
    )
    return Model(mesh, depth, gap, centre, vertices, facets)


def _precision(radius: float, centre: Floats) -> float:
    """How far a file may have moved a point: by float32, which is coarse far from the origin, or by six decimals."""
    by_float32 = _FLOAT32 * (radius + float(np.linalg.norm(centre)))
    if by_float32 > _COARSEST * radius:  # float32 would have ruined this mesh, so it was not saved so
        by_float32 = 0.0
    return float(np.clip(max(by_float32, _SIX_DECIMALS), _FINEST * radius, _COARSEST * radius))


def _mask(flags: Buffer) -> Buffer:
    return np.packbits(flags, axis=1, bitorder="little")[:, 0]


def _hierarchy(corners: Floats) -> tuple[Buffer, Integers, int]:
    """From facets' corners (4, facets, 3): the nodes, each leaf's facets (leaves, 8) padded with -1, and the depth."""
    facets = corners.shape[1]
    boxes = np.column_stack([corners.min(axis=0), -corners.max(axis=0), np.zeros((facets, 2))])
    most = facets // (WIDTH - 1) + 1
    order, ranges, limits = np.arange(facets), np.zeros((most, WIDTH, 2), np.int64), np.zeros((most, WIDTH, WIDTH))
    count = build_hierarchy(boxes, order, ranges, limits, np.zeros((2 * BINS, WIDTH)))
    (start, stop), limits = ranges[:count].transpose(2, 0, 1), limits[:count].transpose(0, 2, 1)
    is_node = stop - start > WIDTH
    is_leaf = (stop > start) & ~is_node
    nodes = aligned_zeros((count,), NODE)
    nodes["centre"], nodes["half"] = (limits[:, :3] - limits[:, 3:6]) / 2, -(limits[:, :3] + limits[:, 3:6]) / 2
    nodes["child"][is_node], nodes["child"][is_leaf] = np.arange(1, count), ~np.arange(is_leaf.sum())
    nodes["used"] = _mask(stop > start)
    positions = start[is_leaf][:, None] + np.arange(WIDTH)
    slots = np.where(positions < stop[is_leaf][:, None], order[np.minimum(positions, len(order) - 1)], -1)
    parents, deepest, depth = np.nonzero(is_node)[0], count - 1, 1
    while deepest:
        deepest, depth = parents[deepest - 1], depth + 1
    return nodes, slots, depth


def _records(vertices: Floats, facets: Facets, used: Buffer) -> tuple[Buffer, Buffer]:
    """The LEAF and FACET records. `used` (leaves, 8) tells facets from padding."""
    leaves, records = aligned_zeros((len(used),), LEAF), aligned_zeros((used.size,), FACET)
    corners, planes = vertices[facets.corners], facets.planes.reshape(-1, WIDTH, 4).transpose(0, 2, 1)
    a, b, c, d = corners.reshape(-1, WIDTH, 4, 3).transpose(2, 0, 1, 3)
    leaves["corner"] = corners.reshape(len(used), WIDTH, -1).transpose(0, 2, 1)
    leaves["normal"], leaves["offset"] = planes[:, :3], planes[:, 3:]
    leaves["area"] = np.linalg.norm(np.cross(c - a, d - b), axis=2) / 2
    leaves["used"], leaves["material"] = _mask(used), facets.materials.reshape(used.shape)
    records["corner"] = corners.transpose(0, 2, 1)
    records["normal"], records["offset"] = facets.planes[:, :3], facets.planes[:, 3]
    return leaves, records
