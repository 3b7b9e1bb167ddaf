"""The edge wave of a wall's free rim.

Physical optics gives all of a wall the current of an endless one, which dies away toward grazing. At the rim that the
wave meets first it does not: nothing has yet weakened the wave there.

Take the wall as a sheet whose current j = 1 - reflection - transmission leaves the field 1 / (1 + s / cos(theta)) on
it, so that s = j cos(theta) / (2 - j). On a half plane, the Wiener-Hopf method splits that field into G(x) G(-x), where
x is the cosine between a ray and the way inward from the rim (Senior and Volakis, Approximate Boundary Conditions in
Electromagnetics). The rim then radiates G(x_receiver) / G(-x_transmitter) times what physical optics gives it. With
beta the transmitter's angle to the rim, we take this approximation of our own,

    G(x) = q / (q + s)        q^2 = 2 sin(beta) (sin(beta) + x),

which is exact for a conductor, and for any sheet toward grazing. Less physical optics, a metre of rim then gives

    -j s q_transmitter / (2 (q_receiver + q_mirror) (q_receiver + s)),

apart from its phase and 1 / (2 pi). That holds for the currents across the plane of incidence: the electric one of a
TE wave, and the magnetic one of a TM wave. The other two do not weaken the wave near grazing, and are left as they are.
"""

import math

from .compiling import compiled, inlined
from .fringe import bounded
from .jones import in_frame_of, real_matrix, times
from .lanes import Lanes, lane
from .layout import Record
from .vectors import Vector, cross, dot, scaled, vector

_GRAZING = 1e-4
"""The least cosine at which a wall's coefficients are read. They give s as the ratio of two numbers that vanish."""


@inlined
def _normal(rim: Record) -> Vector:
    return cross(vector(rim.tangent), vector(rim.inward[0]))


@inlined
def cosine_at(rim: Record, transmitter: Record) -> float:
    return float(max(abs(dot(_normal(rim), vector(transmitter.direction))), _GRAZING))


@inlined
def _along(axis: Vector, transmitter: Record, receiver: Record) -> Lanes:
    """The Jones matrix of an electric current along an axis, driven by the field along it."""
    (u, v, _), (seen_u, seen_v, _) = in_frame_of(transmitter, axis), in_frame_of(receiver, axis)
    return real_matrix(seen_u * u, seen_u * v, seen_v * u, seen_v * v)


@inlined
def _as_magnetic(m: Lanes) -> Lanes:
    """The same for a magnetic current. Each antenna's magnetic field is a quarter turn from its electric one."""
    return real_matrix(lane(m, 6), -lane(m, 4), -lane(m, 2), lane(m, 0))


@inlined
def _fringe(current: complex, cosine: float, q_receiver: float) -> complex:
    """s / (q_receiver + s)."""
    under = (2 - current) * q_receiver + current * cosine
    return current * under.conjugate() * (cosine / (under.real**2 + under.imag**2 + 1e-100))


@inlined
def _weighed(matrix: Lanes, weight: complex) -> Lanes:
    return times(matrix, weight.real, weight.imag)


@compiled
def rim_wave(rim: Record, transmitter: Record, receiver: Record, wall: Lanes) -> Lanes:
    """The Jones matrix of a metre of rim. `wall` holds the reflection and then the transmission, TE and TM, at
    `cosine_at`."""
    tangent, inward, normal = vector(rim.tangent), vector(rim.inward[0]), _normal(rim)
    direction, cosine = vector(transmitter.direction), cosine_at(rim, transmitter)
    sine, x = math.sqrt(1 - dot(direction, tangent) ** 2), dot(direction, inward)
    q_transmitter, q_mirror = math.sqrt(2 * sine * max(sine + x, 0.0)), math.sqrt(2 * sine * max(sine - x, 0.0))
    q_receiver = math.sqrt(2 * sine * max(sine + dot(vector(receiver.direction), inward), 0.0))

    reflected_te, passed_te = complex(lane(wall, 0), lane(wall, 1)), complex(lane(wall, 4), lane(wall, 5))
    reflected_tm, passed_tm = complex(lane(wall, 2), lane(wall, 3)), complex(lane(wall, 6), lane(wall, 7))
    electric = 1 - reflected_te - passed_te
    magnetic, magnetic_te = 1 + reflected_tm - passed_tm, 1 + reflected_te - passed_te
    # Head-on there is no plane of incidence, and the rim's own direction takes over from the one across that plane.
    sideways = cross(normal, direction)
    across = _along(sideways, transmitter, receiver) + _along(scaled(tangent, cosine), transmitter, receiver)
    # As in physical optics, what TM has over TE is an electric current through the wall.
    through = _along(normal, transmitter, receiver) * (1.0 / (dot(sideways, sideways) + 1e-14))
    of_tm = _weighed(through, magnetic - magnetic_te) - _weighed(_as_magnetic(across), magnetic_te)
    wave = _weighed(across, electric * _fringe(electric, cosine, q_receiver))
    wave = wave + _weighed(of_tm, _fringe(magnetic, cosine, q_receiver))
    return bounded(wave * (-0.5 * q_transmitter / (q_receiver + q_mirror + 1e-100)))
