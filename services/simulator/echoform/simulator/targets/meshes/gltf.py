"""glTF and GLB. The specification fixes metres, +y up and the front toward +z.

It is read here because trimesh alters repeated names, shows hidden nodes, and gives zeros for damaged Draco data.
"""

import base64
import functools
import json
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from echoform.contracts import Array, InputError

from ..solids import fan
from .polygons import Faces, strip
from .scenes import Node, flattened, transform
from .stored import StoredMesh, check_known

_DRACO, _VISIBILITY = "KHR_draco_mesh_compression", "KHR_node_visibility"
# They change its looks or its behaviour in a viewer, or describe it.
_CANNOT_MATTER = (
    r"(?i:.*(material|texture|light|image|shader|technique|unlit|outline|xmp|metadata|features|animation|audio|"
    r"physics|collision|interactivity|selectability|hoverability|_lod).*)"
)
_WIDTHS = {"SCALAR": 1, "VEC3": 3}
_COMPONENTS = {5120: "<i1", 5121: "<u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_POINTS_AND_LINES, _TRIANGLES = range(4), 4
_CORNERS = {_TRIANGLES: lambda indices: indices.reshape(-1, 3), 5: strip, 6: fan}  # by mode


def read_gltf(path: Path) -> StoredMesh:
    return Gltf(path).mesh()


class Gltf:
    def __init__(self, path: Path) -> None:
        self._path, self._faces = path, functools.cache(self._read_faces)  # many nodes may share a mesh
        with path.open("rb") as file:
            start = file.read(20)
            if path.suffix.lower() != ".glb":
                self.header: dict[str, Any] = json.loads(start + file.read())
            elif start.startswith(b"glTF"):
                self.header = json.loads(file.read(int.from_bytes(start[12:16], "little")))
            else:
                raise InputError("it is no GLB file: those start with 'glTF'")
            self._binary_start = file.tell() + 8

    def side_files(self) -> list[Path]:
        uris = [buffer["uri"] for buffer in self.header.get("buffers", []) if "uri" in buffer]
        names = [unquote(uri) for uri in dict.fromkeys(uris) if not uri.startswith("data:")]
        if lost := [name for name in names if not (self._path.parent / name).is_file()]:
            raise InputError(f"its geometry is in '{lost[0]}', which is not beside it")
        return [self._path.parent / name for name in names]

    def mesh(self) -> StoredMesh:
        header = self.header
        check_known([str(header.get("asset", {}).get("version", 2))], r"2(\.\d+)*", called="version {} of glTF")
        extensions = [*header.get("extensionsUsed", []), *header.get("extensionsRequired", [])]
        check_known(extensions, _DRACO, _VISIBILITY, _CANNOT_MATTER)
        if scenes := header.get("scenes"):
            roots = set(scenes[header.get("scene", 0)].get("nodes", []))
        else:
            nodes = header.get("nodes", [])
            roots = set(range(len(nodes))).difference(*(node.get("children", []) for node in nodes))
        return StoredMesh(flattened(sorted(roots), self._node), metres=1.0, up="y", forward="z")

    def _node(self, number: int) -> Node:
        node = self.header["nodes"][number]
        if not node.get("extensions", {}).get(_VISIBILITY, {}).get("visible", True):
            return Node()
        steps = {step: node[step] for step in ("translation", "rotation", "scale") if step in node}
        matrix = np.reshape(node.get("matrix", np.eye(4)), (4, 4)).T @ transform(**steps)
        if "mesh" in node:
            _refuse_deformed(node, self.header["meshes"][node["mesh"]])
        faces = self._faces(node["mesh"]) if "mesh" in node else []
        return Node(node.get("name", ""), matrix, faces, node.get("children", []))

    def _read_faces(self, number: int) -> list[Faces]:
        mesh, faces = self.header["meshes"][number], []
        for primitive in mesh["primitives"]:
            if (mode := primitive.get("mode", _TRIANGLES)) in _POINTS_AND_LINES:
                continue
            if packed := primitive.get("extensions", {}).get(_DRACO):
                points, corners = _unpacked(self._view(packed["bufferView"]))
            else:
                points = self._array(primitive["attributes"]["POSITION"])
                indices = self._array(primitive["indices"]) if "indices" in primitive else np.arange(len(points))
                corners = _CORNERS[mode](indices.ravel())
            material = self.header["materials"][primitive["material"]] if "material" in primitive else {}
            faces.append(Faces(points, corners, (mesh.get("name", ""), material.get("name", ""))))
        return faces

    def _array(self, number: int) -> Array:
        """(count, 1 or 3): an accessor's numbers."""
        accessor = self.header["accessors"][number]
        if "sparse" in accessor:
            raise InputError("it uses sparse accessors, which are not read: export it as plain triangles")
        kind, width = np.dtype(_COMPONENTS[accessor["componentType"]]), _WIDTHS[accessor["type"]]
        view = accessor["bufferView"]
        strides = self.header["bufferViews"][view].get("byteStride") or width * kind.itemsize, kind.itemsize
        return np.ndarray((accessor["count"], width), kind, self._view(view), accessor.get("byteOffset", 0), strides)

    def _view(self, number: int) -> memoryview:
        view = self.header["bufferViews"][number]
        buffer: memoryview = self._buffers[view["buffer"]]
        return buffer[view.get("byteOffset", 0) :][: view["byteLength"]]

    @functools.cached_property
    def _buffers(self) -> list[memoryview]:
        contents = [memoryview(self._content(buffer.get("uri", ""))) for buffer in self.header["buffers"]]
        for view in self.header["bufferViews"]:
            if view.get("byteOffset", 0) + view["byteLength"] > len(contents[view["buffer"]]):
                raise InputError("it is cut short: a buffer holds fewer bytes than it promises")
        return contents

    def _content(self, uri: str) -> bytes:
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2])
        return (self._path.parent / unquote(uri)).read_bytes() if uri else self._path.read_bytes()[self._binary_start :]


def _refuse_deformed(node: dict[str, Any], mesh: dict[str, Any]) -> None:
    if "skin" in node:
        raise InputError("it uses a skin, which is not read: apply the armature, and export it again")
    weights = node.get("weights") or mesh.get("weights", [])
    targets = (pair for one in mesh["primitives"] for pair in zip(weights, one.get("targets", []), strict=False))
    if any(weight and "POSITION" in target for weight, target in targets):
        raise InputError("it uses morph targets, which are not read: apply the shape keys, and export it again")


def _unpacked(content: memoryview) -> tuple[Array, Array]:
    import DracoPy

    try:
        mesh = DracoPy.decode(bytes(content))
    except Exception:  # its errors have no common base
        raise InputError("it is damaged: some of its Draco data cannot be unpacked") from None
    return mesh.points, mesh.faces
