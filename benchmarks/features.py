"""Times range profiles and statistics against plain NumPy and SciPy.

    OMP_NUM_THREADS=1 python benchmarks/features.py

Times are CPU seconds, the best of five. The data is random: speed does not depend on its values.
"""

from functools import partial

import numpy as np
import scipy.fft
import scipy.stats
from measuring import timed
from numpy.lib.stride_tricks import sliding_window_view

from echoform.contracts.units import SPEED_OF_LIGHT
from echoform.features.hrrp import range_profiles
from echoform.features.statistics import profile_statistics

RANDOM = np.random.default_rng(0)


def echoes(samples, points):
    field = RANDOM.standard_normal((samples, 4, 2 * points), dtype=np.float32).view(np.complex64)
    return field, np.linspace(17.925e9, 18.075e9, points)


def plain_profiles(field, frequency, snr_db=None, range_offset=0):
    """Vectorised and in single precision, with one random stream for all samples."""
    if range_offset:
        offset = RANDOM.uniform(-range_offset, range_offset, (len(field), 1, 1))
        field = field * np.exp(-4j * np.pi / SPEED_OF_LIGHT * offset * frequency).astype(np.complex64)
    if snr_db is not None:
        power = np.mean(np.abs(field) ** 2, axis=(1, 2), keepdims=True) / 10 ** (snr_db / 10)
        real, imaginary = RANDOM.standard_normal((2, *field.shape), dtype=np.float32)
        field = field + np.sqrt(power / 2) * (real + 1j * imaginary)
    profile = scipy.fft.fftshift(scipy.fft.ifft(field * np.hamming(len(frequency)).astype(np.float32)), axes=-1)
    return profile / np.abs(profile).max(axis=(1, 2), keepdims=True)


def scipy_shape(x, mean, deviation):
    return scipy.stats.skew(x, axis=-1), scipy.stats.kurtosis(x, axis=-1)


def numpy_shape(x, mean, deviation):
    z = (x - mean[..., None]) / deviation[..., None]
    squares = z * z
    return (squares * z).mean(axis=-1), (squares * squares).mean(axis=-1) - 3


def plain_statistics(profile, shape):
    def nine(x):
        mean, least, most, deviation = x.mean(-1), x.min(-1), x.max(-1), x.std(-1, ddof=1)
        simple = [mean, least, most, most - least, deviation, deviation / mean, 1 - 1 / (1 + deviation**2)]
        return np.stack([*simple, *shape(x, mean, deviation)], axis=-1)

    magnitude, width = np.abs(profile), profile.shape[-1] // 16
    windows = sliding_window_view(magnitude, width, axis=-1)[..., :: width // 2, :]
    return np.concatenate([nine(magnitude[..., None, :]), nine(windows)], axis=-2)


def compare(title, ours, **peers):
    """Each is a function of no arguments. They take turns, so that a busy spell slows them alike."""
    functions = [ours, *peers.values()]
    own, *others = np.min([[timed(one)[1] for one in functions] for _ in range(5)], 0)
    ratios = ", ".join(f"{other / own:.1f} x {name}" for name, other in zip(peers, others, strict=True))
    print(f"{title:46} {1e3 * own:8.1f} ms   {ratios}")


def main():
    for samples, points in ((100, 256), (10_000, 256), (1_000, 2000)):
        field, frequency = echoes(samples, points)
        size = f"{samples:,} x 4 x {points}"
        cases = {"centred": {}, "offset": {"range_offset": 32}, "offset, 5 dB": {"range_offset": 32, "snr_db": 5}}
        for name, options in cases.items():
            ours, peer = (partial(one, field, frequency, **options) for one in (range_profiles, plain_profiles))
            compare(f"profiles, {name}, {size}", ours, NumPy=peer)
        plain, with_scipy = (partial(plain_statistics, field, shape) for shape in (numpy_shape, scipy_shape))
        compare(f"statistics, {size}", partial(profile_statistics, field), NumPy=plain, SciPy=with_scipy)


if __name__ == "__main__":
    main()
