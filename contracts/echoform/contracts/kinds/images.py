from collections.abc import Mapping
from typing import ClassVar

from ..schema import ArraySpec, Schema
from ..upgrades import Upgrade, only_additions
from .coordinates import POL, rising


class Images(Schema):
    """Focused images of rail scans."""

    kind: ClassVar[str] = "images"
    version: ClassVar[int] = 2
    upgrades: ClassVar[Mapping[int, Upgrade]] = {1: only_additions}
    arrays: ClassVar[Mapping[str, ArraySpec]] = {
        "image": ArraySpec(
            axes=("sample", "pol", "y", "x"),
            dtypes=("complex64", "float32"),
            description="Linear, in the scan's units.",
        ),
        "pol": POL,
        "y": rising("y", "m", "Away from the rail."),
        "x": rising("x", "m", "Along the rail, from its first position."),
    }
