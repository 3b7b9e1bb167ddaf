"""Receiver noise: complex Gaussian, independent between polarizations and frequencies."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from echoform.contracts import Array


def noise_power(field: Array, snr_db: float) -> NDArray[np.float64]:
    """(sample,) noise power in one channel at one frequency, for echoes (sample, pol, frequency).

    The SNR compares it with the sample's mean echo power over all polarizations and frequencies.
    """
    magnitude = np.abs(field).reshape(len(field), -1)
    power = np.einsum("sk,sk->s", magnitude, magnitude, dtype=np.float64) / magnitude.shape[1]
    return np.asarray(power * 10 ** (-snr_db / 10))


def add_noise(field: Array, snr_db: float, generators: Iterable[np.random.Generator]) -> NDArray[np.complex64]:
    """Echoes (sample, pol, frequency) with noise, each sample's drawn from its own generator."""
    noisy = np.empty(field.shape, dtype=np.complex64)
    parts = noisy.view(np.float32)
    for row, generator in zip(parts, generators, strict=True):
        generator.standard_normal(dtype=np.float32, out=row)
    parts *= np.sqrt(noise_power(field, snr_db) / 2).astype(np.float32)[:, None, None]
    noisy += field
    return noisy
