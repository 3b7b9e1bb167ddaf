"""One stage with one choice of parameters and inputs."""

from dataclasses import dataclass
from typing import Any

from echoform.contracts import Stage

from .file import Entry
from .sweeps import Point, show


@dataclass(frozen=True, eq=False)
class Variant:
    entry: Entry
    stage: Stage
    point: Point
    inputs: tuple[tuple["Variant", str], ...]
    """The upstream variant and the kind of each dataset that it gets."""

    @property
    def sweep(self) -> dict[str, Any]:
        """Which variant it is, such as `{"profiles.snr_db": 5}`."""
        return {axis.name: axis.labels[index] for axis, index in self.point.items()}

    @property
    def choices(self) -> str:
        """The same as short text, such as `snr_db=5, model=svm`."""
        keys = [axis.key[1:] for axis in self.point]
        names = [name if keys.count(key) > 1 else ".".join(key) for name, key in zip(self.sweep, keys, strict=True)]
        return ", ".join(f"{name}={show(label)}" for name, label in zip(names, self.sweep.values(), strict=True))

    def __str__(self) -> str:
        return f"{self.entry.name} ({self.choices})" if self.point else self.entry.name
