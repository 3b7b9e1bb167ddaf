"""One stage with one choice of parameters and inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from echoform.contracts import Stage
from echoform.contracts.errors import suggest
from echoform.contracts.yaml_file import dotted, first_problem

from .file import KEYWORDS, Entry
from .settings import Key, Setting, assemble, blame
from .sweeps import Point, show


@dataclass(frozen=True, eq=False)
class Variant:
    entry: Entry
    stage: Stage
    settings: Sequence[Setting]
    """What the stage was made from."""
    point: Point
    inputs: tuple[tuple["Variant", str], ...]
    """The upstream variant and the kind of each dataset that it gets."""

    @property
    def sweep(self) -> dict[str, Any]:
        """Which variant it is, such as `{"profiles.snr_db": 5}`."""
        return {dotted(key): label for key, label in self._chosen.items()}

    @property
    def choices(self) -> str:
        """The same as short text, such as `snr_db=5, model=svm`."""
        parameters = [key[1:] for key in self._chosen]
        short = {key: key[1:] for key in self._chosen if parameters.count(key[1:]) == 1}
        return ", ".join(f"{dotted(short.get(key, key))}={show(label)}" for key, label in self._chosen.items())

    @property
    def _chosen(self) -> dict[Key, Any]:
        return {key: label for axis, index in self.point.items() for key, label in axis.chosen(index).items()}

    def __str__(self) -> str:
        return f"{self.entry.name} ({self.choices})" if self.point else self.entry.name


def configure(
    entry: Entry, plugin: type[Stage], settings: Sequence[Setting], base: Path, blamed: Sequence[Setting] = ()
) -> Stage:
    """A fault is laid at the setting that made it: one of `blamed`, if those are given."""
    try:
        return plugin.model_validate(assemble(settings), context={"base": base})
    except ValidationError as error:
        place, message = first_problem(error)
        if len(place) == 1 and message.startswith("unknown name"):  # it may be a misspelt keyword, too
            known = [field.alias or name for name, field in plugin.model_fields.items()]
            message = f"unknown name '{place[0]}'. {suggest(str(place[0]), [*known, *KEYWORDS])}"
        raise blame(blamed or settings, place, message) or entry.origin.error(message, place) from None
