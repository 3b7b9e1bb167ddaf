"""The `bp` stage: a learned sequence of features that does not depend on amplitude."""

import hashlib
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from echoform.contracts import Array, Data, Dataset, InputError, InputPath, Job, Stage
from echoform.contracts.randomness import generator
from echoform.contracts.stage import Count

from .bp_network import CHANNELS, apply_bp, fit_bp
from .statistics import NAMES

PLUGIN = "bp"
_TASK_BYTES = 64 * 2**20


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
    samples: int = Field(default=20_000, ge=2)
    """The most samples that it learns from, drawn at random."""

    def is_random(self) -> bool:
        return self.transform is None

    def plan(self, job: Job) -> list[tuple[slice, Data | None]]:
        stored = job.optional("model") if self.transform is None else Dataset(self.transform)
        if stored is None and job.optional("split") is None:
            raise InputError("bp needs a split to learn from, or a transform to apply: add either to `from`")
        if stored is not None and (found := stored.attributes.get("plugin", stored.kind)) != PLUGIN:
            raise InputError(f"expected the model that a bp stage gave, found {found}")
        blocks, model = _statistics_in(job).blocks(_TASK_BYTES), stored.read() if stored else None
        if model is None and len(blocks) > 1:  # or each task would learn it again
            model = self._learn(job)
        return [(rows, model) for rows in blocks]

    def run(self, job: Job, task: tuple[slice, Data | None]) -> list[Data]:
        rows, model = task
        model = model or self._learn(job)
        statistics = _statistics_in(job).read(rows)
        for name, given in _layout(statistics).items():
            if given != (expected := model.attributes["expects"][name]):
                raise InputError(f"the bp transform was learned with {name} {expected}, and this data has {given}")
        state = {name.removeprefix("state/"): values for name, values in model.arrays.items() if name != "class"}
        arrays = {
            "feature": apply_bp(state, statistics["feature"]),
            "name": np.array([f"bp{channel + 1}" for channel in range(CHANNELS)]),
        }
        weights = b"".join(state[name].tobytes() for name in sorted(state))
        attributes = {
            "transform": hashlib.sha256(weights).hexdigest()[:16],
            "profiles": statistics.attributes["profiles"],
        }
        return [
            Data("features", arrays, statistics.columns, attributes, {"feature": ("sample", "step", "name")}),
            model,
        ]

    def _learn(self, job: Job) -> Data:
        statistics = _statistics_in(job)
        ids, label = statistics.columns["id"], statistics.columns.get("label")
        if label is None or label.ndim != 1:
            raise InputError("bp learns by classifying, so each sample needs one label")
        rows = np.flatnonzero((job.one("split").select(ids, ["part"])["part"] == "train") & (label != ""))
        rows = rows[np.argsort(ids[rows])]
        if len(rows) > self.samples:
            rows = _some_of_each_class(rows, label[rows], self.samples, job.seed)
        training = statistics.read(rows)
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
            "expects": _layout(training),
            "history": {"train_loss": losses},
        }
        return Data("model", {f"state/{name}": x for name, x in state.items()} | {"class": classes}, {}, attributes)


def _statistics_in(job: Job) -> Dataset:
    """An earlier bp stage brings its own features along with its transform."""
    found = [one for one in job.all("features") if one.read(slice(0, 0), ["name"])["name"].tolist() == list(NAMES)]
    if len(found) != 1:
        raise InputError(f"bp takes the features of one statistics stage, and found {len(found)}")
    return found[0]


def _some_of_each_class(rows: Array, label: Array, count: int, seed: int) -> Array:
    """About `count` of the rows, evenly drawn from the classes' shuffled ranks, and one of each class at least."""
    order = generator(seed, "bp samples").permutation(len(rows))
    order = order[np.argsort(label[order], kind="stable")]
    firsts = np.unique(label[order], return_index=True)[1]
    return np.asarray(rows[order[np.union1d(np.arange(count) * len(rows) // count, firsts)]])


def _layout(statistics: Data) -> dict[str, Any]:
    edges = statistics["window_range"]
    return {
        "polarizations": statistics["pol"].tolist(),
        "window count": len(edges) - 1,
        "profile length": f"{edges[0, 1] - edges[0, 0]:.4g} m",
        "window width": f"{edges[1, 1] - edges[1, 0]:.4g} m",
    }
