"""The Gaussian beam of a rail radar's module, which the simulator and the emulated rig share."""

import math

MODULE_BEAMWIDTH = {"HH": 45.0, "VV": 38.0}
"""Degrees along the rail between the half-power points of an InnoSenT IVS-362. For VV it is turned on its side."""


def falloff(beamwidth: float) -> float:
    """For a beamwidth B in degrees. An echo's amplitude, there and back, goes as exp(-falloff angle^2) in radians.

    That is the one-way power pattern of a Gaussian beam, exp(-4 ln 2 (angle / B)^2), which is one half at B / 2.
    """
    return 4 * math.log(2) / math.radians(beamwidth) ** 2
