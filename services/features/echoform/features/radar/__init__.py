"""The `radar` stage: what a fixed radar on a shore or a mast gets from targets at sea."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from echoform.contracts import Array, Data, InputError, Job, Stage
from echoform.contracts.stage import Count
from echoform.contracts.units import Decibels, Degrees, Gain, Metres, Seconds, Watts
from echoform.signal.cuts import EchoSet

if TYPE_CHECKING:
    from .channels import Channel

FARTHEST = 300e3  # m, beyond any horizon
_MOST_VALUES = 2**22  # in one task

_Task = tuple[list["Channel"], list[Array]]
"""The channels, and groups of rows that each show one target."""


def _listed(value: Any) -> Any:
    return sorted({str(name).strip().upper() for name in (value if isinstance(value, list | tuple) else [value])})


class Radar(Stage):
    """A radar at sea. It gives detection against range; or with `range`, the echoes with noise and sea clutter."""

    takes: ClassVar[Mapping[str, Count]] = {"echoes": "one"}
    gives: ClassVar[tuple[str, ...]] = ("detection", "echoes")
    requires: ClassVar[tuple[str, ...]] = ("scipy",)

    power: Annotated[Watts, Field(gt=0, le=1e8)]
    """The transmitter's peak power."""
    pulse_length: Annotated[Seconds, Field(ge=1e-10, le=1)]
    """Before any compression."""
    gain: Annotated[Gain, Field(ge=-20, le=70)]
    """The antenna's, in dB."""
    beamwidth: Annotated[Degrees, Field(gt=0, le=90)]
    """In azimuth, at half power."""
    height: Annotated[Metres, Field(ge=2, le=500)]
    """The antenna's, above the sea."""
    sea_state: int = Field(ge=0, le=6)
    """On the Douglas scale: 3 has waves of 0.9 m, and 6 of 5 m."""
    noise_figure: Annotated[Decibels, Field(ge=0, le=60)] = 5.0
    """The receiver's, in dB."""
    losses: Annotated[Decibels, Field(ge=0, le=100)] = 4.0
    """In dB: cables, filter, beam shape and air."""
    pulses: int = Field(1, ge=1, le=1000)
    """In one look. Detection adds their powers. With `range`, each echo is their coherent mean."""
    resolution: Annotated[Metres, Field(gt=0)] | None = None
    """A compressed pulse's range cell. By default from `pulse_length` or the echoes' band."""
    pol: Annotated[
        tuple[Literal["HH", "VV"], ...],
        Field(min_length=1),
        BeforeValidator(_listed, json_schema_input_type=Literal["HH", "VV"] | list[Literal["HH", "VV"]]),
    ] = ("HH",)
    """`HH`, `VV` or both."""
    clutter: bool = True
    """Whether the sea has its own echo. It is a mirror either way."""
    range: Annotated[Metres, Field(gt=0, le=FARTHEST)] | None = None
    """From the antenna to the targets, such as `2 nmi`."""
    target_height: Annotated[Metres, Field(gt=0, le=500)] | None = None
    """Put the whole echo at this height above the sea."""
    false_alarm: float = Field(1e-6, ge=1e-12, le=0.1)
    """Without `range`: its probability in one cell and look."""
    probability: float = Field(0.5, gt=0.1, le=0.999)
    """Without `range`: of detection, from which a target counts as seen."""

    @model_validator(mode="after")
    def _uses_every_setting(self) -> Self:
        for name in ("false_alarm", "probability") if self.range else ():
            if getattr(self, name) != type(self).model_fields[name].default:
                raise InputError(f"{name} is for detection against range, and with `range` the stage gives echoes")
        if self.range and self.range < self.nearest():
            raise InputError(
                f"from a height of {self.height:g} m, the sea is seen at over 60° within {self.nearest():.4g} m. "
                "The model of the sea ends there: give a longer range"
            )
        return self

    def outputs(self) -> tuple[str, ...]:
        return ("echoes",) if self.range else ("detection",)

    def is_random(self) -> bool:
        return self.range is not None

    def nearest(self) -> float:
        """The range in metres at which the model of the sea begins."""
        return self.height / math.sin(math.radians(60))

    def plan(self, job: Job) -> list[_Task]:
        from .channels import channels_for

        echoes = EchoSet(job.one("echoes"))
        channels, by_target = channels_for(self, echoes), echoes.by_target
        if not self.range:
            return [(channels, by_target)]
        # A run's clutter is drawn in one piece.
        most = len(echoes.targets) if echoes.has_time else max(1, _MOST_VALUES // len(echoes.frequency))
        return [(channels, [rows[n : n + most]]) for rows in by_target for n in range(0, len(rows), most)]

    def run(self, job: Job, task: _Task) -> list[Data]:
        from .outputs import detection, received

        echoes, (channels, groups) = EchoSet(job.one("echoes")), task
        if self.range:
            return [received(self, echoes, rows, channels, job.seed) for rows in groups]
        return [detection(self, echoes, groups, channels)]
