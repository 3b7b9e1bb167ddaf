"""What a low-cost FMCW module on a rail records of a scene.

Leakage, clutter and noise are of about the size found in a published scan by such a radar.
"""

import numpy as np

from echoform.contracts import Array
from echoform.contracts.units import SPEED_OF_LIGHT
from echoform.signal.ranging import delay

from .antenna import Antenna

RANGE_OFFSET = 0.1  # m, the delay inside the module

_GAIN = 0.5  # m: a metal cuboid at 30 cm then gives about 1
_LEAKS = ((0.02, 0.3), (0.13, 0.15))  # (range in m, amplitude): straight into the receiver, and off the housing
_CLUTTER_POINTS = 12


def drifted(random: np.random.Generator, position: Array, frequency: Array) -> tuple[Array, Array]:
    """The positions and frequencies at which one recording is really made."""
    frequency = frequency * (1 + random.normal(0, 2e-4))  # the oscillator has no phase lock
    return position + random.normal(0, 1e-3) + random.normal(0, 1e-4, len(position)), frequency


def mixed(random: np.random.Generator, field: Array, frequency: Array, noise: float) -> Array:
    """The mixer's one real channel, (frequency, position) float32, from the field in 1/m.

    It is Re(gain x field x exp(-2jk RANGE_OFFSET) + the sum of leak x exp(-2jk range)), plus white noise.
    """
    wavenumber = 2 * np.pi * frequency / SPEED_OF_LIGHT
    signal = _GAIN * field * np.exp(-2j * wavenumber * RANGE_OFFSET)[:, None]
    for distance, amplitude in _LEAKS:
        wander = 1 + np.cumsum(random.normal(0, 0.005, field.shape[1]))
        signal += amplitude * np.outer(np.exp(-2j * wavenumber * distance), wander)
    gain = 10 ** (random.normal(0, 0.5) / 20)
    return np.asarray(gain * signal.real + random.normal(0, noise, signal.shape), dtype=np.float32)


def room_echo(random: np.random.Generator, antenna: Antenna, position: Array, frequency: Array) -> Array:
    """Furniture and walls, as points from 1 to 4.5 m away that each return some 30 dB less than a metal cuboid."""
    x, y = random.uniform(-0.7, 1.3, (_CLUTTER_POINTS, 1)), random.uniform(1.0, 4.5, (_CLUTTER_POINTS, 1))
    amplitude = random.rayleigh(0.04, (_CLUTTER_POINTS, 1)) * antenna.gain(np.arctan2(x - position, y))
    echoes = delay(frequency, np.hypot(x - position, y))  # (point, position, frequency)
    echoes *= amplitude.astype(np.float32)[..., None]
    return np.asarray(echoes.sum(axis=0).T, dtype=np.complex128, order="C")
