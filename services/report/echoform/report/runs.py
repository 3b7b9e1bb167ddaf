"""One model's answers on one split, with what is known of how they came about."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from echoform.contracts import Array, Data, Dataset, Input
from echoform.signal.intervals import likeliest

from .lineage import Lineage

_POOLED = ("repeat", "fold", "seed")
_ANSWERS = ("probability", "class", "familiarity", "baseline_cue", "baseline_answer")


@dataclass(frozen=True)
class Setting:
    """The data that a model was tested on, in the words of its predictions."""

    protocol: str
    meaning: str
    origin: str
    noise: str
    snr_db: float | None
    channels: str
    condition: str
    """Empty for a model's own test."""


@dataclass(frozen=True, eq=False)
class ScoredRun:
    given: Input
    plugin: str
    model: Mapping[str, Any]
    """The model's attributes; empty where it is not at hand."""
    setting: Setting
    split: str
    """Where the split is, if there is one."""
    samples: str
    """Where the profiles, scans or images are."""
    test: Data
    """The labelled test samples."""
    unknown: Data
    """The samples of held-out classes."""

    def __getitem__(self, attribute: str) -> Any:
        return self.test.attributes[attribute]

    @cached_property
    def answer(self) -> Array:
        return likeliest(self.test)

    @property
    def sweep(self) -> dict[str, Any]:
        """The swept values that make it a variant of its own. Runs that differ only in the others are pooled."""
        return {key: value for key, value in self.given.sweep.items() if key.rpartition(".")[2] not in _POOLED}

    @property
    def repeat(self) -> str:
        """What the folds of one repeat share."""
        swept = {key: value for key, value in self.given.sweep.items() if key.endswith((".repeat", ".seed"))}
        return str([swept, self["repeat"]])

    @property
    def summary(self) -> Mapping[str, float]:
        """The figures that the model recorded, such as `parameter_count`."""
        return dict(self.model.get("summary", {}))

    def confidence(self, calibrated: bool) -> Array:
        """(sample,) the highest probability; or what it would be without the temperature."""
        probability = self.test["probability"]
        highest: Array = probability.max(axis=1)
        return highest if calibrated else 1 / ((probability / highest[:, None]) ** self["temperature"]).sum(axis=1)

    def validation(self, score: str = "accuracy") -> float | None:
        return self["metrics"].get("validation", {}).get(score)  # type: ignore[no-any-return]


def read_runs(inputs: Sequence[Input], lineage: Lineage) -> list[ScoredRun]:
    """The predictions among the inputs that have labelled test samples."""
    runs = []
    for given in (given for given in inputs if given.dataset.kind == "predictions"):
        data = given.dataset.read(arrays=[name for name in _ANSWERS if name in given.dataset.layouts])
        if "label" not in data or data["label"].ndim != 1:
            continue
        part = data.columns.get("part", np.full(len(data), "test"))
        if not (tested := (data["label"] != "") & (part == "test")).any():
            continue
        parents, said = lineage.inputs(given.dataset), data.attributes
        twins = [other.dataset for other in inputs if other.dataset.provenance == given.dataset.provenance]
        models = [one.attributes for one in (*twins, *parents) if one.kind == "model" and one.attributes["classifier"]]
        sources = [parent for parent in parents if parent.kind not in ("model", "split", "predictions")]
        setting = Setting(
            said["protocol"] or "unstated",
            said["protocol_meaning"],
            lineage.origin(*sources or [given.dataset]),
            *(said[name] for name in ("noise", "snr_db", "channels")),  # type: ignore[call-arg]
            "" if said["own_test"] else said["condition"] or "other data",
        )
        model = models[0] if models else {}
        split = _first(lineage.upstream(parents), "split")
        samples = _first(lineage.upstream(sources), "profiles", "scans", "images")
        plugin = said["model"] or model.get("plugin", "model")
        runs.append(
            ScoredRun(given, plugin, model, setting, split, samples, data.take(tested), data.take(part == "unknown"))
        )
    return runs


def _first(datasets: Sequence[Dataset], *kinds: str) -> str:
    return next((dataset.location for dataset in datasets if dataset.kind in kinds), "")
