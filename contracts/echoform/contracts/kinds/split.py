from collections.abc import Mapping
from typing import ClassVar

from ..schema import TEXT, ArraySpec, Schema
from ..upgrades import Upgrade, only_additions

PARTS = ("train", "validation", "test", "unknown")
UNUSED = "unused"
"""The part of a sample that is neither learned from nor scored."""


class Split(Schema):
    """The part that each sample belongs to. `unknown` holds the classes that no model is trained or validated on.

    An image or a sequence whose members lie in several parts is `unused`.
    """

    kind: ClassVar[str] = "split"
    version: ClassVar[int] = 3
    upgrades: ClassVar[Mapping[int, Upgrade]] = {1: only_additions, 2: only_additions}
    arrays: ClassVar[Mapping[str, ArraySpec]] = {
        "part": ArraySpec(axes=("sample",), dtypes=(TEXT,), among=(*PARTS, UNUSED)),
        "unit": ArraySpec(
            axes=("sample",),
            dtypes=(TEXT,),
            description="What was kept whole: the sample's object, its sector, its group or its own id.",
        ),
    }

    by: str
    """`sector`, `random` or a column's name."""
    unknown: list[str] = []
    """The classes that are held out whole."""
    repeat: int = 1
    fold: int | None = None
    """Which fold is the test part, from 1; None without cross-validation."""
    folds: int | None = None
    copies: int | None = None
    """How many samples repeat another's recording. Each is in the same part as that one."""
