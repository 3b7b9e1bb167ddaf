from collections.abc import Mapping
from typing import ClassVar

from ..schema import ArraySpec
from ..upgrades import Upgrade
from .profiles import Profiles

MEMBER = "member"


class Sequences(Profiles):
    """Runs of one object's range profiles.

    The column `member` holds each look's id. Short runs are padded with zeros and empty ids. Other columns are the
    middle look's.
    """

    kind: ClassVar[str] = "sequences"
    version: ClassVar[int] = 1
    upgrades: ClassVar[Mapping[int, Upgrade]] = {}
    arrays: ClassVar[Mapping[str, ArraySpec]] = {
        "sequence": ArraySpec(axes=("sample", "pol", "look", "range"), dtypes=("complex64", "float32")),
        "pol": Profiles.arrays["pol"],
        "range": Profiles.arrays["range"],
    }
