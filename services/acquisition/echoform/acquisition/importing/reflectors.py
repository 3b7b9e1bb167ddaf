"""Reflectors whose echo is known, to calibrate a measurement against."""

import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from echoform.contracts import Array, InputError, InputPath, Parameters
from echoform.contracts.units import SPEED_OF_LIGHT, Dbsm, Metres

from .files import require

Size = Annotated[Metres, Field(gt=0)]

_MOST_NEAR_LOSS_DB = 4  # beyond this, the level hangs on the exact distance and on the antenna's beam
_RIM_ANGLES = (np.arange(1440) + 0.5) * np.pi / 2880  # a quarter turn


class Reflector(Parameters):
    path: InputPath
    """Its measurement: one sweep for each polarization."""
    sphere: Size | None = None
    """A metal sphere's radius. Its centre is range zero."""
    plate: tuple[Size, Size] | None = None
    """The width and height of a metal plate that faces the radar."""
    trihedral: Size | None = None
    """The length of each fold of a triangular corner reflector. Its apex is range zero."""
    rcs: Dbsm | None = None
    """Any other reflector's RCS, in dBsm."""
    distance: Size | Literal["far"] | None = None
    """From the antennas to its range zero, or `far` for a plane wave."""

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if sum(one is not None for one in (self.sphere, self.plate, self.trihedral, self.rcs)) != 1:
            raise ValueError("give one of sphere, plate, trihedral and rcs")
        if (self.plate or self.trihedral) and self.distance is None:
            raise ValueError("a plate or trihedral is weaker in its near field. Give its distance, or distance: far")
        if self._metres <= (self.sphere or 0):
            raise ValueError("the distance is to the sphere's centre, so it must be more than the radius")
        return self

    @property
    def _metres(self) -> float:
        return self.distance if isinstance(self.distance, float) else math.inf

    def spreading(self, offset: float) -> float:
        """The factor for the echo of a target so many metres beyond it. The received field falls as 1 / R^2."""
        if offset and (self.distance is None or offset <= -self._metres):
            raise InputError("with a range_offset, the reflector needs its distance, and the target must be in front")
        return (1 + offset / self._metres) ** 2

    def echo(self, frequency: Array) -> Array:
        """(frequency,) S in metres as seen from its distance R, in HH and VV. The RCS is 4 pi |S|^2.

        Flat faces give |S| = A / wavelength for an aperture of area A, by physical optics (Knott, Shaeffer and Tuley,
        Radar Cross Section). A sphere of radius a gives its far echo times R / (R - a), by the mirror equation.
        """
        wavelength = SPEED_OF_LIGHT / frequency
        if self.sphere:
            require("scipy")
            far: Array = np.array([_mie(k * self.sphere) / k for k in 2 * np.pi / wavelength])
            return far / (1 - self.sphere / self._metres)
        if self.plate:
            rim = np.minimum(self.plate[0] / np.cos(_RIM_ANGLES), self.plate[1] / np.sin(_RIM_ANGLES)) / 2
            return np.asarray(-1j * math.prod(self.plate) / wavelength * self._near_factor(rim, wavelength))
        if self.trihedral:  # it returns what enters a regular hexagon of area a^2 / sqrt(3)
            rim = self.trihedral / math.sqrt(6) / np.cos(_RIM_ANGLES % (np.pi / 3) - np.pi / 6)
            return np.asarray(1j * self.trihedral**2 / math.sqrt(3) / wavelength * self._near_factor(rim, wavelength))
        return np.full(len(frequency), 10 ** ((self.rcs or 0) / 20) / math.sqrt(4 * np.pi), complex)

    def _near_factor(self, rim: Array, wavelength: Array) -> Array:
        """(frequency,) the mean of exp(-j k rho^2 / R) over an aperture whose `rim` is its radius at each angle.

        That is the Fresnel phase there and back. Along a radius it averages to sinc(u / 2) exp(-j u / 2), where u is
        the phase at the rim.
        """
        half = np.outer(np.pi / wavelength, rim**2 / self._metres)
        factor: Array = np.sinc(half / np.pi) * np.exp(-1j * half) @ rim**2 / (rim**2).sum()
        if np.abs(factor).min() < 10 ** (-_MOST_NEAR_LOSS_DB / 20):
            raise InputError(
                f"at {self._metres:g} m, the reflector loses more than {_MOST_NEAR_LOSS_DB} dB in its near field, "
                "which cannot be corrected reliably. Measure it farther away, or use a sphere"
            )
        return factor


def _mie(size: float) -> complex:
    """k S = -sum of (-1)^n (n + 1/2) / (H_n(ka) H_n'(ka)), for a conducting sphere of `size` ka.

    H_n is the Riccati-Hankel function of outgoing waves. This is the Mie series (Ruck, Radar Cross Section Handbook).
    """
    from scipy.special import hankel2

    n = np.arange(int(size + 4 * size ** (1 / 3)) + 8)
    riccati = np.sqrt(np.pi * size / 2) * hankel2(n + 0.5, size)
    slope = riccati[:-1] - n[1:] / size * riccati[1:]
    return complex(-np.sum((-1.0) ** n[1:] * (n[1:] + 0.5) / (riccati[1:] * slope)))
