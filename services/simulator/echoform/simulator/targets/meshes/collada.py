"""COLLADA, which states its unit and its up axis.

This calls pycollada, trimesh's own parser, directly: trimesh drops the up axis, and skips broken parts in silence.
"""

import io
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from echoform.contracts import Array, InputError

from .polygons import Faces, by_corner_count, triangulate
from .stored import StoredMesh

_NOT_GEOMETRY = {
    *(f"library_{name}" for name in ("images", "effects", "materials", "animations", "lights", "cameras")),
    *("bind_material", "instance_light", "instance_camera", "extra"),
}
_UNREAD = {"instance_controller": "a rigged mesh", "ph": "polygons with holes"}


def read_collada(path: Path) -> StoredMesh:
    import collada

    # With looks taken out, a broken texture cannot stop the reading, and every error left is about geometry.
    root = ElementTree.parse(path).getroot()
    for parent in root.iter():
        if (tag := _name(parent)) in _UNREAD:
            raise InputError(f"it holds {_UNREAD[tag]}, which is not read: export it as plain triangles")
        parent[:] = [child for child in parent if _name(child) not in _NOT_GEOMETRY]
    document = collada.Collada(io.BytesIO(ElementTree.tostring(root)))
    if document.scene is None:
        raise InputError("it names no scene to show")
    groups = (faces for node in document.scene.nodes for faces in _faces_below(node, np.eye(4), ()))
    return StoredMesh(triangulate(groups), _unit(root), _up_axis(root))


def _faces_below(node: Any, matrix: Array, names: tuple[str, ...]) -> Iterator[Faces]:
    import collada

    if isinstance(node, collada.scene.Node):
        own = node.xmlnode.get("name") or node.id or ""
        for child in node.children:
            yield from _faces_below(child, matrix @ node.matrix, (*names, own))
        return
    for geometry in node.objects("geometry", matrix):
        for part in geometry.primitives():
            named = (*names, geometry.original.name or "", part.original.material or "")
            if isinstance(part, collada.polylist.BoundPolylist) and len(part):
                counts = np.diff(part.polyindex).ravel()
                yield from (Faces(part.vertex, faces, named) for faces in by_corner_count(part.vertex_index, counts))
            elif isinstance(part, collada.triangleset.BoundTriangleSet) and len(part):
                yield Faces(part.vertex, part.vertex_index, named)


def _name(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]


def _unit(root: ElementTree.Element) -> float:
    unit = root.find("{*}asset/{*}unit")
    metres = 1.0 if unit is None else float(unit.get("meter", 1))
    if not 0 < metres < math.inf:
        raise InputError(f"expected a unit above 0 m, found {metres}")
    return metres


def _up_axis(root: ElementTree.Element) -> str:
    stated = root.findtext("{*}asset/{*}up_axis", "Y_UP").strip().upper()
    if stated not in ("X_UP", "Y_UP", "Z_UP"):
        raise InputError(f"expected X_UP, Y_UP or Z_UP for up_axis, found '{stated}'")
    return stated[0].lower()
