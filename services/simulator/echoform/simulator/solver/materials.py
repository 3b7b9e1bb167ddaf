"""Materials for the kernels: tables of reflection and transmission, and the field where they change with frequency."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from echoform.contracts.errors import InputError

from ..interpolation import chebyshev_nodes
from ..surfaces import Material
from .facets import Floats, Integers
from .found import Field, Found, agree, made_from
from .kernels.layout import CONDUCTOR, FIRST_WALL, Mesh
from .methods import Tracer
from .model import Model
from .request import Request, finite
from .skins import middle_surface

_COSINES = np.linspace(1e-8, 1, 4097) ** 2
"""Crowded toward grazing, where a good conductor's TM reflection changes sign."""
_AGREEMENT = 1e-3
_PROBES = 17  # frequencies at which a material's strongest reflection is looked for

Materials = Material | Sequence[Material | None] | None


def numbered(materials: Materials, triangles: int) -> tuple[list[Material], Integers]:
    """The distinct materials in the order of the kernels' table, and each triangle's number as the kernels have it."""
    if materials is None:
        return [], np.full(triangles, CONDUCTOR)
    if isinstance(materials, Material):
        return [materials], np.full(triangles, FIRST_WALL if materials.wall else 1)
    if len(materials) != triangles:
        raise InputError(f"materials: expected one for each of the {triangles} triangles, found {len(materials)}")
    objects = {id(material): material for material in materials}  # hashing each triangle's would be slow
    if strays := [item for item in objects.values() if not isinstance(item, Material | None)]:
        raise InputError(f"materials: expected a Material, or None for a conductor, found {strays[0]!r}")
    distinct = list(dict.fromkeys(material for material in objects.values() if material is not None))
    opaque, walls = [item for item in distinct if not item.wall], [item for item in distinct if item.wall]
    number_of = {None: CONDUCTOR} | {item: 1 + at for at, item in enumerate(opaque)}
    number_of |= {item: FIRST_WALL - 2 * at for at, item in enumerate(walls)}
    numbers = {key: number_of[item] for key, item in objects.items()}
    return opaque + walls[::-1], np.array([numbers[id(material)] for material in materials])


def checked_mesh(triangles: ArrayLike, materials: Materials) -> tuple[Floats, list[Material], Integers]:
    """The triangles with each wall as its middle surface, and the materials as `numbered` gives them."""
    drawn = finite("triangles", triangles)
    if drawn.shape[1:] != (3, 3) or not len(drawn):
        raise InputError(f"triangles: expected the shape (n, 3, 3) with n at least 1, found {drawn.shape}")
    distinct, numbers = numbered(materials, len(drawn))
    return middle_surface(drawn, numbers, distinct), distinct, numbers


def coefficients(materials: Sequence[Material], frequency: Floats, cosine: Floats = _COSINES) -> Field:
    """(frequency, material, cosine, 4): reflection and then transmission, TE and TM. Material 0 is the conductor."""
    table = np.zeros((len(frequency), 1 + len(materials), len(cosine) if materials else 2, 4), np.complex128)
    table[:, 0, :, :2] = -1
    for row, material in enumerate(materials, 1):
        table[:, row, :, :2] = np.stack(list(material.reflection(frequency[:, None], cosine)), axis=-1)
        if material.wall:
            table[:, row, :, 2:] = np.stack(list(material.transmission(frequency[:, None], cosine)), axis=-1)
    return table


def tabulated(mesh: Mesh, materials: Sequence[Material], frequency: Floats, cosine: Floats = _COSINES) -> Mesh:
    """With the `coefficients` at these frequencies, and as its `shares` the most of a field that is left at any.

    At a wall it is the most of the power instead. A tube becomes two there, and only power is not multiplied by that.
    """
    table = coefficients(materials, frequency, cosine)
    magnitudes = np.abs(table).max(axis=0)
    shares = np.maximum(magnitudes[..., ::2], magnitudes[..., 1::2])
    shares[[row for row, material in enumerate(materials, 1) if material.wall]] **= 2
    return mesh._replace(reflectivity=table.view(np.float64), shares=np.ascontiguousarray(shares))


def most_hidden(materials: Sequence[Material], request: Request, see_through: Model) -> tuple[float, str]:
    """For `check_solids`."""
    angles = np.unique(np.concatenate([request.transmitters, request.receivers]), axis=0)
    probe = dataclasses.replace(request.probing(angles), frequency=request.frequency[:1], device="cpu")
    hidden = Tracer(see_through, tabulated(see_through.mesh, materials, probe.frequency), probe).area_behind_walls()
    return hidden.max(), "At theta {:g}, phi {:g}".format(*angles[hidden.argmax()])


def over_the_band(materials: Sequence[Material], model: Model, request: Request) -> Found:
    """Where materials change with frequency, one trace gives every frequency with the materials as they are at one.

    The field depends smoothly on that one, since all but the same tubes are stopped in every trace. So it is
    interpolated between Chebyshev nodes, whose number doubles until that changes nothing.
    """
    frequency, dispersive = request.frequency, any(material.is_dispersive for material in materials)
    probes = np.unique(np.linspace(frequency.min(), frequency.max(), _PROBES if dispersive else 1))
    probed = tabulated(model.mesh, materials, probes)

    def traced(at: float, wanted: Floats) -> Found:
        mesh = probed._replace(reflectivity=coefficients(materials, np.array([at])).view(np.float64))
        return Tracer(model, mesh, dataclasses.replace(request, frequency=wanted)).found()

    if not dispersive:
        return traced(probes[0], frequency)
    traces: dict[float, Found] = {}
    count, previous = 2, None
    while count < len(np.unique(frequency)):
        nodes, weights = chebyshev_nodes(frequency, count)
        traces = {node: traces[node] if node in traces else traced(node, frequency) for node in nodes}
        fields = np.asarray(sum(traces[node].fields * weight for node, weight in zip(nodes, weights, strict=True)))
        if previous is not None and agree(previous, fields, _AGREEMENT).all():
            return made_from(fields, list(traces.values()))
        count, previous = 2 * count - 1, fields
    alone = [traced(at, np.array([at])) for at in frequency]
    return made_from(np.concatenate([trace.fields for trace in alone], axis=3), alone)
