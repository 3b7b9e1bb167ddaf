"""The currents that a wave drives in a surface, as a receiver sees them. Plane and spherical waves share this.

They are the jumps of the fields across the surface (the equivalence principle; Balanis, Advanced Engineering
Electromagnetics). For a TE or TM wave along d with the reflection R and transmission T, and a receiver along s:

    J = (1 - T - R) n x (d x E)        M = (1 - T + R) E x n        strength = (J - s x M) / (2 |n . d|)

J is times the impedance of air. A conductor has R = -1 and T = 0, and so no magnetic current.
"""

from typing import NamedTuple

from .compiling import inlined
from .jones import Real, in_frame_of, is_wall, surface_of, times, transformed, weighed
from .lanes import Lanes, halves_swapped, lane
from .layout import CONDUCTOR, Buffer, Record
from .vectors import Vector, cross, moved, scaled, vector


class Coupling(NamedTuple):
    """From a field along a wave's u and v to the receiver's, by each kind of current. It is geometry alone."""

    normal: Vector  # along the wave's u, v and direction
    electric: Real
    magnetic: Real
    through: Real  # an electric current along the normal


@inlined
def _seen(receiver: Record, of_u: Vector, of_v: Vector) -> Real:
    (a, c, _), (b, d, _) = in_frame_of(receiver, of_u), in_frame_of(receiver, of_v)
    return a, b, c, d


@inlined
def coupling_of(reflected: Record, normal: Vector, receiver: Record) -> Coupling:
    """For a unit of cross-section. `reflected` has the axes of the wave that leaves, on the side of `normal`.

    For a field along one of those axes, n x (d x E) is that axis slid along the ray onto the surface.
    """
    along_u, along_v, direction = vector(reflected.along_u), vector(reflected.along_v), vector(reflected.direction)
    u, v, cosine = in_frame_of(reflected, normal)
    slide, back = -1.0 / cosine, vector(receiver.direction)
    across, through = scaled(normal, -slide), scaled(normal, -1.0 / (u * u + v * v + 1e-14))
    return Coupling(
        (u, v, cosine),
        _seen(receiver, moved(along_u, direction, u * slide), moved(along_v, direction, v * slide)),
        _seen(receiver, cross(cross(across, along_u), back), cross(cross(across, along_v), back)),
        _seen(receiver, scaled(through, u), scaled(through, v)),
    )


@inlined
def radiated(table: Buffer, material: int, coupling: Coupling, arriving: Lanes) -> Lanes:
    """The Jones matrix that the receiver gets, from that of the arriving wave.

    In a wall, what a TM wave's magnetic current has over a TE wave's is really an electric current along the normal.
    The two radiate alike only toward the mirror direction: a thin wall has no Brewster null in its backscatter.
    """
    if material == CONDUCTOR:
        return transformed(coupling.electric, arriving)
    surface = surface_of(table, material, coupling.normal[2])
    reflected = weighed(surface, coupling.normal, arriving)
    stopped = arriving - weighed(halves_swapped(surface), coupling.normal, arriving)
    strength, magnetic = transformed(coupling.electric, stopped - reflected), stopped + reflected
    if is_wall(material):
        as_te = times(arriving, 1 + lane(surface, 0) - lane(surface, 4), lane(surface, 1) - lane(surface, 5))
        strength, magnetic = strength + transformed(coupling.through, magnetic - as_te), as_te
    return (strength + transformed(coupling.magnetic, magnetic)) * 0.5
