"""Times profiles, statistics and t-SNE against their plain NumPy, SciPy and scikit-learn peers, and then the stages.

    OMP_NUM_THREADS=1 python benchmarks/features.py

Times are the process's CPU seconds, the best of three. The echoes are random: speed does not depend on their values.
"""

import itertools
import tempfile
import time
from pathlib import Path

import numpy as np
import scipy.fft
import scipy.stats
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.manifold import TSNE

from echoform.contracts import Data, Dataset, write
from echoform.contracts.testing import run_stage
from echoform.contracts.units import POLARIZATIONS, SPEED_OF_LIGHT
from echoform.features.bp import Bp
from echoform.features.hrrp import Hrrp, range_profiles
from echoform.features.split import Split
from echoform.features.statistics import Statistics, profile_statistics
from echoform.orchestrator.report.tsne import tsne

RANDOM = np.random.default_rng(0)


def seconds(function, *arguments, **options):
    times = []
    for _ in range(3):
        start = time.process_time()
        function(*arguments, **options)
        times.append(time.process_time() - start)
    return min(times)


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
    ratios = ", ".join(f"{peer / ours:.1f} x {name}" for name, peer in peers.items())
    print(f"{title:46} {1e3 * ours:8.1f} ms   {ratios}")


def time_functions():
    for samples, points in ((100, 256), (10_000, 256), (1_000, 2000)):
        field, frequency = echoes(samples, points)
        size = f"{samples:,} x 4 x {points}"
        cases = {"centred": {}, "offset": {"range_offset": 32}, "offset, 5 dB": {"range_offset": 32, "snr_db": 5}}
        for name, options in cases.items():
            ours, peer = (
                seconds(function, field, frequency, **options) for function in (range_profiles, plain_profiles)
            )
            compare(f"profiles, {name}, {size}", ours, NumPy=peer)
        peers = {"NumPy": seconds(plain_statistics, field, numpy_shape)}
        peers["SciPy"] = seconds(plain_statistics, field, scipy_shape)
        compare(f"statistics, {size}", seconds(profile_statistics, field), **peers)
    points = np.repeat(RANDOM.normal(size=(6, 64)), 60, axis=0) + RANDOM.normal(size=(360, 64))
    compare("t-SNE, 360 x 64", seconds(tsne, points), sklearn=seconds(TSNE(max_iter=300).fit_transform, points))


def time_stages(folder, samples=10_000):
    field, frequency = echoes(samples, 256)
    rows = np.arange(samples)
    columns = {"id": rows.astype(str), "label": (rows % 6).astype(str), "phi": rows % 121 - 60.0}
    arrays = {"field": field, "frequency": frequency, "pol": np.array(POLARIZATIONS)}
    stored = {"echoes": Dataset(write(folder / "echoes", Data("echoes", arrays, columns)))}
    folders = (folder / str(number) for number in itertools.count())

    def run(stage, kinds):
        return run_stage(stage, next(folders), *(Dataset(stored[kind].location) for kind in kinds))

    for title, stage, *kinds in [
        ("hrrp, 5 dB", Hrrp(snr_db=5), "echoes"),
        ("statistics", Statistics(), "profiles"),
        ("split, random", Split(by="random"), "echoes"),
        ("split, sector", Split(), "echoes"),
        ("bp", Bp(), "features", "split"),
    ]:
        print(f"stage {title}, {samples:,} samples, read and written: {seconds(run, stage, kinds):.2f} s")
        stored |= run(stage, kinds)


if __name__ == "__main__":
    time_functions()
    with tempfile.TemporaryDirectory() as scratch:
        time_stages(Path(scratch))
