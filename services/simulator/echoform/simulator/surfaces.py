"""What reflects a wave, other than a perfect conductor: a target's materials, and the sea around it."""

import numpy as np
from pydantic import Field

from echoform.contracts import Array, Parameters
from echoform.contracts.units import SPEED_OF_LIGHT, Metres

from . import fresnel


class Material(Parameters):
    """An opaque dielectric, whose refracted wave is lost. With a thickness, a coating on a perfect conductor."""

    permittivity: float = Field(ge=1)
    """The real part, relative to vacuum."""
    loss_tangent: float = Field(0, ge=0)
    conductivity: float = Field(0, ge=0)
    """In S/m. Its loss adds to the loss tangent's."""
    thickness: Metres | None = Field(None, gt=0)
    """Of the coating."""

    @property
    def is_dispersive(self) -> bool:
        return self.conductivity > 0 or self.thickness is not None

    def reflection(self, frequency: float | Array, cosine: float | Array) -> Array:
        """(TE and TM, ...) as `fresnel` has them, at frequencies in Hz and cosines from the normal that broadcast."""
        lossy = self.permittivity * (1 - 1j * self.loss_tangent)
        permittivity = fresnel.with_conductivity(lossy, self.conductivity, frequency)
        if self.thickness is None:
            return fresnel.reflection(permittivity, cosine)
        return fresnel.coating(permittivity, cosine, self.thickness, 2 * np.pi * frequency / SPEED_OF_LIGHT)


def seawater(frequency: float | Array) -> Array:
    """Relative permittivity at 20 degrees Celsius and 35 g/kg of salt: one Debye relaxation, and ionic conduction."""
    static, optical, relaxation_time, conductivity = 72.5, 4.9, 9.1e-12, 4.79
    relaxing = optical + (static - optical) / (1 + 2j * np.pi * frequency * relaxation_time)
    return fresnel.with_conductivity(relaxing, conductivity, frequency)


class Sea(Parameters):
    """A level sea. It mirrors the wave on its way to the target and back, and has no echo of its own."""

    wave_height: Metres = Field(0, ge=0)
    """The significant wave height, which is four times the surface's standard deviation."""
    waterline: Metres = 0
    """The sea's z. What lies below is cut away."""
    water: Material | None = None
    """Seawater, unless given."""

    def mirror(self, frequency: Array, theta: Array) -> Array:
        """(aspect, H and V, frequency): the wave from the radar's image over the direct wave, at the origin.

        Waves scatter part of it away: exp(-2 (k sigma cos theta)^2) stays coherent, for Gaussian heights.
        """
        cosine, wavenumber = np.cos(np.radians(theta))[:, None], 2 * np.pi * frequency / SPEED_OF_LIGHT
        if self.water is None:
            across, within = fresnel.reflection(seawater(frequency), cosine)
        else:
            across, within = self.water.reflection(frequency, cosine)
        vertical = wavenumber * cosine
        coherent = np.exp(-2 * (vertical * self.wave_height / 4) ** 2 + 2j * vertical * self.waterline)
        # The horizontal part of theta-hat changes sign between a direction and its image.
        return np.stack([across * coherent, -within * coherent], axis=1)
