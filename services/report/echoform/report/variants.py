"""Runs pooled over repeats into variants, and variants that were tested alike gathered into comparisons."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from echoform.contracts import Array
from echoform.signal.intervals import Tally, once_each
from echoform.signal.unknowns import Separation

from .lineage import as_columns
from .runs import ScoredRun, Setting
from .tables import Cell, Value, grouped, joined

CONFIDENCE_EDGES = (0, 50, 60, 70, 80, 90, 100)  # per cent; a bin holds its lower edge


def mean_of(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None


@dataclass(frozen=True)
class Reliability:
    """For each bin of confidence: the test answers, how many were right, and their summed confidence."""

    answers: Array
    right: Array
    confidence: Array

    @property
    def error(self) -> float:
        """The expected calibration error: the mean gap between a bin's confidence and its accuracy."""
        return float(np.abs(self.right - self.confidence).sum() / self.answers.sum())

    def accuracy(self, index: int) -> float | None:
        return float(self.right[index] / self.answers[index]) if self.answers[index] else None


@dataclass(eq=False)
class ModelVariant:
    """One model on one kind of data. Each repeat counts equally, and the folds of a repeat count as one test."""

    name: str
    runs: list[ScoredRun]
    own: "ModelVariant | None" = None
    """Under a test condition: the same models' own test, if the report has it."""
    training: Mapping[str, Any] = field(default_factory=dict)
    """Likewise: the swept values that those models were trained with."""
    comparison: "Comparison" = field(init=False, repr=False)

    @property
    def first(self) -> ScoredRun:
        return self.runs[0]

    @property
    def is_best(self) -> bool:
        return self is self.comparison.best

    @property
    def title(self) -> str:
        return joined(self.name, self.comparison.name)

    @property
    def label(self) -> Cell:
        """The cell that starts its rows."""
        setting = self.comparison.setting
        data = joined(self.comparison.name, setting.protocol, "test condition" if setting.condition else "")
        return Cell(self.name, data, strong=self.is_best)

    @cached_property
    def about(self) -> dict[str, Value]:
        """The columns that start its CSV rows."""
        setting = self.comparison.setting
        return {
            "model": self.name,
            "data": self.comparison.name,
            "protocol": setting.protocol,
            "origin": setting.origin,
            "snr_db": setting.snr_db,
            "own_test": not setting.condition,
            "polarization": setting.channels,
            **as_columns(self.first.sweep),
        }

    @cached_property
    def repeats(self) -> list[list[ScoredRun]]:
        return list(grouped(self.runs, lambda run: run.repeat).values())

    @cached_property
    def accuracies(self) -> list[float]:
        return [Tally.of([run.test for run in folds]).accuracy for folds in self.repeats]

    def pooled(self, of: Callable[[ScoredRun], Array]) -> Array:
        """A value for each test answer of every run."""
        return np.concatenate([of(run) for folds in self.repeats for run in folds])

    def column(self, name: str) -> Array:
        return self.pooled(lambda run: run.test[name])

    @cached_property
    def right(self) -> Array:
        return self.pooled(lambda run: run.answer == run.test["label"])

    @cached_property
    def weight(self) -> Array:
        """Each test answer's: in one repeat, the copies of a recording sum to 1."""
        names = ([run.test.columns.get("fingerprint", run.test["id"]) for run in folds] for folds in self.repeats)
        return np.concatenate([once_each(np.concatenate(some)) for some in names])

    @cached_property
    def tally(self) -> Tally:
        return self.tally_of(lambda run: run.answer == run.test["label"])

    def tally_of(self, marks: Callable[[ScoredRun], Array]) -> Tally:
        """Of a yes or a no for each test answer."""
        numbered = [(run.test, n) for n, folds in enumerate(self.repeats) for run in folds]
        return Tally.of([test for test, _ in numbered], [n for _, n in numbered], self.pooled(marks))

    @cached_property
    def unknown_classes(self) -> list[str]:
        return sorted({name for run in self.runs for name in np.unique(run.unknown["label"]).tolist()})

    def separation(self, classes: Sequence[str]) -> Separation:
        """Of the test samples from those of these held-out classes."""
        known, unknown, repeats = [], [], []
        for n, folds in enumerate(self.repeats):
            for run in folds:
                if (chosen := np.isin(run.unknown["label"], classes)).any():
                    known.append(run.test)
                    unknown.append(run.unknown.take(chosen))
                    repeats.append(n)
        return Separation(known, unknown, repeats)

    @cached_property
    def confusion(self) -> tuple[list[str], Array]:
        """The classes, and (truth, answer) counts summed over repeats."""
        truth, answer = self.column("label"), self.pooled(lambda run: run.answer)
        classes = np.union1d(np.unique(truth), np.concatenate([run.test["class"] for run in self.runs]))
        cells = np.searchsorted(classes, truth) * len(classes) + np.searchsorted(classes, answer)
        return classes.tolist(), np.bincount(cells, self.weight, len(classes) ** 2).round(6).reshape(len(classes), -1)

    def reliability(self, calibrated: bool = True) -> Reliability:
        confidence = self.pooled(lambda run: run.confidence(calibrated))
        inner = (np.array(CONFIDENCE_EDGES[1:-1]) / 100).astype(np.float32)
        place = np.searchsorted(inner, confidence, side="right")
        return Reliability(*(np.bincount(place, x * self.weight, len(inner) + 1) for x in (1, self.right, confidence)))

    @property
    def validation(self) -> float | None:
        return mean_of(run.validation() for run in self.runs)

    @property
    def is_scaled(self) -> bool:
        return any(run["temperature"] != 1 for run in self.runs)

    def summary(self, name: str) -> float | None:
        """The mean over runs of a figure that the model recorded."""
        return mean_of(run.summary.get(name) for run in self.runs)


@dataclass(eq=False)
class Comparison:
    """Variants that were tested on the same samples."""

    data: str
    """What tells its data from that of the others, noise aside."""
    setting: Setting
    variants: list[ModelVariant]

    def __post_init__(self) -> None:
        for variant in self.variants:
            variant.comparison = self

    @property
    def name(self) -> str:
        return ", ".join(filter(None, (self.setting.noise.replace("dB", "dB SNR"), self.data))) or self.setting.origin

    @cached_property
    def ranking(self) -> list[ModelVariant]:
        """Best on validation data first. The test part has no say."""
        return sorted(self.variants, key=lambda variant: _merit(variant.runs), reverse=True)

    @property
    def best(self) -> ModelVariant | None:
        """A test condition has none: it is no place to choose a model."""
        best = self.ranking[0]
        if self.setting.condition:
            return None
        return best if best.validation is not None or len(self.variants) == 1 else None

    def chosen_in_each_split(self) -> float | None:
        """The test accuracy when each split's own validation part picks the variant.

        One repeat validates on what another tests, so a choice made over all repeats has glimpsed the test samples.
        """
        if any(run.validation() is None or not run.split for variant in self.variants for run in variant.runs):
            return None
        options = [runs for variant in self.variants for runs in grouped(variant.runs, lambda x: x.split).values()]
        chosen = [max(rivals, key=_merit) for rivals in grouped(options, lambda runs: runs[0].split).values()]
        return ModelVariant("", [run for runs in chosen for run in runs]).tally.accuracy


def variants_of(comparisons: Sequence[Comparison]) -> list[ModelVariant]:
    return [variant for comparison in comparisons for variant in comparison.variants]


def best_first(variants: Iterable[ModelVariant]) -> list[ModelVariant]:
    """Each comparison's best variant, then each one's second best, and so on. Test conditions come last."""
    return sorted(variants, key=lambda x: (bool(x.comparison.setting.condition), x.comparison.ranking.index(x)))


def _merit(runs: Sequence[ScoredRun]) -> tuple[float, float]:
    accuracy, loss = (mean_of(run.validation(score) for run in runs) for score in ("accuracy", "loss"))
    return -1 if accuracy is None else accuracy, -(loss or 0)


def compare(runs: Sequence[ScoredRun]) -> list[Comparison]:
    """The runs as comparisons of variants, named by what tells them apart: own tests first, and by rising SNR."""
    comparisons = _comparisons(_variants([run for run in runs if not run.setting.condition], {}), runs)
    own = {run["model_id"]: variant for variant in variants_of(comparisons) for run in variant.runs if run["model_id"]}
    applied = _variants([run for run in runs if run.setting.condition], own)
    for alike in grouped(applied, lambda variant: frozenset(run["model_id"] for run in variant.runs)).values():
        # What is the same wherever these models were applied belongs to their training.
        sweeps = [variant.first.sweep for variant in alike]
        for variant in alike:
            variant.training = {key: x for key, x in sweeps[0].items() if all(one.get(key) == x for one in sweeps)}
    for variant in applied:
        if variant.own:
            variant.name = variant.own.name
            if len(comparisons) > 1:
                variant.name += f", trained on {variant.own.comparison.name}"
            variant.training = variant.own.first.given.sweep
        else:
            differing = {k: x for k, x in variant.training.items() if any(v.training.get(k) != x for v in applied)}
            words = [_phrase(key, x) for key, x in differing.items() if not _is_of_model(key, ())]
            if words:
                variant.name += f", trained with {', '.join(words)}"
    return comparisons + _comparisons(applied, runs)


def _is_of_model(key: str, stages: Collection[str]) -> bool:
    return key.partition(".")[0] in stages or "model" in key.split(".")[1:2]


def _swept(run: ScoredRun, stages: Collection[str], of_model: bool) -> dict[str, Any]:
    return {key: x for key, x in run.sweep.items() if of_model == _is_of_model(key, stages)}


def _variants(runs: Sequence[ScoredRun], own: Mapping[str, ModelVariant]) -> list[ModelVariant]:
    def identity(run: ScoredRun) -> Hashable:
        parameters = None if run.sweep or run.given.stage else run.model.get("parameters")
        return run.given.stage, json.dumps([run.sweep, run.plugin, parameters]), run.setting, own.get(run["model_id"])

    stages, pools = {run.given.stage for run in runs}, grouped(runs, identity).values()
    variants = [
        ModelVariant(_model_name(x[0], _swept(x[0], stages, True)), x, own.get(x[0]["model_id"])) for x in pools
    ]
    _shorten(variants)
    return variants


def _comparisons(variants: Sequence[ModelVariant], runs: Sequence[ScoredRun]) -> list[Comparison]:
    stages = {run.given.stage for run in runs}
    several_channels = len({run.setting.channels for run in runs}) > 1
    several_origins = len({run.setting.origin for run in runs}) > 1

    def situation(variant: ModelVariant) -> tuple[tuple[str, ...], Setting, frozenset[str]]:
        setting, shown = variant.first.setting, (".snr_db", ".pol", ".protocol", ".by")  # by the setting itself
        swept = {key: x for key, x in _swept(variant.first, stages, False).items() if key not in variant.training}
        words = [_phrase(key, value) for key, value in swept.items() if not key.endswith(shown)]
        if several_channels:
            words.append(setting.channels.replace("HH, HV, VH, VV", "full polarization"))
        if several_origins:
            words.append(setting.origin)
        tested = frozenset(run.samples if setting.condition else run.split for run in variant.runs)
        return tuple(words), replace(setting, condition=""), tested

    found = []
    for (words, *_), alike in grouped(variants, situation).items():
        # One set of data may differ from the training data of some models only.
        settings = [variant.first.setting for variant in alike]
        setting = next((one for one in settings if one.noise and one.noise in one.condition), settings[0])
        # The predictions do not see a change such as that of elevation, which only the swept words tell.
        needless = (setting.noise, "as in training") if words else (setting.noise,)
        condition = [word for word in setting.condition.split(", ") if word not in needless]
        found.append(Comparison(", ".join(filter(None, (*condition, *words))), setting, alike))
    _tell_apart(found)
    series = grouped(found, lambda one: (one.data, one.setting.protocol)).values()
    return [one for alike in series for one in sorted(alike, key=snr_of)]


def _shorten(variants: Sequence[ModelVariant]) -> None:
    """`./mine.py:Net` becomes `Net`, unless that would confuse two models."""
    short = {variant.name: re.sub(r"^[^,]*\.py:", "", variant.name) for variant in variants}
    if len(set(short.values())) == len(short):
        for variant in variants:
            variant.name = short[variant.name]


def snr_of(comparison: Comparison) -> float:
    return np.inf if comparison.setting.snr_db is None else comparison.setting.snr_db


def _tell_apart(comparisons: Sequence[Comparison]) -> None:
    """Where names clash, add the pipeline's name for the stage, and then a number."""
    clashing = {name for one in comparisons for name, n in Counter(v.name for v in one.variants).items() if n > 1}
    for comparison in comparisons:
        for variant in comparison.variants:
            if variant.name in clashing and (stage := variant.first.given.stage):
                variant.name += f" [{stage}]"
        for alike in grouped(comparison.variants, lambda variant: variant.name).values():
            for number, variant in enumerate(alike[1:], 2):
                variant.name += f" #{number}"
    for twins in grouped(comparisons, lambda one: (one.name, one.setting.protocol)).values():
        stages = [one.variants[0].first.given.stage for one in twins]
        for number, (twin, stage) in enumerate(zip(twins, stages, strict=True) if len(twins) > 1 else (), 1):
            twin.data = ", ".join(filter(None, (twin.data, stage if stages.count(stage) == 1 else f"set {number}")))


def _model_name(run: ScoredRun, swept: Mapping[str, Any]) -> str:
    chosen = [value for key, value in swept.items() if key.endswith(".model") and run.plugin in str(value)]
    fitted = run.summary  # a parameter that was left open, and that the model reports
    swept = {key: "learned" if x is None and key.rpartition(".")[2] in fitted else x for key, x in swept.items()}
    options = [_phrase(key, value) for key, value in swept.items() if not key.endswith(".model")]
    return ", ".join([_words(chosen[-1]) if chosen else run.plugin, *options])


def _phrase(key: str, value: Any) -> str:
    return f"{key.rpartition('.')[2]} {_words(value)}"


def _words(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(_words(item) if key == "name" else _phrase(key, item) for key, item in value.items())
    if isinstance(value, list | tuple):
        return "/".join(map(_words, value))
    if value is None:
        return "none"
    return f"{value:.12g}" if isinstance(value, float) else str(value)
