"""Nodes that place pieces of surface and each other, as in glTF, COLLADA and 3MF."""

import functools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from echoform.contracts import Array, InputError

from ..solids import Body
from .polygons import Faces, triangle_count, triangulate
from .stored import check_count


class Node(NamedTuple):
    name: str = ""
    """Of a part that holds all below it."""
    matrix: Array = np.eye(4)
    """(4, 4): from its own coordinates to its parent's."""
    faces: Sequence[Faces] = ()
    children: Sequence[Hashable] = ()
    """Each by the key that its reader knows it by."""


def flattened(roots: Sequence[Hashable], read_node: Callable[[Any], Node]) -> Body:
    """Every use of a node in its own place. They are counted first, since a small file can nest millions."""
    node = functools.cache(read_node)

    @functools.cache
    def count(key: Hashable) -> int:
        return triangle_count(node(key).faces) + sum(map(count, node(key).children))

    def placed(keys: Sequence[Hashable], outer: Array, names: tuple[str, ...]) -> Iterator[Faces]:
        for name, inner, faces, children in map(node, filter(count, keys)):
            matrix = outer @ inner
            for vertices, corners, own_names in faces:
                yield Faces(vertices @ matrix[:3, :3].T + matrix[:3, 3], corners, (*names, name, *own_names))
            yield from placed(children, matrix, (*names, name))

    try:
        check_count(sum(map(count, roots)))
    except RecursionError:
        raise InputError("one of its nodes contains itself, or is nested hundreds deep") from None
    return triangulate(placed(roots, np.eye(4), ()))


def transform(
    translation: ArrayLike = (0, 0, 0), rotation: ArrayLike = (0, 0, 0, 1), scale: ArrayLike = (1, 1, 1)
) -> Array:
    """(4, 4): scales, turns and then moves. The quaternion (x, y, z, w) need not be of unit length."""
    x, y, z, w = np.divide(rotation, np.linalg.norm(rotation) or 1)
    crossing, matrix = np.cross(np.eye(3), [x, y, z]), np.eye(4)
    matrix[:3, :3] = (np.eye(3) + 2 * w * crossing + 2 * crossing @ crossing) * np.reshape(scale, 3)
    matrix[:3, 3] = np.reshape(translation, 3)
    return matrix
