"""Plane waves at flat dielectric surfaces.

Time goes as exp(+jwt), so a lossy medium's relative permittivity has a negative imaginary part. Coefficients are ratios
of the electric field along the surface: a conductor reflects -1 in both polarizations. Each result's first axis is
(TE, TM), for a field across and within the plane of incidence; the others are those of the broadcast arguments.
"""

import numpy as np

from echoform.contracts import Array

_VACUUM_PERMITTIVITY = 8.854_187_8e-12  # F/m


def with_conductivity(permittivity: complex | Array, conductivity: float | Array, frequency: float | Array) -> Array:
    """permittivity - j conductivity / (2 pi f e0): with the loss of a conductivity in S/m, at frequencies in Hz."""
    return np.asarray(permittivity - 1j * conductivity / (2 * np.pi * frequency * _VACUUM_PERMITTIVITY))


def seawater(frequency: float | Array) -> Array:
    """Relative permittivity at 20 degrees Celsius and 35 g/kg of salt: one Debye relaxation, and ionic conduction.

    It is optical + (static - optical) / (1 + 2j pi f tau) - j conductivity / (2 pi f e0), the form of Klein and Swift
    (IEEE Transactions on Antennas and Propagation 25, 1977).
    """
    static, optical, relaxation_time, conductivity = 72.5, 4.9, 9.1e-12, 4.79
    relaxing = optical + (static - optical) / (1 + 2j * np.pi * frequency * relaxation_time)
    return with_conductivity(relaxing, conductivity, frequency)


def reflection(permittivity: complex | Array, cosine: float | Array) -> Array:
    """The reflection from a half-space, for a wave from vacuum at this cosine of the angle from the normal.

    With n = sqrt(permittivity - sin^2), Fresnel's coefficients are (cos - n) / (cos + n) for TE, and
    (n - permittivity cos) / (n + permittivity cos) for TM (Balanis, Advanced Engineering Electromagnetics).
    """
    normal = _normal_index(permittivity, cosine)
    return np.stack(
        [(cosine - normal) / (cosine + normal), (normal - permittivity * cosine) / (normal + permittivity * cosine)]
    )


def slab(
    permittivity: complex | Array, cosine: float | Array, thickness: float, wavenumber: float | Array
) -> tuple[Array, Array]:
    """Reflection and transmission of a wall in vacuum, with all its internal bounces. Metres and radians per metre.

    With r the half-space's reflection and p = exp(-jk thickness sqrt(permittivity - sin^2)) one crossing, the bounces
    sum to r (1 - p^2) / (1 - r^2 p^2) and p (1 - r^2) / (1 - r^2 p^2) (Airy's formulas; Born and Wolf, Principles of
    Optics). Reflection is referred to the lit face, and transmission to the wave that would be there with no wall.
    """
    permittivity, cosine, wavenumber = np.broadcast_arrays(permittivity, cosine, wavenumber)
    surface = reflection(permittivity, cosine)
    crossing = np.exp(-1j * wavenumber * thickness * _normal_index(permittivity, cosine))
    bounces = 1 / (1 - (surface * crossing) ** 2)
    through = crossing * np.exp(1j * wavenumber * thickness * cosine)
    return surface * (1 - crossing**2) * bounces, through * (1 - surface**2) * bounces


def coating(permittivity: complex | Array, cosine: float | Array, thickness: float, wavenumber: float | Array) -> Array:
    """The reflection from a layer on a perfect conductor: (r - p^2) / (1 - r p^2), with r and p as in `slab`."""
    permittivity, cosine, wavenumber = np.broadcast_arrays(permittivity, cosine, wavenumber)
    surface = reflection(permittivity, cosine)
    there_and_back = np.exp(-2j * wavenumber * thickness * _normal_index(permittivity, cosine))
    return np.asarray((surface - there_and_back) / (1 - surface * there_and_back))


def _normal_index(permittivity: complex | Array, cosine: float | Array) -> Array:
    """The wavenumber along the normal inside the medium, over the vacuum's: the root that does not grow."""
    root = np.sqrt(permittivity - 1 + np.square(cosine) + 0j)
    return np.where(root.imag > 0, -root, root)
