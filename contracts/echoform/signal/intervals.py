"""Accuracy with a 95 % interval that resamples whole units, because the samples of one unit are not independent.

The resampling is the jackknife, with Student's t: with the five sectors of a ship, a percentile bootstrap's interval
would be far too short.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from echoform.contracts import Array, Data

Interval = tuple[float, float]

_LEARNED = ("train", "validation")


def likeliest(answers: Data) -> Array:
    """(sample,) the class with the highest probability."""
    return np.asarray(answers["class"][answers["probability"].argmax(axis=1)])


def once_each(fingerprint: Array) -> Array:
    """(sample,) weights that sum to 1 over the copies of each recording."""
    _, recording, copies = np.unique(fingerprint, return_inverse=True, return_counts=True)
    return np.asarray(1 / copies[recording])


@dataclass(frozen=True)
class Tally:
    """Test answers summed by unit: `right` and `weight` are (unit,), in the order of the units' names."""

    units: Array
    right: Array
    weight: Array
    samples: int
    """Distinct recordings. A copy, or a test in another repeat, adds no certainty about the data."""
    cases: int
    """Distinct pairs of unit and label. One lucky guess can make all of a case's samples right."""
    inflation: float
    """The factor on the variance that the units show."""

    @classmethod
    def of(cls, tests: Sequence[Data], repeats: Sequence[int] | None = None, marks: Array | None = None) -> "Tally":
        """From the labelled test samples of one model's `predictions`, over all its folds and repeats.

        `repeats` numbers the repeat that each test belongs to. Each repeat counts equally. `marks`, from 0 to 1 for
        each sample of each test in turn, are tallied in place of whether the model was right.
        """

        def column(*names: str) -> Array:
            return np.concatenate([next(test[name] for name in names if name in test).astype(str) for test in tests])

        label, recording = column("label"), column("fingerprint", "id")
        if marks is None:
            marks = label == np.concatenate([likeliest(test) for test in tests])
        units, unit = np.unique(column("unit", "group", "object", "id"), return_inverse=True)
        repeat = np.repeat(repeats or [0] * len(tests), [len(test) for test in tests])
        weight = np.empty(len(label))
        for rows in (repeat == number for number in np.unique(repeat)):
            weight[rows] = (shares := once_each(recording[rows])) / shares.sum()
        cases = len(np.unique(unit + len(units) * np.unique(label, return_inverse=True)[1]))
        right = np.bincount(unit, marks * weight)
        inflation = _shared_training(tests, len(np.unique(recording)))
        return cls(units, right, np.bincount(unit, weight), len(np.unique(recording)), cases, inflation)

    @property
    def accuracy(self) -> float:
        return float(self.right.sum() / self.weight.sum())

    @property
    def _most(self) -> float:
        """Independent samples. A few cases can agree by chance: the limit is about what one dissenting case gives."""
        return min(self.samples, self.cases**2 / 2)

    def interval(self) -> Interval | None:
        """Wilson's interval for as many independent samples as would vary this much. None for a single unit."""
        if len(self.units) < 2:
            return None
        p, variance = self.accuracy, _jackknife_variance(self.right, self.weight)
        effective = min(self._most, p * (1 - p) / variance) if variance > 1e-20 else self._most
        spread = self.inflation * _quantile(len(self.units)) ** 2 / effective
        middle, half = p + spread / 2, math.sqrt(spread * max(0, p * (1 - p)) + spread**2 / 4)
        return max(0.0, (middle - half) / (1 + spread)), min(1.0, (middle + half) / (1 + spread))

    def minus(self, other: "Tally") -> tuple[float, Interval | None] | None:
        """The paired difference in accuracy, and its interval. None unless both were tested on the same units.

        Units that all agree show no variance. So, as in Bonett and Price's interval for paired proportions (2012),
        one sample is added that only the first model gets right, and one that only the other does.
        """
        if not (np.array_equal(self.units, other.units) and np.allclose(self.weight, other.weight)):
            return None
        difference = self.accuracy - other.accuracy
        if len(self.units) < 2:
            return difference, None
        n, variance = self._most, _jackknife_variance(self.right - other.right, self.weight)
        middle, square = n * difference / (n + 2), (n * (n * variance + difference**2) + 2) / (n + 2)
        half = _quantile(len(self.units)) * math.sqrt(self.inflation * (square - middle**2) / (n + 2))
        return difference, (max(-1.0, middle - half), min(1.0, middle + half))


def _shared_training(tests: Sequence[Data], recordings: int) -> float:
    """What the variance grows by where one run trains on what another tests: 1 + K n_test / n_train.

    K tests cover the recordings once. For K folds, this is 1 + K / (K - 1) (Nadeau and Bengio, Machine Learning 52,
    2003). Data that no run was trained on gives 1.
    """
    sizes = [{part: x.get("samples", 0) for part, x in test.attributes.get("metrics", {}).items()} for test in tests]
    tested, learned = (sum(size.get(part, 0) for size in sizes for part in parts) for parts in (["test"], _LEARNED))
    if len(tests) == 1 or not learned:
        return 1.0
    in_each = np.mean([len(np.unique(test.columns.get("fingerprint", test["id"]))) for test in tests])
    return float(1 + recordings / in_each * tested / learned)


def _jackknife_variance(total: Array, weight: Array) -> float:
    without_each = (total.sum() - total) / (weight.sum() - weight)
    return float((len(total) - 1) * without_each.var())


def _quantile(units: int) -> float:
    from scipy.special import stdtrit  # not in the base install

    return float(stdtrit(units - 1, 0.975))
