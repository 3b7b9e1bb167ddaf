from collections.abc import Mapping
from typing import ClassVar

from ..schema import TEXT, ArraySpec, Schema

PARTS = ("train", "validation", "test")


class Split(Schema):
    """The part that each sample belongs to."""

    kind: ClassVar[str] = "split"
    version: ClassVar[int] = 1
    arrays: ClassVar[Mapping[str, ArraySpec]] = {
        "part": ArraySpec(axes=("sample",), dtypes=(TEXT,), among=PARTS),
        "unit": ArraySpec(
            axes=("sample",),
            dtypes=(TEXT,),
            description="What was dealt out whole: the sample's sector, its group or its own id.",
        ),
    }

    by: str
    """`sector`, `random` or a column's name."""
    repeat: int = 1
    fold: int | None = None
    """Which fold is the test part, from 1; None without cross-validation."""
    folds: int | None = None
