"""glTF and GLB. The specification fixes metres, +y up and the front toward +z."""

import io
import json
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from echoform.contracts import InputError

from .polygons import triangulate
from .stored import StoredMesh, check_count

# trimesh would return zeros, wrong sizes or one copy of many for these, and raise nothing.
_UNREAD_EXTENSIONS = ("draco", "meshopt", "mesh_quantization", "gpu_instancing")
_TRIANGLE_FAN = 6


def buffer_files(path: Path) -> list[Path]:
    return list(_buffers(path, _header(path)).values())


def read_gltf(path: Path) -> StoredMesh:
    import trimesh

    header = _header(path)
    _refuse_what_would_be_misread(header)
    binary = path.suffix.lower() == ".glb"
    scene = trimesh.load_scene(
        io.BytesIO(path.read_bytes() if binary else json.dumps(header).encode()),
        file_type="glb" if binary else "gltf",
        resolver={uri: file.read_bytes() for uri, file in _buffers(path, header).items()},
        skip_materials=True,
        process=False,
    )
    placed = [(matrix, scene.geometry[name]) for matrix, name in map(scene.graph.get, scene.graph.nodes_geometry)]
    surfaces = [(matrix, body) for matrix, body in placed if isinstance(body, trimesh.Trimesh)]
    check_count(sum(len(body.faces) for _, body in surfaces))
    groups = [(np.asarray(body.vertices) @ m[:3, :3].T + m[:3, 3], np.asarray(body.faces)) for m, body in surfaces]
    return StoredMesh(triangulate(groups), metres=1.0, up="y", forward="z")


def _header(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        if not (start := file.read(20)):
            raise InputError("the file is empty")
        if path.suffix.lower() == ".gltf":
            return dict(json.loads(start + file.read()))
        if not start.startswith(b"glTF"):
            raise InputError("it is no GLB file: those start with 'glTF'")
        return dict(json.loads(file.read(int.from_bytes(start[12:16], "little"))))


def _buffers(path: Path, header: dict[str, Any]) -> dict[str, Path]:
    uris = [buffer["uri"] for buffer in header.get("buffers", []) if "uri" in buffer]
    files = {uri: path.parent / unquote(uri) for uri in uris if not uri.startswith("data:")}
    for uri, file in files.items():
        if not file.is_file():
            raise InputError(f"its geometry is in '{unquote(uri)}', which is not beside it")
    return files


def _refuse_what_would_be_misread(header: dict[str, Any]) -> None:
    primitives = [primitive for mesh in header.get("meshes", []) for primitive in mesh["primitives"]]
    positions = [header["accessors"][primitive["attributes"]["POSITION"]] for primitive in primitives]
    used = [name for name in header.get("extensionsUsed", []) if any(part in name for part in _UNREAD_EXTENSIONS)]
    if any(primitive.get("mode") == _TRIANGLE_FAN for primitive in primitives):
        used.append("triangle fans")
    if any("sparse" in position for position in positions):
        used.append("sparse positions")
    if used:
        raise InputError(f"it uses {used[0]}, which is not read: export it as plain, uncompressed triangles")
