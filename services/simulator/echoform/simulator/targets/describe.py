"""What `orchestrator inspect MESH` shows."""

import textwrap
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .meshes import size_text, upright
from .meshes.files import is_mesh, mesh_files, read_stored
from .preview import render, view
from .solids import Triangles, area_vectors, bounds, extent, transformed

_MOST_PARTS = 200
_SKETCH_COLUMNS, _SKETCH_ROWS = 60, 10
_BRAILLE_DOTS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]])
_SIDE, _TOP, _FRONT = (90.0, -90.0), (0.0, -90.0), (90.0, 0.0)  # theta, phi


def describe_mesh(path: Path, picture: Path | None = None) -> dict[str, str] | None:
    """A mesh file's size, units, axes, parts, defects and outline, as lines for people. None for another file.

    `picture` names a PNG file to draw it in, as `simulate` would turn it unless told otherwise.
    """
    if not path.is_file() or not is_mesh(path):
        return None
    mesh = read_stored(path)
    triangles, turn = mesh.body.triangles, upright(mesh)
    low, high = bounds(triangles)
    in_metres = f" ({size_text(triangles * mesh.metres)} m)" if mesh.metres else ""
    defects = [f"{count:,} {name}" for name, count in count_defects(triangles).items() if count]
    parts = [f"{name} ({len(rows):,})" for name, rows in mesh.body.parts.items()]
    forward, port, up = map(_axis_name, turn)
    turned = transformed(triangles, turn)
    facts = {
        "triangles": f"{len(triangles):,}",
        "size": f"{size_text(triangles)} along the file's x, y, z{in_metres}",
        "center": ", ".join(f"{value:.4g}" for value in np.round((low + high) / 2, 9) + 0.0),
        "longest axis": "xyz"[int(np.argmax(high - low))],
        "units": f"{mesh.metres:g} m, stated by the file" if mesh.metres else "not stated: give units or length",
        "up": f"{up}, stated by the file" if mesh.up else f"not stated: {up}, unless you give up",
        "forward": f"{forward}, stated by the file"
        if mesh.forward
        else f"not stated: {forward}, unless you give forward",
        "defects": f"{', '.join(defects)} (none needs repair)" if defects else "none",
        "parts": ", ".join(parts[:_MOST_PARTS]) + (f", ... {len(parts):,} in all" if len(parts) > _MOST_PARTS else ""),
        "side files": ", ".join(file.name for file in mesh_files(path)[1:]),
        "from the side": f"{forward} to the right, {up} up\n{_sketch(turned, *_SIDE)}",
        "from above": f"{forward} to the right, {port} up\n{_sketch(turned, *_TOP)}",
    }
    if picture:
        _draw(turned, picture)
        facts["picture"] = f"{picture}: at a slant and from the side; from the front and from above"
    return {name: text for name, text in facts.items() if text}


def _axis_name(direction: NDArray[np.float64]) -> str:
    letter = "xyz"[np.abs(direction).argmax()]
    return f"-{letter}" if direction.sum() < 0 else letter


def _sketch(triangles: Triangles, theta: float, phi: float) -> str:
    """The silhouette in Braille characters, which have 4 x 2 dots each."""
    fine = 3  # pixels to a dot, so that thin masts show
    covered = view(triangles, theta, phi, (_SKETCH_ROWS * 4 * fine, _SKETCH_COLUMNS * 2 * fine))[0] >= 0
    dots = covered.reshape(_SKETCH_ROWS, 4, fine, _SKETCH_COLUMNS, 2, fine).any(axis=(2, 5))
    codes = np.einsum("rdce,de->rc", dots, _BRAILLE_DOTS)
    lines = ("".join(chr(0x2800 + code) if code else " " for code in row).rstrip() for row in codes)
    return textwrap.dedent("\n".join(lines)).strip("\n") or "(edge-on)"


def _draw(triangles: Triangles, picture: Path) -> None:
    from PIL import Image

    rows = [[render(triangles), render(triangles, *_SIDE)], [render(triangles, *_FRONT), render(triangles, *_TOP)]]
    Image.fromarray(np.vstack([np.hstack(row) for row in rows])).save(picture, format="PNG")


def count_defects(triangles: Triangles) -> dict[str, int]:
    """Counted after merging corners that lie within a hundred-millionth of the mesh's size."""
    from trimesh.grouping import unique_rows

    corners = (triangles - bounds(triangles)[0]) / extent(triangles).max()
    faces = unique_rows(np.rint(corners.reshape(-1, 3) * 1e8).astype(np.int64))[1].reshape(-1, 3).astype(np.int64)
    start, end = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    edges = np.minimum(start, end) * faces.size + np.maximum(start, end)
    _, edge, uses = np.unique(edges, return_inverse=True, return_counts=True)
    balance = np.bincount(edge, np.sign(end - start))
    counts = {
        "open edges": np.sum(uses == 1),
        "non-manifold edges": np.sum(uses > 2),
        "edges between oppositely wound faces": np.sum((uses == 2) & (balance != 0)),
        "degenerate faces": np.sum(np.linalg.norm(area_vectors(corners), axis=1) < 1e-16),
        "duplicate faces": len(faces) - len(unique_rows(np.sort(faces, axis=1))[0]),
    }
    return {name: int(count) for name, count in counts.items()}
