"""Gmsh's MSH 2 and 4, as text or binary. Physical groups are the parts. It states no units.

It is read here because meshio confuses groups that share a name or an element, and sizes arrays by node numbers.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from echoform.contracts import Array, InputError

from .elements import Elements, surface
from .stored import StoredMesh, check_known
from .text import decoded, numbers

_READ = "MeshFormat|PhysicalNames|Entities|Nodes|Elements"
_CANNOT_MATTER = "Comments?|Periodic|Parametrizations|InterpolationScheme|NodeData|ElementData|ElementNodeData"
_SECTION = re.compile(rb"\s*\$(\w+)[ \t]*\r?\n")
# Each shape's dimensions, and how many nodes each of its element types has.
_SHAPES = {
    "vertex": (0, {15: 1}),
    "line": (1, {1: 2, 8: 3}),
    "triangle": (2, {2: 3}),
    "triangle6": (2, {9: 6}),
    "quad": (2, {3: 4}),
    "quad8": (2, {16: 8}),
    "quad9": (2, {10: 9}),
    "tetra": (3, {4: 4, 11: 10, 29: 20}),
    "hexahedron": (3, {5: 8, 17: 20, 12: 27}),
    "wedge": (3, {6: 6, 18: 15, 13: 18}),
    "pyramid": (3, {7: 5, 19: 13, 14: 14}),
}
_TYPES = {kind: (shape, size, nodes) for shape, (size, kinds) in _SHAPES.items() for kind, nodes in kinds.items()}
_INT, _SIZE, _REAL = "<i4", "<i8", "<f8"
_RUN = 4096  # elements compared at once
_NUMBERED_POINT = np.dtype([("number", _INT), ("place", _REAL, 3)])


class _Block(NamedTuple):
    type: int
    nodes: Array
    """(element, node), by the file's numbers."""
    groups: tuple[int, ...]


class _Numbers:
    """A section's numbers, which are taken in turn."""

    def __init__(self, name: str, content: bytes, is_binary: bool, starts_as_text: bool) -> None:
        self.name, self.is_binary = name, is_binary
        self.count, _, content = content.partition(b"\n") if starts_as_text else (b"0", b"", content)
        self.left = np.frombuffer(content, np.uint8) if is_binary else numbers(content.decode())

    def size(self, kind: str) -> int:
        """How many numbers of this kind are left."""
        return len(self.left) // (np.dtype(kind).itemsize if self.is_binary else 1)

    def take(self, kind: str | np.dtype[np.void], count: int) -> Array:
        size = count * (np.dtype(kind).itemsize if self.is_binary else 1)
        if not 0 <= size <= len(self.left):
            raise InputError(f"its section ${self.name} holds fewer numbers than it promises")
        taken, self.left = self.left[:size], self.left[size:]
        return taken.view(kind) if self.is_binary else taken.astype(float if kind == _REAL else np.int64, copy=False)

    def several(self, kind: str, count: int) -> list[int]:
        return list(self.take(kind, count).tolist())

    def numbered_points(self, count: int) -> tuple[Array, Array]:
        if self.is_binary:
            points = self.take(_NUMBERED_POINT, count)
            return points["number"], points["place"]
        rows = self.take(_REAL, 4 * count).reshape(-1, 4)
        return rows[:, 0], rows[:, 1:]

    def check_all_taken(self) -> None:
        if self.left.tobytes().strip() if self.is_binary else len(self.left):
            raise InputError(f"its section ${self.name} holds more numbers than it promises")


def read_gmsh(path: Path) -> StoredMesh:
    content = path.read_bytes()
    if not (is_binary := bool(re.search(rb"\$MeshFormat\s+\S+ 1 ", content[:1000]))):
        content = decoded(content).encode()
    sections = _sections(content)
    version = float(sections["MeshFormat"].split()[0])
    if not 2 <= version <= 4.1 or (is_binary and b" 1 8\n\1\0\0\0" not in sections["MeshFormat"]):
        raise InputError("this version or byte order of MSH is not read: save it as text, in version 2.2 or 4.1")
    entities, nodes, elements = parts = [
        _Numbers(name, sections.get(name, b""), is_binary, starts_as_text=version < 3)
        for name in ("Entities", "Nodes", "Elements")
    ]
    if version < 3:
        labels, points = nodes.numbered_points(int(nodes.count))
        blocks = list(_blocks_of_version_2(elements))
    else:
        labels, points = map(np.concatenate, zip(*_nodes(nodes, version), strict=True))
        blocks = list(_blocks(elements, _groups(entities, version) if "Entities" in sections else {}, version))
    for part in parts:
        part.check_all_taken()
    listed = re.findall(r'(\d+)\s+(\d+)\s+"(.*)"', decoded(sections.get("PhysicalNames", b"")))
    names = {(int(dimension), int(tag)): name for dimension, tag, name in listed}

    def named(block: _Block) -> Elements:
        shape, dimension, _ = _type(block.type)
        groups = tuple(names.get((dimension, tag), f"physical {tag}") for tag in block.groups if tag)
        return Elements(shape, block.nodes, groups)

    return StoredMesh(surface(labels, points, map(named, blocks)))


def _sections(content: bytes) -> dict[str, bytes]:
    if b"$MeshFormat" not in content[:1000]:
        raise InputError("it is no Gmsh file: those start with $MeshFormat")
    sections: dict[str, bytes] = {}
    while start := _SECTION.match(content):
        name = start[1].decode()
        check_known([name], _READ, _CANNOT_MATTER, called="${}", way="save it whole, as a plain mesh")
        if name in sections and re.fullmatch(_READ, name):
            raise InputError(f"it has the section ${name} twice: save it as one mesh")
        sections[name], ends, content = content[start.end() :].partition(b"$End" + start[1])
        if not ends:
            raise InputError(f"it is cut short in the section ${name}")
    if content.strip():
        raise InputError(f"this stands outside of any section: {content.strip()[:40].decode(errors='replace')!r}")
    if not {"Nodes", "Elements"} <= sections.keys():
        raise InputError("it is cut short, or has no nodes and elements")
    return sections


def _type(number: int) -> tuple[str, int, int]:
    if number not in _TYPES:
        raise InputError(f"it holds elements of type {number}, which are not read: mesh it to the second order at most")
    return _TYPES[number]


def _blocks_of_version_2(section: _Numbers) -> Iterator[_Block]:
    """An entity's elements stand once for each group that it is in."""
    pieces, left = defaultdict(list), int(section.count)
    for kind, tags, rows in _runs(section.take(_INT, section.size(_INT)), section.is_binary):
        left -= len(rows)
        owners = rows[:, : min(tags, 2)].astype(np.int64) @ np.array([2**32, 1])[:tags]  # the group, and the entity
        order = np.argsort(owners, kind="stable")
        distinct, starts = np.unique(owners[order], return_index=True)
        for owner, nodes in zip(distinct.tolist(), np.split(rows[order, tags:], starts[1:]), strict=True):
            pieces[kind, owner].append(nodes)
    if left:
        raise InputError("its section $Elements does not hold the elements that it promises")
    blocks: dict[tuple[int, bytes], _Block] = {}
    for (kind, owner), own in pieces.items():
        nodes = np.concatenate(own)
        same = blocks.get(key := (kind, nodes.tobytes()))
        blocks[key] = _Block(kind, nodes, (*(same.groups if same else ()), owner >> 32))
    return iter(blocks.values())


def _runs(values: Array, is_binary: bool) -> Iterator[tuple[int, int, Array]]:
    """Of neighbouring elements with equal headings: their type, their count of tags, and (element, tags + nodes)."""
    heading = slice(0, 3) if is_binary else slice(1, 3)
    while len(values):
        kind, count, tags = values[:3].tolist() if is_binary else (int(values[1]), 1, int(values[2]))
        width = tags + _type(kind)[2]
        size = 3 + count * (width + is_binary)  # a binary heading may stand for many elements, each with its number
        if tags < 0 or not 3 < size <= len(values):
            raise InputError("its section $Elements does not hold the elements that it promises")
        rows = values[: min(len(values) // size, _RUN) * size].reshape(-1, size)
        rows = rows[: np.argmax((rows[:, heading] != values[heading]).any(axis=1)) or len(rows)]
        yield kind, tags, rows[:, 3:].reshape(len(rows) * count, -1)[:, -width:]
        values = values[rows.size :]


def _groups(section: _Numbers, version: float) -> dict[tuple[int, int], tuple[int, ...]]:
    """The physical groups of each entity, by its dimension and number."""
    groups = {}
    for dimension, count in enumerate(section.several(_SIZE, 4)):
        for _ in range(count):
            (number,) = section.several(_INT, 1)
            section.take(_REAL, 6 if dimension or version == 4 else 3)  # its bounding box
            groups[dimension, number] = tuple(map(abs, section.several(_INT, *section.several(_SIZE, 1))))
            if dimension:
                section.take(_INT, *section.several(_SIZE, 1))  # its boundary
    return groups


def _headings(section: _Numbers, version: float) -> Iterator[tuple[int, int, int, int]]:
    """Of each block: its entity's dimension and number, its type, and its length."""
    for _ in range(section.several(_SIZE, 2 if version == 4 else 4)[0]):
        (first, second, kind), (count,) = section.several(_INT, 3), section.several(_SIZE, 1)
        yield (second, first, kind, count) if version == 4 else (first, second, kind, count)


def _nodes(section: _Numbers, version: float) -> Iterator[tuple[Array, Array]]:
    for dimension, _, is_parametric, count in _headings(section, version):
        width = 3 + is_parametric * dimension
        if version == 4:
            yield section.numbered_points(count)
        else:
            yield section.take(_SIZE, count), section.take(_REAL, count * width).reshape(-1, width)[:, :3]


def _blocks(section: _Numbers, groups: dict[tuple[int, int], tuple[int, ...]], version: float) -> Iterator[_Block]:
    for dimension, entity, kind, count in _headings(section, version):
        width = 1 + _type(kind)[2]
        rows = section.take(_INT if version == 4 else _SIZE, count * width).reshape(-1, width)
        yield _Block(kind, rows[:, 1:], groups.get((dimension, entity), ()))
