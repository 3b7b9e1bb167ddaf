"""Which formats are read, and the checks that every mesh file passes."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from echoform.contracts import InputError
from echoform.contracts.fingerprints import digest
from echoform.contracts.plugins import install_hint

from ..solids import area_vectors, extent
from .cad import ToleranceFor
from .collada import read_collada
from .gltf import Gltf, read_gltf
from .gmsh import read_gmsh
from .iges import read_iges
from .nastran import read_nastran
from .plain import read_obj, read_ply, read_stl
from .step import read_step
from .stored import StoredMesh, check_bytes
from .threemf import read_3mf
from .unv import read_unv

_READERS = {
    ".stl": read_stl,
    ".obj": read_obj,
    ".ply": read_ply,
    ".gltf": read_gltf,
    ".glb": read_gltf,
    ".dae": read_collada,
    ".3mf": read_3mf,
    ".msh": read_gmsh,
    ".unv": read_unv,
    **dict.fromkeys((".nas", ".bdf", ".nastran"), read_nastran),
}
_CAD = {".step": read_step, ".stp": read_step, ".iges": read_iges, ".igs": read_iges}
_EXPORT = "Export it as STEP, STL or glTF from the program that made it"
_CONVERSIONS = {
    ".fbx .blend .usd .usda .usdc .usdz .abc": "Open it in Blender, and export it as glTF",
    ".3ds .x3d .wrl .off .ac .lwo": "Convert it with 'assimp export FILE ship.glb'",
    ".vtk .vtu .inp .med .mesh .cgns .xdmf .su2": "Convert it with 'meshio convert -o gmsh22 FILE ship.msh'",
    ".geo .brep": "Mesh it with 'gmsh -2 FILE -o ship.msh'",
    ".sldprt .sldasm .catpart .prt .ipt .x_t .x_b .sat .3dm .f3d .fcstd .dwg .dxf .skp .cfx .cst .aedt": _EXPORT,
}
_CONVERSION_OF = {suffix: way for suffixes, way in _CONVERSIONS.items() for suffix in suffixes.split()}


def is_cad(path: Path) -> bool:
    return path.suffix.lower() in _CAD


def is_mesh(path: Path) -> bool:
    """Whether the suffix is that of a format for geometry, read or not."""
    return path.suffix.lower() in (*_READERS, *_CAD, *_CONVERSION_OF)


def check_format(path: Path, units: str | None = None) -> None:
    if (suffix := path.suffix.lower()) not in (known := (*_READERS, *_CAD)):
        way = _CONVERSION_OF.get(suffix, _EXPORT)
        raise InputError(f"expected a mesh file ({', '.join(known)}), found '{path.suffix or path.name}'. {way}.")
    if units and is_cad(path):
        raise InputError("a STEP or IGES file states its own units: leave units out, or give length to scale it")


def _fit_to_look_at(rough: StoredMesh) -> float:
    return float(extent(rough.body.triangles).max() / 2000)


def read_stored(path: Path, tolerance_for: ToleranceFor = _fit_to_look_at) -> StoredMesh:
    """The triangles in the file's own units and axes, scene transforms applied, and what the file says of them."""
    with naming(path), np.errstate(all="ignore"):
        check_format(path)
        files = mesh_files(path)
        check_bytes(sum(file.stat().st_size for file in files), "takes")
        if is_cad(path):
            return _checked(_CAD[path.suffix.lower()](path, tolerance_for))
        return _read_facets(path, *(digest(file.read_bytes()) for file in files))


@functools.lru_cache(maxsize=2)  # a run reads each mesh to check it, to identify it and to plan
def _read_facets(path: Path, *digests: str) -> StoredMesh:
    return _checked(_READERS[path.suffix.lower()](path))


def _checked(stored: StoredMesh) -> StoredMesh:
    triangles = stored.body.triangles
    if not (finite := np.isfinite(triangles)).all():
        broken = np.count_nonzero(~finite.all(axis=(1, 2)))
        raise InputError(f"{broken:,} of its {len(triangles):,} triangles have NaN or infinite corners")
    if not (area_vectors(triangles[:64]).any() or area_vectors(triangles).any()):
        raise InputError("it holds no triangle with an area: points and lines do not scatter")
    return stored


def mesh_files(path: Path) -> list[Path]:
    """The file, and those beside it that hold its geometry. Textures and materials are never read."""
    with naming(path):
        _check_holds_data(path)
        sides = Gltf(path).side_files() if path.suffix.lower() in (".gltf", ".glb") else []
        for side in sides:
            _check_holds_data(side)
        return [path, *sides]


def _check_holds_data(path: Path) -> None:
    with naming(path), path.open("rb") as file:
        if not (start := file.read(32)):
            raise InputError("the file is empty")
        if start.startswith(b"version https://git-lfs"):
            raise InputError("it is a Git LFS pointer, not the mesh: fetch that with 'git lfs pull'")


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """Every failure as one InputError that names the file. The parsers raise all sorts on damaged bytes."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"{path}: reading it needs {error.name}. {install_hint('all')}") from None
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None
    except OSError as error:
        raise InputError(f"{path}: cannot read {Path(error.filename or path).name} ({error.strerror})") from None
    except Exception as error:
        reason = f"{type(error).__name__}: {str(error)[:200]}"
        raise InputError(f"{path}: it is damaged, or no {path.suffix[1:].upper()} file ({reason})") from error
