"""Applying a stored model to new data: the `predict` stage, and `predict()` for notebooks."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from echoform.contracts import Data, Dataset, InputError, InputPath, Job, Resources, Stage
from echoform.contracts.model import Compute
from echoform.contracts.stage import Count
from echoform.contracts.storage import Location

from .choice import OneOrMore
from .inputs import Samples, check_like_training
from .scoring import as_predictions, score_all
from .stored import load_model, read_model


class Predict(Stage):
    """Apply a trained model to new data, and score it where there are labels."""

    takes: ClassVar[Mapping[str, Count]] = {"model": "any", "split": "optional", "*": "any"}
    gives: ClassVar[tuple[str, ...]] = ("predictions",)
    requires: ClassVar[tuple[str, ...]] = ("torch",)

    model: InputPath | None = None
    """A stored model's folder, if the model is not among the inputs."""
    plugin_files: OneOrMore[InputPath] = ()
    """The file that defines a model such as `./mine.py:Net`. A stored model never decides which file is executed."""

    def resources(self) -> Resources:
        return Resources(gpu="if available", gpu_share=0.25)

    def preflight(self) -> None:
        if self.model:
            load_model(self.model, self.plugin_files)

    def plan(self, job: Job) -> Sequence[Data | Dataset]:
        """A model from a folder travels in the task, since workers may not see the folder."""
        models: list[Data | Dataset] = [model for model in job.all("model") if model.attributes["classifier"]]
        models += [read_model(self.model)] if self.model else []
        if len(models) != 1:
            raise InputError(f"expected one trained model, in `from` or as `model`, found {len(models)}")
        return models

    def run(self, job: Job, task: Any) -> Sequence[Data]:
        data = [dataset for kind in task.attributes["expects"] for dataset in job.all(kind)]
        split = next((dataset.read() for dataset in job.all("split")), None)
        return [predict(task, *data, split=split, plugin_files=self.plugin_files, threads=job.threads, gpu=job.gpu)]


def predict(
    model: Data | Dataset | Location,
    *data: Data | Dataset | Location,
    split: Data | None = None,
    plugin_files: Sequence[Location] = (),
    threads: int | None = None,
    gpu: bool = False,
) -> Data:
    """The model's `predictions` for this data.

    A sample with the id of one that the model was trained or validated on keeps that part, so the test score holds
    no sample that it has seen at another noise level. The rest are `test`, or what `split` says.
    """
    stored = read_model(model)
    trained = load_model(stored, plugin_files)
    given = [one if isinstance(one, Data | Dataset) else Dataset(one) for one in data]
    samples = Samples(given, dict.fromkeys(trained.expects, "one"), trained.plugin)
    for kind, signature in trained.expects.items():
        check_like_training(samples.first[kind], signature, trained.classifier.uses_phase())
    columns = dict(samples.columns)
    columns["part"] = np.full(len(columns["id"]), "test")
    if split is not None:
        dealt = split.select(columns["id"])
        columns |= {"part": dealt["part"], "unit": dealt["unit"]}
    for part in ("train", "validation"):
        if f"{part}_id" in stored:
            columns["part"] = np.where(np.isin(columns["id"], stored[f"{part}_id"]), part, columns["part"])
    return as_predictions(trained, score_all(trained, samples, Compute(threads, gpu)), columns)
