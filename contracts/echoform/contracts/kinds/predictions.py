from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..schema import ArraySpec, Schema, mismatch
from ..upgrades import Upgrade, only_additions
from .coordinates import names

UNKNOWN = "unknown"
"""The answer for a sample that is unlike any class."""


def _explained(units: str, description: str) -> ArraySpec:
    axes = ("explained_id", "explained_cell")
    return ArraySpec(axes=axes, dtypes=("float32",), units=units, optional=True, description=description)


class Predictions(Schema):
    """A model's answers.

    The column `answer` is the likeliest class or `unknown`, and `label` the truth. `part` is `test` for unseen samples,
    and `unknown` for held-out classes. Intervals count each `unit`.
    """

    kind: ClassVar[str] = "predictions"
    version: ClassVar[int] = 2
    upgrades: ClassVar[Mapping[int, Upgrade]] = {1: only_additions}
    arrays: ClassVar[Mapping[str, ArraySpec]] = {
        "probability": ArraySpec(axes=("sample", "class"), dtypes=("float32",), description="Each row sums to 1."),
        "class": names("class", "The model's labels."),
        "familiarity": ArraySpec(
            axes=("sample",),
            dtypes=("float32",),
            optional=True,
            description="On the model's own scale.",
        ),
        "embedding": ArraySpec(
            axes=("sample", "dimension"),
            dtypes=("float32",),
            optional=True,
            description="The last hidden layer.",
        ),
        "baseline_cue": names("baseline_cue", "What each baseline sees.", optional=True),
        "baseline_answer": ArraySpec(
            axes=("sample", "baseline_cue"),
            dtypes=("int32",),
            optional=True,
            description="Indexes `class`.",
        ),
        "explained_id": names("explained_id", "Some test samples, each class in turn.", optional=True),
        "explained_range": _explained("m", "Of each cell."),
        "explained_level": _explained("dB", "Relative to the peak."),
        "explained_reliance": _explained("dB", "How far the answer's odds fall without this stretch."),
    }

    model: str = ""
    """The plugin that answered."""
    temperature: float = 1.0
    """Divides the logits."""
    threshold: float | None = None
    """Below this familiarity, the answer is `unknown`."""
    false_rejections: float = 0.0
    """The share of known samples that the threshold should reject."""
    metrics: dict[str, dict[str, float]] = {}
    """By part, counting each recording once: the likeliest class's `accuracy`, the share `rejected`, and `auroc`."""
    cues: dict[str, str] = {}
    """What each `baseline_cue` measures."""
    model_id: str = ""
    """A hash of the model's state."""
    own_test: bool = True
    """Whether this is the data that the model was trained from."""
    own_metrics: dict[str, float] = {}
    """The model's scores on its own test part."""
    condition: str = ""
    """How it differs from that data, such as `5 dB`."""
    protocol: str = ""
    """How the test part was made, such as `strict`."""
    protocol_meaning: str = ""
    notes: list[str] = []
    """Sentences to show beside the accuracy."""
    unit_name: str = "unit"
    """Such as `sector`."""
    repeat: int = 1
    """Of the model's split, as are `fold` and `folds`."""
    fold: int | None = None
    folds: int | None = None
    copies: int | None = None
    """How many samples repeat another's recording."""
    snr_db: float | None = None
    noise: str = ""
    """Such as `clean` or `5 dB`, if known."""
    channels: str = ""
    """The model's polarizations."""

    @classmethod
    def check_values(cls, name: str, values: NDArray[Any]) -> None:
        if name == "probability":
            wrong = (np.abs(values.sum(axis=1) - 1) > 1e-3) | (values < 0).any(axis=1)
            if wrong.any():
                raise mismatch("array 'probability'", "rows that are not negative and sum to 1", values[wrong][0])
