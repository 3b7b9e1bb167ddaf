"""Applying a stored model to new data: the `predict` stage, and `predict()` for notebooks."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from echoform.contracts import Array, Data, Dataset, InputError, InputPath, Job, Resources, Stage
from echoform.contracts.errors import suggest
from echoform.contracts.fingerprints import names_in
from echoform.contracts.identity import Columns
from echoform.contracts.model import Compute
from echoform.contracts.parameters import Labels
from echoform.contracts.stage import Count, Seconds
from echoform.contracts.storage import Location
from echoform.signal.grouping import default_units, tied
from echoform.signal.holdout import Holdout

from . import protocol
from .choice import OneOrMore
from .familiarity import FalseRejections, Familiar, check_rate
from .images.image_net import ImageNet
from .inputs import Samples, signature_of
from .matching import Experiment, check_like_training
from .scoring import as_predictions, score_all
from .stored import id_of, load_model, read_model


class Predict(Stage):
    """Apply a trained model to new data, and score it where there are labels."""

    takes: ClassVar[Mapping[str, Count]] = {"model": "any", "split": "optional", "*": "any"}
    gives: ClassVar[tuple[str, ...]] = ("predictions",)
    requires: ClassVar[tuple[str, ...]] = ("torch",)

    model: InputPath | None = None
    """A stored model's folder, if the model is not among the inputs."""
    plugin_files: OneOrMore[InputPath] = ()
    """The file that defines a model such as `./mine.py:Net`. A stored model never decides which file is executed."""
    allow: OneOrMore[Experiment] = ()
    """Ways in which the data differs from the training data on purpose. Otherwise such data is refused."""
    resample: bool = False
    """Bring profiles or images to the model's cell size and length."""
    unknown: Labels = ()
    """Labels for which the right answer is `unknown`, besides those that a split held out. They are no errors."""
    false_rejections: FalseRejections | None = None
    """The share of known samples that it may answer `unknown` for, in place of the share that it was trained with."""
    held_out_only: bool = False
    """Score only the things that the model's own test held out, and no new ones. `conditions` always does."""

    def under_conditions(self) -> Self:
        return self.model_copy(update={"held_out_only": True})

    def resources(self) -> Resources:
        return Resources(gpu="if available", gpu_share=0.25)

    def estimate_seconds(self, task: Data | Dataset) -> Seconds:
        trained = load_model(task, self.plugin_files)
        uses_gpu = any(one.classifier.resources().gpu != "no" for one in (trained, *trained.members))
        return Seconds(1.0, 1.0 if uses_gpu else math.inf)

    def preflight(self) -> None:
        if self.model:
            load_model(self.model, self.plugin_files)

    def plan(self, job: Job) -> Sequence[Data | Dataset]:
        """A model from a folder travels in the task, since workers may not see the folder."""
        models: list[Data | Dataset] = [model for model in job.all("model") if model.attributes["classifier"]]
        models += [read_model(self.model)] if self.model else []
        if len(models) != 1:
            raise InputError(f"expected one trained model, in `from` or as `model`, found {len(models)}")
        # Only the model says what it uses. In a sweep of models, another may use the rest.
        is_swept = any(given.sweep for given in job.inputs if given.dataset is models[0])
        uses = ("split", *models[0].attributes["expects"])
        used = {given.stage for given in job.inputs if given.dataset is models[0] or given.dataset.kind in uses}
        for given in (given for given in job.inputs if given.stage not in used and not is_swept):
            raise InputError(
                f"the model does not use the {given.dataset.kind} of '{given.stage}'. Take it out of 'from:'"
            )
        return models

    def run(self, job: Job, task: Any) -> Sequence[Data]:
        data = [dataset for kind in task.attributes["expects"] for dataset in job.all(kind)]
        split = next((dataset.read() for dataset in job.all("split")), None)
        options: dict[str, Any] = {"plugin_files": self.plugin_files, "threads": job.threads, "gpu": job.gpu}
        options |= {"unknown": self.unknown, "false_rejections": self.false_rejections, "resample": self.resample}
        return [predict(task, *data, split=split, allow=self.allow, held_out_only=self.held_out_only, **options)]


def predict(
    model: Data | Dataset | Location,
    *data: Data | Dataset | Location,
    split: Data | None = None,
    allow: Collection[Experiment] = (),
    unknown: Collection[str] = (),
    false_rejections: float | None = None,
    held_out_only: bool = False,
    plugin_files: Sequence[Location] = (),
    threads: int | None = None,
    gpu: bool = False,
    resample: bool = False,
) -> Data:
    """The model's `predictions` for this data.

    A sample of a thing, a sector or a recording that the model was trained or validated on keeps that part. The rest
    are `test`, or what `split` says. Those of held-out classes, and of the labels in `unknown`, are the part `unknown`.
    """
    stored = read_model(model)
    trained = load_model(stored, plugin_files)
    familiar = Familiar.of(stored)
    if false_rejections is None:
        false_rejections = stored.attributes.get("false_rejections", 0.0)
    elif false_rejections and not len(familiar.validation):
        raise InputError("false_rejections: this model cannot answer 'unknown'. Train it again, with a validation part")
    check_rate(false_rejections)
    given = [one if isinstance(one, Data | Dataset) else Dataset(one) for one in data]
    samples = Samples(
        given, dict.fromkeys(trained.expects, "one"), trained.plugin, trained.expects if resample else None
    )
    for first in samples.first.values():
        check_like_training(first, trained, allow)
    is_unknown = _is_unknown(samples.columns, stored, split, unknown)
    columns, by, unit_by = _with_parts(samples.columns, stored, split, is_unknown, held_out_only)
    data_like = {kind: signature_of(first) for kind, first in samples.first.items()}
    own_split = stored.attributes.get("split") or (split.attributes if split else {})
    about = protocol.describe(data_like, columns, own_split, by, stored.arrays.get("object"))
    about["notes"] += protocol.on_libraries(stored.attributes.get("libraries", {}))
    about["notes"] += protocol.on_threshold(familiar, false_rejections, columns)
    about["notes"] += protocol.on_other_labels(columns, trained.classes)
    if isinstance(trained.classifier, ImageNet) and trained.classifier.misses_direction(trained, samples.first):
        false_rejections = 0.0
        about["notes"].append(
            "The model never answers 'unknown' here: its threshold is for images with a direction, and these have "
            "none. For such images, train it with aspect: false."
        )
    about |= {
        "false_rejections": false_rejections,
        "model_id": id_of(trained),
        "own_test": False,
        "own_metrics": stored.attributes.get("own_metrics", {}),
        "condition": protocol.condition(trained.expects, data_like, is_new=by is None),
        "unit_name": protocol.unit_name(unit_by),
    }
    return as_predictions(
        trained, score_all(trained, samples.blocks(), Compute(threads, gpu)), familiar, columns, about
    )


def _is_unknown(columns: Columns, model: Data, split: Data | None, named: Collection[str]) -> Array:
    """(sample,) whether the right answer for each is 'unknown'."""
    named = [named] if isinstance(named, str) else list(named)
    labels = names_in(columns, "label")
    for name in named:
        if name in model["class"]:
            raise InputError(f"unknown: the model was trained on '{name}'. To hold it out, set the split's `unknown`")
        if name not in labels:
            raise InputError(f"unknown: no sample has the label '{name}'. {suggest(name, np.unique(labels).tolist())}")
    splits = [model.attributes.get("split", {}), split.attributes if split else {}]
    held_out = [name for one in splits for name in one.get("unknown", ())]
    return np.isin(labels, named + held_out) & ~np.isin(labels, model["class"])


def _with_parts(
    columns: Columns, model: Data, split: Data | None, is_unknown: Array, held_out_only: bool
) -> tuple[Columns, str | None, str]:
    """The columns with `part` and `unit`; what held the test samples out, unless they are new; and what a unit is."""
    part, by, (unit_by, _, unit) = np.full(len(is_unknown), "test"), None, default_units(tied(columns, {}))
    for holdout in (Holdout.of(source) for source in (split, model) if source is not None):
        # Only the model says what is unknown to it: it may have learned a class that the split holds out.
        part, split_unit = holdout.parts(columns, np.where(is_unknown, "unknown", part), held_out_only)
        tested = part == "test"
        if holdout.by and tested.any() and (held_out_only or (split_unit[tested] != "").all()):
            unit_by, unit = holdout.by, np.where(split_unit == "", unit, split_unit)
            by = holdout.by
        elif "test" in holdout.columns["part"]:
            by = None
    for earlier in Holdout.of_parents(model):
        part = np.where(np.isin(part, ("test", "unknown")), earlier.parts(columns, part)[0], part)
    if held_out_only and "test" not in part:
        raise InputError(
            "this data shows none of the things that the model's own test held out, and a condition scores only "
            "those. To test on other things, make them in a stage of their own, and predict without conditions"
        )
    return {**columns, "part": part, "unit": unit}, by, unit_by
