"""A finished scan, focused for the page: as far as its echoes reach, and on a scale that leaves noise pale."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from echoform.contracts import Array, Data
from echoform.contracts.units import SPEED_OF_LIGHT
from echoform.signal.beam import MODULE_BEAMWIDTH, falloff
from echoform.signal.rail import Removal, alias_sine, range_envelopes, widest_sine, without_background
from echoform.signal.ranging import delay, range_cell, taper

from .messages import Image

_NEAREST, _LEAST_REACH = 0.1, 1.0  # m
_LEAST_ROWS, _MOST_COLUMNS = 91, 400
_MOST_CELLS, _BINS_IN_A_CELL = 128, 8  # of range
_DEPTH_DB, _STRONG_DB = 30, 6  # below the peak: what is drawn, and what may widen the image
_CLEAR_DB = 13  # above the noise's mean power, which noise alone reaches in one pixel of 10^8
_OBJECT = 0.03  # m: an echo is taken to come from anywhere so near its pixel
_ASIDE = 0.4  # the tangent of the angle within which echoes are looked for beyond the rail's ends


@dataclass(frozen=True)
class _Picture:
    x: Array
    y: Array
    """Evenly spaced, in metres from the first position."""
    volts: Array
    """(y, x) magnitudes."""

    def at(self, x: Array, y: Array) -> Array:
        """The nearest pixels, and zero outside."""
        row, column = (np.rint((at - axis[0]) / (axis[1] - axis[0])) for at, axis in ((y, self.y), (x, self.x)))
        inside = (row >= 0) & (row < len(self.y)) & (column >= 0) & (column < len(self.x))
        return np.asarray(self.volts[(row * inside).astype(int), (column * inside).astype(int)] * inside)

    def widened(self, metres: float) -> "_Picture":
        """Each pixel is the strongest within so far along the rail."""
        pixels = math.ceil(metres / (self.x[1] - self.x[0]))
        padded = np.pad(self.volts, ((0, 0), (pixels, pixels)))
        return replace(self, volts=sliding_window_view(padded, 2 * pixels + 1, axis=1).max(axis=2))


def image_of(scan: Data, empty: Array | None, pol: str) -> Image:
    """From a campaign's scan, and the (pol, sweep, position) signal of the empty scene."""
    removal: Removal = "measured"
    if empty is None:
        removal = "mean" if len(scan["position"]) > 1 else "none"
    echoes = without_background(scan["signal"][0], removal, empty)[scan["pol"].tolist().index(pol)]
    reach, noise = _reach_and_noise(echoes, scan)
    start, length = scan["rail_start"][0], max(scan["position"][-1], 0.01)
    wide = _focused(echoes, scan, -_ASIDE * reach, length + _ASIDE * reach, reach).widened(_OBJECT)
    least = max(wide.volts.max() * 10 ** (-_STRONG_DB / 20), noise * 10 ** (_CLEAR_DB / 20))
    strong = wide.x[wide.volts.max(axis=0) > least]
    first, last = strong.min(initial=0), strong.max(initial=length)
    picture = _focused(echoes, scan, first, last, reach, (wide, pol))
    decibels, noise_db = (20 * np.log10(np.maximum(volts, 1e-9)) for volts in (picture.volts, noise))
    low = round(max(float(decibels.max()) - _DEPTH_DB, float(noise_db)))
    return Image(
        x=(start + first, start + last),
        y=(_NEAREST, reach),
        decibels=decibels.round().astype(int).tolist(),
        scale=(low, low + _DEPTH_DB),
        has_echoes=decibels.max() > noise_db + _CLEAR_DB,
        has_ghosts=alias_sine(scan["frequency"], scan["position"]) < 2,
        background=removal,
    )


def _reach_and_noise(echoes: Array, scan: Data) -> tuple[float, float]:
    """The metres that hold all echoes worth drawing, and the rms volts of the noise in an image.

    Most range cells hold only noise, so their median is its power.
    """
    points, positions = echoes.shape
    halves = 1 if np.iscomplexobj(echoes) else 2  # one real channel has half of its amplitude at negative ranges
    profiles = np.fft.ifft(echoes.T * taper("hann", points))[:, : points // halves] * halves / positions
    power = (np.abs(profiles) ** 2).sum(axis=0)
    noise, power = float(np.median(power)), power[:_MOST_CELLS]
    by_chance = noise * (1 + 6 / math.sqrt(positions) + 12 / positions)
    farthest = np.flatnonzero(power > max(by_chance, power.max() * 10 ** (-_DEPTH_DB / 10))).max(initial=0)
    cell = range_cell(scan["frequency"])
    return max(_LEAST_REACH, min(farthest + 1, len(power)) * cell - scan.attributes["range_offset"]), math.sqrt(noise)


def _focused(
    echoes: Array, scan: Data, first: float, last: float, reach: float, sources: tuple[_Picture, str] | None = None
) -> _Picture:
    """From (sweep, position) echoes, as the `backproject` stage gives it, but with no numba.

    `sources` is an earlier picture and its polarization. With it, the ghosts of what it shows are faded.
    """
    frequency, position, offset = scan["frequency"], scan["position"], scan.attributes["range_offset"]
    carrier, cell = (frequency[0] + frequency[-1]) / 2, range_cell(frequency)
    x = np.linspace(first, last, min(_MOST_COLUMNS, round((last - first) * 4 * frequency[-1] / SPEED_OF_LIGHT) + 2))
    y = np.linspace(_NEAREST, reach, max(_LEAST_ROWS, round(3 * reach / cell)))[:, None]
    ranges = np.arange(_NEAREST, np.hypot(last - first, reach) + cell, cell / _BINS_IN_A_CELL)
    envelopes = range_envelopes(echoes, frequency, ranges, offset, "hann")
    widest = widest_sine(alias := alias_sine(frequency, position))
    image = np.zeros((len(y), len(x)), np.complex64)
    for place, envelope in zip(position, envelopes, strict=True):
        distance = np.hypot(x - place, y)
        sine = (x - place) / distance
        fade = ((widest - np.abs(sine)) / (0.4 * widest)).clip(0, 1)
        weight = fade**2 * (3 - 2 * fade)
        if sources and alias < 2:
            weight *= _own_share(*sources, place, distance, sine, alias)
        image += weight * np.interp(distance, ranges, envelope) * delay(carrier, -distance)
    return _Picture(x, y[:, 0], np.abs(image))


def _own_share(seen: _Picture, pol: str, place: float, distance: Array, sine: Array, alias: float) -> Array:
    """Of the echo at one place on the rail, the share that comes from each pixel and not from one of its aliases.

    Each source counts by its power in the earlier picture, times the beam's gain toward it.
    """
    angles = (np.arcsin((sine + shift).clip(-1, 1)) for shift in (0, -alias, alias))
    places = ((place + distance * np.sin(x), distance * np.cos(x), x) for x in angles)
    beam = falloff(MODULE_BEAMWIDTH[pol])
    own, *others = ((seen.at(x, y) * np.exp(-beam * angle**2)) ** 2 for x, y, angle in places)
    return np.asarray((own + 1e-30) / (own + sum(others) + 1e-30))
