"""The surface of a finite-element mesh: its shells, and the outer faces of its solids."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from echoform.contracts import Array, InputError

from ..solids import Body
from .polygons import Faces, triangulate

# Each shape's faces. Corners come first, then the middles of edges; a solid is taken by its corners alone.
_SHELLS: dict[str, list[tuple[int, ...]]] = {
    "triangle": [(0, 1, 2)],
    "quad": [(0, 1, 2, 3)],
    "triangle6": [(0, 3, 5), (3, 1, 4), (5, 4, 2), (3, 4, 5)],
    "quad8": [(0, 4, 7), (4, 1, 5), (5, 2, 6), (6, 3, 7), (4, 5, 6, 7)],
    "quad9": [(0, 4, 8, 7), (4, 1, 5, 8), (8, 5, 2, 6), (7, 8, 6, 3)],
}
_SOLIDS: dict[str, list[tuple[int, ...]]] = {
    "tetra": [(0, 2, 1), (0, 1, 3), (1, 2, 3), (0, 3, 2)],
    "pyramid": [(0, 3, 2, 1), (0, 1, 4), (1, 2, 4), (2, 3, 4), (3, 0, 4)],
    "wedge": [(0, 2, 1), (3, 4, 5), (0, 1, 4, 3), (1, 2, 5, 4), (2, 0, 3, 5)],
    "hexahedron": [(0, 3, 2, 1), (4, 5, 6, 7), (0, 1, 5, 4), (1, 2, 6, 5), (2, 3, 7, 6), (3, 0, 4, 7)],
}


class Elements(NamedTuple):
    shape: str
    """One of those above, or `line` or `vertex`."""
    nodes: Array
    """(element, node), by the file's numbers."""
    names: tuple[str, ...] = ()
    offset: float = 0.0
    """Of a shell from its nodes, along its normal."""


def surface(numbers: Array, points: Array, blocks: Iterable[Elements]) -> Body:
    """`numbers` are the file's own for its `points`."""
    order = np.argsort(numbers)
    numbers, points = numbers[order].astype(np.int64), points[order]
    if (twice := numbers[1:][np.diff(numbers) == 0]).size:
        raise InputError(f"node {twice[0]} is given twice")
    blocks = [block._replace(nodes=_rows(numbers, block.nodes)) for block in blocks if len(block.nodes)]
    shells, solids, lines = ([one for one in blocks if one.shape in shapes] for shapes in (_SHELLS, _SOLIDS, ["line"]))
    if lines and shells + solids:
        _check_none_stands_free(points, np.concatenate([line.nodes[:, :2] for line in lines]), shells + solids)
    faces = (faces for block in shells for faces in _shell_faces(points, block))
    return triangulate([*faces, *_outer_faces(points, solids, shells)])


def _rows(numbers: Array, wanted: Array) -> Array:
    """Where each wanted node stands among the sorted numbers."""
    if not len(numbers):
        raise InputError("it has elements, but no nodes")
    rows = np.searchsorted(numbers, wanted).clip(max=len(numbers) - 1)
    if (absent := wanted[numbers[rows] != wanted]).size:
        raise InputError(f"an element names node {absent[0]}, which is not in the file")
    return np.asarray(rows)


def _check_none_stands_free(points: Array, ends: Array, blocks: list[Elements]) -> None:
    """A line along a shell or a solid adds no outline. Any other is a mast or a wire, which would be lost."""
    from scipy import sparse

    is_on_one = np.zeros(len(ends), bool)
    for _, nodes, *_ in blocks:
        elements = np.arange(nodes.size) // nodes.shape[1]
        touches = sparse.csr_array((np.ones(nodes.size), (nodes.ravel(), elements)), (len(points), len(nodes)))
        is_on_one |= (touches[ends[:, 0]] * touches[ends[:, 1]]).sum(axis=1) > 0
    if len(free := ends[~is_on_one]):
        start, end = (", ".join(f"{value:g}" for value in point) for point in points[free[0]])
        raise InputError(
            f"a bar, beam or other line element stands off its surfaces, from ({start}) to ({end}). Lines do not "
            f"scatter: give it a surface, or delete it. It has {len(free):,} in all"
        )


def _shell_faces(points: Array, block: Elements) -> Iterator[Faces]:
    nodes = block.nodes
    if block.offset:
        first, second, third, last = (points[nodes[:, corner]] for corner in (0, 1, 2, 3 * ("quad" in block.shape)))
        normals = np.cross(third - first, last - second)
        points = points[nodes] + (block.offset * normals / np.linalg.norm(normals, axis=1, keepdims=True))[:, None]
        points, nodes = points.reshape(-1, 3), np.arange(nodes.size).reshape(nodes.shape)
    return (Faces(points, nodes[:, face], block.names) for face in _SHELLS[block.shape])


def _outer_faces(points: Array, solids: list[Elements], shells: list[Elements]) -> Iterator[Faces]:
    """Those that no other solid shares, and that no shell covers. A solid that is given twice is not another."""
    if not solids:
        return
    marks = np.random.default_rng(0).integers(1, 2**56, size=len(points))  # their sum tells one solid from another
    for corners, family in ((3, "triangle"), (4, "quad")):
        faces = [(block, face) for block in solids for face in _SOLIDS[block.shape] if len(face) == corners]
        if faces:
            covered = [block.nodes[:, :corners] for block in shells if block.shape.startswith(family)]
            keys = np.sort(np.concatenate([*(block.nodes[:, face] for block, face in faces), *covered]), axis=1)
            owners = np.concatenate([marks[block.nodes].sum(axis=1) for block, _ in faces])
            order = np.lexsort(keys.T)
            owners = np.pad(owners, (0, len(keys) - len(owners)))[order]
            starts = np.flatnonzero(np.diff(keys[order], axis=0, prepend=-1).any(axis=1))
            has_one_owner = np.minimum.reduceat(owners, starts) == np.maximum.reduceat(owners, starts)
            is_outer = np.empty(len(keys), bool)
            is_outer[order] = np.repeat(has_one_owner, np.diff(starts, append=len(keys)))
            start = 0
            for (_, nodes, names, _), face in faces:
                yield Faces(points, nodes[is_outer[start : (start := start + len(nodes))]][:, face], names)
