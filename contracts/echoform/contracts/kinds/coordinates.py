"""Coordinates that several kinds share."""

from ..schema import TEXT, ArraySpec
from ..units import POLARIZATIONS

RECEIVERS = tuple(f"RX{number}" for number in range(1, 17))
POL = ArraySpec(
    axes=("pol",),
    dtypes=(TEXT,),
    among=(*POLARIZATIONS, "unknown", *RECEIVERS),
    unique=True,
    description="Receive, then transmit; or the number of a receive channel.",
)


def rising(axis: str, units: str, description: str) -> ArraySpec:
    return ArraySpec(axes=(axis,), dtypes=("float64",), units=units, increasing=True, description=description)


def each(*axes: str, description: str, units: str | None = None, optional: bool = False) -> ArraySpec:
    """Numbers for each sample."""
    axes = ("sample", *axes)
    return ArraySpec(axes=axes, dtypes=("float64",), units=units, optional=optional, description=description)


def names(axis: str, description: str, optional: bool = False) -> ArraySpec:
    return ArraySpec(axes=(axis,), dtypes=(TEXT,), unique=True, optional=optional, description=description)
