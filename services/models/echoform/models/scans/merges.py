"""The ways of Turčinović et al. (2024) to make one matrix of an HH and a VV scan."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator

Merge = Annotated[
    Literal["HH", "VV", "SUB", "AVG", "MIX_ROWS", "MIX_COL", "JOIN"],
    BeforeValidator(lambda name: name.upper().replace(" ", "_").replace("-", "_") if isinstance(name, str) else name),
]


def pols_in(merge: str, pols: Sequence[str]) -> list[str]:
    """The polarizations that a merge takes from scans that have these."""
    if merge in ("HH", "VV"):
        return [merge]
    return list(pols) if merge == "JOIN" else ["HH", "VV"]
