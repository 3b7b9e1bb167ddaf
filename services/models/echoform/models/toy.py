"""A three-class problem that any working model learns in seconds, for tests."""

import zlib

import numpy as np

from echoform.contracts import Array, Data
from echoform.contracts.units import POLARIZATIONS

CLASSES = ("buoy", "raft", "skiff")


def toy_data(samples: int = 120, seed: int = 0) -> list[Data]:
    """The same samples as `profiles`, `features` and `scans`. Classes differ in extent and in polarization."""
    random, label = np.random.default_rng(seed), np.arange(samples) % len(CLASSES)
    columns = {
        "id": np.array([f"toy-{seed}-{index}" for index in range(samples)]),
        "label": np.array(CLASSES)[label],
    }

    def noise(*shape: int) -> Array:
        return random.normal(size=(samples, *shape))

    cells = np.arange(32.0)
    extent = np.abs(cells - 16) <= np.array([2, 6, 12])[label, None]
    scattering = np.array([[1, 0, 0, 0.3], [0.3, 0, 0, -1], [0.5, 0.7, 0.7, 0.5]])[label]
    profile = scattering[:, :, None] * (extent * np.exp(9j * noise(32)))[:, None]
    profile += 0.05 * (noise(4, 32) + 1j * noise(4, 32))

    feature = np.sin(np.arange(16)[:, None] * (1 + label[:, None, None]) * 0.4 + np.arange(7)) + 0.2 * noise(16, 7)

    beat = np.cos(2 * np.pi * np.array([4, 9, 15])[label, None] * np.arange(64) / 64)
    signal = np.array([[1, 0.4], [0.4, 1], [1, 1]])[label][:, :, None, None] * beat[:, None, :, None]
    scans = {
        "signal": (signal + 0.1 * noise(2, 64, 8)).astype(np.float32),
        "pol": np.array(["HH", "VV"]),
        "frequency": np.linspace(24e9, 25e9, 64),
        "position": np.arange(8) * 0.01,
    }
    profiles = {"profile": profile.astype(np.complex64), "pol": np.array(POLARIZATIONS), "range": cells}
    features = {"feature": feature.astype(np.float32), "name": np.array([f"bp{index}" for index in range(7)])}
    return [
        Data("profiles", profiles, columns),
        Data("features", features, columns, axes={"feature": ("sample", "step", "name")}),
        Data("scans", scans, columns),
    ]


def toy_split(data: Data) -> Data:
    """About 60, 20 and 20 %, by each sample's id alone."""
    parts = np.array(["train", "train", "train", "validation", "test"])
    part = parts[[zlib.crc32(name.encode()) % len(parts) for name in data["id"].tolist()]]
    return Data("split", {"part": part, "unit": data["id"]}, {"id": data["id"]}, {"by": "random"})
