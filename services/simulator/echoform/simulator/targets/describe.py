"""What `orchestrator inspect MESH` shows."""

from pathlib import Path

import numpy as np

from .meshes import mesh_files, read_stored, size_text
from .solids import Triangles, area_vectors


def describe_mesh(path: Path) -> dict[str, str]:
    """A mesh file's size, what it states of units and axes, and its defects, as lines for people."""
    mesh = read_stored(path)
    low, high = mesh.triangles.min(axis=(0, 1)), mesh.triangles.max(axis=(0, 1))
    in_metres = f" ({size_text(mesh.triangles * mesh.metres)} m)" if mesh.metres else ""
    defects = [f"{count:,} {name}" for name, count in count_defects(mesh.triangles).items() if count]
    facts = {
        "triangles": f"{len(mesh.triangles):,}",
        "size": f"{size_text(mesh.triangles)} along the file's x, y, z{in_metres}",
        "center": ", ".join(f"{value:.4g}" for value in np.round((low + high) / 2, 9) + 0.0),
        "longest axis": "xyz"[int(np.argmax(high - low))],
        "units": f"{mesh.metres:g} m, stated by the file" if mesh.metres else "not stated: give units or length",
        "up": f"{mesh.up}, stated by the file" if mesh.up else "not stated: z, unless you give up",
        "forward": f"{mesh.forward}, stated by the file" if mesh.forward else "not stated: x, unless you give forward",
        "defects": f"{', '.join(defects)} (none needs repair)" if defects else "none",
    }
    if side_files := mesh_files(path)[1:]:
        facts["side files"] = ", ".join(file.name for file in side_files)
    return facts


def count_defects(triangles: Triangles) -> dict[str, int]:
    """Counted after merging corners that lie within a hundred-millionth of the mesh's size."""
    from trimesh.grouping import unique_rows

    size = np.ptp(triangles, axis=(0, 1)).max()
    corners = (triangles - triangles.min(axis=(0, 1))) / size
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
