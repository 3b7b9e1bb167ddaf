"""STEP files. Their faces are counted, because OpenCASCADE leaves some out without a word."""

import re
from pathlib import Path

import numpy as np

from echoform.contracts import InputError

from .cad import ToleranceFor, checked_tolerance, faces_lost, tessellate
from .stored import StoredMesh, check_known
from .text import decoded

_TEXT_OR_COMMENT = re.compile(r"'[^']*'|/\*.*?\*/", re.DOTALL)
_SHELL = re.compile(r"(?:CLOSED|OPEN)_SHELL\(\$?,\(([^)]*)")
_REFERENCE = re.compile(r"#\d+")
_SHAPE = re.compile(r"[=()](\w*SHAPE_REPRESENTATION|DOCUMENT_FILE)\(")  # the second names a part in another file
_READ = (
    "(ADVANCED_BREP_|FACETED_BREP_|MANIFOLD_SURFACE_|GEOMETRICALLY_BOUNDED_SURFACE_|CONTEXT_DEPENDENT_|TESSELLATED_)?"
)
_CANNOT_MATTER = r"\w+_WIREFRAME_"
_THIN = 1e-5  # width over length


def read_step(path: Path, tolerance_for: ToleranceFor) -> StoredMesh:
    text = decoded(path.read_bytes()).strip()
    if not text.startswith("ISO-10303-21"):
        raise InputError("it is no STEP file: those start with 'ISO-10303-21'")
    if "END-ISO-10303-21" not in text:
        raise InputError("it is cut short: a STEP file ends in 'END-ISO-10303-21'")
    bare = "".join(_TEXT_OR_COMMENT.sub("", text).split())
    shapes = f"({_READ}|{_CANNOT_MATTER})SHAPE_REPRESENTATION"
    check_known(set(_SHAPE.findall(bare)), shapes, way="export one file, with solids or surfaces")
    body, faces = tessellate(text, "step", checked_tolerance(text, "step", tolerance_for))
    _check_none_lost(bare, faces)
    return StoredMesh(body, metres=1.0)


def _check_none_lost(bare: str, meshed: int) -> None:
    """Refuse the file unless `meshed` faces are all that have an area."""
    faces = {face for shell in _SHELL.findall(bare) for face in _REFERENCE.findall(shell)}
    if len(faces) <= meshed:
        return
    entities = dict(re.findall(r"(#\d+)=([^;]*)", bare))
    if (lost := sum(not _is_sliver(face, entities) for face in faces) - meshed) > 0:
        raise faces_lost(lost, len(faces))


def _is_sliver(face: str, entities: dict[str, str]) -> bool:
    """Whether its outline runs to and fro along one straight line. Sound exports have such faces."""
    waiting = set(_REFERENCE.findall(entities.get(face, ""))[:-1])  # the last is its surface
    seen, points = set(waiting), []
    while waiting:
        name, _, content = entities.get(waiting.pop(), "").partition("(")
        references = _REFERENCE.findall(content)
        if name.startswith(("AXIS2", "PCURVE")):  # a conic or a curve on a surface: no points in space trace it out
            return False
        if name == "CARTESIAN_POINT":
            points.append([float(value) for value in content.rpartition("(")[2].rstrip(")").split(",")])
        elif name != "LINE":
            # After its curve in space, a surface curve lists the surfaces that it lies on.
            found = set(references[:1] if name in ("SURFACE_CURVE", "SEAM_CURVE") else references) - seen
            seen, waiting = seen | found, waiting | found
    if len(points) < 2:  # a whole sphere is bounded by one point
        return False
    length, width, *_ = np.linalg.svd(points - np.mean(points, axis=0), compute_uv=False)
    return bool(width <= _THIN * length)
