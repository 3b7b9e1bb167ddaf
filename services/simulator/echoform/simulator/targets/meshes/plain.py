"""STL, OBJ and PLY, which state neither units nor axes.

trimesh parses them, but passes over lines that it does not expect. So text is tidied first, and counted after.
"""

import io
import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from echoform.contracts import InputError

from .polygons import by_corner_count, triangulate
from .stored import StoredMesh


def read_stl(path: Path) -> StoredMesh:
    from trimesh.exchange import stl

    content = path.read_bytes()
    try:
        loaded = stl.load_stl_binary(io.BytesIO(content))
    except stl.HeaderError:
        lines = _lines(content)
        if not lines or not lines[-1].lower().startswith("endsolid"):
            raise InputError(
                "it is cut short, or no STL file: its size fits no binary STL, and it does not end in 'endsolid'"
            ) from None
        loaded = stl.load_stl_ascii(io.StringIO("\n".join(lines)))
    bodies = loaded["geometry"].values() if "geometry" in loaded else [loaded]
    return StoredMesh(triangulate((body["vertices"], np.reshape(body["faces"], (-1, 3))) for body in bodies))


def read_obj(path: Path) -> StoredMesh:
    from trimesh.exchange import obj

    vertices: list[str] = []
    faces: dict[int, list[str]] = defaultdict(list)
    text = re.sub(r"#.*", "", "\n".join(_lines(path.read_bytes()))).replace("\\\n", " ")
    for line in re.sub(r"/\S*", "", text).split("\n"):  # without texture and normal indices
        keyword, *values = line.split() or [""]
        if keyword == "v":
            if len(values) < 3 or "," in line:
                raise InputError(f"expected three numbers, with decimal points and no commas, found '{line}'")
            vertices.append("v " + " ".join(values[:3]))
        elif keyword == "f" and len(values) >= 3:
            if "-" in line:  # counted back from the latest vertex, where trimesh would count from the file's last
                values = [str(max(0, len(vertices) + 1 + int(v))) if v[0] == "-" else v for v in values]
            if "0" in values:
                raise InputError(f"the face '{line}' names a vertex before the first, which is number 1")
            faces[len(values)].append("f " + " ".join(values))
        elif keyword == "surf":
            raise InputError("it holds free-form surfaces, which are not read: export them as polygons")
    # One group for each number of corners comes back as whole faces, not yet fanned.
    groups = [line for corners, lines in faces.items() for line in (f"usemtl {corners}", *lines)]
    loaded = obj.load_obj(io.StringIO("\n".join(vertices + groups)), skip_materials=True, maintain_order=True)
    return StoredMesh(triangulate((body["vertices"], body["faces"]) for body in loaded.get("geometry", {}).values()))


def read_ply(path: Path) -> StoredMesh:
    from trimesh.exchange import ply

    content = path.read_bytes()
    is_binary = re.search(rb"format\s+binary", content[:200]) is not None
    if not is_binary:
        content = "\n".join(_lines(content)).encode()
    try:
        loaded = ply.load_ply(io.BytesIO(content), fix_texture=False, skip_materials=True)
    except ValueError as error:
        if is_binary and "length" in str(error):
            raise InputError(
                "it is cut short, or mixes triangles with larger faces, which is read only from ASCII PLY: "
                "export it triangulated, or as ASCII"
            ) from None
        raise
    elements = loaded["metadata"]["_ply_raw"]
    if "faces" not in loaded:
        return StoredMesh(triangulate([]))
    if is_binary:
        lists = elements["face"]["data"]
        name = next((name for name in lists.dtype.names if name.startswith("vertex_ind")), lists.dtype.names[0])
        return StoredMesh(triangulate([(loaded["vertices"], lists[name]["f1"].astype(np.int64))]))
    rows = content.partition(b"end_header")[2].count(b"\n")
    if rows != (promised := sum(element["length"] for element in elements.values())):
        raise InputError(f"its header promises {promised:,} lines of data, and it has {rows:,}")
    lists = next(column for name, column in elements["face"]["data"].items() if name.startswith("vertex_ind"))
    lists = lists if lists.dtype == object else np.atleast_2d(lists)
    faces = by_corner_count(np.concatenate(list(lists)).astype(np.int64), np.array([len(face) for face in lists]))
    return StoredMesh(triangulate((loaded["vertices"], group) for group in faces))


def _lines(content: bytes) -> list[str]:
    """Without blank lines and indentation, whatever the encoding and the line ends."""
    from trimesh.util import decode_text

    lines = re.split(r"[\r\n]+", decode_text(content, "utf-8-sig").lstrip("\ufeff"))
    return list(filter(None, map(str.strip, lines)))
