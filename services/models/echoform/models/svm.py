"""A support vector machine with a Gaussian kernel."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, PositiveFloat

from echoform.contracts import Array
from echoform.contracts.model import Classifier, Compute, Fitted, Inputs, Scores, Trained, Training
from echoform.contracts.randomness import generator
from echoform.contracts.stage import Count

from .choice import OneOrMore

_LARGEST_KERNEL = 12_000  # samples; beyond this the kernel matrix would pass 1 GB
_BLOCK = 1024  # samples scored at once
_BLOCK_MARGINS = 2**21  # fewer samples where that many would have more margins than this


class Svm(Classifier):
    """A Gaussian-kernel SVM on each sample's magnitudes, with C chosen on the validation part."""

    random: ClassVar[bool] = False

    input: str = "profiles"
    """The kind that it classifies. `features` keep their signs and are standardised."""
    c: OneOrMore[PositiveFloat] = Field((10.0, 1.0, 100.0), min_length=1)
    """Penalties to try. The first wins a tie, and serves where there is no validation part."""
    gamma: PositiveFloat = 1.0
    """The kernel is exp(-gamma |x - y|^2 / V), with V the training part's total variance."""
    max_samples: int = Field(_LARGEST_KERNEL, ge=2)
    """The most that it fits, classes in proportion. The cost grows with their square."""

    def needs(self) -> Mapping[str, Count]:
        return {self.input: "one"}

    def uses_phase(self) -> bool:
        return self.input != "profiles"

    def fit(self, training: Training) -> Fitted:
        from sklearn.svm import SVC
        from threadpoolctl import threadpool_limits

        array = training.expects[self.input].array
        rows = _subset(training.train.labels, self.max_samples)
        train, labels = self._vectors(training.train.inputs[self.input][array][rows]), training.train.labels[rows]
        validation = training.validation.inputs[self.input][array]
        centre = train.mean(axis=0)
        spread = train.std(axis=0) if self.input == "features" else np.ones_like(centre)
        spread[spread == 0] = 1
        scale = math.sqrt(self.gamma / (float(((train - centre) / spread).var(axis=0).sum()) or 1)) / spread
        train = (train - centre) * scale
        candidates = []
        with threadpool_limits(training.compute.threads):
            # One matrix product for all penalties is many times faster than libsvm's own kernel.
            precomputed = min(len(train), self.max_samples) <= _LARGEST_KERNEL
            given = _kernel(train, train).astype(np.float64) if precomputed else train
            for c in self.c if len(validation) else self.c[:1]:
                machine = SVC(C=c, kernel="precomputed" if precomputed else "rbf", gamma=1.0)
                state = {"centre": centre, "scale": scale, **_state_of(machine.fit(given, labels), train)}
                answers = self._scores(state, validation, len(training.classes)).logits.argmax(axis=1)
                candidates.append((np.sum(answers == training.validation.labels), c, state))
        _, c, state = max(candidates, key=lambda candidate: candidate[0])
        count = sum(values.size for values in state.values())
        return Fitted(state, summary={"c": c, "parameter_count": count, "fitted_samples": len(labels)})

    def predict(self, trained: Trained, inputs: Inputs, compute: Compute) -> Scores:
        from threadpoolctl import threadpool_limits

        values = inputs[self.input][trained.expects[self.input].array]
        with threadpool_limits(compute.threads):
            return self._scores(trained.state, values, len(trained.classes))

    def _scores(self, state: Mapping[str, Array], values: Array, classes: int) -> Scores:
        """A class's logit is its narrowest margin over a rival. Unlike a count of votes, it can be calibrated.

        The familiarity is the kernel's mean over the support vectors, which is low far from the training data.
        """
        first, second = np.triu_indices(classes, 1)
        logits, size = np.empty((len(values), classes)), max(1, min(_BLOCK, _BLOCK_MARGINS // classes**2))
        density = np.empty(len(values))
        for start in range(0, len(values), size):
            rows = slice(start, start + size)
            similarity = _kernel((self._vectors(values[rows]) - state["centre"]) * state["scale"], state["support"])
            decisions = _pair_sums(state, similarity.astype(np.float64), first, second) + state["bias"]
            margins = np.full((len(decisions), classes, classes), np.inf)
            margins[:, first, second], margins[:, second, first] = decisions, -decisions
            logits[rows], density[rows] = margins.min(axis=2), similarity.mean(axis=1)
        return Scores(logits, familiarity=density)

    def _vectors(self, values: Array) -> Array:
        """(sample, value) float32"""
        flat = values.reshape(len(values), math.prod(values.shape[1:]))
        if self.input == "features":
            return flat
        magnitudes = np.abs(flat).astype(np.float32)
        lengths = np.linalg.norm(magnitudes, axis=1, keepdims=True)
        return np.asarray(magnitudes / np.where(lengths > 0, lengths, 1))


def _subset(labels: Array, most: int) -> Array:
    """Rows in order: all, or a fixed draw of `most` with each class's share rounded up."""
    shuffled = generator(0, "svm").permutation(len(labels))
    by_class = (shuffled[labels[shuffled] == label] for label in np.unique(labels))
    return np.sort(np.concatenate([rows[: -(-len(rows) * most // len(labels))] for rows in by_class]))


def _kernel(left: Array, right: Array) -> Array:
    exponent = left @ right.T
    exponent *= 2
    exponent -= np.einsum("ij,ij->i", left, left)[:, None]
    exponent -= np.einsum("ij,ij->i", right, right)
    return np.asarray(np.exp(exponent, out=exponent))


def _pair_sums(state: Mapping[str, Array], similarity: Array, first: Array, second: Array) -> Array:
    """(sample, pair) from (sample, support), positive for the pair's first class."""
    if "weight" in state:  # a model of version 1 holds (support, pair)
        return np.asarray(similarity @ state["weight"])
    ends = np.cumsum(state["support_counts"])[:-1]
    by_class = zip(np.split(similarity, ends, axis=1), np.split(state["coefficients"], ends), strict=True)
    sums = np.stack([own @ coefficients for own, coefficients in by_class], axis=1)  # (sample, class, rival)
    return np.asarray(sums[:, first, second - 1] + sums[:, second, first])


def _state_of(machine: Any, train: Array) -> dict[str, Array]:
    """Support vectors class by class, each with a coefficient (support, rival) for every class but its own."""
    sign = -1 if len(machine.classes_) == 2 else 1  # scikit-learn flips the binary case
    return {
        "support": train[machine.support_],
        "support_counts": machine.n_support_.astype(np.int64),
        "coefficients": sign * machine.dual_coef_.T,
        "bias": sign * machine.intercept_,
    }
