"""What is kept with each scan, besides its signal."""

from pydantic import BaseModel

from .order import Plan

UNKNOWN = "unknown"


class Verdict(BaseModel):
    """A model's answer for one object."""

    label: str
    """`unknown` if the confidence is below the model's threshold."""
    likeliest: str
    confidence: float
    positions: int
    """How many the answer rests on."""


class Record(BaseModel):
    """A finished scan keeps this in its provenance."""

    plan: Plan
    time: str
    """When it began: ISO 8601, in the Pi's time zone."""
    sweeps: int
    """Positions measured, counting each polarization."""
    warnings: list[str] = []
    verdicts: list[Verdict] = []

    @property
    def day(self) -> str:
        return self.time[:10]

    @property
    def is_whole(self) -> bool:
        """False for a feedback scan that stopped early."""
        return self.sweeps == self.plan.positions * len(self.plan.pol)
