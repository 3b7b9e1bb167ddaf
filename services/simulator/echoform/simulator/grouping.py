"""Which corners of a mesh are one, and which facets belong together."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

CREASE = np.radians(30.1)
"""A surface that turns by less is taken for a smooth one. That covers any regular prism of twelve sides or more."""


def cluster(values: Floats, gap: float) -> Integers:
    """Number the rows so that near-equal ones share a number. Unlike rounding, this has no borders to fall across."""
    return number_rows(*(_ranks(np.ascontiguousarray(column), gap) for column in values.T))


def number_rows(*columns: Integers) -> Integers:
    """Number the distinct rows from 0, in sorted order. One sort does for as many columns as fit in 63 bits."""
    keys = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        digits = column - column.min(initial=0)
        base = int(digits.max(initial=0)) + 1
        if (int(keys.max(initial=0)) + 1) * base >= 2**63:
            keys = _ranks(keys, 0)
        keys = keys * base + digits
    return _ranks(keys, 0)


def _ranks(values: Floats | Integers, gap: float) -> Integers:
    order, ranks = np.argsort(values), np.zeros(len(values), np.int64)
    ranks[order[1:]] = np.cumsum(np.diff(values[order]) > gap)
    return ranks


def components(one: Integers, other: Integers, count: int) -> Integers:
    """Connected components by hooking and pointer jumping. Importing SciPy's would take longer than most meshes do."""
    labels = np.arange(count)
    while len(one):
        np.minimum.at(labels, np.maximum(one, other), np.minimum(one, other))
        while not np.array_equal(jumped := labels[labels], labels):
            labels = jumped
        apart = labels[one] != labels[other]
        one, other = labels[one[apart]], labels[other[apart]]
    return labels


def pieces(triangles: Floats, gap: float) -> Integers:
    """(triangle,): a number that those have in common which are joined by their corners."""
    faces = cluster(triangles.reshape(-1, 3), gap).reshape(-1, 3)
    return components(faces[:, :2].ravel(), faces[:, 1:].ravel(), faces.max() + 1)[faces[:, 0]]
