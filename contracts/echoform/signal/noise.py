"""Receiver noise: complex Gaussian, independent between polarizations and frequencies."""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from echoform.contracts import Array


def sample_bits(seed: int, purpose: str, ids: Sequence[str], words: int) -> NDArray[np.uint64]:
    """(sample, words) random bits that depend on the seed, the purpose and each sample's id alone.

    One generator is given each sample's state in turn: making a new one would cost more than drawing from it.
    """
    source, bits = np.random.PCG64(0), np.empty((len(ids), words), dtype=np.uint64)
    state = source.state
    for row, name in enumerate(ids):
        state["state"]["state"] = int.from_bytes(hashlib.sha256(f"{seed} {purpose} {name}".encode()).digest()[:16])
        source.state = state
        bits[row] = source.random_raw(words)
    return bits


def noise_power(field: Array, snr_db: float) -> NDArray[np.float64]:
    """(sample,) noise power in one channel at one frequency, for echoes (sample, pol, frequency).

    The SNR compares it with the sample's mean echo power over all polarizations and frequencies.
    """
    flat = field.reshape(len(field), -1)
    return np.asarray(np.vecdot(flat, flat).real.astype(np.float64) / flat.shape[1] * 10 ** (-snr_db / 10))


def add_noise(field: Array, snr_db: float, seed: int, ids: Sequence[str]) -> NDArray[np.complex64]:
    """Echoes (sample, pol, frequency) with noise that follows from the seed and each sample's id."""
    bits = sample_bits(seed, "noise", ids, field[0].size).view(np.int32).reshape(len(field), 2, *field.shape[1:])
    # Box and Muller's method: a Rayleigh magnitude and a uniform phase, each from 32 bits.
    uniform = bits.astype(np.float32) * np.float32(2**-31)
    magnitude = np.sqrt(-np.log(np.maximum(np.abs(uniform[:, 0]), np.float32(2**-32))))
    magnitude *= np.sqrt(noise_power(field, snr_db)).astype(np.float32)[:, None, None]
    phase = np.float32(np.pi) * uniform[:, 1]
    noisy = np.empty(field.shape, dtype=np.complex64)
    np.multiply(magnitude, np.cos(phase), out=noisy.real)
    np.multiply(magnitude, np.sin(phase), out=noisy.imag)
    noisy += field
    return noisy
