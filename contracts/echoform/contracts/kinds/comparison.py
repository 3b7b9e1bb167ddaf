from collections.abc import Mapping
from typing import ClassVar

from pydantic import BaseModel

from ..schema import ArraySpec, Schema
from .coordinates import POL, rising


def _array(*axes: str, units: str | None, description: str, optional: bool = False) -> ArraySpec:
    return ArraySpec(axes=axes, dtypes=("float32", "float64"), units=units, description=description, optional=optional)


class Pair(BaseModel, frozen=True, extra="forbid"):
    """A cut of the reference and its partner. An offset is the reference's value less the partner's."""

    targets: tuple[str, str]
    cut: str
    """Its aspects, in words."""
    moving: str
    """The angle that moves."""
    aspects: int
    """How many rows it has along the axis `aspect`."""
    angle_offset: float
    """In degrees."""
    mirrored: bool
    """Whether the partner's angle had to change its sign first."""
    range_offset: tuple[float, float] | None
    """In metres, the least and the greatest. They differ where the two turn about different points."""
    level_offset: float
    """In dB: the median over the stronger half of the echoes."""
    error_db: dict[str, float]
    """By polarization: the mean of the absolute differences."""
    coherence: dict[str, float]
    """By polarization, from 0 to 1. Empty without phase."""
    image: int | None = None
    """Its place along the axis `imaged`."""


class Comparison(Schema):
    """Two sets of echoes on one grid, the reference first. Levels are in dBsm if either set is calibrated."""

    kind: ClassVar[str] = "comparison"
    version: ClassVar[int] = 1
    arrays: ClassVar[Mapping[str, ArraySpec]] = {
        "rcs": _array("aspect", "side", "pol", "frequency", units="dB", description="One pair after another."),
        "angle": _array("aspect", units="degree", description="The reference's angle that moves."),
        "pol": POL,
        "frequency": rising("frequency", "Hz", "The coarser set's, within both bands."),
        "profile": _array("aspect", "side", "pol", "range", units="dB", description="Range profiles.", optional=True),
        "range": _array("range", units="m", description="Both sides have one zero.", optional=True),
        "image": _array("imaged", "side", "pol", "row", "column", units="dB", description="ISAR.", optional=True),
        "image_range": _array("imaged", "row", units="m", description="With the profiles' zero.", optional=True),
        "image_cross_range": _array("imaged", "column", units="m", description="Likewise.", optional=True),
    }

    sides: tuple[str, str] = ("reference", "other")
    """Their names."""
    calibrated: tuple[bool, bool] = (True, True)
    """If both are, the level offset is not removed."""
    centered: bool = False
    """Whether range zero is the middle of a simulated target's bounding box, and not the reference's."""
    floor_db: float = 80.0
    """The error's floor, below the reference's peak."""
    pairs: list[Pair] = []
    metrics: dict[str, float] = {}
    """The means over all pairs."""
    warnings: list[str] = []
    """What was left out, and reasons for doubt, as sentences."""
