"""The interface of a stage plugin, and what the orchestrator hands it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, Self

from .data import Data
from .dataset import Dataset
from .errors import InputError
from .parameters import Parameters, paths_in
from .provenance import Origin

Count = Literal["one", "optional", "some", "any"]
"""How many inputs of a kind a stage takes: exactly one, none or one, at least one, or any number."""


@dataclass(frozen=True)
class Input:
    dataset: Dataset
    stage: str = ""
    """The name, in the pipeline file, of the stage that gave it."""
    sweep: Mapping[str, Any] = field(default_factory=dict)
    """Which variant it is, such as `{"profiles.snr_db": 5}`."""


class Checkpoint(Protocol):
    """One task's saved progress. It outlives a kill, and a save replaces the last one whole or not at all."""

    def load(self) -> bytes | None: ...

    def save(self, state: bytes) -> None: ...


@dataclass(frozen=True)
class Job:
    """One variant of a stage, ready to run."""

    inputs: Sequence[Input] = ()
    seed: int = 0
    threads: int = 1
    """The CPU threads that a task may use."""
    gpu: bool = False
    """Whether the task was given a GPU. In `plan`: whether its tasks will be."""
    checkpoint: Checkpoint | None = None

    def all(self, kind: str) -> list[Dataset]:
        return [given.dataset for given in self.inputs if given.dataset.kind == kind]

    def optional(self, kind: str) -> Dataset | None:
        return next(iter(self.all(kind)), None)

    def one(self, kind: str) -> Dataset:
        found = self.all(kind)
        if len(found) != 1:
            raise InputError(f"expected one input of kind {kind}, found {len(found)}")
        return found[0]


@dataclass(frozen=True)
class Resources:
    """What each task of a stage asks for."""

    cpus: int = 1
    gpu: Literal["no", "if available", "if faster", "required"] = "no"
    """`if faster` is for many small tasks that give the same on either device. They are planned for CPUs, and GPUs
    take batches of them where `Stage.estimate_seconds` shows a gain."""
    gpu_share: float = 1.0
    """The part of one GPU that a task takes, so that small tasks can share it."""
    gpu_gain: float = math.inf
    """For `if available`: how many times as fast a task is there. It takes free CPUs if waiting would cost more."""
    gpu_start: float = 0.0
    """For `if faster`: the seconds before a GPU gives its first result."""


class Seconds(NamedTuple):
    """Roughly how long some work takes on its CPUs, and on a GPU that has started: infinite if it uses none."""

    cpu: float
    gpu: float


class Stage(Parameters, ABC):
    """A step of a pipeline, registered in the entry-point group `echoform.stages`. Its fields are its parameters.

    Every run imports the stage's module, cached or not, so heavy libraries are best imported inside `plan` and `run`.
    """

    takes: ClassVar[Mapping[str, Count]] = {}
    """The kinds of its inputs. The key `*` stands for every kind not named."""
    gives: ClassVar[tuple[str, ...]]
    origin: ClassVar[Origin | None] = None
    """For a source of samples: `simulated`, `measured` or `imported`. The report says it in its first line."""
    gathers: ClassVar[bool] = False
    """Run once on all variants of the inputs, instead of once for each."""
    requires: ClassVar[tuple[str, ...]] = ()
    """Modules beyond the base install that it imports."""
    libraries: ClassVar[tuple[str, ...]] = ()
    """Packages that it runs with no import statement. Their versions count in its id, as do those that it imports."""
    extra: ClassVar[str] = "all"
    """The extra that installs what it requires."""

    def needs(self) -> Mapping[str, Count]:
        """The inputs that these parameters use. A stage in `from` that gives none of them is refused."""
        return self.takes

    def usable(self, outputs: tuple[str, ...]) -> tuple[str, ...]:
        """Those of one stage's outputs that may count as its inputs."""
        return outputs

    def under_conditions(self) -> Self:
        """Itself, as it runs on the changed inputs of its `conditions`."""
        return self

    def outputs(self) -> tuple[str, ...]:
        """The kinds, among `gives`, that these parameters give."""
        return self.gives

    def is_random(self) -> bool:
        """Whether it draws random numbers. Only then does it get the seed, and the seed count in its id."""
        return False

    def files(self) -> list[Path]:
        """The files and folders whose content it reads."""
        return list(paths_in(self))

    def plugins(self) -> list[type]:
        """Plugin classes that it runs, such as a model. Their source counts in its id, as its own does."""
        return []

    def resources(self) -> Resources:
        return Resources()

    def preflight(self) -> None:
        """Costlier checks, such as reading a mesh. Called before any stage works, unless the output is cached."""

    def plan(self, job: Job) -> Sequence[Any]:
        """Independent, idempotent tasks, each anything that pickles. Runs beside the pipeline file and its files."""
        return [None]

    @abstractmethod
    def run(self, job: Job, task: Any) -> Sequence[Data]:
        """Do one task, and return its piece of each output. Pieces are joined along `sample` in the plan's order.

        An output's attributes `metrics` and `warnings`, where its kind has them, are shown in the run's summary.
        """

    def estimate_seconds(self, task: Any) -> Seconds:
        """Asked only of a stage that wants a GPU. A task that would use none reserves none."""
        return Seconds(1.0, 1.0)

    def run_together(self, job: Job, tasks: Sequence[Any]) -> Iterable[Sequence[Data]]:
        """What `run` gives for each task in turn. It is how a GPU gets a batch, which a stage may do in one go."""
        return (self.run(job, task) for task in tasks)
