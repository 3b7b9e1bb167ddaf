"""Profiles and images of another radar, brought to the cells that a model was trained on."""

from dataclasses import replace

import numpy as np

from echoform.contracts import Array, Data, InputError
from echoform.contracts.model import Signature
from echoform.signal.ranging import Window, taper

from .noisier import window_of

_AXES = {"profiles": ("range",), "sequences": ("range",), "images": ("y", "x"), "isar": ("range", "cross_range")}
"""The coordinates of the last axes of each kind's main array."""
_OVER_NOISE, _UNDER_PEAK = 20.0, 0.01  # a cell is the target's above both shares: of the median power, and of the peak


def resampled(data: Data, wanted: Signature) -> Data:
    """The data on the grid of `wanted`. Finer data loses its extra band, and coarser data is only interpolated."""
    if data.kind not in _AXES:
        raise InputError(f"resample is for {', '.join(_AXES)}, and not for {data.kind}")
    if data.kind == "isar" and ("cross_range" not in data or not wanted.attributes.get("pixel")):
        raise InputError("resample needs images in metres, and a model that was trained on one pixel size")
    names, values, attributes = _AXES[data.kind], list(data[wanted.array]), dict(data.attributes)
    window = window_of(attributes)
    arrays = {name: array for name, array in data.arrays.items() if name != "silhouette"}
    for axis, name in enumerate(names, -len(names)):
        places = np.array(wanted.coordinates.get(name) or np.arange(wanted.shape[axis]) * wanted.attributes["pixel"])
        steps = np.broadcast_to(_step(data[name]) / _step(places), len(data))
        for row, step in enumerate(steps):
            one = values[row].swapaxes(axis, -1)
            at = _places(one, len(places), step, data["id"][row])
            values[row] = _interpolated(one, at, step, window, has_carrier=len(names) > 1).swapaxes(axis, -1)
        arrays[name] = np.tile(places, (len(data), 1)) if data.kind == "isar" else places
        if name == "range" and attributes.get("band"):
            middle, half = np.mean(attributes["band"]), np.ptp(attributes["band"]) / 2 * min(1, steps.min())
            attributes["band"] = (float(middle - half), float(middle + half))
    if data.kind == "isar":
        attributes["pixel"] = wanted.attributes["pixel"]
    arrays[wanted.array] = np.array(values, data[wanted.array].dtype)
    return replace(data, arrays=arrays, attributes=attributes)


def _step(places: Array) -> Array:
    return np.asarray(np.ptp(places, axis=-1) / max(1, places.shape[-1] - 1))


def _places(values: Array, count: int, step: float, name: str) -> Array:
    """(count,) where the new cells lie among the old, each of which is `step` new ones long.

    The middle stays the middle, unless the target would then be cut off.
    """
    power = (np.abs(values) ** 2).reshape(-1, values.shape[-1])
    strong = np.flatnonzero(power.max(axis=0) > max(_OVER_NOISE * np.median(power), _UNDER_PEAK * power.max()))
    places = (np.arange(count) - count // 2) / step + values.shape[-1] // 2
    if not len(strong) or places[0] - 1 <= strong[0] <= strong[-1] <= places[-1] + 1:
        return np.asarray(places)
    if (cells := np.ptp(strong) * step) > count:
        raise InputError(f"resample: the echo of '{name}' would be {cells:.0f} cells long, and the model takes {count}")
    return np.asarray(places + (strong[0] + strong[-1]) / 2 - places.mean())


def _interpolated(values: Array, places: Array, step: float, window: Window, has_carrier: bool) -> Array:
    """(..., cell) at these places, and zero beyond its ends. A complex point scatterer keeps its peak."""
    cells = np.arange(values.shape[-1])
    inside = (places > -1) & (places < len(cells))
    if not np.iscomplexobj(values):
        weights = np.maximum(0, 1 - np.abs(cells[:, None] - places) * min(1, step))
        return np.asarray(np.sqrt(values**2 @ weights / np.maximum(weights.sum(axis=0), 1)) * inside)
    if has_carrier:  # an image's phase may turn from pixel to pixel, which would put its spectrum off centre
        values = values * np.exp(-1j * np.angle(np.vdot(values[..., :-1], values[..., 1:])) * cells)
    kept = max(1, round(len(cells) * min(1, step)))
    bins = np.arange(kept) - kept // 2
    weights = taper(window, kept) / taper(window, len(cells))[bins + len(cells) // 2] / kept
    waves = np.exp(2j * np.pi * np.outer(bins, places) / len(cells))
    return np.asarray((np.fft.fft(values)[..., bins] * weights) @ waves * inside)
