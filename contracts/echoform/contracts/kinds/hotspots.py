from collections.abc import Mapping
from typing import ClassVar

from ..schema import ArraySpec, Schema
from .coordinates import POL


class HotSpots(Schema):
    """Where on the mesh echoes come from. Samples have their echoes' ids and columns."""

    kind: ClassVar[str] = "hotspots"
    version: ClassVar[int] = 1
    arrays: ClassVar[Mapping[str, ArraySpec]] = {
        "strength": ArraySpec(
            axes=("sample", "pol", "facet"),
            dtypes=("float32",),
            units="m2",
            description="The RCS of each triangle's flat face, in the order of `mesh`. Padded with zeros.",
        ),
        "pol": POL,
    }

    frequency: float = 0.0
    """The echoes' middle one, in Hz."""
