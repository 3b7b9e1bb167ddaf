"""IGES 5.3. OpenCASCADE reads the surfaces but drops their names, so each named part is converted on its own."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from echoform.contracts import InputError

from ..solids import Body
from .cad import ROUGH, ToleranceFor, checked_tolerance, faces_lost, tessellate
from .stored import StoredMesh, check_count, check_known

_FACES = (143, 144, 510)
_SURFACES = (114, 118, 120, 122, 128, 140)
_ASSEMBLIES = (186, 402, 408, 514)
_READ = _FACES + _SURFACES + _ASSEMBLIES
# Curves, points, planes, directions, transforms, the pieces of a shell, notes, dimensions, definitions and views.
_PIECES_OR_WITHOUT_AREA = r"0|10[02468]|11[026]|12[3456]|13[02]|14[12]|19[02468]|2\d\d|3\d\d|40[46]|410|422|50[248]"
_PROPERTY, _NAME_FORM, _GROUP = 406, 15, 402
_MOST_PARTS = 32  # each costs a conversion


class _Entity(NamedTuple):
    pointer: int
    kind: int
    is_root: bool
    is_blanked: bool
    name: str


def read_iges(path: Path, tolerance_for: ToleranceFor) -> StoredMesh:
    content = path.read_bytes().removeprefix(b"\xef\xbb\xbf").decode("latin-1")  # its columns count bytes
    lines = list(filter(str.strip, re.split("[\r\n]", content)))
    sections = {letter: [line for line in lines if line[72:73] == letter] for letter in "SGDPT"}
    if not sections["D"] or not sections["T"]:
        raise InputError("it is cut short, or no IGES file: those have lines of 80 columns, and end in one marked T")
    if stray := next((line for line in lines if line[72:73] not in sections and line.strip("\x1a\0 ")), None):
        raise InputError(f"it is damaged: column 73 of this line names no section: {stray.strip()[:40]!r}")
    entities = _entities(sections)
    others = {str(one.kind) for one in entities if not one.is_blanked and one.kind not in _READ}
    check_known(others, _PIECES_OR_WITHOUT_AREA, called="entities of type {}", way="export it as trimmed surfaces")
    roots = [one for one in entities if one.is_root and one.kind in _READ]
    text = _without(sections, [one for one in roots if one.is_blanked])
    tolerance = checked_tolerance(text, "iges", tolerance_for)

    visible = {one.name for one in roots if not one.is_blanked}
    names = list(dict.fromkeys(one.name for one in roots if one.name in visible))
    texts = {names[0] if len(names) == 1 else "": text}
    if 1 < len(names) <= _MOST_PARTS:
        parts = {name: _without(sections, [x for x in roots if x.name != name or x.is_blanked]) for name in names}
        # A face that two parts share, or that none claims, would be in the mesh more than once.
        if sum(tessellate(part, "iges", ROUGH)[1] for part in parts.values()) == tessellate(text, "iges", ROUGH)[1]:
            texts = parts
    pieces, rows, meshed, start = [], {}, 0, 0
    for name, part in texts.items():
        body, faces = tessellate(part, "iges", tolerance)
        pieces.append(body.triangles)
        rows[name], meshed = np.arange(start, start := start + len(body.triangles)), meshed + faces
        check_count(start)
    shown = sum(
        not one.is_blanked and (one.kind in _FACES or (one.is_root and one.kind in _SURFACES)) for one in entities
    )
    if meshed < shown and not any(one.is_blanked and one.kind in _ASSEMBLIES for one in roots):
        raise faces_lost(shown - meshed, shown)
    return StoredMesh(Body(np.concatenate(pieces), {n: own for n, own in rows.items() if n and len(own)}), metres=1.0)


def _entities(sections: dict[str, list[str]]) -> list[_Entity]:
    """An entity's name is its name property, or else its label."""
    parameters: dict[int, str] = defaultdict(str)
    for line in sections["P"]:
        parameters[int(line[64:72])] += line[:64]
    pairs = zip(sections["D"][::2], sections["D"][1::2], strict=True)
    entries = {2 * number + 1: pair for number, pair in enumerate(pairs)}
    names = {}
    for pointer, (first, second) in entries.items():
        is_name = (int(first[:8]), second[32:40].strip()) == (_PROPERTY, str(_NAME_FORM))
        if is_name and (found := re.search(r"(\d+)H(.*)", parameters[pointer])):
            names[str(pointer)] = found[2][: int(found[1])]
    entities = []
    for pointer, (first, second) in entries.items():
        status = first[64:72].replace(" ", "0")
        last = parameters[pointer][-200:].partition(";")[0].replace(" ", "").split(",")[-5:]
        # The list ends in a count of properties, and their pointers.
        pointers = next((last[-count:] for count in range(1, len(last)) if last[-count - 1] == str(count)), [])
        name = next((names[other] for other in pointers if other in names), second[56:64])
        name = name.strip().encode("latin-1").decode(errors="replace")
        entities.append(_Entity(pointer, int(first[:8]), status[2:4] == "00", status[:2] == "01", name))
    return entities


def _without(sections: dict[str, list[str]], hidden: Sequence[_Entity]) -> str:
    """OpenCASCADE starts from the entities that no other lists: so these go into a group that also lists itself."""
    directory, parameters = list(sections["D"]), list(sections["P"])
    if hidden:
        own, first = len(directory) + 1, len(parameters) + 1
        fields = [f"{_GROUP},{len(hidden) + 1},", *(f"{one.pointer}," for one in hidden), f"{own};"]
        parameters += [f"{field:64}{own:8}P{first + number:7}" for number, field in enumerate(fields)]
        directory.append(f"{_GROUP:8}{first:8}{'':48}00000000D{own:7}")
        directory.append(f"{_GROUP:8}{0:8}{0:8}{len(fields):8}{7:8}{'':32}D{own + 1:7}")
    return "\n".join([*sections["S"], *sections["G"], *directory, *parameters, *sections["T"], ""])
