"""Times backprojection against a vectorised NumPy one, and checks that both give the same image.

    OMP_NUM_THREADS=1 python benchmarks/backproject.py

Times are the process's CPU seconds, the best of three, with both sides in turn. The kernel is compiled beforehand.
"""

import numpy as np
import scipy.fft
from measuring import timed

from echoform.contracts.units import SPEED_OF_LIGHT
from echoform.features.backproject import backproject

# (name, scans, sweep points, band in GHz, I/Q, positions, step in m, pixel in m, farthest y in m)
CASES = [
    ("one piece", 1, 1024, (23.35, 24.65), False, 20, 0.01, 0.003, 0.6),
    ("one measured scan", 1, 1024, (23.35, 24.65), False, 150, 0.005, 0.002, 1.0),
    ("the same, odd pixel", 1, 1024, (23.35, 24.65), False, 150, 0.005, 0.002001, 1.0),
    ("20 lab scans", 20, 1024, (23.35, 24.65), False, 60, 0.01, 0.003, 1.0),
    ("the same, odd pixel", 20, 1024, (23.35, 24.65), False, 60, 0.01, 0.00301, 1.0),
    ("network analyser", 1, 401, (8, 12), True, 200, 0.01, 0.004, 3.0),
]


def with_numpy(signal, frequency, position, x, y, padding=16):
    """A padded FFT, then for each position all pixels of all scans at once, in single precision."""
    points, middle = len(frequency), len(frequency) // 2
    weight = np.hanning(points + 2)[1:-1]
    weight *= padding * points * (1 if np.iscomplexobj(signal) else 2) / (weight.sum() * len(position))
    bins_per_metre = np.float32(2 * padding * points * (frequency[1] - frequency[0]) / SPEED_OF_LIGHT)
    needed = int(np.hypot(position[-1], y[-1]) * bins_per_metre) + 2
    profiles = scipy.fft.ifft(signal.swapaxes(1, 2) * np.float32(weight), padding * points)[..., :needed]
    profiles = profiles * np.exp(-2j * np.pi * middle * np.arange(needed) / (padding * points)).astype(np.complex64)
    x, y, image = np.float32(x), np.float32(y), np.zeros((len(signal), len(y), len(x)), np.complex64)
    for profile, here in zip(profiles.swapaxes(0, 1), np.float32(position), strict=True):
        distance = np.sqrt((x - here) ** 2 + y[:, None] ** 2)
        place = distance * bins_per_metre
        whole = np.floor(place)
        index = whole.astype(np.intp)
        angle = distance * np.float32(4 * np.pi * frequency[middle] / SPEED_OF_LIGHT)
        envelope = profile.take(index, axis=1) + np.diff(profile).take(index, axis=1) * (place - whole)
        image += envelope * (np.cos(angle) + 1j * np.sin(angle))
    return image


def main():
    random = np.random.default_rng(0)
    sides = {
        "numpy": with_numpy,
        "all angles": lambda *arguments: backproject(*arguments, antialias=False),
        "default": backproject,
    }
    print(f"{'':20}{'pixels':>9}{'NumPy':>10}{'all angles':>18}{'default':>18}{'difference':>12}")
    for name, scans, points, band, is_complex, positions, step, pixel, farthest in CASES:
        signal = random.standard_normal((scans, points, positions * (1 + is_complex)), dtype=np.float32)
        position = step * np.arange(positions)
        x, y = np.arange(0, position[-1], pixel), np.arange(0.1, farthest, pixel)
        arguments = signal.view(np.complex64) if is_complex else signal, 1e9 * np.linspace(*band, points), position
        backproject(*arguments, x, y[:1])
        best, images = dict.fromkeys(sides, np.inf), {}
        for side in 3 * list(sides):
            images[side], seconds = timed(sides[side], *arguments, x, y)
            best[side] = min(best[side], seconds)
        difference = np.linalg.norm(images["all angles"] - images["numpy"]) / np.linalg.norm(images["numpy"])
        ours = "".join(f"{1e3 * best[side]:8.1f} ms {best['numpy'] / best[side]:5.1f}x" for side in list(sides)[1:])
        print(f"{name:20}{len(x) * len(y):9,}{1e3 * best['numpy']:7.1f} ms{ours}{difference:12.2%}")


if __name__ == "__main__":
    main()
