"""The faces that a STEP file lists, to tell whether OpenCASCADE has left any out. It does so without a word."""

import re

import numpy as np

from echoform.contracts import InputError

_TEXT_OR_COMMENT = re.compile(r"'[^']*'|/\*.*?\*/", re.DOTALL)
_SHELL = re.compile(r"(?:CLOSED|OPEN)_SHELL\(\$?,\(([^)]*)")
_REFERENCE = re.compile(r"#\d+")
_THIN = 1e-5  # width over length


def check_none_lost(text: str, meshed: int) -> None:
    """Refuse the file unless `meshed` faces are all that have an area."""
    bare = "".join(_TEXT_OR_COMMENT.sub("", text).split())
    faces = {face for shell in _SHELL.findall(bare) for face in _REFERENCE.findall(shell)}
    if len(faces) <= meshed:
        return
    entities = dict(re.findall(r"(#\d+)=([^;]*)", bare))
    if (lost := sum(not _is_sliver(face, entities) for face in faces) - meshed) > 0:
        raise InputError(
            f"OpenCASCADE left out {lost} of its {len(faces)} faces, as hidden, damaged or of a type that it does not "
            "know. Repair or remove them in your CAD program, or export a mesh such as STL."
        )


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
