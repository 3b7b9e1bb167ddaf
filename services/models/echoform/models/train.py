"""Training a model on one split: the `train` stage, and `train()` for notebooks."""

import contextlib
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, get_args

import numpy as np
from pydantic import Field

from echoform.contracts import (
    Array,
    Data,
    Dataset,
    DatasetError,
    InputError,
    InputPath,
    Job,
    Provenance,
    Resources,
    Stage,
)
from echoform.contracts.identity import Columns, identified
from echoform.contracts.kinds.split import PARTS, UNUSED
from echoform.contracts.model import Classifier, Compute, Examples, Trained, Training
from echoform.contracts.parameters import paths_in
from echoform.contracts.plugins import installed
from echoform.contracts.provenance import result_shaping
from echoform.contracts.randomness import generator
from echoform.contracts.stage import Checkpoint, Count
from echoform.contracts.storage import Location
from echoform.contracts.yaml_file import validated
from echoform.signal.holdout import Holdout

from . import protocol
from .choice import ModelChoice, Named, OneOrMore, as_mapping
from .explaining.cues import Baselines
from .explaining.reliance import reliance
from .familiarity import DEFAULT_FALSE_REJECTIONS, FalseRejections, Familiar, check_rate
from .inputs import Samples, signature_of
from .matching import Experiment, check_like_training
from .noisier import noisier, snr_levels
from .recipe import Recipe
from .scoring import as_predictions, fit_temperature, score_all
from .stored import as_data, id_of, load_model, read_model

DEFAULT_MODELS = {
    "profiles": "profile-net",
    "scans": "scan-net",
    "sequences": "sequence-net",
    "isar": "image-net",
    "images": "image-net",
}


class Train(Stage):
    """Fit a model to the training part, calibrate it on the validation part, and predict every sample."""

    takes: ClassVar[Mapping[str, Count]] = {"split": "one", "*": "any"}
    gives: ClassVar[tuple[str, ...]] = ("model", "predictions")
    requires: ClassVar[tuple[str, ...]] = ("torch", "sklearn")

    model: Named = None
    """A plugin's name, `./file.py:Class`, or `{name: ..., option: ...}`. By default the network that it
    starts from, or else the one for its data."""
    false_rejections: FalseRejections = DEFAULT_FALSE_REJECTIONS
    """The share of known samples that it may answer `unknown` for. It sets the threshold on the validation part."""
    start: InputPath | None = None
    """The folder of a stored network to fine-tune, if that is not among the inputs."""
    resample: bool = False
    """Bring profiles or images to the cell size and length of the network that it starts from."""
    explain: bool = True
    """For the report: fit the one-cue baselines, and find the range cells that some test answers rest on."""
    repeat: int = Field(1, ge=1)
    """Another number gives other random weights and batches on the same split."""
    cpus: int = Field(1, ge=1)
    """The CPU threads for each model."""
    plugin_files: OneOrMore[InputPath] = ()
    """The files that define parent models such as `./mine.py:Net`."""

    def _candidates(self) -> list[Classifier]:
        """The model, or each default: which of those runs depends on the inputs."""
        choices = [self.model] if self.model else [ModelChoice(name=name) for name in DEFAULT_MODELS.values()]
        return [choice.classifier for choice in choices]

    def needs(self) -> Mapping[str, Count]:
        if self.model is None:
            return {"split": "one", **dict.fromkeys(DEFAULT_MODELS, "optional"), "model": "optional"}
        start: Mapping[str, Count] = {"model": "optional"} if _fine_tunes(self.model.classifier) else {}
        return {"split": "one", **self.model.classifier.needs(), **start}

    def usable(self, outputs: tuple[str, ...]) -> tuple[str, ...]:
        """A model that comes with features is the transform that made them."""
        return tuple(kind for kind in outputs if kind != "model" or "features" not in outputs)

    def is_random(self) -> bool:
        return any(classifier.random for classifier in self._candidates())

    def files(self) -> list[Path]:
        return [*self.plugin_files, *filter(None, [self.start]), *paths_in(self._candidates())]

    def plugins(self) -> list[type]:
        return [type(classifier) for classifier in self._candidates()]

    def resources(self) -> Resources:
        wanted = self._candidates()[0].resources()
        return replace(wanted, cpus=max(self.cpus, wanted.cpus))

    def plan(self, job: Job) -> Sequence[Data | None]:
        """A model from a folder travels in the task, since workers may not see the folder."""
        return [read_model(self.start) if self.start else None]

    def run(self, job: Job, task: Data | None) -> Sequence[Data]:
        split = job.one("split").read()
        used = [dataset for kind in self.needs() if kind not in ("split", "model") for dataset in job.all(kind)]
        parents = [model for model in job.all("model") if model.attributes["classifier"]]
        for dataset in (*used, *parents):
            with contextlib.suppress(DatasetError):  # a dataset may have been copied without its ancestors
                upstream = [Holdout.of(found.read()) for found in dataset.ancestors("split")]
                _check_not_fitted_to_test(dataset.kind, upstream, identified(split), split["part"])
        return train(
            self.model,
            *used,
            split=split,
            false_rejections=self.false_rejections,
            explain=self.explain,
            parents=[*parents, *filter(None, [task])],
            resample=self.resample,
            plugin_files=self.plugin_files,
            seed=job.seed if self.repeat == 1 else int(generator(job.seed, "repeat", self.repeat).integers(2**63)),
            threads=job.threads,
            gpu=job.gpu,
            checkpoint=job.checkpoint,
        )


def train(
    model: str | Mapping[str, Any] | ModelChoice | Classifier | None,
    *data: Data | Dataset,
    split: Data,
    false_rejections: float = DEFAULT_FALSE_REJECTIONS,
    explain: bool = True,
    parents: Sequence[Data | Dataset | Location | Trained] = (),
    resample: bool = False,
    plugin_files: Sequence[Location] = (),
    seed: int = 0,
    threads: int | None = None,
    gpu: bool = False,
    checkpoint: Checkpoint | None = None,
) -> tuple[Data, Data]:
    """Returns the trained `model`, and its `predictions` for every sample.

    Args:
        model: As for the stage `train`, such as `"svm"` or `{"name": "cnn", "epochs": 10}`.
        data: One dataset of each kind that the model takes.
        split: From `make_split`.
        parents: Stored models: a network to fine-tune, or those that the model takes.
    """
    check_rate(false_rejections)
    stored_parents = [read_model(parent) for parent in parents if not isinstance(parent, Trained)]
    loaded = [parent for parent in parents if isinstance(parent, Trained)]
    loaded += [load_model(parent, plugin_files) for parent in stored_parents]
    name, classifier = _chosen(model, data, loaded)
    start = _start(name, classifier, loaded, len(stored_parents))
    if resample and not start:
        raise InputError("resample needs a trained network to start from, whose cells the data is brought to")
    samples = Samples(data, classifier.needs(), name, start.expects if start and resample else None)
    if start:
        _check_fits(start, samples)
    columns = _with_parts(samples.columns, split)
    # Sorted by id, so that the order of rows changes nothing.
    by_id = np.argsort(columns["id"])
    rows = {part: by_id[columns["part"][by_id] == part] for part in PARTS}
    tested, _ = rows.pop("test"), rows.pop("unknown")
    classes = _classes_of(columns, rows)
    _check_parents(name, classifier, [] if start else loaded, classes)
    earlier = [one for parent in stored_parents for one in (Holdout.of(parent), *Holdout.of_parents(parent))]
    _check_not_fitted_to_test("model", earlier, columns, columns["part"])
    training = Training(
        _examples(samples, columns["label"], rows["train"], classes),
        _examples(samples, columns["label"], rows["validation"], classes),
        classes,
        {kind: signature_of(given) for kind, given in samples.first.items()},
        loaded,
        # Each split starts from its own weights, so repeats vary as independent runs do.
        int(generator(seed, "train", *columns["id"][rows["train"]].tolist()).integers(2**31)),
        Compute(threads, gpu),
        checkpoint,
    )
    started, cpu_started = time.perf_counter(), time.process_time()
    fitted = classifier.fit(training)
    times = {"seconds": time.perf_counter() - started, "cpu_seconds": time.process_time() - cpu_started}

    trained = Trained(name, classifier, classes, training.expects, fitted.state, fitted.members)
    baselines = Baselines(samples.first)
    scores = score_all(
        trained, baselines.measuring(samples.blocks()) if explain else samples.blocks(), training.compute
    )
    temperature = fit_temperature(scores.logits[rows["validation"]], training.validation.labels)
    trained = replace(trained, temperature=temperature)
    familiar = Familiar.fit(scores, rows["train"], training.train.labels, rows["validation"], columns)
    kind, signature = next(iter(trained.expects.items()))
    if (levels := snr_levels(kind, signature)) and len(training.validation):
        blocks = {x: noisier(training.validation, kind, signature, x, samples.block_size()) for x in levels[1:]}
        in_noise = {snr_db: score_all(trained, inputs, training.compute) for snr_db, inputs in blocks.items()}
        familiar = familiar.with_noise(levels[0], in_noise, rows["validation"], columns)
    by, model_id = split.attributes["by"], id_of(trained)
    seen = Holdout(columns, by).arrays() | protocol.seen_objects(columns) | Holdout.parents_arrays(earlier)
    about = protocol.describe(trained.expects, columns, split.attributes, by, seen.get("object"))
    about |= {"model_id": model_id, "unit_name": protocol.unit_name(by), "false_rejections": false_rejections}
    about["notes"] += protocol.on_threshold(familiar, false_rejections, columns)
    predictions = as_predictions(trained, scores, familiar, columns, about)
    if explain:
        answers, cues = baselines.fit(columns["label"], rows["train"], rows["validation"])
        cells = reliance(trained, samples, columns["label"], tested, len(rows["train"]), training.compute)
        arrays = {**predictions.arrays, **answers, **cells}
        predictions = replace(predictions, arrays=arrays, attributes={**predictions.attributes, "cues": cues})
    own = {"own_metrics": predictions.attributes["metrics"].get("test", {})}
    record = {
        "history": {key: [float(value) for value in values] for key, values in fitted.history.items()},
        "summary": times | {key: float(value) for key, value in fitted.summary.items()},
        "model_id": model_id,
        "threshold": predictions.attributes["threshold"],
        "false_rejections": false_rejections,
        "split": dict(split.attributes),
        "libraries": result_shaping(Provenance().packages),
    }
    stored = as_data(trained, seen | familiar.arrays(), record | own)
    return stored, replace(predictions, attributes={**predictions.attributes, **own})


def _with_parts(columns: Columns, split: Data) -> Columns:
    """The columns with `part` and `unit`. The split may be of the samples' members, or made by hand."""
    given = split.select(columns["id"])
    if "untraced" in columns and "thing" in given:  # the split has seen them before noise was added
        columns = {**columns, **{name: given[name] for name in ("thing", "fingerprint")}}
    columns = {**columns, "label": given["label"]} if "label" in given and "label" not in columns else columns
    columns = {**columns, "part": Holdout.of(split).parts(columns, given["part"])[0], "unit": given["unit"]}
    settled = Holdout(columns, split.attributes["by"]).settled()
    columns["part"] = np.where(settled == given["part"], settled, UNUSED)
    if lost := [part for part in ("train", "test") if part in given["part"] and part not in columns["part"]]:
        raise InputError(
            f"no sample is left in the {lost[0]} part: each holds recordings of another part. "
            "Give the split to the sequence stage too, or split by object"
        )
    return columns


def _chosen(
    model: str | Mapping[str, Any] | ModelChoice | Classifier | None,
    data: Sequence[Data | Dataset],
    parents: Sequence[Trained],
) -> tuple[str, Classifier]:
    if model:
        return _resolve(model)
    kinds = {given.kind for given in data}
    for parent in parents:
        if _fine_tunes(parent.classifier) and kinds >= parent.expects.keys():
            return parent.plugin, parent.classifier
    if len(names := {DEFAULT_MODELS[kind] for kind in kinds if kind in DEFAULT_MODELS}) != 1:
        raise InputError(f"name a model: there is a default only for one input among {', '.join(DEFAULT_MODELS)}")
    return _resolve(names.pop())


def _fine_tunes(classifier: Classifier) -> bool:
    return isinstance(classifier, Recipe) and classifier.starts_from_parent()


def _start(name: str, classifier: Classifier, parents: Sequence[Trained], stored: int) -> Trained | None:
    """The network that is to be fine-tuned, if any."""
    if not (parents and _fine_tunes(classifier)):
        return None
    if (len(parents), stored) != (1, 1):
        raise InputError("a network starts from one model as `train` gave it, since only that says what it has seen")
    if type(parents[0].classifier).__name__ != type(classifier).__name__:
        raise InputError(f"the model '{name}' cannot start from '{parents[0].plugin}', only from another '{name}'")
    return parents[0]


def _check_fits(start: Trained, samples: Samples) -> None:
    """Only the layout must be the parent's: another band, window or background is what fine-tuning is for."""
    for kind, first in samples.first.items():
        if (found := (kind, *signature_of(first).pols)) not in (
            wanted := [(k, *x.pols) for k, x in start.expects.items()]
        ):
            raise InputError(f"the network to start from takes {' '.join(wanted[0])}, and this is {' '.join(found)}")
        check_like_training(first, start, get_args(Experiment))


def _resolve(model: str | Mapping[str, Any] | ModelChoice | Classifier) -> tuple[str, Classifier]:
    if not isinstance(model, Classifier):
        choice = validated(ModelChoice, as_mapping(model), "model.")
        return choice.name, choice.classifier
    module, class_name = type(model).__module__, type(model).__name__
    for name, entry in installed("models").items():
        if (entry.module_name, entry.object_name) == (module, class_name):
            return name, model
    return f"./{module.rpartition('.')[2]}.py:{class_name}", model


def _classes_of(columns: Mapping[str, Array], rows: Mapping[str, Array]) -> tuple[str, ...]:
    if "label" not in columns:
        raise InputError("training needs labels, and the samples have no column 'label'")
    labels, ids = columns["label"], columns["id"]
    if labels.ndim != 1:
        raise InputError(f"each sample has {labels.shape[1]} labels: cut them into pieces with the `segment` stage")
    classes = np.unique(labels[rows["train"]])
    for part, chosen in rows.items():
        if (blank := chosen[labels[chosen] == ""]).size:
            raise InputError(f"{blank.size} samples of the {part} part have no label, such as '{ids[blank[0]]}'")
        if (absent := np.setdiff1d(labels[chosen], classes)).size:
            raise InputError(f"the class '{absent[0]}' is in the {part} part but not in the train part")
    if len(classes) < 2:
        raise InputError(f"training needs at least two classes, and the train part has {len(classes)}")
    return tuple(classes.tolist())


def _examples(samples: Samples, labels: Array, rows: Array, classes: tuple[str, ...]) -> Examples:
    return Examples(samples.hold(rows), np.searchsorted(classes, labels[rows]).astype(np.int64))


def _check_parents(name: str, classifier: Classifier, parents: Sequence[Trained], classes: tuple[str, ...]) -> None:
    if classifier.needs().get("model") in ("one", "some") and not parents:
        raise InputError(f"the model '{name}' needs trained models among its inputs")
    if parents and "model" not in classifier.needs():
        raise InputError(f"the model '{name}' does not use other models: leave out parents")
    for parent in parents:
        if parent.classes != classes:
            raise InputError(f"the parent model '{parent.plugin}' has the classes {parent.classes}, not {classes}")


def _check_not_fitted_to_test(kind: str, earlier: Sequence[Holdout], columns: Columns, part: Array) -> None:
    """Learned features or a parent model from another split may have seen this split's test samples."""
    for holdout in earlier:
        is_met = holdout.parts(columns, part)[0] != part
        if (leaked := columns["id"][np.isin(part, ("test", "unknown")) & is_met]).size:
            raise InputError(
                f"the input of kind {kind} was fitted on another split, and has seen {leaked.size} of this "
                f"one's test samples, such as '{leaked[0]}'. Use one split for both, or test on other things."
            )
