from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from ..provenance import result_shaping
from ..schema import ArraySpec, Schema
from ..upgrades import Stored, Upgrade, former_target
from .coordinates import names

_PARTS = ("train", "validation", "test")


class Signature(BaseModel):
    """One sample of one of a model's inputs."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    array: str
    """The kind's main array, such as `profile`."""
    axes: tuple[str, ...]
    shape: tuple[int, ...]
    is_complex: bool
    coordinates: dict[str, tuple[str, ...] | tuple[float, ...]]
    """Such as `pol`, `range` or `frequency`."""
    attributes: dict[str, Any] = {}
    """Those of the training data, such as `snr_db`."""

    @property
    def pols(self) -> tuple[str, ...]:
        return tuple(map(str, self.coordinates.get("pol", ())))


def _from_1(stored: Stored) -> None:
    stored.attributes["libraries"] = result_shaping(stored.provenance.packages)


def _from_2(stored: Stored) -> None:
    """Its fingerprints of simulated samples are not today's, so names must count too."""
    for part in _PARTS:
        for name in ("unit", "fingerprint"):  # empty for a part that had none
            stored.change(f"{part}_id", f"{part}/{name}", np.zeros_like, keep=True)
            stored.change(f"{part}_{name}", f"{part}/{name}")
        stored.change(f"{part}/fingerprint", f"{part}/thing", former_target, keep=True)
        stored.change(f"{part}/fingerprint", f"{part}/phi", _former_phi, keep=True)
        stored.change(f"{part}_id", f"{part}/object", former_target, keep=True)
        stored.change(f"{part}_id", f"{part}/untraced", lambda ids: np.ones(len(ids), bool), keep=True)


def _former_phi(fingerprints: NDArray[Any]) -> NDArray[Any]:
    return np.array([float(f"{text}:0:0".split(":")[2]) for text in fingerprints.tolist()])


class Model(Schema):
    """A trained model, as arrays and never as pickle."""

    kind: ClassVar[str] = "model"
    version: ClassVar[int] = 3
    upgrades: ClassVar[Mapping[int, Upgrade]] = {1: _from_1, 2: _from_2}
    arrays: ClassVar[Mapping[str, ArraySpec]] = {
        "state/*": ArraySpec(axes=("...",), description="The model's own arrays."),
        "familiar/*": ArraySpec(
            axes=("...",),
            description="Where its training embeddings lie, and its `validation` samples' familiarity and `rate`.",
        ),
        "class": names("class", "Its labels, in the order of its outputs."),
        "train_id": names("train_id", "The samples that it was fitted to.", optional=True),
        "validation_id": names("validation_id", "The samples that stopped and calibrated it.", optional=True),
        "test_id": names("test_id", "The samples that were held out.", optional=True),
        **{
            f"{part}/*": ArraySpec(axes=(f"{part}_id", "..."), description="Their identity and `unit`.")
            for part in _PARTS
        },
        "parents/*": ArraySpec(axes=("...",), description="The same for each model that it started from or holds."),
        "object": names("object", "The things that it has seen.", optional=True),
    }

    plugin: str
    parameters: dict[str, Any] = {}
    classifier: bool = False
    """If not, it is a transform, such as `bp`."""
    expects: dict[str, Any] = {}
    """Its input: for a classifier, a `Signature` for each kind."""
    temperature: float = 1.0
    """Divides the logits."""
    threshold: float | None = None
    """Below this familiarity, the answer is `unknown`."""
    false_rejections: float = 0.0
    """The share of known samples that the threshold should reject."""
    members: list[dict[str, Any]] = []
    """Attributes of the models inside it, whose arrays start with `member0.` and so on."""
    packed: dict[str, list[tuple[str, tuple[int, ...]]]] = {}
    """The names and shapes of what each `state/` array holds end to end."""
    history: dict[str, list[float]] = {}
    """By epoch, such as `validation_loss`."""
    summary: dict[str, float] = {}
    """Such as `cpu_seconds`, `parameter_count` and `best_epoch`."""
    model_id: str = ""
    """A hash of the model's state."""
    split: dict[str, Any] = {}
    """Its split's attributes."""
    own_metrics: dict[str, float] = {}
    """The model's scores on its own test part."""
    libraries: dict[str, str] = {}
    """Their versions in training."""
