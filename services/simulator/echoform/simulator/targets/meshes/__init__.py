"""Mesh files as triangles. What a format states is believed, what the user gives wins, and nothing is guessed."""

import functools
import logging
import math
import os
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from echoform.contracts.errors import InputError, suggest
from echoform.contracts.units import METRES_PER

from ..solids import Body, Triangles, extent, transformed
from .files import check_format, is_cad, naming, read_stored
from .stored import StoredMesh

Axis = Literal["x", "y", "z", "+x", "+y", "+z", "-x", "-y", "-z"]

_THINNEST_VESSEL = 0.03  # beam over length. Anything thinner is a plate, which may well face the radar


def read_mesh(
    path: str | os.PathLike[str],
    *,
    units: str | None = None,
    length: float | None = None,
    up: Axis | None = None,
    forward: Axis | None = None,
    tolerance: float | None = None,
) -> Body:
    """A file's triangles in metres, turned about the file's origin so that `up` is +z and `forward` is +x.

    `units` names the file's unit. Or `length`, in metres, becomes the extent along `forward`, or without `forward` the
    longer horizontal extent. A file that states no unit needs one of the two. STEP and IGES need `tolerance`: the most
    that facets may depart from their curves, in metres. `shapes.SAGITTA` times the wavelength serves.
    """
    path = Path(path).expanduser()

    def scale_of(mesh: StoredMesh) -> float:
        return _metres_in(mesh, units) if length is None else length / _length_of(mesh, up, forward, length)

    with naming(path):
        check_placement(units, length, up, forward)
        check_format(path, units)
        if is_cad(path) and not 0 < (tolerance or 0) < math.inf:
            raise InputError(f"a STEP or IGES file needs a tolerance above 0 m, found {tolerance}")
        stored = read_stored(path, lambda rough: (tolerance or 0) / scale_of(rough))
        triangles = transformed(stored.body.triangles, upright(stored, up, forward) * scale_of(stored))
    along, across, _ = extent(triangles)
    if forward is None and across > 1.5 * along:
        _warn_once(
            f"{path.name} is wider than it is long ({size_text(triangles)} m), so phi = 0 sees its broad side. "
            "Give forward: to say where its front is."
        )
    return Body(triangles, {name: rows.copy() for name, rows in stored.body.parts.items()})


def _metres_in(mesh: StoredMesh, units: str | None) -> float:
    if metres := METRES_PER[units] if units else mesh.metres:
        return metres
    raise InputError(
        f"the file states no units, and measures {size_text(mesh.body.triangles)}. "
        f"Give units ({', '.join(METRES_PER)}) or a length, such as 'length: 130 m'."
    )


def _length_of(mesh: StoredMesh, up: Axis | None, forward: Axis | None, wanted: float) -> float:
    """In the file's units."""
    turn = np.abs(upright(mesh, up, forward))
    along, across, _ = turn @ extent(mesh.body.triangles)
    if forward is None and _THINNEST_VESSEL * across < along < across / 1.05:
        side = "xyz"[turn[1].argmax()]
        raise InputError(
            f"at this length it comes out wider than it is long ({wanted * along / across:.4g} m from bow to stern, "
            f"and {wanted:.4g} m in the beam). Say where its bow is, as with 'forward: {side}' or 'forward: -{side}': "
            "'orchestrator inspect' draws it."
        )
    if not (reach := along if forward else max(along, across)):
        raise InputError(f"it is flat along forward: {forward}, so length cannot scale it. Give units instead.")
    return float(reach)


def check_placement(units: str | None, length: float | None, up: Axis | None, forward: Axis | None) -> None:
    """What can be refused without opening the file."""
    if units is not None and length is not None:
        raise InputError("give units or length, not both")
    if units is not None and units not in METRES_PER:
        raise InputError(f"unknown units '{units}'. Choose from: {', '.join(METRES_PER)}.")
    if length is not None and not 0 < length < math.inf:
        raise InputError(f"length must be above 0 m and finite, found {length}")
    for axis in (up, forward):
        if axis is not None and axis not in get_args(Axis):
            raise InputError(f"unknown axis '{axis}'. {suggest(axis, get_args(Axis))}")
    if up and forward and up[-1] == forward[-1]:
        raise InputError(f"up: {up} and forward: {forward} lie on one axis")


def size_text(triangles: Triangles) -> str:
    return " x ".join(f"{size:.4g}" for size in extent(triangles))


def upright(stored: StoredMesh, up: str | None = None, forward: str | None = None) -> NDArray[np.float64]:
    """Rows: the file's directions that become x, y and z. A stated front counts only under the stated up."""
    up = up or stored.up or "z"
    stated_forward = stored.forward if stored.up and up.lstrip("+") == stored.up else None
    forward = forward or stated_forward or ("y" if up == stored.up == "x" else "x")
    if up[-1] == forward[-1]:
        raise InputError(f"up ({up}) and forward ({forward}) lie on one axis: give both")
    x, z = (np.eye(3)["xyz".index(axis[-1])] * (-1 if axis[0] == "-" else 1) for axis in (forward, up))
    return np.stack([x, np.cross(z, x), z])


@functools.cache
def _warn_once(message: str) -> None:
    logging.getLogger(__name__).warning(message)
