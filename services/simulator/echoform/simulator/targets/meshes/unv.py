"""I-DEAS universal files. Groups are the parts, and dataset 164 states the unit."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from echoform.contracts import Array, InputError

from .elements import Elements, surface
from .stored import StoredMesh, check_known
from .text import decoded, numbers

_UNITS, _NODES, _ELEMENTS, _SYSTEMS = "164", "2411", "2412", "2420"
_GROUPS = ("2435", "2452", "2467", "2477")
# Headings, results, materials, properties, beam sections, loads and restraints.
_CANNOT_MATTER = "151|2400|5[5-8]|82|2414|2431|171[046]|77[236]|789|2437|2448|2470|75[45]|782|79[0-3]|2415|2416|2427"
_ELEMENT_IN_GROUP = 8
_FIRST_SHELL, _FIRST_SOLID, _WITHOUT_AREA = 41, 101, range(121, 300)  # descriptors; below the first are beams
# By the number of nodes: the shape, and the nodes in its order. Here they go round, corners and middles in turn.
_BEAMS = {2: ("line", (0, 1)), 3: ("line", (0, 2))}
_SHELLS = {
    3: ("triangle", (0, 1, 2)),
    4: ("quad", (0, 1, 2, 3)),
    6: ("triangle6", (0, 2, 4, 1, 3, 5)),
    8: ("quad8", (0, 2, 4, 6, 1, 3, 5, 7)),
}
_SOLIDS = {
    4: ("tetra", (0, 1, 2, 3)),
    5: ("pyramid", (0, 1, 2, 3, 4)),
    6: ("wedge", (0, 1, 2, 3, 4, 5)),
    8: ("hexahedron", (0, 1, 2, 3, 4, 5, 6, 7)),
    10: ("tetra", (0, 2, 4, 9)),
    15: ("wedge", (0, 2, 4, 9, 11, 13)),
    20: ("hexahedron", (0, 2, 4, 6, 12, 14, 16, 18)),
}


def read_unv(path: Path) -> StoredMesh:
    found = _datasets(path)
    if not found[_NODES] or not found[_ELEMENTS]:
        raise InputError(f"it has no nodes and elements in the datasets {_NODES} and {_ELEMENTS}")
    nodes = _reals(found[_NODES]).reshape(-1, 7)  # its number, two coordinate systems, a colour, and its place
    systems = found[_SYSTEMS][2:]
    for heading, _, *matrix in (systems[start : start + 6] for start in range(0, len(systems), 6)):
        label, kind, _ = map(int, heading.split())
        if label in nodes[:, 1] and (kind or not np.allclose(_reals(matrix), np.eye(4, 3).ravel())):
            raise InputError(
                f"its nodes are in coordinate system {label}, which is not read: export them in the global one"
            )
    names = _group_names([line for kind in _GROUPS for line in found[kind]])
    alike = defaultdict(list)
    for number, kind, own in _elements(found[_ELEMENTS]):
        if kind not in _WITHOUT_AREA:  # springs, dampers, gaps, masses and rigid links
            alike[kind, len(own), names[number]].append(own)
    blocks = []
    for (kind, count, parts), rows in alike.items():
        shapes = _BEAMS if kind < _FIRST_SHELL else _SHELLS if kind < _FIRST_SOLID else _SOLIDS
        if count not in shapes:
            raise InputError(f"it holds elements of type {kind} with {count} nodes, which are not read")
        shape, order = shapes[count]
        blocks.append(Elements(shape, np.array(rows)[:, order], parts))
    metres = 1 / _reals(found[_UNITS][1:2])[0] if found[_UNITS] else None  # the file gives its units in one metre
    return StoredMesh(surface(nodes[:, 0], nodes[:, 4:], blocks), metres)


def _datasets(path: Path) -> dict[str, list[str]]:
    """The lines of each kind of dataset."""
    pieces = re.split(r"(?m)^ {0,5}-1 *$", decoded(path.read_bytes()))
    if len(pieces) % 2 == 0 or any(map(str.strip, pieces[::2])):
        raise InputError("it is cut short, or no universal file: each dataset stands between two lines of -1")
    found: dict[str, list[str]] = defaultdict(list)
    for piece in pieces[1::2]:
        kind, *lines = piece.strip("\n").split("\n")
        if (kind := kind[:6].strip()) in (_UNITS, _SYSTEMS) and found[kind] not in ([], lines):
            raise InputError(f"it has the dataset {kind} twice: export one part, in one unit")
        found[kind] = lines if kind in (_UNITS, _SYSTEMS) else found[kind] + lines
    read = (_UNITS, _NODES, _ELEMENTS, _SYSTEMS, *_GROUPS)
    check_known(found, *read, _CANNOT_MATTER, called="dataset {}", way="export the mesh alone")
    return found


def _reals(lines: list[str]) -> Array:
    return numbers(" ".join(lines).upper().replace("D", "E"))


def _elements(lines: list[str]) -> Iterator[tuple[int, int, list[int]]]:
    """Each one's number, descriptor and nodes."""
    values = map(int, " ".join(lines).split())
    for number in values:
        kind, _, _, _, count = itertools.islice(values, 5)
        orientation = 3 if kind < _FIRST_SHELL else 0
        yield number, kind, list(itertools.islice(values, orientation, orientation + count))


def _group_names(lines: list[str]) -> dict[int, tuple[str, ...]]:
    """By element. A group has a heading, a name, and then two members of four numbers to a line."""
    names: dict[int, tuple[str, ...]] = defaultdict(tuple)
    left = iter(lines)
    for heading in filter(str.strip, left):
        count, name = int(heading.split()[7]), next(left)
        members = _reals(list(itertools.islice(left, (count + 1) // 2))).reshape(count, 4).astype(np.int64)
        for element in members[members[:, 0] == _ELEMENT_IN_GROUP, 1].tolist():
            names[element] += (name,)
    return names
