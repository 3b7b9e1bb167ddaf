"""The pipeline behind `rcs`, with a band and steps in angle that suit the target's size."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from echoform.contracts import Array, Dataset, InputError
from echoform.contracts.plugins import PipelineRunner
from echoform.contracts.yaml_file import Document
from echoform.signal.apertures import azimuths_for, band_for

_MOST_CUTS = 36  # that get an image or a range map
_UNFIT_FOR_IMAGES = ("receiver", "max_roll", "max_pitch")  # these multiply an image's aspects, or blur it
_USUAL_LOOK = 30.0  # degrees
_UNCHECKED = {"bounces": 1, "beyond_limits": True}  # for measuring; the real run has the user's settings


@dataclass(frozen=True)
class RcsPipeline:
    name: str
    targets: Mapping[str, Mapping[str, Any]]
    frequency: float
    bandwidth: float | None
    theta: list[float]
    phi: list[float]
    looks: list[float] | None
    """The phi of each ISAR image. None asks for the usual one, if it can be made."""
    hot_spots: int
    report: Mapping[str, Any]
    overrides: Sequence[str]

    def run(self, runner: PipelineRunner, store: str, address: str | None) -> list[str]:
        """Returns the locations of the report's pages."""
        looks = self._looks()
        try:
            stages = self._stages(self._measure(runner, store), looks)
            simulations = [name for name, stage in stages.items() if stage["uses"] == "simulate"]
            overrides = [f"stages.{name}.{override}" for name in simulations for override in self._overrides()]
            return list(runner(self._document(stages), store=store, address=address, overrides=overrides)["reports"])
        except InputError as error:
            raise InputError(_naming_options(str(error))) from None

    def _looks(self) -> list[float]:
        if self.looks is None:
            nearest = min(self.phi, key=lambda angle: abs((angle - _USUAL_LOOK + 180) % 360 - 180))
            return [] if any(override.startswith(_UNFIT_FOR_IMAGES) for override in self.overrides) else [nearest]
        if len(self.looks) > _MOST_CUTS:
            raise InputError(f"--isar: {len(self.looks):,} images were asked for; the limit is {_MOST_CUTS}")
        return self.looks

    def _measure(self, runner: PipelineRunner, store: str) -> Array:
        """The target's extent (3,) in metres, from one cheap echo. That is cached, so a second run reads no mesh."""
        name, probe = self._stage("echoes"), self._simulate(self.frequency, [60], [30]) | _UNCHECKED
        (made,) = runner(self._document({name: probe}), store=store, address="none", quiet=True)["stages"][name]
        size: Array = Dataset(made["outputs"]["echoes"]).read(slice(0, 0), ["size"])["size"][0]
        return size

    def _stages(self, size: Array, looks: list[float]) -> dict[str, dict[str, Any]]:
        band, theta = band_for(self.frequency, size, self.bandwidth), self.theta[len(self.theta) // 2]
        echoes, close = self._stage("echoes"), self._stage("isar")  # the cuts, and the close aspects that images need
        attribution = {"attribution": self.hot_spots > 0}
        stages = {echoes: self._simulate(dict(band), self.theta, self.phi) | attribution}
        if azimuths := azimuths_for(band, size, theta, looks):
            stages[close] = self._simulate(dict(band), [theta], azimuths) | attribution
            stages[self._stage("images")] = {"uses": "isar", "from": close, "at": looks, "required": False}
        elif self.looks:
            raise InputError("--isar: an image needs a bandwidth, and a theta of 6 to 174 degrees")
        if self.hot_spots:
            stages[self._stage("hotspots")] = {"uses": "hotspots", "from": echoes, "strongest": self.hot_spots}
        shown = {"from": [name for name in stages if name != close], "examples": _MOST_CUTS, **self.report}
        return stages | {self._stage(): {"uses": "report", "title": f"Radar cross-section of {self.name}", **shown}}

    def _overrides(self) -> Iterator[str]:
        """`target.KEY` is for each target, but the sizes of `as_built` leave the one as drawn alone."""
        for text in self.overrides:
            if (key := text.removeprefix("target.")) == text:
                yield text
            else:
                names = list(self.targets)[-1:] if key.startswith("as_built") else self.targets
                yield from (f"targets.{name}.{key}" for name in names)

    def _stage(self, *step: str) -> str:
        """A stage's name, which is also its folder under `latest`."""
        return "-".join(["rcs", *re.findall(r"\w+", self.name[:40]), *step])

    def _document(self, stages: Mapping[str, Any]) -> Document:
        return Document(self._stage(), {"stages": stages}, {})

    def _simulate(self, frequency: Any, theta: list[float], phi: list[float]) -> dict[str, Any]:
        return {"uses": "simulate", "targets": self.targets, "frequency": frequency, "theta": theta, "phi": phi}


def _naming_options(message: str) -> str:
    """The user wrote no pipeline, so a place in it would only puzzle."""
    message = re.sub(r"^rcs[\w-]*:1: stages\.[\w-]+\.(theta|phi|frequency|level|sector)\S*: ", r"--\1: ", message)
    message = re.sub(r"^rcs[\w-]*:1: stages\..*?: (target '.*?': )?", "", message)
    return re.sub(r"^--set: stages\.[\w-]+\.", "--set ", message)
