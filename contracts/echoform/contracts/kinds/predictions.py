from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..schema import ArraySpec, Schema, mismatch
from .coordinates import names


class Predictions(Schema):
    """A model's answer for each sample.

    The column `label` is the truth, where it is known. `part` is `test` for samples that count as unseen, and `unit`
    is what the split dealt out whole, where there is a split.
    """

    kind: ClassVar[str] = "predictions"
    version: ClassVar[int] = 1
    arrays: ClassVar[Mapping[str, ArraySpec]] = {
        "probability": ArraySpec(axes=("sample", "class"), dtypes=("float32",), description="Each row sums to 1."),
        "class": names("class", "The model's labels."),
        "embedding": ArraySpec(
            axes=("sample", "dimension"),
            dtypes=("float32",),
            optional=True,
            description="The model's last hidden layer.",
        ),
    }

    model: str = ""
    """The plugin that answered."""
    temperature: float = 1.0
    """What the logits were divided by. `probability ** temperature`, normalised, is the uncalibrated answer."""
    metrics: dict[str, dict[str, float]] = {}
    """Scores for each part, such as `{"test": {"accuracy": 0.9}}`."""

    @classmethod
    def check_values(cls, name: str, values: NDArray[Any]) -> None:
        if name == "probability":
            wrong = (np.abs(values.sum(axis=1) - 1) > 1e-3) | (values < 0).any(axis=1)
            if wrong.any():
                raise mismatch("array 'probability'", "rows that are not negative and sum to 1", values[wrong][0])
