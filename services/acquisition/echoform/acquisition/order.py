"""What to scan, and under which name."""

import math
import re
import unicodedata
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from echoform.contracts import InputError, Parameters
from echoform.contracts.units import Metres

from .rig_file import MAX_AVERAGES, MAX_POSITIONS, Polarizations, RigFile

BACKGROUND = ("background",)
"""The labels of a scan of the empty scene."""
MAX_TAKE, MAX_LABELS, MAX_LABEL, MAX_NOTE = 9999, 100, 100, 1000
MAX_VALUES = 2**24
"""In one scan: polarizations x points x positions. It is held in memory while it is taken."""
_SCENE = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")


def check_scene(scene: str) -> str:
    if not _SCENE.fullmatch(scene):
        raise InputError(
            f"{scene[:80]!r} cannot name a scene: start with a letter or digit, "
            "and use up to 64 of A-Z, a-z, 0-9, '-' and '_'"
        )
    return scene


@dataclass(frozen=True, order=True)
class ScanName:
    scene: str
    take: int = 1

    def __post_init__(self) -> None:
        check_scene(self.scene)
        if not 1 <= self.take <= MAX_TAKE:
            raise InputError(f"a take's number runs from 1 to {MAX_TAKE}, found {self.take}")

    def __str__(self) -> str:
        return f"{self.scene}.{self.take}"


def split_labels(value: Any) -> Any:
    """Labels typed on one line, one for each slot: `metal | glass`. Commas and semicolons part them too."""
    if isinstance(value, list | tuple) and all(isinstance(label, str) for label in value):
        value = "|".join(value)
    if not isinstance(value, str):
        return value
    labels = tuple(" ".join(label.split()) for label in re.split(r"[|,;]", unicodedata.normalize("NFC", value)))
    if tuple(label.casefold() for label in labels) == BACKGROUND:
        return BACKGROUND
    return labels if any(labels) else ()


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    if not line.isprintable():
        raise ValueError("it holds a control character. Type it again, without pasting")
    return line


Label = Annotated[str, Field(max_length=MAX_LABEL), AfterValidator(_one_line)]
Labels = Annotated[
    tuple[Label, ...],
    Field(max_length=MAX_LABELS),
    BeforeValidator(split_labels, json_schema_input_type=list[str] | str),
]


class Order(Parameters):
    """One scan. What is left out comes from the campaign, or else from the rig file."""

    model_config = ConfigDict(defer_build=False)  # FastAPI warns about a deferred request body

    labels: Labels = ()
    """One for each object, in order along the rail, or `background` for the empty scene."""
    note: Annotated[str, Field(max_length=MAX_NOTE), AfterValidator(_one_line)] = ""
    start: Metres | None = Field(None, ge=0)
    """The first position."""
    step: Metres | None = Field(None, gt=0)
    """Between positions."""
    positions: int | None = Field(None, ge=1)
    averages: int | None = Field(None, ge=1, le=MAX_AVERAGES)
    """Frequency sweeps at each position."""
    pol: Polarizations | None = None
    """HH, VV or both. By default all that the rig has."""
    feedback: bool = False
    """Scan a few positions, and the rest only where the coarse model is unsure."""

    def filled_in(self, settings: RigFile, like: "Plan | None" = None) -> "Plan":
        """The order with every blank filled, to lie `like` another scan. The rig must be able to sweep it."""
        given = {name: value for name in Order.model_fields if (value := getattr(self, name)) is not None}
        usual = like.model_dump(include={"start", "step", "positions", "pol"}) if like else {}
        plan = Plan.model_validate({**settings.scan.model_dump(), "pol": settings.polarizations, **usual, **given})
        for pol in plan.pol:
            settings.module_for(pol).volts_for(settings.sweep.frequencies())
        return plan

    def difference_from(self, plan: "Plan", labels_now: tuple[str, ...]) -> str | None:
        """Why a scan taken to `plan` is not the one ordered. Blanks match anything, so new defaults change nothing."""
        if self.labels and self.labels not in (plan.labels, labels_now):
            return f"its labels are '{' | '.join(labels_now)}', not '{' | '.join(self.labels)}'"
        for name in ("start", "step", "positions", "averages", "pol", "feedback"):
            asked, taken = getattr(self, name), getattr(plan, name)
            if asked is not None and (sorted(asked) != sorted(taken) if name == "pol" else asked != taken):
                return f"its '{name}' is {taken}, not {asked}"
        return None


class Plan(Parameters):
    """An order with no blanks."""

    labels: tuple[str, ...]
    note: str
    start: float
    step: float
    positions: int
    averages: int
    pol: Annotated[tuple[str, ...], AfterValidator(lambda names: tuple(sorted(names)))]
    feedback: bool

    def objects(self) -> list[tuple[str, float]]:
        """Each label, with the middle of its share of the rail in metres."""
        share = self.positions * self.step / max(1, len(self.labels))
        return [(label, self.start - self.step / 2 + (slot + 0.5) * share) for slot, label in enumerate(self.labels)]

    def checked(self, settings: RigFile) -> Self:
        rail, step = settings.rail, f"{self.step * 1000:g} mm"
        if self.step * rail.steps_per_mm * 1000 < 1 - 1e-9:
            raise InputError(
                f"a step of {step} is less than one step of the motor, {1 / rail.steps_per_mm:g} mm. Give more"
            )
        most, reason = min(
            (
                max(0, math.floor((rail.reach + 1e-9 - self.start) / self.step) + 1),
                f"they are {step} apart from {self.start * 1000:g} mm, and the rail ends at {rail.reach * 1000:g} mm",
            ),
            (MAX_VALUES // (len(self.pol) * settings.sweep.points), f"a scan holds up to {MAX_VALUES:,} values"),
            (MAX_POSITIONS, "that is the limit of a scan"),
        )
        if self.positions > most:
            raise InputError(f"only {most} positions fit, not {self.positions}: {reason}. Give fewer")
        if len(self.labels) > self.positions:
            raise InputError(f"{len(self.labels)} labels do not fit in {self.positions} positions. Give fewer labels")
        return self
