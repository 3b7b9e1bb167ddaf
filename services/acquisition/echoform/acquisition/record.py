"""What a campaign keeps with each scan, besides its signal, and the version of that format."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from echoform.contracts.upgrades import steps_from

from .order import Plan

VERSION = 2
# Version 1 named no version. It lacks `held`, `faults` and `stopped`, whose defaults say what it meant.
_UPGRADES: dict[int, Callable[[dict[str, Any]], None]] = {1: lambda stored: None}
UNKNOWN = "unknown"


class Verdict(BaseModel):
    """A model's answer for one object."""

    label: str
    """`unknown` if the confidence is below the model's threshold, or the object is unfamiliar to it."""
    likeliest: str
    confidence: float
    positions: int
    """How many the answer rests on."""


class _Stored(BaseModel):
    version: int = VERSION
    plan: Plan
    time: str
    """When the scan began: ISO 8601, in the Pi's time zone."""

    @classmethod
    def read(cls, stored: dict[str, Any], source: Path) -> Self:
        stored = dict(stored)
        for upgrade in steps_from(stored.pop("version", 1), VERSION, _UPGRADES, f"the campaign's format in {source}"):
            upgrade(stored)
        return cls.model_validate(stored)


class Header(_Stored):
    """An unfinished scan keeps this in its journal."""

    rig: dict[str, Any]
    """The settings that must not change before it is resumed."""
    faults: tuple[str, ...] = ()
    """What has been found wrong with the sweeps that are kept."""
    stopped: str | None = None
    """Why, unless the process itself was ended."""


class ScanRecord(_Stored):
    """A finished scan keeps this in its provenance."""

    sweeps: int
    """Positions measured, counting each polarization."""
    warnings: list[str] = []
    held: bool = False
    """Whether a warning is of a fault, which keeps the scan out of use until someone says otherwise."""
    verdicts: list[Verdict] = []

    @property
    def day(self) -> str:
        return self.time[:10]

    @property
    def is_whole(self) -> bool:
        """False for a feedback scan that stopped early."""
        return self.sweeps == self.plan.positions * len(self.plan.pol)
