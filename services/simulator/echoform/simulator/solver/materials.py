"""Materials for the kernels: tables of reflection at one frequency, and interpolation between such frequencies."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from echoform.contracts.errors import InputError

from ..surfaces import Material
from .facets import Floats, Integers
from .kernels.layout import CONDUCTOR
from .methods import Field, Run
from .model import Model
from .request import Request

_ROOTS_OF_COSINES = np.linspace(1e-8, 1, 4097)
"""Crowded toward grazing, where a good conductor's TM reflection changes sign."""
_AGREEMENT = 1e-3

Materials = Material | Sequence[Material | None] | None


def numbered(materials: Materials, triangles: int) -> tuple[list[Material], Integers]:
    """The distinct materials, and each triangle's number among them, from 1."""
    if materials is None:
        return [], np.full(triangles, CONDUCTOR)
    if isinstance(materials, Material):
        return [materials], np.ones(triangles, np.int64)
    if len(materials) != triangles:
        raise InputError(f"materials: expected one for each of the {triangles} triangles, found {len(materials)}")
    objects = {id(material): material for material in materials}  # hashing each triangle's would be slow
    if strays := [item for item in objects.values() if not isinstance(item, Material | None)]:
        raise InputError(f"materials: expected a Material, or None for a conductor, found {strays[0]!r}")
    distinct = list(dict.fromkeys(material for material in objects.values() if material is not None))
    numbers = {key: CONDUCTOR if item is None else distinct.index(item) + 1 for key, item in objects.items()}
    return distinct, np.array([numbers[id(material)] for material in materials])


def reflectivity(materials: Sequence[Material], frequency: float) -> Floats:
    """As `Mesh` holds it."""
    table = np.zeros((max(len(materials), 1), len(_ROOTS_OF_COSINES) if materials else 2, 2), np.complex128)
    for row, material in zip(table, materials, strict=False):
        row[:] = material.reflection(frequency, _ROOTS_OF_COSINES**2).T
    return table.view(np.float64)


def field_with(materials: Sequence[Material], model: Model, request: Request) -> tuple[Field, Floats]:
    """The field and the ray densities, where materials may change with frequency.

    One trace gives every frequency, but with the materials as they are at one. The field depends smoothly on that
    one, so it is interpolated between Chebyshev nodes, whose number doubles until that changes nothing.
    """
    frequency, distinct = request.frequency, np.unique(request.frequency)
    densities = np.zeros(len(request.senders))

    def traced(at: float, wanted: Floats) -> Field:
        field, density = Run(model, reflectivity(materials, at), dataclasses.replace(request, frequency=wanted)).field()
        np.maximum(densities, density, out=densities)
        return field

    if not any(material.is_dispersive for material in materials):
        return traced(distinct[0], frequency), densities
    fields: dict[float, Field] = {}
    intervals, previous = 1, None
    while intervals + 1 < len(distinct):
        nodes = distinct[0] + np.ptp(distinct) * (1 - np.cos(np.pi * np.arange(intervals + 1) / intervals)) / 2
        fields = {node: fields[node] if node in fields else traced(node, frequency) for node in nodes}
        field = np.asarray(sum(fields[node] * _lagrange(node, nodes, frequency) for node in nodes))
        if previous is not None:
            difference, size = np.linalg.norm([field - previous, field], axis=(2, 3))
            if (difference <= _AGREEMENT * size).all():
                return field, densities
        intervals, previous = 2 * intervals, field
    return np.concatenate([traced(at, np.array([at])) for at in frequency], axis=2), densities


def _lagrange(node: float, nodes: Floats, at: Floats) -> Floats:
    others = nodes[nodes != node]
    return np.asarray(((at[:, None] - others) / (node - others)).prod(axis=1))
