"""STEP and IGES hold true curves. OpenCASCADE cuts them into facets, as finely as the wavelength asks."""

import functools
import math
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from echoform.contracts import InputError

from ..solids import Body, extent
from . import stored
from .gltf import Gltf
from .stored import StoredMesh

ToleranceFor = Callable[[StoredMesh], float]
"""Sees a rough mesh, and gives the most that facets may depart from the surface, in metres."""

ROUGH = 1e9  # metres
_REFINEMENT = 8
_FEWEST_FACETS = 1000  # two facets may stand for a whole curved hull, and foretell nothing
_METRES_PER_UNIT = {"step": 1.0, "iges": 1e-3}  # of what cascadio gives back

# A process of its own, because OpenCASCADE prints its errors instead of raising them, and cannot be interrupted.
# It starts sooner without trimesh.
_CONVERT = (
    "import sys; sys.modules['trimesh'] = None; import cascadio; "
    "glb = cascadio.load(sys.stdin.buffer.read(), sys.argv[3], 1000 * float(sys.argv[2]), merge_primitives=False); "
    "open(sys.argv[1], 'wb').write(glb)"
)


def checked_tolerance(text: str, file_type: str, tolerance_for: ToleranceFor) -> float:
    """The tolerance that is wanted, unless it would take more facets, and so more memory, than the limit."""
    body, _ = tessellate(text, file_type, ROUGH)
    if not len(body.triangles):
        raise InputError("it holds no surface")
    wanted, tolerance = tolerance_for(StoredMesh(body, 1.0)), extent(body.triangles).max() / 20
    # Facets multiply at most as the tolerance shrinks. Where that could pass the limit, coarser meshes foretell it.
    while (
        max(len(body.triangles), _FEWEST_FACETS) * (ratio := tolerance / wanted) > stored.MAX_TRIANGLES
        and ratio > _REFINEMENT
    ):
        coarser, tolerance = len(body.triangles), tolerance / _REFINEMENT
        body, _ = tessellate(text, file_type, tolerance)
        growth = min(len(body.triangles) / coarser, _REFINEMENT)
        if (facets := len(body.triangles) * growth ** math.log(tolerance / wanted, _REFINEMENT)) > stored.MAX_TRIANGLES:
            raise InputError(
                f"its curves need about {float(f'{facets:.2g}'):,.0f} triangles at this wavelength; the limit is "
                f"{stored.MAX_TRIANGLES:,}. Give a tolerance at least {math.ceil(1.5 * facets / stored.MAX_TRIANGLES)} "
                "times as coarse, such as 'tolerance: 1 mm'."
            )
    return wanted


@functools.lru_cache(maxsize=8)  # a run reads each mesh to check it, and again to plan
def tessellate(text: str, file_type: str, tolerance: float) -> tuple[Body, int]:
    """The facets in metres, and the number of the file's faces that they cover."""
    with tempfile.TemporaryDirectory() as folder:
        glb = Path(folder, "mesh.glb")
        command = [sys.executable, "-P", "-c", _CONVERT, str(glb), repr(float(tolerance)), file_type]
        content = text.encode("latin-1" if file_type == "iges" else "utf-8")
        done = subprocess.run(command, input=content, capture_output=True, check=False)
        if b"ModuleNotFoundError" in done.stderr:
            raise ModuleNotFoundError("No module named 'cascadio'", name="cascadio")
        # It would go on without the faces that it could not parse.
        if error := re.search(r"ERR \w+ : ([^*\n]+)", done.stdout.decode(errors="replace")):
            raise InputError(f"it is damaged ({error[1].strip()}): export it again")
        if done.returncode:
            raise InputError(f"OpenCASCADE failed on it, with exit status {done.returncode}")
        if not glb.stat().st_size:
            return Body(np.empty((0, 3, 3))), 0
        body, meshes = (gltf := Gltf(glb)).mesh().body, gltf.header.get("meshes", [])
    faces = {primitive["attributes"]["POSITION"] for mesh in meshes for primitive in mesh["primitives"]}
    parts = {name: rows for name, rows in body.parts.items() if not name.startswith("=>")}
    return Body(body.triangles * _METRES_PER_UNIT[file_type], parts), len(faces)


def faces_lost(lost: int, faces: int) -> InputError:
    return InputError(
        f"OpenCASCADE left out {lost} of its {faces} faces, as hidden, damaged or of a type that it does not "
        "know. Repair or remove them in your CAD program, or export a mesh such as STL."
    )
