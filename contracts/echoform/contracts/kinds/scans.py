from collections.abc import Mapping
from typing import ClassVar

from ..schema import ArraySpec, Schema
from .coordinates import POL, rising


class Scans(Schema):
    """Rail-radar scans: one frequency sweep at each position along the rail."""

    kind: ClassVar[str] = "scans"
    version: ClassVar[int] = 1
    arrays: ClassVar[Mapping[str, ArraySpec]] = {
        "signal": ArraySpec(
            axes=("sample", "pol", "sweep", "position"),
            dtypes=("float32", "complex64"),
            description="The mixer's output: one real channel, or I + jQ.",
        ),
        "pol": POL,
        "frequency": rising("sweep", "Hz", "The frequency at each point of the sweep."),
        "position": rising("position", "m", "Along the rail, from the first position."),
    }
