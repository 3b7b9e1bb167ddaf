"""Which physical thing a target is, whatever it is named and however it is scaled, placed, painted or built."""

import functools
from pathlib import Path

import numpy as np

from echoform.contracts import Array
from echoform.contracts.fingerprints import digest

from ..targets.base import BaseTarget
from ..targets.meshes.files import is_cad, read_stored
from ..targets.parameters import Assembly, Mesh, Shape, Vessel
from .samples import Columns, ids

# Far above single precision's error, and irrational so that no round figure lies between two steps.
_STEP = np.pi * 1e-4


def identity(target: BaseTarget, angles: Columns) -> dict[str, Array]:
    """The columns `thing` and `fingerprint` of its samples at these angles."""
    turned = {name: np.round(x % 360, 9) if name.endswith("phi") else x for name, x in angles.items()}
    fingerprint = ids(thing := " + ".join(things_of(target)), turned)
    return {"thing": np.full(len(fingerprint), thing), "fingerprint": fingerprint}


def as_members(target: BaseTarget, samples: Columns) -> dict[str, Array]:
    """The columns that list each of its things, for its samples. Each sample is a recording of all of them."""
    things = np.tile(things_of(target), (len(samples["id"]), 1))
    same = {f"member_{name}": samples[name][:, None].repeat(things.shape[1], 1) for name in ("fingerprint", "phi")}
    return {"member_thing": things, **same}


def things_of(target: BaseTarget) -> list[str]:
    """An assembly shows each of its vessels and meshes. If it has none, its shapes together are one thing."""
    members = _members(target)
    hulls = {_name(one) for one in members if isinstance(one, Vessel | Mesh)}
    return sorted(hulls) or [" + ".join(sorted(set(map(_name, members))))]


def _name(target: BaseTarget) -> str:
    """Such as `ferry hull 3`, `mesh HASH` or `box 2 1 1`."""
    if isinstance(target, Vessel):
        return f"{target.builtin} hull {target.hull}" if target.hull else target.builtin
    if isinstance(target, Mesh):
        return f"mesh {_shape_hash(target.mesh, target.mesh.stat().st_mtime_ns)}"
    assert isinstance(target, Shape)
    return " ".join([target.builtin, *(f"{size:.6g}" for size in target.sizes().values())])


def _members(target: BaseTarget) -> list[BaseTarget]:
    return [one for x in target.assembly.values() for one in _members(x)] if isinstance(target, Assembly) else [target]


@functools.lru_cache(maxsize=64)
def _shape_hash(file: Path, modified: int) -> str:
    """Of moments of the corners that no shift, turn or scale changes. A CAD file's facets depend on the band."""
    if is_cad(file):
        return digest(file.read_bytes())
    corners = read_stored(file).body.triangles.reshape(-1, 3)
    corners = corners - corners.mean(axis=0)
    squares = (corners**2).sum(axis=1)
    moments = [*np.linalg.eigvalsh(corners.T @ corners) / squares.sum(), squares.std() / squares.mean()]
    return digest(f"{len(corners)} {np.rint(np.divide(moments, _STEP)).astype(int).tolist()}")
