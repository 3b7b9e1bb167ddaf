from collections.abc import Mapping
from typing import ClassVar

from ..schema import ArraySpec, Schema
from .coordinates import each, rising


class Detection(Schema):
    """Detection at sea, against range. A sample is one `object` at one `frequency` in Hz and one `pol`."""

    kind: ClassVar[str] = "detection"
    version: ClassVar[int] = 1
    arrays: ClassVar[Mapping[str, ArraySpec]] = {
        "chance": each("range", description="Of detection in one look, averaged over aspects."),
        "range": rising("range", "m", "From the antenna."),
        "signal_to_noise": each("range", units="dB", description="In one pulse, at the median aspect."),
        "signal_to_interference": each("range", units="dB", description="Likewise, to noise and mean clutter."),
        "farthest": each(units="m", description="The last range at which `chance` is `probability`, or else 0."),
        "coverage": each(description="The share of the way to `farthest` that reaches `probability`."),
    }

    probability: float = 0.5
    """From which a target counts as seen."""
    false_alarm: float = 1e-6
    """Its probability in one cell and look."""
    clutter_held_from: float | None = None
    """Beyond this range in metres, the clutter is an upper bound."""
    warnings: list[str] = []
    """Reasons to doubt these curves, as sentences."""
