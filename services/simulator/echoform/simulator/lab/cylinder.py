"""The near-field echo of an upright cylinder, solid metal or a dielectric tube, from the exact series."""

from typing import NamedTuple

import numpy as np

from echoform.contracts import Array
from echoform.contracts.units import SPEED_OF_LIGHT

from ..interpolation import chebyshev_nodes
from ..surfaces import Material
from .antenna import Antenna

_RINGING = 24  # a tube's echo has died away this many widths behind it


class Cylinder(NamedTuple):
    """Metres: x along the rail, y away from it, z up from the antenna."""

    middle: tuple[float, float]
    width: float
    bottom: float
    top: float
    material: Material | None = None
    """The wall of a tube, or None for metal."""


def cylinder_echo(cylinder: Cylinder, antenna: Antenna, position: Array, frequency: Array) -> Array:
    """The field that returns to an antenna at each position along the rail, as (frequency, position), in 1/m.

    Less the delay to the axis, it is smooth in frequency: a few Chebyshev nodes give the whole sweep.
    """
    wavenumber, (x, y) = 2 * np.pi * frequency / SPEED_OF_LIGHT, cylinder.middle
    extent, path = cylinder.width * (_RINGING if cylinder.material else 1), 2 * np.hypot(x - position, y)
    nodes, weights = chebyshev_nodes(wavenumber, int(np.ptp(wavenumber) * extent) + 6)
    smooth = _by_the_series(cylinder, antenna, position, nodes) * np.exp(1j * np.outer(nodes, path))
    return np.asarray(weights.T @ smooth * np.exp(-1j * np.outer(wavenumber, path)))


def _by_the_series(cylinder: Cylinder, antenna: Antenna, position: Array, wavenumber: Array) -> Array:
    """(wavenumber, position), in 1/m.

    A line source at distance d from the axis receives sum_n a_n H_n(kd)^2 of its own field. A point source is a sum of
    line sources over vertical wavenumber; by stationary phase that leaves a factor k / 2 and an integral over height.
    """
    x, y = cylinder.middle
    distance = np.hypot(x - position, y)
    coefficient = series_coefficients(cylinder, antenna, wavenumber)
    coefficient[1:] *= 2  # orders n and -n are alike
    outgoing = _hankels(len(coefficient), np.outer(wavenumber, distance))
    in_plane = np.einsum("nk,nkp->kp", coefficient, outgoing**2) * (1 if antenna.pol == "VV" else -1)
    # Metal reflects from its near side; a tube from its near and far sides, on average from its axis.
    reflector = distance - (cylinder.width / 2 if cylinder.material is None else 0)
    height = antenna.height_integral(cylinder.bottom, cylinder.top, reflector, wavenumber[:, None])
    gain = antenna.gain(np.arctan2(x - position, y))
    return np.asarray(in_plane * height * gain * wavenumber[:, None] / (2 * reflector))


def series_coefficients(cylinder: Cylinder, antenna: Antenna, wavenumber: Array) -> Array:
    """a_n, (order, wavenumber): the field along the axis (E for VV, H for HH) is J_n(kr) + a_n H_n(kr) outside.

    With the field F and its slope F' at the surface, a_n = (J_n F' - J_n' F) / (H_n' F - H_n F'). For metal F is 0 in
    VV, and F' is 0 in HH. Source: Harrington, Time-Harmonic Electromagnetic Fields.
    """
    outer = wavenumber * cylinder.width / 2
    orders = int(outer.max() + 4 * outer.max() ** (1 / 3) + 4)
    (j, j_slope), (y, y_slope) = _bessels(orders, outer)
    # The field just outside the surface, and its derivative by kr, to within a factor.
    field: Array | float
    slope: Array | float
    if cylinder.material is None:
        field, slope = (0.0, 1.0) if antenna.pol == "VV" else (1.0, 0.0)
    else:
        index = np.sqrt(cylinder.material.permittivity_at(wavenumber * SPEED_OF_LIGHT / (2 * np.pi)))
        contrast = index if antenna.pol == "VV" else 1 / index
        inner = outer - wavenumber * (cylinder.material.wall or 0.0)
        (core, core_slope), _ = _bessels(orders, inner)
        first, second = _bessels(orders, index * inner)
        first_share = core * second[1] - core_slope / contrast * second[0]
        second_share = core_slope / contrast * first[0] - core * first[1]
        first, second = _bessels(orders, index * outer)
        field, slope = first_share * first + second_share * second
        slope = slope * contrast
    return np.asarray((j * slope - j_slope * field) / ((j_slope - 1j * y_slope) * field - (j - 1j * y) * slope))


def _bessels(orders: int, argument: Array) -> Array:
    """((J, Y), (value, derivative), order, argument)."""
    from scipy.special import jv, yv

    order = np.arange(-1, orders + 1)[:, None]
    values = np.stack([jv(order, argument), yv(order, argument)])
    return np.stack([values[:, 1:-1], (values[:, :-2] - values[:, 2:]) / 2], axis=1)


def _hankels(orders: int, argument: Array) -> Array:
    """Outgoing waves of orders 0, 1, ... by upward recurrence, which is stable for them."""
    from scipy.special import hankel2

    waves = [hankel2(0, argument), hankel2(1, argument)]
    for order in range(1, orders - 1):
        waves.append(2 * order / argument * waves[-1] - waves[-2])
    return np.stack(waves)
