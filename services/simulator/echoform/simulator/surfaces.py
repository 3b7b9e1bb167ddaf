"""What reflects a wave, other than a perfect conductor: a target's materials, and the sea around it."""

from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from echoform.contracts import Array, InputError, Parameters
from echoform.contracts.errors import suggest
from echoform.contracts.units import SPEED_OF_LIGHT, Metres
from echoform.signal import fresnel

from .named_materials import NAMED


def _known(given: str) -> str:
    if (name := given.strip().lower().replace("fiber", "fibre")) not in NAMED:
        raise InputError(f"unknown material '{given}'. {suggest(name, NAMED)}")
    return name


class Material(Parameters):
    """A dielectric: a `wall` that lets waves through, a coating of some `thickness` on metal, or an opaque solid."""

    name: Annotated[str, AfterValidator(_known)] | None = None
    """In place of the numbers: such as `fibreglass`, `glass`, `wood`, `polyethylene` or `water`."""
    permittivity: float | None = Field(None, ge=1)
    """The real part, relative to vacuum."""
    loss_tangent: float = Field(0, ge=0)
    conductivity: float = Field(0, ge=0)
    """In S/m. Its loss adds to the loss tangent's."""
    thickness: Metres | None = Field(None, gt=0)
    """Of the coating."""
    wall: Metres | None = Field(None, gt=0)
    """The thickness of a free-standing wall. Each facet is its middle."""

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if self.name and (self.permittivity or self.loss_tangent or self.conductivity):
            raise InputError(f"{self.name} has its own permittivity and loss: give a name or the numbers, not both")
        if not (self.name or self.permittivity):
            raise InputError("give the material's permittivity, or its name")
        if self.wall and self.thickness:
            raise InputError("give wall for a free-standing wall, or thickness for a coating on metal, but not both")
        return self

    @property
    def is_dispersive(self) -> bool:
        return bool(self.name or self.conductivity or self.thickness or self.wall)

    def attenuation(self, frequency: float) -> float:
        """Of the field of a wave in it, in nepers per metre: k |Im sqrt(permittivity)|."""
        return float(2 * np.pi * frequency / SPEED_OF_LIGHT * abs(np.sqrt(self.permittivity_at(frequency)).imag))

    def reflection(self, frequency: float | Array, cosine: float | Array) -> Array:
        """(TE and TM, ...) as `fresnel` has them, at frequencies in Hz and cosines from the normal that broadcast."""
        permittivity, wavenumber = self.permittivity_at(frequency), 2 * np.pi * frequency / SPEED_OF_LIGHT
        if self.wall:
            at_the_face = fresnel.slab(permittivity, cosine, self.wall, wavenumber)[0]
            return np.asarray(at_the_face * np.exp(1j * wavenumber * self.wall * cosine))
        if self.thickness:
            return fresnel.coating(permittivity, cosine, self.thickness, wavenumber)
        return fresnel.reflection(permittivity, cosine)

    def transmission(self, frequency: float | Array, cosine: float | Array) -> Array:
        """Like `reflection`, over the wave that would be there with no wall. It is zero unless this is a wall."""
        wavenumber = 2 * np.pi * frequency / SPEED_OF_LIGHT
        return fresnel.slab(self.permittivity_at(frequency), cosine, self.wall or 0.0, wavenumber)[1] * bool(self.wall)

    def permittivity_at(self, frequency: float | Array) -> Array:
        """Complex and relative, at frequencies in Hz. A named material is refused outside its band."""
        if self.name:
            law, lowest, highest = NAMED[self.name]
            gigahertz = np.round(np.asarray(frequency) / 1e9, 9)
            if len(outside := gigahertz[(gigahertz < lowest) | (gigahertz > highest)]):
                raise InputError(
                    f"the figures for {self.name} hold from {lowest:g} to {highest:g} GHz, not at {outside[-1]:g} GHz. "
                    "Give its permittivity and loss_tangent there, in place of its name."
                )
            return law(np.asarray(frequency))
        assert self.permittivity is not None
        return fresnel.with_conductivity(self.permittivity * (1 - 1j * self.loss_tangent), self.conductivity, frequency)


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

        It is the Fresnel coefficient times exp(-2 (k sigma cos theta)^2), the share that stays coherent over waves with
        Gaussian heights of deviation sigma (Ament, Proc. IRE 41, 142, 1953).
        """
        cosine, wavenumber = np.cos(np.radians(theta))[:, None], 2 * np.pi * frequency / SPEED_OF_LIGHT
        if self.water is None:
            across, within = fresnel.reflection(fresnel.seawater(frequency), cosine)
        else:
            across, within = self.water.reflection(frequency, cosine)
        vertical = wavenumber * cosine
        coherent = np.exp(-2 * (vertical * self.wave_height / 4) ** 2 + 2j * vertical * self.waterline)
        # The horizontal part of theta-hat changes sign between a direction and its image.
        return np.stack([across * coherent, -within * coherent], axis=1)
