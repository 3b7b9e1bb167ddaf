"""The `isar` stage: images of close aspects, or of a run of pulses."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field

from echoform.contracts import Data, Job, Stage
from echoform.contracts.stage import Count
from echoform.contracts.units import Angles, Degrees, DegreesPerSecond, Metres, Seconds
from echoform.signal.cuts import EchoSet
from echoform.signal.imaging import Imaging

if TYPE_CHECKING:
    from .planning import Task


class Isar(Imaging, Stage):
    """ISAR images of simulated or measured echoes: from close aspects, or from pulses."""

    takes: ClassVar[Mapping[str, Count]] = {"echoes": "one"}
    gives: ClassVar[tuple[str, ...]] = ("isar",)
    requires: ClassVar[tuple[str, ...]] = ("PIL", "scipy")

    at: Angles | None = None
    """The middle of each image, in the angle that moves. By default spread evenly."""
    looks: int | None = Field(None, ge=1, le=360)
    """Without `at`: the most images of each run. By default 6, or 1 of pulses."""
    aperture: Annotated[Degrees, Field(gt=0, le=90)] | None = None
    """The line of sight's turn in one image. By default it gives square cells."""
    size: Annotated[Metres, Field(gt=0)] | None = None
    """The target's largest extent, unless the echoes record it. Without it, all that is unambiguous is imaged."""
    pixels: int | None = Field(None, ge=8, le=4096)
    """The side of square images, with one pixel to a range cell. By default each fits its target, with two."""
    interval: tuple[Seconds, Seconds] | None = None
    """For pulses: the first and last time to image. By default the sharpest interval."""
    autofocus: bool = False
    """For pulses: ignore any recorded motion."""
    turn_rate: Annotated[DegreesPerSecond, Field(gt=0)] | None = None
    """For pulses: such as `1.5 deg/s`. Autofocus then gives metres across, not hertz."""
    required: bool = True
    """Fail if there is no image. Otherwise the output is empty, and a report says why."""

    def is_random(self) -> bool:
        return self.snr_db is not None

    def plan(self, job: Job) -> list["Task"]:
        from .planning import tasks

        return tasks(self, EchoSet(job.one("echoes")), job.seed)

    def run(self, job: Job, task: "Task") -> list[Data]:
        from .forming import formed

        return [formed(self, EchoSet(job.one("echoes")), task, job.seed)]
