"""Common materials by name: each one's relative permittivity, and the band where it holds.

docs/targets.md gives the sources.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from echoform.contracts import Array
from echoform.signal.fresnel import with_conductivity

Law = Callable[[Array], Array]
"""From frequencies in Hz to the complex permittivity, whose loss is negative."""


class Named(NamedTuple):
    permittivity: Law
    lowest: float
    """In GHz, and included. Likewise the highest."""
    highest: float


def _building(permittivity: float, conductivity: float, exponent: float) -> Law:
    """ITU-R P.2040, Table 3: eps = permittivity - j sigma / (omega eps0).

    sigma = conductivity (f / 1 GHz)^exponent, in S/m.
    """
    return lambda frequency: with_conductivity(permittivity, conductivity * (frequency / 1e9) ** exponent, frequency)


def _plastic(permittivity: float, loss_tangent: float) -> Law:
    return lambda frequency: np.full(np.shape(frequency), permittivity * (1 - 1j * loss_tangent))


def _glass_epoxy(frequency: Array) -> Array:
    """Djordjevic and others (2001), for FR-4: relaxations spread evenly over the 8 decades from 1e4 to 1e12 rad/s.

    eps = 4.27 + (1.12 / 8) log10((1e12 + j omega) / (1e4 + j omega)).
    """
    j_omega = 2j * np.pi * frequency
    return np.asarray(4.27 + 1.12 / 8 * np.log10((1e12 + j_omega) / (1e4 + j_omega)))


def _fresh_water(frequency: Array) -> Array:
    """Liebe and others (1991): two Debye relaxations, here at 20 degrees Celsius.

    eps = optical + (static - between) / (1 + j f / f1) + (between - optical) / (1 + j f / f2), with f2 = 39.8 f1.
    """
    warmth = 1 - 300 / 293.15
    static, optical = 77.66 - 103.3 * warmth, 3.52 + 7.52 * warmth
    between, ratio = 0.0671 * static, 1j * frequency / (1e9 * (20.2 + 146.4 * warmth + 316 * warmth**2))
    return np.asarray(optical + (static - between) / (1 + ratio) + (between - optical) / (1 + ratio / 39.8))


NAMED: Mapping[str, Named] = {
    "fibreglass": Named(_glass_epoxy, 1, 12),
    "glass": Named(_building(6.31, 0.0036, 1.3394), 0.1, 100),
    "wood": Named(_building(1.99, 0.0047, 1.0718), 0.001, 100),
    "plywood": Named(_building(2.71, 0.33, 0), 1, 40),
    "concrete": Named(_building(5.24, 0.0462, 0.7822), 1, 100),
    "brick": Named(_building(3.91, 0.0238, 0.16), 1, 40),
    "polyethylene": Named(_plastic(2.37, 0.0002), 1, 40),
    "ptfe": Named(_plastic(2.05, 0.0002), 2, 110),
    "polystyrene": Named(_plastic(2.54, 0.0005), 8, 40),
    "acrylic": Named(_plastic(2.61, 0.01), 3, 12),
    "abs": Named(_plastic(2.7, 0.008), 8, 12),
    "polycarbonate": Named(_plastic(2.76, 0.0005), 8, 12),
    "polypropylene": Named(_plastic(2.27, 0.0001), 8, 12),
    "pvc": Named(_plastic(2.71, 0.006), 8, 12),
    "water": Named(_fresh_water, 1, 1000),
}
