"""STEP files, which hold true curves. OpenCASCADE cuts them into facets, as finely as the wavelength asks."""

import functools
import math
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from echoform.contracts import InputError

from ..solids import Body, extent
from . import stored
from .gltf import unpack_glb
from .step_faces import check_none_lost
from .stored import StoredMesh

_ROUGH = 1e9  # metres
_REFINEMENT = 8

# A process of its own, because OpenCASCADE prints its errors instead of raising them, and cannot be interrupted.
_CONVERT = (
    "import sys, cascadio; "
    "glb = cascadio.load(sys.stdin.buffer.read(), tol_linear=1000 * float(sys.argv[2]), merge_primitives=False); "
    "open(sys.argv[1], 'wb').write(glb)"
)


def read_step(path: Path, tolerance_for: Callable[[StoredMesh], float]) -> StoredMesh:
    """`tolerance_for` sees a rough mesh, and gives the most that facets may depart from the surface, in metres."""
    from trimesh.util import decode_text

    text = decode_text(path.read_bytes(), "utf-8-sig").lstrip("\ufeff").strip()
    if not text.startswith("ISO-10303-21"):
        raise InputError("it is no STEP file: those start with 'ISO-10303-21'")
    if "END-ISO-10303-21" not in text:
        raise InputError("it is cut short: a STEP file ends in 'END-ISO-10303-21'")
    body, _ = _tessellate(text, _ROUGH)
    wanted, tolerance = tolerance_for(StoredMesh(body, 1.0)), extent(body.triangles).max() / 20
    # Facets multiply at most as the tolerance shrinks. Where that could pass the limit, coarser meshes foretell it.
    while len(body.triangles) * tolerance / wanted > stored.MAX_TRIANGLES and tolerance / wanted > _REFINEMENT:
        coarser, tolerance = len(body.triangles), tolerance / _REFINEMENT
        body, _ = _tessellate(text, tolerance)
        growth = min(len(body.triangles) / coarser, _REFINEMENT)
        if (facets := len(body.triangles) * growth ** math.log(tolerance / wanted, _REFINEMENT)) > stored.MAX_TRIANGLES:
            raise InputError(
                f"its curves need about {facets:,.0f} triangles at this wavelength; the limit is "
                f"{stored.MAX_TRIANGLES:,}. Give a coarser tolerance, such as 'tolerance: 1 mm'."
            )
    body, faces = _tessellate(text, wanted)
    check_none_lost(text, faces)
    return StoredMesh(body, metres=1.0)


@functools.lru_cache(maxsize=4)  # a run reads each mesh to check it, and again to plan
def _tessellate(text: str, tolerance: float) -> tuple[Body, int]:
    """The facets, and the number of the file's faces that they cover."""
    with tempfile.TemporaryDirectory() as folder:
        glb = Path(folder, "mesh.glb")
        command = [sys.executable, "-P", "-c", _CONVERT, str(glb), repr(float(tolerance))]
        done = subprocess.run(command, input=text.encode(), capture_output=True, check=False)
        if b"ModuleNotFoundError" in done.stderr:
            raise ModuleNotFoundError("No module named 'cascadio'", name="cascadio")
        # It would go on without the faces that it could not parse.
        if error := re.search(r"ERR \w+ : ([^*\n]+)", done.stdout.decode(errors="replace")):
            raise InputError(f"it is damaged ({error[1].strip()}): export it again")
        if done.returncode:
            raise InputError(f"OpenCASCADE failed on it, with exit status {done.returncode}")
        body, faces = unpack_glb(glb.read_bytes()) if glb.stat().st_size else (None, 0)
    if body is None or not len(body.triangles):
        raise InputError("it holds no surface")
    return Body(body.triangles, {name: rows for name, rows in body.parts.items() if not name.startswith("=>")}), faces
