"""The edge wave of a conducting wedge, by the physical theory of diffraction with equivalent edge currents.

The fringe current is the exact current on an infinite wedge less that of physical optics. Integrated over each face
along the ray that grazes it from the edge, it radiates as a current on the edge itself (Michaeli, IEEE Trans. Antennas
Propag. 34, 912, 1986).

On one face, let x point away from the edge, y into the air and z along the edge. The wave comes from the azimuth phi,
at the angle beta to the edge, with the components E and H (times the impedance) along it. The air spans N half turns,
`lit` is 1 for phi < pi, and mu = -cos(a) = (s . (sin beta, 0, cos beta) - cos^2 beta) / sin^2 beta for a receiver at s.

    f = sin(phi / N) / (N D) - lit sin(phi) / (mu + cos phi)        D = cos(phi / N) - cos(a / N)
    g = sin(a / N) / (N D sin a) - lit / (mu + cos phi)

Then a metre of edge gives the receiver's polarization p, apart from its phase and 1 / (2 pi),

    (p_x g H + p_z (f E + cos(beta) (mu g - 1 / N + lit) H) / sin(beta)) / sin(beta).
"""

import math

from .compiling import compiled, inlined
from .jones import real_matrix
from .lanes import Lanes, magnitude, most, splat
from .layout import Record
from .vectors import Vector, cross, dot, scaled, vector

_NEAR_POLE = 1e-5
"""The poles of the two terms cancel. This far to the side of them, so does the rounding."""
_STRONGEST = 10.0
"""A bound that only bites within degrees of forward scatter along a face, where endless faces give endless fields."""


@inlined
def bounded(wave: Lanes) -> Lanes:
    return wave * (_STRONGEST / max(most(magnitude(wave)), _STRONGEST))


@inlined
def _transforms(mu: float, azimuth: float, opening: float) -> tuple[float, float, float]:
    """f, g and mu g - 1 / N + lit."""
    cosine, lit = math.cos(azimuth), 1.0 if azimuth < math.pi else 0.0
    mu = min(mu, 1 - 1e-12)
    if abs(mu + cosine) < _NEAR_POLE:
        mu = -cosine - _NEAR_POLE
    if mu > -1 + 1e-12:
        a = math.acos(-mu)
        folded, ratio = math.cos(a / opening), math.sin(a / opening) / math.sqrt(1 - mu * mu)
    else:  # a is imaginary
        root = math.sqrt(max(mu * mu - 1, 1e-12))
        growth = math.exp(math.log(math.sqrt(1 + root * root) + root) / opening)
        folded, ratio = 0.5 * (growth + 1 / growth), 0.5 * (growth - 1 / growth) / root
    exact, optics = 1 / (opening * (math.cos(azimuth / opening) - folded)), lit / (mu + cosine)
    g = ratio * exact - optics
    return math.sin(azimuth / opening) * exact - math.sin(azimuth) * optics, g, mu * g - 1 / opening + lit


@compiled
def _face(x: Vector, z: Vector, azimuth: float, opening: float, transmitter: Record, receiver: Record) -> Lanes:
    direction, back = vector(transmitter.direction), vector(receiver.direction)
    cosine = dot(direction, z)
    square = 1 - cosine * cosine
    sine = math.sqrt(square)
    f, g, h = _transforms(-(sine * dot(back, x) + cosine * (dot(back, z) + cosine)) / square, azimuth, opening)
    # The frame is left-handed: direction x along_u = -along_v.
    e_u, e_v = dot(vector(transmitter.along_u), z), dot(vector(transmitter.along_v), z)
    x_u, x_v = -e_v * g / sine, e_u * g / sine
    z_u, z_v = (f * e_u - cosine * h * e_v) / square, (f * e_v + cosine * h * e_u) / square
    u, v = vector(receiver.along_u), vector(receiver.along_v)
    return real_matrix(
        dot(u, x) * x_u + dot(u, z) * z_u,
        dot(u, x) * x_v + dot(u, z) * z_v,
        dot(v, x) * x_u + dot(v, z) * z_u,
        dot(v, x) * x_v + dot(v, z) * z_v,
    )


@inlined
def edge_wave(wedge: Record, transmitter: Record, receiver: Record) -> Lanes:
    """The Jones matrix of a metre of edge. The transmitter must lie in the open air, and off the edge's line."""
    z, direction = vector(wedge.tangent), vector(transmitter.direction)
    air, middle = wedge.opening * math.pi, vector(wedge.clear)
    azimuth = 0.5 * air + math.atan2(-dot(direction, cross(z, middle)), -dot(direction, middle))
    azimuth = min(max(azimuth, 0.0), air)
    wave = splat(0.0)
    for face in range(2):  # one call for both keeps a GPU's code small
        wave = wave + _face(vector(wedge.inward[face]), z, azimuth, wedge.opening, transmitter, receiver)
        z, azimuth = scaled(z, -1.0), air - azimuth
    return bounded(wave)
