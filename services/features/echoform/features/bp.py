"""The `bp` stage: a learned sequence of features that does not depend on amplitude."""

import hashlib
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from echoform.contracts import Data, Dataset, InputError, InputPath, Job, Stage
from echoform.contracts.stage import Count

from .bp_network import CHANNELS, apply_bp, fit_bp
from .statistics import NAMES

PLUGIN = "bp"


class Bp(Stage):
    """Turns statistics into 128 steps of 7 channels with a small network, learned on a split's training part.

    Given a stored transform, from an earlier `bp` stage or as `transform`, it applies that and learns nothing.
    """

    takes: ClassVar[Mapping[str, Count]] = {"features": "some", "split": "optional", "model": "optional"}
    gives: ClassVar[tuple[str, ...]] = ("features", "model")

    transform: InputPath | None = None
    """The `model` that a `bp` stage gave in another run."""
    hidden: int = Field(default=32, ge=1, le=1024)
    """The width of the hidden layer."""
    epochs: int = Field(default=10, ge=1)
    """Passes over the training part."""

    def is_random(self) -> bool:
        return self.transform is None

    def plan(self, job: Job) -> list[Data | None]:
        stored = job.optional("model") if self.transform is None else Dataset(self.transform)
        if stored is None and job.optional("split") is None:
            raise InputError("bp needs a split to learn from, or a transform to apply: add either to `from`")
        if stored is not None and (found := stored.attributes.get("plugin", stored.kind)) != PLUGIN:
            raise InputError(f"expected the model that a bp stage gave, found {found}")
        return [stored.read() if stored else None]

    def run(self, job: Job, task: Data | None) -> list[Data]:
        # An earlier bp stage brings its own features along with its transform.
        found = [given for given in job.all("features") if given.read(arrays=["name"])["name"].tolist() == list(NAMES)]
        if len(found) != 1:
            raise InputError(f"bp takes the features of one statistics stage, and found {len(found)}")
        statistics = found[0].read()
        model = task or self._learn(statistics, job)
        for name, given in _layout(statistics).items():
            if given != (expected := model.attributes["expects"][name]):
                raise InputError(f"the bp transform was learned with {name} {expected}, and this data has {given}")
        state = {name.removeprefix("state/"): values for name, values in model.arrays.items() if name != "class"}
        arrays = {
            "feature": apply_bp(state, statistics["feature"]),
            "name": np.array([f"bp{channel + 1}" for channel in range(CHANNELS)]),
        }
        weights = b"".join(state[name].tobytes() for name in sorted(state))
        attributes = {"transform": hashlib.sha256(weights).hexdigest()[:16]}
        return [
            Data("features", arrays, statistics.columns, attributes, {"feature": ("sample", "step", "name")}),
            model,
        ]

    def _learn(self, statistics: Data, job: Job) -> Data:
        part = job.one("split").select(statistics["id"], ["part"])["part"]
        if "label" not in statistics or statistics["label"].ndim != 1:
            raise InputError("bp learns by classifying, so each sample needs one label")
        training = statistics.select(np.sort(statistics["id"][(part == "train") & (statistics["label"] != "")]))
        classes = np.unique(training["label"])
        if len(classes) < 2:
            raise InputError(
                f"bp learns by classifying, and the training part has {len(classes)} of the 2 classes needed"
            )
        state, losses = fit_bp(
            training["feature"], training["label"], hidden=self.hidden, epochs=self.epochs, seed=job.seed
        )
        attributes = {
            "plugin": PLUGIN,
            "parameters": {"hidden": self.hidden, "epochs": self.epochs},
            "expects": _layout(statistics),
            "history": {"train_loss": losses},
        }
        return Data("model", {f"state/{name}": x for name, x in state.items()} | {"class": classes}, {}, attributes)


def _layout(statistics: Data) -> dict[str, Any]:
    edges = statistics["window_range"]
    return {
        "polarizations": statistics["pol"].tolist(),
        "window count": len(edges) - 1,
        "profile length": f"{edges[0, 1] - edges[0, 0]:.4g} m",
        "window width": f"{edges[1, 1] - edges[1, 0]:.4g} m",
    }
