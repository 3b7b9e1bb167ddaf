"""The validation part at lower SNRs, which tells how unfamiliar noise alone makes a known target."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from echoform.contracts import Data
from echoform.contracts.model import Examples, Inputs, Signature
from echoform.signal.ranging import Window, taper

CLEAN = 40.0
"""The SNR in dB that stands for no noise."""
_LEVELS = (30.0, 20.0, 15.0, 10.0, 5.0, 0.0, -5.0, -10.0, -20.0)  # dB
_CELL_AXES = {"profiles": (2,), "sequences": (3,), "isar": (2, 3)}


def window_of(attributes: Mapping[str, Any]) -> Window:
    """The taper that shaped the data's noise. One that is unknown counts as none."""
    return next((window for window in get_args(Window) if window == attributes.get("window")), "none")


def snr_levels(kind: str, signature: Signature) -> list[float]:
    """The data's own SNR in dB and those below it, if it is ISAR images or simulated profiles."""
    if kind not in _CELL_AXES or (kind != "isar" and signature.attributes.get("center") is None):
        return []
    own = CLEAN if signature.attributes.get("snr_db") is None else signature.attributes["snr_db"]
    return [own, *(level for level in _LEVELS if level < own)]


def noisier(examples: Examples, kind: str, signature: Signature, snr_db: float, block: int) -> Iterator[Inputs]:
    """Their inputs in blocks, with as much more noise in those of this kind as brings them down to `snr_db`."""
    random = np.random.default_rng(0)
    for start in range(0, len(examples), block):
        inputs = {name: data.take(slice(start, start + block)) for name, data in examples.inputs.items()}
        yield inputs | {kind: _with_noise(inputs[kind], signature, snr_db, random)}


def _with_noise(data: Data, signature: Signature, snr_db: float, random: np.random.Generator) -> Data:
    """Of the data's mean power P, at an SNR of S as a ratio, the echo's own share is P / (1 + 1 / S)."""
    values, axes, window = data[signature.array], _CELL_AXES[data.kind], window_of(signature.attributes)
    noise = random.standard_normal((*values.shape, 2), np.float32).view(np.complex64)[..., 0] * 0.5**0.5
    for axis in axes:
        weights = np.fft.ifftshift(taper(window, values.shape[axis]))
        weights = (weights / np.sqrt(np.mean(weights**2))).astype(np.float32)
        noise = np.fft.ifft(noise.swapaxes(axis, -1) * weights, norm="ortho").swapaxes(axis, -1)
    present, wanted = (10 ** (-level / 10) for level in (snr_levels(data.kind, signature)[0], snr_db))
    echo_power = np.mean(np.abs(values) ** 2, axis=(1, *axes), keepdims=True) / (1 + present)
    noisy = values + noise * np.sqrt(echo_power * (wanted - present))
    arrays = {**data.arrays, signature.array: (noisy if signature.is_complex else np.abs(noisy)).astype(values.dtype)}
    return replace(data, arrays=arrays, attributes={**data.attributes, "snr_db": snr_db})
