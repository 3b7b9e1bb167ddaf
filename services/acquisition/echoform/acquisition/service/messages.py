"""What the service answers."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from ..order import Plan
from ..record import Verdict


class Message(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)


class Problem(Message):
    detail: str


class Status(Message):
    scene: str
    take: int
    state: Literal["scanning", "waiting", "done", "stopped"]
    """`waiting` for the operator to confirm `request`; `stopped` by `error`, with its sweeps kept."""
    plan: Plan
    time: str
    labels: tuple[str, ...]
    """As the campaign's sheet has them now."""
    sweeps: int
    total: int
    """Sweeps in the whole scan. A feedback scan may be done with fewer."""
    request: str | None = None
    error: str | None = None
    warnings: list[str] = []
    verdicts: list[Verdict] = []


class RigSummary(Message):
    emulated: bool
    band: str
    defaults: dict[str, float]
    pol: tuple[str, ...]
    classes: tuple[str, ...]
    """What the model tells apart. Empty with no model."""
    feedback: bool
    """Whether feedback scans can be ordered."""
    background_today: bool
    today: str


class SweepView(Message):
    pol: str
    position: int
    """Its index along the rail."""
    signal: list[float]
    """Volts of the I channel, thinned to at most 256 points."""
    profile: list[float]
    """The range profile in dBV, at `View.range_step` apart from 0."""


class View(Message):
    range_step: float
    """In metres."""
    sweeps: list[SweepView]
    """In the order in which they were measured."""
