from collections.abc import Mapping
from typing import ClassVar, Literal

from ..schema import ArraySpec, Schema
from ..upgrades import Upgrade, only_additions
from .coordinates import POL, rising


class Scans(Schema):
    """A frequency sweep at each position along a rail.

    A point at distance R adds A exp(-j 4 pi f (R + range_offset) / c), as to an S-parameter. One real channel holds the
    real part. Optional columns:

    - `label`: (sample,), or (sample, slot) for objects in equal shares of the rail. It may be empty.
    - `group`: the scene, shared by its takes and pieces.
    - `background`: true for the empty scene. It serves the scans of its `day`, or else all.
    - `piece`: which share of the rail a cut scan shows, from 1.
    """

    kind: ClassVar[str] = "scans"
    version: ClassVar[int] = 2
    upgrades: ClassVar[Mapping[int, Upgrade]] = {1: only_additions}
    arrays: ClassVar[Mapping[str, ArraySpec]] = {
        "signal": ArraySpec(
            axes=("sample", "pol", "sweep", "position"),
            dtypes=("float32", "complex64"),
            description="The mixer's output: one real channel, or I + jQ.",
        ),
        "pol": POL,
        "frequency": rising("sweep", "Hz", "Of each point."),
        "position": rising("position", "m", "From the first position."),
    }

    range_offset: float = 0.0
    """The radar's internal delay, in metres."""
    background_removed: Literal["none", "mean", "measured"] = "none"
    """Or the `mean` sweep, or the `measured` empty scene."""
