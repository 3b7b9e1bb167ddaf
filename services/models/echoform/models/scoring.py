"""Calibrating a model's answers and scoring them."""

from collections.abc import Mapping

import numpy as np

from echoform.contracts import Array, Data, InputError
from echoform.contracts.kinds.split import PARTS
from echoform.contracts.model import Compute, Scores, Trained, softmax

from .inputs import Samples

_SMALLEST = float(np.finfo(np.float32).tiny)


def fit_temperature(logits: Array, labels: Array) -> float:
    """The divisor of (sample, class) logits that minimises cross-entropy, between 1/100 and 100.

    As in Platt scaling, n samples vouch for a label only to (n + 1) / (n + 2). Otherwise a small validation part
    with no error would make every answer certain.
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


def score(probability: Array, classes: Array, labels: Array) -> dict[str, float]:
    """Accuracy, its mean over the classes present, and cross-entropy. A label that the model lacks counts as wrong."""
    right = classes[probability.argmax(axis=1)] == labels
    given_to_truth = (probability * (labels[:, None] == classes)).sum(axis=1, dtype=np.float64)
    return {
        "accuracy": float(right.mean()),
        "balanced_accuracy": float(np.mean([right[labels == label].mean() for label in np.unique(labels)])),
        "loss": float(-np.log(np.clip(given_to_truth, _SMALLEST, 1)).mean()),
        "samples": float(len(labels)),
    }


def score_all(trained: Trained, samples: Samples, compute: Compute) -> Scores:
    """The model's answers for every sample. Only one block of the inputs is in memory at a time."""
    logits, embeddings = [], []
    for block in samples.blocks():
        scores = trained.scores(block, compute)
        _check_scores(trained, scores, len(next(iter(block.values()))))
        logits.append(scores.logits)
        embeddings += [] if scores.embedding is None else [scores.embedding]
    return Scores(np.concatenate(logits), np.concatenate(embeddings) if embeddings else None)


def _check_scores(trained: Trained, scores: Scores, samples: int) -> None:
    if (shape := np.shape(scores.logits)) != (wanted := (samples, len(trained.classes))):
        raise InputError(f"the model '{trained.plugin}' gave logits of shape {shape}, not (sample, class) = {wanted}")
    if not np.isfinite(scores.logits).all():
        raise InputError(f"the model '{trained.plugin}' gave logits that are not finite")


def as_predictions(trained: Trained, scores: Scores, columns: Mapping[str, Array]) -> Data:
    """`columns` has `id` and `part`. Samples are scored where it has a `label` that is not empty."""
    probability = softmax(scores.logits / trained.temperature).astype(np.float32)
    arrays = {"probability": probability, "class": np.array(trained.classes)}
    if scores.embedding is not None:
        arrays["embedding"] = np.asarray(scores.embedding, np.float32)
    metrics = {}
    if (labels := columns.get("label")) is not None and labels.ndim == 1:
        for part in PARTS:
            if (rows := (columns["part"] == part) & (labels != "")).any():
                metrics[part] = score(probability[rows], arrays["class"], labels[rows])
    attributes = {"model": trained.plugin, "temperature": trained.temperature, "metrics": metrics}
    return Data("predictions", arrays, dict(columns), attributes)
