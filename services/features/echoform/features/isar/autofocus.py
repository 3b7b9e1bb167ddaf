"""Taking out a target's unknown motion along the line of sight, from its echoes (pulse, pol, frequency) alone.

The pulses are evenly spaced in time. Distances are in range cells. The two steps are range alignment by correlation and
phase correction by least entropy (Chen and Martorella, Inverse Synthetic Aperture Radar Imaging, 2014).
"""

from dataclasses import dataclass

import numpy as np
import scipy.fft
import scipy.ndimage

from echoform.contracts import Array
from echoform.signal.ranging import range_transform, taper

_FINER = 4  # samples of an envelope to a range cell
_MEMORY = 32  # pulses: each is first aligned with about so many before it
_FEWEST_CELLS, _MOST_CELLS = 4, 48  # that are focused
_ROUNDS = 25
_SHORTEST, _LONGEST = 32, 4096  # pulses in an image, where the run has so many
_ALIKE, _SMOOTHING = 0.92, 32  # the echo's change is measured at the lag that leaves it so alike, and over so many lags
_LEAST_GAIN = 0.4  # sharpness grows with the interval until the highest parts blur: below this power, that has begun
_TINY = np.float32(1e-30)


@dataclass(frozen=True)
class Focus:
    pulses: slice
    shift: Array
    """(pulse,): how far each echo's envelope is from where it belongs."""
    phase: Array
    """(pulse,): the error that is left in each after that, in radians."""
    sharpness: float
    """One over the share of the Doppler cells that the strong range cells fill."""

    def corrected(self, field: Array) -> Array:
        """The echoes of `pulses`, as if the target turned about a fixed point at range zero."""
        return np.asarray(_moved(field, self.shift) * np.exp(-1j * self.phase).astype(np.complex64)[:, None, None])


def sharpest(field: Array, whole: bool = False) -> Focus:
    """The interval that gives the best image; or the `whole` run.

    Its middle is where the Doppler spread is widest: a ship that rocks turns fastest and most steadily there. Sharpness
    cannot choose the middle, since a target that does not turn gives the sharpest image of all, a line.
    """
    field = field / max(np.abs(field).max(), _TINY)
    envelopes, count = _envelopes(field), len(field)
    rough = _followed(envelopes)
    if whole or count <= _SHORTEST:
        return _focused(field, envelopes, rough, slice(0, count))
    middle, most = _fastest(_strong_cells(_moved(field, rough))), min(count, _LONGEST)
    tried: list[Focus] = []
    for length in np.geomspace(_SHORTEST, most, 2 + int(2 * np.log2(most / _SHORTEST))).round().astype(int).tolist():
        start = min(max(0, middle - length // 2), count - length)
        tried.append(_focused(field, envelopes, rough, slice(start, start + length)))
        if len(tried) > 3 and max(one.sharpness for one in tried[-3:]) < tried[-4].sharpness:
            break
    return max(tried, key=lambda one: one.sharpness / len(one.phase) ** _LEAST_GAIN)


def _focused(field: Array, envelopes: Array, rough: Array, pulses: slice) -> Focus:
    """With the sharpest of three alignments: none, a smooth one, and one for each pulse, as a range gate may jump."""
    field, envelopes, shift = field[pulses], envelopes[pulses], rough[pulses]
    for _ in range(2):
        aligned = envelopes * _ramp(shift, envelopes)
        shift = shift + _lag(aligned, aligned.mean(axis=0))
    place = np.linspace(-1, 1, len(field))
    found = []
    for tried in (0 * place, np.polyval(np.polyfit(place, shift, 2), place), shift):
        found.append((*_least_entropy(_strong_cells(_moved(field, tried))), tried))
    sharpness, phase, shift = max(found, key=lambda one: one[0])
    return Focus(pulses, shift + _middle_range(_moved(field, shift)), phase, sharpness)


def _moved(field: Array, shift: Array) -> Array:
    """With each envelope nearer by its shift, and the phase at the middle of the band as it was."""
    points = field.shape[2]
    turns = np.outer(shift, (np.arange(points) - (points - 1) / 2) / points)
    return np.asarray(field * np.exp(2j * np.pi * turns).astype(np.complex64)[:, None])


def _envelopes(field: Array) -> Array:
    """(pulse, harmonic): the Fourier series of each range profile's magnitude."""
    profiles = scipy.fft.ifft(field * taper("hamming", field.shape[2]).astype(np.float32), _FINER * field.shape[2])
    return np.asarray(scipy.fft.rfft(np.linalg.norm(profiles, axis=1)))


def _ramp(shift: Array, envelopes: Array) -> Array:
    harmonics = envelopes.shape[-1]
    return np.asarray(np.exp(1j * np.pi * _FINER / (harmonics - 1) * np.multiply.outer(shift, np.arange(harmonics))))


def _lag(envelopes: Array, reference: Array) -> Array:
    """(pulse,): where each correlates best with the reference, between the samples too."""
    correlation = scipy.fft.irfft(envelopes * reference.conj())
    peak, length = correlation.argmax(axis=1), correlation.shape[1]
    before, at, after = (correlation[np.arange(len(peak)), (peak + step) % length] for step in (-1, 0, 1))
    lag = peak + (after - before) / np.maximum(2 * (2 * at - before - after), _TINY)
    return np.asarray(((lag + length / 2) % length - length / 2) / _FINER)


def _followed(envelopes: Array) -> Array:
    """(pulse,): each one's shift against the mean of those before it. That follows a profile that slowly changes."""
    shift, reference = np.zeros(len(envelopes)), envelopes[0]
    for n in range(1, len(envelopes)):
        shift[n] = shift[n - 1] + _lag(envelopes[n : n + 1] * _ramp(shift[n - 1], reference), reference)[0]
        reference = reference * (1 - 1 / _MEMORY) + envelopes[n] * _ramp(shift[n], reference)
    return shift


def _strong_cells(field: Array) -> Array:
    """(pulse, cell): the range cells that stand out, all with one power, so that no single flash decides."""
    cells = range_transform(field).reshape(len(field), -1)
    power = np.mean(np.abs(cells) ** 2, axis=0) + _TINY
    count = np.count_nonzero(power > max(3 * np.quantile(power, 0.25), 1e-3 * power.max()))
    kept = np.argsort(-power)[: np.clip(count, _FEWEST_CELLS, _MOST_CELLS)]
    return np.asarray(cells[:, kept] / np.sqrt(power[kept]))


def _middle_range(field: Array) -> float:
    magnitude = np.sqrt(np.mean(np.abs(range_transform(field)) ** 2, axis=(0, 1)))
    above, points = np.maximum(magnitude - np.median(magnitude), 0), len(magnitude)
    return float(np.angle(above @ np.exp(2j * np.pi * (np.arange(points) - points // 2) / points)) * points / 2 / np.pi)


def _fastest(cells: Array) -> int:
    """The pulse round which the echo changes fastest. Noise lowers the likeness at all lags alike, and so cancels."""
    cells = cells / np.sqrt(scipy.ndimage.uniform_filter1d(np.abs(cells) ** 2, _SHORTEST, axis=0) + 1e-6)  # flashes

    def likeness(lag: int) -> Array:
        return np.pad(np.abs(np.vecdot(cells[:-lag], cells[lag:])), (lag // 2, lag - lag // 2), "reflect")

    lag, next_to = 2, likeness(1)
    while lag < len(cells) // 16 and likeness(lag).mean() > _ALIKE * next_to.mean():
        lag *= 2
    width = min(_SMOOTHING * lag, len(cells) // 3)
    apart, next_to = scipy.ndimage.uniform_filter1d([likeness(lag), next_to], width)
    return int(np.argmin(apart / (next_to + _TINY)))


def _least_entropy(cells: Array) -> tuple[float, Array]:
    """The sharpness, and the phase errors (pulse,) that give the image the least entropy. It is centred in Doppler.

    The entropy is -sum(p ln p), with p each pixel's share of the power. The start is the mean phase step between
    pulses. Each round weights the pixels by the logarithm of their power, and turns each pulse to their prediction.
    """
    count = len(cells)
    phase = np.append(0, np.angle(np.vecdot(cells[:-1], cells[1:])).cumsum())
    cells = cells * taper("hamming", count).astype(np.float32)[:, None]
    for _ in range(_ROUNDS):
        image = scipy.fft.fft(cells * np.exp(-1j * phase).astype(np.complex64)[:, None], 2 * count, axis=0)
        power = np.abs(image) ** 2 + _TINY
        predicted = scipy.fft.ifft(image * np.log1p(power / power.mean()), axis=0)[:count]
        phase = np.angle(np.vecdot(predicted, cells))
    share = power / power.sum(axis=0)
    centroid = np.angle(share.sum(axis=1) @ np.exp(1j * np.pi * np.arange(2 * count) / count))
    filled = np.exp(-np.sum(share * np.log(share), axis=0))  # Doppler cells, in each range cell
    return float(2 * count / filled.mean()), phase + centroid * np.arange(count)
