"""The radar module's beam."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from echoform.contracts import Array, Parameters
from echoform.contracts.units import Degrees
from echoform.signal.beam import MODULE_BEAMWIDTH, falloff

Pol = Literal["HH", "VV"]


@dataclass(frozen=True)
class Antenna:
    """A Gaussian beam that looks along +y from the rail, and both transmits and receives."""

    pol: Pol
    horizontal: float
    """Degrees between the half-power points."""
    vertical: float

    @property
    def field_falloff(self) -> tuple[float, float]:
        """One way, the field goes as exp(-falloff angle^2) in azimuth and in elevation."""
        return falloff(self.horizontal) / 2, falloff(self.vertical) / 2

    def gain(self, azimuth: Array) -> Array:
        """The factor on an echo's amplitude, there and back, at this angle from +y in radians."""
        return np.asarray(np.exp(-falloff(self.horizontal) * azimuth**2))

    def height_integral(self, bottom: float, top: float, distance: Array, wavenumber: Array) -> Array:
        """An upright strip's echo over that of a strip of unit height all at `distance`, in metres.

        It is the integral of exp(-a z^2) dz with a = falloff / d^2 + jk / d: the beam, and the spherical wave's extra
        phase there and back in the Fresnel approximation. That is sqrt(pi / 4a) erf(sqrt(a) z) between the ends.
        """
        from scipy.special import erf

        root = np.sqrt(falloff(self.vertical) / distance**2 + 1j * wavenumber / distance)
        return np.asarray(np.sqrt(np.pi) / (2 * root) * (erf(root * top) - erf(root * bottom)))


class Beam(Parameters):
    """Degrees between the half-power points in HH. For VV the module is turned on its side."""

    horizontal: Degrees = Field(MODULE_BEAMWIDTH["HH"], ge=1, le=360)
    vertical: Degrees = Field(MODULE_BEAMWIDTH["VV"], ge=1, le=360)

    def antenna(self, pol: Pol) -> Antenna:
        widths = self.horizontal, self.vertical
        return Antenna(pol, *(widths if pol == "HH" else widths[::-1]))
