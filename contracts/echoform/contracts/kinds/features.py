from collections.abc import Mapping
from typing import Any, ClassVar

from ..schema import ArraySpec, Schema
from ..upgrades import Upgrade, only_additions
from .coordinates import names
from .profiles import CHANNELS


class Features(Schema):
    """Numbers derived from each sample."""

    kind: ClassVar[str] = "features"
    version: ClassVar[int] = 2
    upgrades: ClassVar[Mapping[int, Upgrade]] = {1: only_additions}
    arrays: ClassVar[Mapping[str, ArraySpec]] = {
        "feature": ArraySpec(axes=("sample", "...", "name"), dtypes=("float32",)),
        "name": names("name", "Of each feature."),
        "pol": CHANNELS.model_copy(update={"optional": True}),
        "window_range": ArraySpec(
            axes=("window", "edge"),
            dtypes=("float64",),
            units="m",
            optional=True,
            description="Each window's ends. Window 0 is the whole profile.",
        ),
    }

    transform: str = ""
    """A hash of the learned weights that made them, if any."""
    profiles: dict[str, Any] = {}
    """The attributes of their profiles."""
