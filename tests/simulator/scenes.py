"""Meshes and measures that the solver's tests share."""

import numpy as np
from scipy.spatial.transform import Rotation

from echoform.contracts.units import SPEED_OF_LIGHT
from echoform.simulator.targets import shapes

HH, HV, VH, VV = range(4)
ONE_METRE = SPEED_OF_LIGHT
"""The frequency whose wavelength that is."""


def boxes(seed, count=12, sides=(1, 5), spread=3):
    """Randomly turned boxes that pass through each other."""
    random = np.random.default_rng(seed)
    return np.concatenate(
        [
            shapes.box(*random.uniform(*sides, 3)) @ Rotation.random(rng=random).as_matrix().T
            + random.uniform(-spread, spread, 3)
            for _ in range(count)
        ]
    )


def aspects(seed, count):
    random = np.random.default_rng(seed)
    return np.degrees(np.arccos(random.uniform(-1, 1, count))), random.uniform(-180, 180, count)


def subdivided(triangles):
    a, b, c = triangles.transpose(1, 0, 2)
    ab, bc, ca = (a + b) / 2, (b + c) / 2, (c + a) / 2
    return np.concatenate([np.stack(part, axis=1) for part in ((a, ab, ca), (ab, b, bc), (ca, bc, c), (ab, bc, ca))])


def dbsm(field):
    return 10 * np.log10(4 * np.pi * np.abs(field) ** 2)


def difference(field, expected):
    """For each aspect, the norm of the complex difference over the norm of what was expected."""
    return np.linalg.norm(field - expected, axis=(-2, -1)) / np.linalg.norm(expected, axis=(-2, -1))
