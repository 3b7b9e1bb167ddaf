"""What echoes carry when they are to say where they come from: the mesh, its parts, and the field by part."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from echoform.contracts import Array, Data
from echoform.signal.cuts import EchoSet, spots

from ..grouping import pieces
from ..surfaces import Material, Sea
from ..targets.as_built import FITTINGS
from ..targets.parts import left_out, named
from ..targets.solids import Body, Triangles, area_vectors, bounds, extent
from .subject import Subject

if TYPE_CHECKING:
    from .. import Echo

MOST_PARTS = 100


def numbered_parts(body: Body) -> tuple[tuple[str, ...], Array]:
    """The parts' names, and each triangle's number among them.

    A triangle belongs to the named part of least area that holds it. Where the file has no names that tell triangles
    apart, the parts are the mesh's connected pieces. Beyond `MOST_PARTS`, those of least area become one. The
    fittings of `as_built` come last, and change none of this.
    """
    if 0 < len(body.parts.get(FITTINGS, ())) < len(body.triangles):
        others, their_numbers = numbered_parts(left_out(body, [FITTINGS]))
        with_fittings = np.full(len(body.triangles), len(others), np.int32)
        with_fittings[~named(body, [FITTINGS])] = their_numbers
        return (*others, FITTINGS), with_fittings
    area = np.linalg.norm(area_vectors(body.triangles), axis=1)
    names = ["unnamed"]
    numbers: Array = np.zeros(len(area), np.int32)
    for name, rows in sorted(body.parts.items(), key=lambda part: -area[part[1]].sum()):
        numbers[rows] = len(names)
        names.append(name)
    if is_nameless := not np.ptp(numbers):
        whole, numbers = names[numbers[0]], pieces(body.triangles, 1e-6 * extent(body.triangles).max())
    used, numbers = np.unique(numbers, return_inverse=True)
    ranked = np.argsort(-np.bincount(numbers, area), kind="stable")
    numbers = np.minimum(np.argsort(ranked), MOST_PARTS - 1)[numbers].astype(np.int32)
    kept = range(min(len(used), MOST_PARTS))
    if not is_nameless:
        found = [names[used[ranked[n]]] for n in kept]
    else:
        found = [whole] if len(used) == 1 else [_piece_name(n, body.triangles[numbers == n]) for n in kept]
    if len(used) > MOST_PARTS:
        found[-1] = f"{len(used) - MOST_PARTS + 1:,} smallest parts"
    return tuple(found), numbers


def with_equal_part_counts(subjects: Mapping[str, Subject]) -> dict[str, Subject]:
    """One array holds the parts of all targets, so those with fewer get empty names."""
    most = max(len(subject.part_names) for subject in subjects.values())
    return {name: replace(one, part_names=(one.part_names + ("",) * most)[:most]) for name, one in subjects.items()}


def _piece_name(number: int, triangles: Triangles) -> str:
    return f"piece {number + 1} at ({', '.join(f'{x:z.4g}' for x in bounds(triangles).mean(axis=0).round(4))}) m"


def attributed(echo: "Echo", parts: int) -> dict[str, Array]:
    """The arrays of some samples, padded to as many parts as any target has."""
    assert echo.by_part is not None
    assert echo.by_bounces is not None
    kept = spots(echo.field.shape[-1])
    by_part = np.pad(echo.by_part[..., kept], ((0, 0), (0, parts - echo.by_part.shape[1]), (0, 0), (0, 0)))
    return {
        "field_by_part": by_part.astype(np.complex64),
        "field_by_bounces": echo.by_bounces[..., kept].astype(np.complex64),
    }


def kept_meshes(subjects: Mapping[str, Subject], options: Mapping[str, Any]) -> Data:
    """The piece of the echoes that holds the meshes, and all else that it takes to solve them again."""
    arrays = {
        "mesh": np.concatenate([subject.triangles for subject in subjects.values()]),
        "mesh_part": np.concatenate([np.asarray(subject.parts, np.int32) for subject in subjects.values()]),
        "mesh_material": np.concatenate([subject.paint for subject in subjects.values()]).astype(np.int32),
        "part_name": np.array([subject.part_names for subject in subjects.values()]),
    }
    described = {
        name: {
            "materials": [material and material.model_dump(mode="json") for material in subject.palette],
            "sea": subject.sea and subject.sea.model_dump(mode="json"),
            "options": dict(options),
        }
        for name, subject in subjects.items()
    }
    return Data("echoes", arrays, attributes={"scenes": described})


def recorded(echoes: EchoSet, target: str) -> tuple[Subject, dict[str, Any]]:
    """A target's subject and the solver's options, as `kept_meshes` stored them."""
    triangles, paint, parts = (np.asarray(echoes.about(target, x)) for x in ("mesh", "mesh_material", "mesh_part"))
    described = echoes.source.attributes["scenes"][target]
    palette = tuple(material and Material.model_validate(material) for material in described["materials"])
    sea = described["sea"] and Sea.model_validate(described["sea"])
    return Subject(triangles, palette, paint.astype(np.uint16), sea, parts=parts), described["options"]
