"""The near-field echo of an upright cylinder, solid metal or a dielectric tube, from the exact series."""

import numpy as np

from echoform.contracts import Array

from .antenna import Antenna
from .objects import Cylinder


def cylinder_echo(cylinder: Cylinder, antenna: Antenna, position: Array, wavenumber: Array) -> Array:
    """(wavenumber, position), in 1/m.

    A line source at distance d from the axis receives sum_n a_n H_n(kd)^2 of its own field. A point source is a sum of
    line sources over vertical wavenumber; by stationary phase that leaves a factor k / 2 and an integral over height.
    """
    distance = np.hypot(cylinder.x - position, cylinder.y)
    coefficient = series_coefficients(cylinder, antenna, wavenumber)
    coefficient[1:] *= 2  # orders n and -n are alike
    outgoing = _hankels(len(coefficient), np.outer(wavenumber, distance))
    in_plane = np.einsum("nk,nkp->kp", coefficient, outgoing**2) * (1 if antenna.pol == "VV" else -1)
    # Metal reflects from its near side; a tube from its near and far sides, on average from its axis.
    reflector = distance - (cylinder.width / 2 if cylinder.wall is None else 0)
    height = antenna.height_integral(cylinder.bottom, cylinder.top, reflector, wavenumber[:, None])
    gain = antenna.gain(np.arctan2(cylinder.x - position, cylinder.y))
    return np.asarray(in_plane * height * gain * wavenumber[:, None] / (2 * reflector))


def series_coefficients(cylinder: Cylinder, antenna: Antenna, wavenumber: Array) -> Array:
    """a_n, (order, wavenumber): the field along the axis (E for VV, H for HH) is J_n(kr) + a_n H_n(kr) outside."""
    outer = wavenumber * cylinder.width / 2
    orders = int(outer.max() + 4 * outer.max() ** (1 / 3) + 4)
    (j, j_slope), (y, y_slope) = _bessels(orders, outer)
    # The field just outside the surface, and its derivative by kr, to within a factor.
    field: Array | float
    slope: Array | float
    if cylinder.wall is None:
        field, slope = (0.0, 1.0) if antenna.pol == "VV" else (1.0, 0.0)
    else:
        index = np.sqrt(cylinder.wall.at(wavenumber))
        contrast = index if antenna.pol == "VV" else 1 / index
        inner = outer - wavenumber * cylinder.wall.thickness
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
