"""Calibrating a model's answers and scoring them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from echoform.contracts import Array, Data, InputError
from echoform.contracts.kinds.predictions import UNKNOWN
from echoform.contracts.kinds.split import PARTS
from echoform.contracts.model import Compute, Inputs, Scores, Trained, softmax
from echoform.signal.intervals import Tally, likeliest, once_each
from echoform.signal.unknowns import Separation, is_rejected

from .familiarity import Familiar, familiarity
from .matching import with_trained_pols

_SMALLEST = float(np.finfo(np.float32).tiny)


def fit_temperature(logits: Array, labels: Array) -> float:
    """The divisor of (sample, class) logits that minimises cross-entropy, between 1/100 and 100.

    That is temperature scaling (Guo et al. 2017). As in Platt (1999), n samples vouch for a label only to
    (n + 1) / (n + 2). Otherwise a small validation part with no error would make every answer certain.
    """
    count, classes = logits.shape
    if not count:
        return 1.0
    doubt = 1 / (count + 2)
    targets = np.where(labels[:, None] == np.arange(classes), 1 - doubt, doubt / (classes - 1))
    # The loss is convex in 1 / temperature, so bisect on the sign of its slope.
    low, high = 0.01, 100.0
    for _ in range(30):
        middle = (low * high) ** 0.5
        too_sharp = np.sum((softmax(logits / middle) - targets) * logits) > 0
        low, high = (middle, high) if too_sharp else (low, middle)
    return float(middle)


def score(answers: Data) -> dict[str, float]:
    """Accuracy, its mean over the classes present, and cross-entropy, for labelled samples of `predictions`.

    Copies count once. A label that the model lacks counts as wrong.
    """
    probability, classes, labels = answers["probability"], answers["class"], answers["label"]
    weight, tally = once_each(answers["fingerprint"]), Tally.of([answers])
    right = classes[probability.argmax(axis=1)] == labels
    given_to_truth = (probability * (labels[:, None] == classes)).sum(axis=1, dtype=np.float64)
    class_of = np.unique(labels, return_inverse=True)[1]
    return {
        "accuracy": float(np.average(right, weights=weight)),
        "balanced_accuracy": float(np.mean(np.bincount(class_of, right * weight) / np.bincount(class_of, weight))),
        "loss": float(np.average(-np.log(np.clip(given_to_truth, _SMALLEST, 1)), weights=weight)),
        "samples": float(len(labels)),
        "rejected": float(np.average(is_rejected(answers), weights=weight)),
        "recordings": float(tally.samples),
        **dict(zip(("low", "high"), tally.interval() or (), strict=False)),
    }


def score_unknown(unknown: Data, known: Data) -> dict[str, float]:
    """For the samples of held-out classes: the share rejected and, against the known test samples, the AUROC."""
    weight = once_each(unknown["fingerprint"])
    scores = {"rejected": float(np.average(is_rejected(unknown), weights=weight)), "samples": float(len(unknown))}
    if not len(known):
        return scores
    return {"auroc": Separation([known], [unknown]).auroc()[0], **scores}


def score_all(trained: Trained, blocks: Iterable[Inputs], compute: Compute) -> Scores:
    """The model's answers for every sample. Only one block of the inputs is in memory at a time."""
    logits, embeddings, own = [], [], []
    for block in blocks:
        scores = trained.scores({kind: with_trained_pols(data, trained) for kind, data in block.items()}, compute)
        _check_scores(trained, scores, len(next(iter(block.values()))))
        logits.append(scores.logits)
        embeddings += [] if scores.embedding is None else [scores.embedding]
        own += [] if scores.familiarity is None else [scores.familiarity]
    return Scores(np.concatenate(logits), *(np.concatenate(blocks) if blocks else None for blocks in (embeddings, own)))


def _check_scores(trained: Trained, scores: Scores, samples: int) -> None:
    if (shape := np.shape(scores.logits)) != (wanted := (samples, len(trained.classes))):
        raise InputError(f"the model '{trained.plugin}' gave logits of shape {shape}, not (sample, class) = {wanted}")
    if not np.isfinite(scores.logits).all():
        raise InputError(f"the model '{trained.plugin}' gave logits that are not finite")
    own = scores.familiarity
    if own is not None and (np.shape(own) != (samples,) or not np.isfinite(own).all()):
        raise InputError(f"the model '{trained.plugin}' must give one finite familiarity for each sample")


def as_predictions(
    trained: Trained, scores: Scores, familiar: Familiar, columns: Mapping[str, Array], about: Mapping[str, Any]
) -> Data:
    """`columns` has `id`, `part`, `unit` and `fingerprint`, and `about` has `false_rejections`."""
    arrays = {
        "probability": softmax(scores.logits / trained.temperature).astype(np.float32),
        "class": np.array(trained.classes),
        "familiarity": familiarity(scores, familiar.reference),
    }
    threshold = familiar.threshold(about["false_rejections"], about.get("snr_db"))
    attributes = {"model": trained.plugin, "temperature": trained.temperature, "threshold": threshold, **about}
    answers = Data("predictions", dict(arrays), columns, attributes)
    if scores.embedding is not None:
        arrays["embedding"] = np.asarray(scores.embedding, np.float32)
    answer = np.where(is_rejected(answers), UNKNOWN, likeliest(answers))
    return Data("predictions", arrays, {**columns, "answer": answer}, {**attributes, "metrics": _metrics(answers)})


def _metrics(answers: Data) -> dict[str, dict[str, float]]:
    """For each part, from its samples whose `label` is not empty."""
    if "label" not in answers or answers["label"].ndim != 1:
        return {}
    parts = {part: answers.take((answers["part"] == part) & (answers["label"] != "")) for part in PARTS}
    unknown = parts.pop("unknown")
    metrics = {part: score(samples) for part, samples in parts.items() if len(samples)}
    if len(unknown):
        metrics["unknown"] = score_unknown(unknown, parts["test"])
    return metrics
