"""Inverse synthetic aperture (ISAR) images of echoes over frequency and a short cut.

A point at r echoes as exp(4j pi f look . r / c). `look` points to the radar; for a bistatic echo it is the mean of the
unit vectors to transmitter and receiver. So the image at r is the weighted mean of echo x exp(-4j pi f look . r / c)
(Ozdemir, Inverse Synthetic Aperture Radar Imaging). Each echo has its own wave vector, so the corners do not blur.
"""

import math
from dataclasses import dataclass

import numpy as np
import scipy.fft
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from echoform.contracts import Array, InputError
from echoform.contracts.units import SPEED_OF_LIGHT

from .ranging import Window, delay, range_window, taper

_PIXELS_PER_CELL = 2
_TAPS, _SHARPNESS, _OVERSAMPLING = 5, 11.5, 2  # of the gridding: errors stay 70 dB below the image's peak


@dataclass(frozen=True)
class IsarImage:
    image: NDArray[np.complex64]
    """(pol, range, cross_range) in metres. A point scatterer's peak is its echo, so 4 pi |image|^2 is its RCS."""
    range: NDArray[np.float64]
    """In metres from the centre, along the first of `image_axes`."""
    cross_range: NDArray[np.float64]
    """In metres from the centre, along the second."""


def image_axes(look: Array) -> NDArray[np.float64]:
    """(2, 3) unit vectors for a cut of (aspect, 3): away from the radar, and the way that the radar moves."""
    across = look[-1] - look[0]
    away = -(look[(len(look) - 1) // 2] + look[len(look) // 2])
    across = across - away * (across @ away) / (away @ away)
    if np.linalg.norm(across) < 1e-12:
        raise InputError("an ISAR image needs a line of sight that turns, and it ends where it starts")
    return np.array([away / np.linalg.norm(away), across / np.linalg.norm(across)])


def widest_step(frequency: float, width: float) -> float:
    """wavelength / (2 width): the turn in radians between aspects at which a target this wide wraps round."""
    return SPEED_OF_LIGHT / (2 * frequency * width)


def isar_image(
    field: Array,
    frequency: Array,
    look: Array,
    *,
    center: ArrayLike = (0.0, 0.0, 0.0),
    size: tuple[float, float] = (math.inf, math.inf),
    window: Window = "hamming",
    shape: tuple[int, int] | None = None,
) -> IsarImage:
    """The matched filter's image of echoes (aspect, pol, frequency), with `look` (aspect, 3) in the cut's order.

    It is centred on the point `center` and covers `size` metres in range and across, but never more than the steps
    in frequency and aspect leave unambiguous. `shape` gives it more pixels than `image_shape` does, in odd numbers.
    """
    if field.ndim != 3 or look.shape != (len(field), 3) or field.shape[2] != len(frequency):
        raise InputError(f"expected echoes ({len(look)}, pol, {len(frequency)}) and looks (aspect, 3): {field.shape}")
    across = -look @ image_axes(look)[1]
    waves = _waves(frequency, look, size)
    # Uneven aspects count by the share of the aperture that each stands for.
    by_aspect = np.interp(across, np.linspace(across[-1], across[0], len(look)), taper(window, len(look)))
    by_aspect *= np.gradient(across)
    weight = np.outer(by_aspect / by_aspect.sum(), taper(window, len(frequency)) / len(frequency))
    weight = weight.astype(np.float32) * delay(frequency, look @ np.asarray(center, dtype=np.float64))
    rows, columns = (_Gridding(*axis, pixels) for axis, pixels in zip(waves, shape or (None, None), strict=True))
    values = np.empty((len(look), len(frequency), field.shape[1]), dtype=np.complex64)
    np.multiply(field.transpose(0, 2, 1), weight[:, :, None], out=values)
    grid = _spread(values.reshape(-1, field.shape[1]), rows, columns)
    image = rows.transform(columns.transform(grid.transpose(2, 0, 1), axis=2), axis=1)
    return IsarImage(image, rows.places, columns.places)


def square_image(
    field: Array, frequency: Array, look: Array, center: ArrayLike, window: Window, pixels: int, pixel: float
) -> IsarImage:
    """As `isar_image`, on `pixels` by `pixels` of `pixel` metres. What is ambiguous is left at zero."""
    places = (np.arange(pixels, dtype=np.float64) - pixels // 2) * pixel
    waves = _waves(frequency, look, (math.inf, math.inf))
    halves = [max(1, min(pixels // 2, int(extent / pixel / 2))) for _, extent in waves]
    # The transform needs two pixels to a cell, so it makes several for each that is kept.
    strides = [math.ceil(_PIXELS_PER_CELL * pixel * float(np.ptp(wave))) for wave, _ in waves]
    size = 2 * halves[0] * pixel, 2 * halves[1] * pixel
    shape = 2 * halves[0] * strides[0] + 1, 2 * halves[1] * strides[1] + 1
    fine = isar_image(field, frequency, look, center=center, size=size, window=window, shape=shape).image
    margins = [(0, 0), *((pixels // 2 - half,) * 2 for half in halves)]
    return IsarImage(np.pad(fine[:, :: strides[0], :: strides[1]], margins)[:, :pixels, :pixels], places, places)


def image_shape(frequency: Array, look: Array, size: tuple[float, float]) -> list[int]:
    """The fewest rows and columns of the image that `isar_image` makes of these."""
    return [_pixels(*axis) for axis in _waves(frequency, look, size)]


def _waves(frequency: Array, look: Array, size: tuple[float, float]) -> list[tuple[Array, float]]:
    """In range and across: each echo's turns per metre, and the image's extent."""
    turns = 2 * np.asarray(frequency, dtype=np.float64) / SPEED_OF_LIGHT
    along, across = -image_axes(look) @ look.T
    if not (np.diff(across) < 0).all():
        raise InputError("an ISAR image needs aspects that move one way, through less than half a turn")
    return [
        (np.outer(along, turns).ravel(), min(size[0], range_window(frequency) / along.max())),
        (np.outer(across, turns).ravel(), min(size[1], 1 / (turns[-1] * -np.diff(across).min()))),
    ]


def _pixels(wave: Array, extent: float) -> int:
    return 2 * math.ceil(extent * float(np.ptp(wave)) * _PIXELS_PER_CELL / 2) + 1


class _Gridding:
    """One axis of a non-uniform FFT (Barnett, Magland and af Klinteberg, 2019): sums of exp(2j pi wave x).

    FINUFFT is faster only on small images, and in single precision it refuses large ones at this accuracy.
    """

    def __init__(self, wave: Array, extent: float, pixels: int | None) -> None:
        half = (pixels or _pixels(wave, extent)) // 2
        pixel = extent / (2 * half)
        self._pixels = np.arange(-half, half + 1)
        self.places: Array = self._pixels * pixel
        self._length = scipy.fft.next_fast_len(_OVERSAMPLING * len(self._pixels), real=True)
        place = (wave - wave.min()) * pixel * self._length + _TAPS / 2
        self.first = np.ceil(place - _TAPS / 2).astype(np.int32)
        self.weight = _kernel((self.first - place).astype(np.float32) + np.arange(_TAPS, dtype=np.float32)[:, None])
        self.cells = int(self.first.max()) + _TAPS
        offsets = (np.arange(8 * _TAPS) + 0.5) / 8 - _TAPS / 2
        response = np.cos(2 * np.pi / self._length * np.outer(self._pixels, offsets)) @ _kernel(offsets) / 8
        carrier = np.exp(2j * np.pi * self._pixels * (wave.min() * pixel - _TAPS / 2 / self._length))
        self._correction = (self._length * carrier / response).astype(np.complex64)

    def transform(self, grid: Array, axis: int) -> NDArray[np.complex64]:
        """Cells to pixels along one axis of three."""
        pixels = scipy.fft.ifft(grid, self._length, axis).take(self._pixels, axis, mode="wrap")
        pixels *= self._correction[:, None] if axis == 1 else self._correction
        return np.asarray(pixels)


def _spread(values: Array, rows: _Gridding, columns: _Gridding) -> Array:
    """(row, column, pol) from (echo, pol), each echo shared out among the cells around its wave vector."""
    cells = (rows.first * columns.cells + columns.first)[:, None] + np.arange(_TAPS, dtype=np.int32)
    starts = np.arange(len(values) + 1, dtype=np.int32) * _TAPS
    size = (rows.cells - _TAPS + 1) * columns.cells
    along_a_row = scipy.sparse.csc_array((columns.weight.T.ravel(), cells.ravel(), starts), (size, len(values)))
    grid = np.zeros((rows.cells * columns.cells, 2 * values.shape[1]), dtype=np.float32)
    for tap, weight in enumerate(rows.weight):
        grid[tap * columns.cells :][:size] += along_a_row @ (values.view(np.float32) * weight[:, None])
    return grid.view(np.complex64).reshape(rows.cells, columns.cells, -1)


def _kernel(offset: Array) -> Array:
    return np.asarray(np.exp(_SHARPNESS * (np.sqrt(np.maximum(0, 1 - (offset * (2 / _TAPS)) ** 2)) - 1)))
