"""Polarization as a complex 2 x 2 Jones matrix in lanes: row by row, each entry's real part and then its imaginary.

A tube's matrix takes the transmitter's two polarizations to the field along the tube's own axes. A reflection mirrors
those axes, so the Fresnel coefficients apply as they are, and a conductor only changes the sign. Passing a wall leaves
the axes alone.
"""

import math

from .compiling import inlined
from .lanes import Lanes, halves_swapped, lane, load, packed, pairs_swapped, pick, total, where
from .layout import ABSORBER, CONDUCTOR, Buffer, Mesh, Record
from .vectors import Vector, dot, vector

Real = tuple[float, float, float, float]
"""A real 2 x 2 matrix, row by row."""

_FIRST_ROW, _REAL_PARTS = 0b00001111, 0b01010101
_TRANSPOSED = int(packed([[0, 1, 4, 5, 2, 3, 6, 7]])[0])


@inlined
def real_matrix(a: float, b: float, c: float, d: float) -> Lanes:
    """[[a, b], [c, d]]."""
    return where(1, a, where(1 << 2, b, where(1 << 4, c, where(1 << 6, d, 0.0))))


@inlined
def times(matrix: Lanes, real: float, imaginary: float) -> Lanes:
    return matrix * real + pairs_swapped(matrix) * where(_REAL_PARTS, -1.0, 1.0) * imaginary


@inlined
def transformed(by: Real, matrix: Lanes) -> Lanes:
    """The real matrix times the complex one."""
    a, b, c, d = by
    return where(_FIRST_ROW, a, d) * matrix + where(_FIRST_ROW, b, c) * halves_swapped(matrix)


@inlined
def transposed(matrix: Lanes) -> Lanes:
    return pick(matrix, matrix, _TRANSPOSED)


@inlined
def times_transpose_of(other: Buffer, matrix: Lanes) -> Lanes:
    """The transpose of `other` (1, 8) times the matrix. By reciprocity, that is the way back through the same walls."""
    real = transformed((other[0, 0], other[0, 4], other[0, 2], other[0, 6]), matrix)
    return real + times(transformed((other[0, 1], other[0, 5], other[0, 3], other[0, 7]), matrix), 0.0, 1.0)


@inlined
def power(matrix: Lanes) -> float:
    """The mean over the transmitter's two polarizations."""
    return 0.5 * total(matrix * matrix)


@inlined
def is_wall(material: int) -> bool:
    return material < ABSORBER


@inlined
def only_passes(material: int) -> bool:
    return is_wall(material) and not material & 1


@inlined
def passing(wall: int) -> int:
    return wall & ~1


@inlined
def _place_in(table: Buffer, material: int, cosine: float) -> tuple[int, int, float]:
    """In a table (materials, samples, ...): the material's row, the sample below, and the fraction of a step."""
    position = math.sqrt(abs(cosine)) * (table.shape[1] - 1)
    below = min(int(position), table.shape[1] - 2)
    return material if material >= 0 else len(table) + (material >> 1) + 1, below, position - below


@inlined
def surface_of(table: Buffer, material: int, cosine: float) -> Lanes:
    """Reflection and then transmission, each TE and TM. `table` is the mesh's `reflectivity` at one frequency."""
    row, below, fraction = _place_in(table, material, cosine)
    low, high = load(table, row * table.shape[1] + below), load(table, row * table.shape[1] + below + 1)
    return low + (high - low) * fraction


@inlined
def share_left(mesh: Mesh, material: int, cosine: float) -> float:
    """Of a tube's `amplitude`, after it meets a surface."""
    if material == CONDUCTOR:
        return 1.0
    row, below, fraction = _place_in(mesh.shares, material, cosine)
    way = 1 if only_passes(material) else 0
    low, high = mesh.shares[row, below, way], mesh.shares[row, below + 1, way]
    return float(low + (high - low) * fraction)


@inlined
def weighed(surface: Lanes, normal: Vector, matrix: Lanes) -> Lanes:
    """A wave's TE and TM parts times a surface's first two coefficients. `normal` is along its u, v and direction."""
    u, v, _ = normal
    scale = 1.0 / (u * u + v * v + 1e-300)  # head-on, TE and TM are alike
    tm = transformed((u * u * scale, u * v * scale, u * v * scale, v * v * scale), matrix)
    return times(matrix - tm, lane(surface, 0), lane(surface, 1)) + times(tm, lane(surface, 2), lane(surface, 3))


@inlined
def after_meeting(table: Buffer, material: int, normal: Vector, matrix: Lanes) -> Lanes:
    """The matrix that a surface reflects or passes. `normal` is as in `weighed`."""
    if material == CONDUCTOR:
        return 0.0 - matrix
    surface = surface_of(table, material, normal[2])
    return weighed(halves_swapped(surface) if only_passes(material) else surface, normal, matrix)


@inlined
def in_frame_of(record: Record, normal: Vector) -> Vector:
    """Along the u, v and direction of a tube, a view or a frame."""
    return (
        dot(normal, vector(record.along_u)),
        dot(normal, vector(record.along_v)),
        dot(normal, vector(record.direction)),
    )


@inlined
def leaving(mesh: Mesh, tube: Record) -> Lanes:
    """The matrix of the wave in a tube, from that of the wave that arrived at its source."""
    normal = in_frame_of(tube, vector(tube.normal))
    return after_meeting(mesh.reflectivity[0], tube.material, normal, load(tube.arriving, 0))
