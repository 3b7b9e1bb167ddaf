"""The radar module's beam."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from echoform.contracts import Array


@dataclass(frozen=True)
class Antenna:
    """A Gaussian beam that looks along +y from the rail, and both sends and receives."""

    pol: Literal["HH", "VV"]
    horizontal: float
    """Degrees between the half-power points."""
    vertical: float

    def gain(self, azimuth: Array) -> Array:
        """The factor on an echo's amplitude, there and back, at this angle from +y in radians."""
        return np.asarray(np.exp(-_falloff(self.horizontal) * azimuth**2))

    def height_integral(self, bottom: float, top: float, distance: Array, wavenumber: Array) -> Array:
        """An upright strip's echo over that of a strip of unit height all at `distance`, in metres.

        The integral over z of the beam and of exp(-jk z^2 / distance), the spherical wave's extra phase there and back.
        """
        from scipy.special import erf

        root = np.sqrt(_falloff(self.vertical) / distance**2 + 1j * wavenumber / distance)
        return np.asarray(np.sqrt(np.pi) / (2 * root) * (erf(root * top) - erf(root * bottom)))


def _falloff(beamwidth: float) -> float:
    return float(4 * np.log(2) / np.radians(beamwidth) ** 2)


MODULE = (Antenna("HH", horizontal=45, vertical=38), Antenna("VV", horizontal=38, vertical=45))
"""An InnoSenT IVS-362, and the same module turned on its side."""
