"""The sea's own echo: its mean level, its spikes and its Doppler spread."""

import math

import numpy as np
import scipy.sparse

from echoform.contracts import Array
from echoform.contracts.units import SPEED_OF_LIGHT

LOWEST_GRAZING, FREQUENCY = math.radians(0.1), (0.5e9, 35e9)  # where the model of the mean level ends
WAVE_HEIGHT = 0.0, 0.05, 0.3, 0.875, 1.875, 3.25, 5.0
"""By sea state: the significant wave height in metres, at the middle of each step of the Douglas scale."""
_WIND = 1.0, 2.5, 4.5, 6.0, 8.5, 11.0, 14.0  # m/s, by sea state
_NRL = {"HH": (-73.0, 20.78, 7.351, 25.65, 0.0054), "VV": (-50.79, 25.93, 0.7093, 21.58, 0.00211)}
_SPIKINESS = {"HH": 2.09, "VV": 1.39}
_SPIKIEST = 0.1  # the least shape: the formula would give less for cells smaller than it was fitted to
_TAPS = np.arange(-4, 5)


def reflectivity(frequency: float, pol: str, sea_state: int, grazing: Array) -> Array:
    """The mean RCS of a square metre of sea, at grazing angles in radians, for `pol` HH or VV.

    In dB it is c1 + c2 lg sin(a) + (27.5 + c3 a) lg(f) / (1 + 0.95 a) + c4 (1 + S)^(1 / (2 + 0.085 a + 0.033 S))
    + c5 a^2, with a in degrees, f in GHz and the sea state S (Gregers-Hansen and Mital, NRL/MR/5310--12-9346, 2012).
    """
    (c1, c2, c3, c4, c5), angle = _NRL[pol], np.degrees(grazing)
    by_angle = c1 + c2 * np.log10(np.sin(grazing)) + c5 * angle**2
    by_frequency = (27.5 + c3 * angle) * math.log10(frequency / 1e9) / (1 + 0.95 * angle)
    by_sea_state = c4 * (1 + sea_state) ** (1 / (2 + 0.085 * angle + 0.033 * sea_state))
    return np.asarray(10 ** ((by_angle + by_frequency + by_sea_state) / 10))


def k_shape(pol: str, grazing: Array, area: Array) -> Array:
    """The shape of the K distribution in a cell of this many square metres, with no swell. A small one is spiky.

    lg(shape) = 2/3 lg(grazing in degrees) + 5/8 lg(area) - k (Ward, Tough and Watts, Sea Clutter, 2006).
    """
    return np.maximum(np.degrees(grazing) ** (2 / 3) * area ** (5 / 8) * 10 ** -_SPIKINESS[pol], _SPIKIEST)


def doppler_spread(frequency: float, sea_state: int) -> float:
    """A Gaussian spectrum's standard deviation in Hz: 2 s / wavelength, with speeds that spread by s = wind / 10."""
    return 2 * 0.1 * _WIND[sea_state] * frequency / SPEED_OF_LIGHT


def gaussian(random: np.random.Generator, *shape: int) -> Array:
    """Complex white noise of unit power."""
    return random.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0] * np.float32(0.5**0.5)


def draw_clutter(random: np.random.Generator, time: Array, cells: int, shape: float, spread: float) -> Array:
    """(pulse, cell) of unit mean power, at times in seconds.

    It is K-distributed: Gaussian speckle, times the root of a gamma-distributed power that each cell keeps (Ward, Tough
    and Watts, Sea Clutter, 2006).
    """
    # White noise through a Gaussian filter. Only the noise near a pulse is drawn, so the times may be any.
    place = time * (2 * math.sqrt(2) * math.pi * spread)
    nodes = np.rint(place)[:, None] + _TAPS
    weights = np.exp(-((nodes - place[:, None]) ** 2) / 2)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    drawn, columns = np.unique(nodes.ravel(), return_inverse=True)
    smoothing = scipy.sparse.csr_array((weights.ravel(), columns, np.arange(len(time) + 1) * len(_TAPS)))
    return np.asarray(smoothing @ gaussian(random, len(drawn), cells) * np.sqrt(random.gamma(shape, 1 / shape, cells)))
