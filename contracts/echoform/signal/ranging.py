"""From echoes over frequency to range profiles.

Time goes as exp(+jwt), so a scatterer at range r echoes as exp(-4j pi f r / c). Range grows away from the radar.
"""

import functools
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from echoform.contracts import Array, InputError
from echoform.contracts.units import SPEED_OF_LIGHT

Window = Literal["hamming", "hann", "blackman", "none"]

# A frequency this many steps off its place turns the phase at the window's edge by 2 degrees.
_STEP_TOLERANCE = 0.01


def taper(window: Window, points: int) -> NDArray[np.float64]:
    """(points,) symmetric weights with a mean of 1, so that a scatterer's peak keeps its height."""
    if window == "none":
        return np.ones(points)
    shapes = {"hamming": np.hamming, "hann": np.hanning, "blackman": np.blackman}
    # The shapes that end in zeros lose those ends, or two of the measurements would count for nothing.
    weights = shapes[window](points + 2)[1:-1] if window in ("hann", "blackman") else shapes[window](points)
    return np.asarray(weights / weights.mean(), dtype=np.float64)


def frequency_step(frequency: Array) -> float:
    """The spacing in Hz of evenly spaced, rising frequencies. Others are refused."""
    frequency = np.asarray(frequency, dtype=np.float64)
    if len(frequency) < 2 or frequency[-1] <= frequency[0]:
        raise InputError(f"a range profile needs at least 2 frequencies that rise, found {len(frequency)}")
    even, step = np.linspace(frequency[0], frequency[-1], len(frequency), retstep=True)
    worst = int(np.abs(frequency - even).argmax())
    if abs(frequency[worst] - even[worst]) > _STEP_TOLERANCE * step:
        raise InputError(
            f"a range profile needs evenly spaced frequencies, but these are uneven: number {worst + 1} of "
            f"{len(even)} is {frequency[worst]:.9g} Hz instead of {even[worst]:.9g} Hz. "
            "Give frequency as {center, bandwidth, points}."
        )
    return float(step)


def range_window(frequency: Array) -> float:
    """The distance in metres after which a profile repeats: c / (2 x the step in frequency)."""
    return SPEED_OF_LIGHT / (2 * frequency_step(frequency))


def range_cell(frequency: Array) -> float:
    """The range resolution in metres: the window over the number of frequencies, or about c / (2 x bandwidth)."""
    return range_window(frequency) / len(frequency)


def range_axis(frequency: Array) -> NDArray[np.float64]:
    """(range,) in metres, one cell for each frequency, with zero at cell `points // 2`."""
    return (np.arange(len(frequency), dtype=np.float64) - len(frequency) // 2) * range_cell(frequency)


def range_transform(field: Array, window: Window = "hamming", finer: int = 1) -> Array:
    """Complex profiles (..., range) on `range_axis`, from echoes (..., frequency), in the echoes' precision.

    It is the matched filter of a stepped-frequency radar (Wehner, High-Resolution Radar): at range r, the mean of
    taper x echo x exp(4j pi (f - f0) r / c), where f0 is frequency `points // 2`. So a point at a cell's centre keeps
    its echo at f0. Zero padding gives `finer` values for each cell, and zero range is still at half their number.
    """
    before, after = _ramps(window, field.shape[-1], finer, np.result_type(field.dtype, np.complex64).name)
    profile: Array = field * before
    profile = np.fft.ifft(profile, len(after), out=profile if finer == 1 else None)
    profile *= after
    return profile


@functools.lru_cache(maxsize=8)
def _ramps(window: Window, points: int, finer: int, precision: str) -> tuple[Array, Array]:
    """Factors before and after the inverse FFT. They centre range and frequency, in place of shifting the arrays."""
    length = finer * points
    before = finer * taper(window, points) * np.exp(-2j * np.pi * (np.arange(points) * (length // 2) % length) / length)
    after = np.exp(-2j * np.pi * ((np.arange(length) - length // 2) * (points // 2) % length) / length)
    return before.astype(precision), after.astype(precision)


def delay(frequency: Array, distance: Array) -> NDArray[np.complex64]:
    """(sample, frequency) factors exp(-4j pi f d / c), which move each sample's echo d metres away from the radar."""
    turns = np.multiply.outer(np.asarray(distance, dtype=np.float64), np.asarray(frequency) * (-2 / SPEED_OF_LIGHT))
    # Thousands of whole turns go first, so that single precision is enough for the rest.
    angle = (turns - np.rint(turns)).astype(np.float32) * np.float32(2 * np.pi)
    factor = np.empty(angle.shape, dtype=np.complex64)
    factor.real, factor.imag = np.cos(angle), np.sin(angle)
    return factor
