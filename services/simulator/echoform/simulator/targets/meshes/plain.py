"""STL, OBJ and PLY, which state neither units nor axes.

trimesh parses PLY. It passes over lines that it does not expect, so the text is tidied first and counted after.
It would also fan OBJ's concave faces and misplace its relative indices, so NumPy reads those numbers.
"""

import contextlib
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from echoform.contracts import Array, InputError

from ..solids import Body
from .polygons import Faces, by_corner_count, triangulate
from .stored import StoredMesh, check_count, check_known
from .text import decoded, numbers

_BINARY_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("colour", "<u2")])
_FACET = re.compile(r"(?i)facet\b.*\s+outer\s+loop\s+" + 3 * r"vertex\s+(.*)\s+" + r"endloop\s+endfacet\s*")
_POINT = re.compile(r"(\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?(?!\S)){3}")
_SOLID = re.compile(r"(?im)^\s*(solid|endsolid|color\b).*")
_OBJ_CANNOT_MATTER = (
    "vt|vn|s|mtllib|maplib|usemap|bevel|c_interp|d_interp|lod|shadow_obj|trace_obj|mg",  # looks
    "p|l|vp|curv2?|cstype|deg|bmat|step|parm|end|ctech|stech",  # points, lines and curves have no area
)
_PLY_CANNOT_MATTER = "edge|material|camera|range_grid"


def read_stl(path: Path) -> StoredMesh:
    content = path.read_bytes()
    stated = int.from_bytes(content[80:84], "little")
    size = 84 + _BINARY_FACET.itemsize * stated
    rest = content[size:]
    is_padded = stated and rest and (len(rest) < _BINARY_FACET.itemsize or not rest.strip(b"\0 \r\n\x1a"))
    if len(content) == size or is_padded:
        check_count(stated)
        return StoredMesh(Body(np.frombuffer(content, _BINARY_FACET, stated, 84)["corners"].astype(float)))
    check_count(content.count(b"endfacet"))
    return StoredMesh(triangulate(_solids(decoded(content))))


def _solids(text: str) -> Iterator[Faces]:
    if not re.search(r"(?i)endsolid.*\s*$", text[-1000:]):
        raise InputError(
            "it is cut short, or no STL file: its size fits no binary STL, and it does not end in 'endsolid'"
        )
    pieces = _FACET.split(text)
    names, starts = [], []
    for facet, between in enumerate(pieces[::4]):
        if between:
            if stray := _SOLID.sub("", between).strip():
                raise InputError(f"expected a facet with three vertices, found {' '.join(stray.split())[:60]!r}")
            names.append((re.findall(r"(?i)\bsolid(.*)", between) or [""])[-1])
            starts.append(facet)
    del pieces[::4]
    points = _points(pieces)
    solids = np.split(np.arange(len(points)).reshape(-1, 3), starts)
    return (Faces(points, corners, (name,)) for name, corners in zip(["", *names], solids, strict=True))


def read_obj(path: Path) -> StoredMesh:
    content = path.read_bytes()
    check_count(content.count(b"\nf "))
    text = re.sub(r"#.*", _unless_in_a_name, _tidied(content)).replace("\\\n", " ")
    vertices: list[str] = []
    faces: dict[tuple[str, ...], list[str]] = defaultdict(list)
    names = dict.fromkeys(("o", "g", "usemtl"), "")
    current, others = faces[()], set()
    for line in text.replace("\t", " ").split("\n"):
        keyword, _, values = line.partition(" ")
        if keyword == "v":
            vertices.append(values)
        elif keyword == "f":
            current.append(_counted_forward(values, len(vertices)) if "-" in values else values)
        elif keyword in names:
            names[keyword] = values
            current = faces[tuple(names.values())]
        elif keyword:
            others.add(keyword)
    check_known(others, *_OBJ_CANNOT_MATTER, called="the statement '{}'")
    points = _points(vertices)
    groups = (Faces(points, corners, part) for part, lines in faces.items() if lines for corners in _corners(lines))
    return StoredMesh(triangulate(groups))


def _unless_in_a_name(comment: re.Match[str]) -> str:
    """3ds Max numbers its materials as `Material #25`. In a name, only a # before a space starts a comment."""
    start = comment.string.rfind("\n", 0, comment.start()) + 1
    is_name = re.match(r"(o|g|usemtl)\s", comment.string[start : comment.start()])
    return re.split(r"#(?:\s|$)", comment[0])[0] if is_name else ""


def _counted_forward(face: str, vertices: int) -> str:
    """A negative index counts back from the latest vertex."""
    indices = (int(corner.partition("/")[0]) for corner in face.split())
    return " ".join(str(max(0, vertices + 1 + index) if index < 0 else index) for index in indices)


def _points(lines: list[str]) -> Array:
    """(line, xyz). More numbers may follow, such as a colour."""
    with contextlib.suppress(ValueError):
        if all(map(str.strip, lines)):  # NumPy would pass over an empty one
            return np.loadtxt(lines, usecols=(0, 1, 2), ndmin=2, comments=None) if lines else np.empty((0, 3))
    wrong = next(line for line in lines if not _POINT.match(line))
    raise InputError(f"expected three numbers, with decimal points and no commas, found 'v {wrong.strip()}'")


def _corners(lines: list[str]) -> list[Array]:
    """Faces such as `1/1/1 2/2/1 3/3/1`, without their texture and normal indices and counted from 0."""
    end = -1  # closes each face
    indices = numbers(re.sub(r"/\S*", "", f" {end} ".join([*lines, ""])), np.int64)
    if not indices.all():
        raise InputError("a face names a vertex before the first, which is number 1")
    return by_corner_count(indices[indices != end] - 1, np.diff(np.flatnonzero(indices == end), prepend=-1) - 1)


def read_ply(path: Path) -> StoredMesh:
    from trimesh.exchange import ply

    content = path.read_bytes()
    header = re.match(rb"(?s).*?[\r\n]\s*end_header", content[:65536])
    if header:  # trimesh would take words in comments for keywords
        content = re.sub(rb"[\r\n]+\s*(comment|obj_info)[^\r\n]*", b"", header[0]) + content[header.end() :]
    if stated := re.search(rb"element\s+face\s+(\d+)", content[:65536]):
        check_count(int(stated[1]))
    is_binary = re.search(rb"format\s+binary", content[:200]) is not None
    if not is_binary:
        content = _tidied(content).encode()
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
    check_known(elements, "vertex|face", _PLY_CANNOT_MATTER, called="the element {}")
    if "faces" not in loaded:
        return StoredMesh(triangulate([]))
    if is_binary:
        lists = elements["face"]["data"]
        name = next((name for name in lists.dtype.names if name.startswith("vertex_ind")), lists.dtype.names[0])
        return StoredMesh(triangulate([Faces(loaded["vertices"], lists[name]["f1"].astype(np.int64))]))
    rows = content.partition(b"end_header")[2].count(b"\n")
    if rows != (promised := sum(element["length"] for element in elements.values())):
        raise InputError(f"its header promises {promised:,} lines of data, and it has {rows:,}")
    lists = next(column for name, column in elements["face"]["data"].items() if name.startswith("vertex_ind"))
    lists = lists if lists.dtype == object else np.atleast_2d(lists)
    faces = by_corner_count(np.concatenate(list(lists)).astype(np.int64), np.array([len(face) for face in lists]))
    return StoredMesh(triangulate(Faces(loaded["vertices"], group) for group in faces))


def _tidied(content: bytes) -> str:
    """Without blank lines and indentation."""
    return "\n".join(filter(None, map(str.strip, decoded(content).split("\n"))))
