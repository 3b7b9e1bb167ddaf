"""What tracing gives, as it passes up through materials and the sea."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .facets import Floats

Field = NDArray[np.complex128]
"""(..., 4, frequencies) in metres, in the order HH, HV, VH, VV."""
Rows = NDArray[np.int64] | NDArray[np.bool_]


class Found(NamedTuple):
    fields: Field
    """(aspects, grids, 4, frequencies). Without attribution there is one grid."""
    unfinished: Floats
    """(aspects,): the share of the intercepted power that was stopped."""
    stopped: Floats
    """(aspects,): that power, in square metres of the incident wave."""
    densities: Floats
    """(aspects,): rays per wavelength, or 0 for exact tubes."""
    rung: Floats
    """(aspects,) in square metres: the cross-section times the amplitude of the tubes that were added to others."""

    @classmethod
    def zeros(cls, aspects: int, grids: int, frequencies: int) -> "Found":
        return cls(np.zeros((aspects, grids, 4, frequencies), np.complex128), *np.zeros((4, aspects)))

    def put(self, rows: Rows, other: "Found") -> None:
        for own, given in zip(self, other, strict=True):
            own[rows] = given


def made_from(fields: Field, traces: Sequence[Found]) -> Found:
    """Fields that combine several traces, with the highest of their figures."""
    return Found(fields, *np.max([trace[1:] for trace in traces], axis=0))


def agree(one: Field, other: Field, within: float) -> NDArray[np.bool_]:
    """(aspects,): whether two sets of fields differ by no more than this share of the second."""
    difference, size = (np.linalg.norm(x.reshape(len(x), -1), axis=1) for x in (one - other, other))
    return np.asarray(difference <= within * size)
