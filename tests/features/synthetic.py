"""Echoes of point scatterers, whose range profiles are known in closed form."""

import numpy as np

from echoform.contracts import Data, Dataset, write
from echoform.contracts.units import POLARIZATIONS, SPEED_OF_LIGHT, Band

FREQUENCY = Band(center=18e9, bandwidth=150e6, points=256).frequencies()
CELL = SPEED_OF_LIGHT * 255 / (2 * 150e6 * 256)


def point_echo(ranges, frequency=FREQUENCY):
    """(..., frequency) for scatterers of unit amplitude at these ranges in metres."""
    return np.exp(-4j * np.pi * np.multiply.outer(ranges, frequency) / SPEED_OF_LIGHT)


def store_echoes(path, field, frequency=FREQUENCY, span=None, **columns):
    field = np.asarray(field, dtype=np.complex64)
    if field.ndim == 2:
        field = field[:, None] * np.array([1, 0.25, 0.25, -0.5], dtype=np.complex64)[:, None]
    arrays = {"field": field, "pol": np.array(POLARIZATIONS), "frequency": np.asarray(frequency, dtype=float)}
    if span is not None:
        arrays["span"] = np.broadcast_to(np.asarray(span, dtype=float), (len(field), 2))
    columns = {"id": [f"s{row}" for row in range(len(field))]} | columns
    return Dataset(write(path, Data("echoes", arrays, {name: np.asarray(x) for name, x in columns.items()})))


def store_fleet(path, phi=range(-60, 61, 2), seed=0):
    """Three targets of different lengths, each a row of scatterers along x, seen from the horizon."""
    random = np.random.default_rng(seed)
    fields, columns = [], {"id": [], "label": [], "phi": [], "theta": []}
    for label, length in {"short": 30, "medium": 70, "long": 130}.items():
        x, strength = np.linspace(-length / 2, length / 2, 12), random.uniform(0.3, 1, (4, 12))
        for angle in phi:
            fields.append(strength @ point_echo(-x * np.cos(np.radians(angle))))
            for name, value in {"id": f"{label}/{angle}", "label": label, "phi": float(angle), "theta": 90.0}.items():
                columns[name].append(value)
    return store_echoes(path, fields, **columns)
