from collections.abc import Mapping
from typing import Any, ClassVar

from ..schema import ArraySpec, Schema
from .coordinates import names


class Model(Schema):
    """A trained model: its state as arrays, never pickle, and what it takes to use it."""

    kind: ClassVar[str] = "model"
    version: ClassVar[int] = 1
    arrays: ClassVar[Mapping[str, ArraySpec]] = {
        "state/*": ArraySpec(axes=("...",), description="The model's own arrays."),
        "class": names("class", "The labels that it tells apart, in the order of its outputs."),
    }

    plugin: str
    parameters: dict[str, Any] = {}
    expects: dict[str, Any] = {}
    """The input that it was trained on."""
    history: dict[str, list[float]] = {}
    """Values for each epoch, such as `train_loss` and `validation_loss`."""
