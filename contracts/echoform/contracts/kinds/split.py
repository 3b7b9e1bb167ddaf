from collections.abc import Mapping
from typing import ClassVar

from ..schema import TEXT, ArraySpec, Schema
from ..upgrades import Upgrade, only_additions

PARTS = ("train", "validation", "test", "unknown")
UNUSED = "unused"
"""The part of a sample that is neither learned from nor scored."""


class Split(Schema):
    """Each sample's part. `unknown` holds the held-out classes, and `unused` what has members in several parts."""

    kind: ClassVar[str] = "split"
    version: ClassVar[int] = 3
    upgrades: ClassVar[Mapping[int, Upgrade]] = {1: only_additions, 2: only_additions}
    arrays: ClassVar[Mapping[str, ArraySpec]] = {
        "part": ArraySpec(axes=("sample",), dtypes=(TEXT,), among=(*PARTS, UNUSED)),
        "unit": ArraySpec(
            axes=("sample",),
            dtypes=(TEXT,),
            description="What was kept whole: an object, sector, group or id.",
        ),
    }

    by: str
    """`sector`, `random` or a column's name."""
    unknown: list[str] = []
    """The held-out classes."""
    repeat: int = 1
    fold: int | None = None
    """The tested fold, from 1."""
    folds: int | None = None
    copies: int | None = None
    """How many samples repeat another's recording."""
