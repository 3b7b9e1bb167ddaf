from collections.abc import Mapping
from typing import ClassVar

from ..schema import ArraySpec, Schema
from .coordinates import POL, names


class Features(Schema):
    """Numbers derived from each sample, named along the last axis."""

    kind: ClassVar[str] = "features"
    version: ClassVar[int] = 1
    arrays: ClassVar[Mapping[str, ArraySpec]] = {
        "feature": ArraySpec(axes=("sample", "...", "name"), dtypes=("float32",)),
        "name": names("name", "What each feature is."),
        "pol": POL.model_copy(update={"optional": True}),
    }
