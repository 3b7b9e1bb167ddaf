"""Two model plugins that keep an echo's strength, which the built-in profile models scale away."""

import itertools
from typing import ClassVar

import numpy as np
from scipy.spatial.distance import cdist

from echoform.contracts import Array
from echoform.contracts.model import Classifier, Compute, Fitted, Inputs, Scores, Trained, Training


def amplitudes(inputs: Inputs) -> Array:
    """(sample, range), of the first polarization."""
    return np.asarray(np.abs(inputs["profiles"]["profile"][:, 0]), dtype=np.float64)


class NearestNeighbour(Classifier):
    """The class of the nearest training profile."""

    random: ClassVar[bool] = False

    def fit(self, training: Training) -> Fitted:
        return Fitted({"profile": amplitudes(training.train.inputs), "label": training.train.labels})

    def predict(self, trained: Trained, inputs: Inputs, compute: Compute) -> Scores:
        distance, label = cdist(amplitudes(inputs), trained.state["profile"]), trained.state["label"]
        nearest = np.stack([distance[:, label == each].min(axis=1) for each in range(len(trained.classes))], axis=1)
        return Scores(-np.log(nearest + 1e-9))


class LevelKernel(Classifier):
    """Kernel ridge regression on log amplitudes and their slopes along range.

    Its settings are chosen within the training part, by leaving out one `group` at a time.
    """

    random: ClassVar[bool] = False

    bands: int = 24
    """The range bins are averaged into this many."""

    def fit(self, training: Training) -> Fitted:
        features = self._features(training.train.inputs)
        target = np.eye(len(training.classes))[training.train.labels] - 1 / len(training.classes)
        group = training.train.inputs["profiles"]["group"]
        is_slope, candidates = np.arange(features.shape[1]) >= self.bands, []
        for slope, sharpness, ridge in itertools.product((0, 1), (0.25, 0.5, 1, 2, 4), (0.1, 0.3, 1, 3)):
            scale = np.where(is_slope, slope, 1) / features.std(axis=0)
            distance = cdist(features * scale, features * scale, "cityblock")
            factor = sharpness / distance.mean()
            inverse = np.linalg.inv(np.exp(-factor * distance) + ridge * np.eye(len(distance)))
            weight = inverse @ target
            # What a fit without a group would get wrong on it follows from the fit on all of them.
            members = (group == name for name in np.unique(group))
            error = sum(np.square(np.linalg.solve(inverse[rows][:, rows], weight[rows])).sum() for rows in members)
            candidates.append((error, {"features": features, "scale": factor * scale, "weight": weight}))
        return Fitted(min(candidates, key=lambda candidate: candidate[0])[1])

    def predict(self, trained: Trained, inputs: Inputs, compute: Compute) -> Scores:
        state = trained.state
        distance = cdist(self._features(inputs) * state["scale"], state["features"] * state["scale"], "cityblock")
        return Scores(np.exp(-distance) @ state["weight"])

    def _features(self, inputs: Inputs) -> Array:
        bands = np.array_split(amplitudes(inputs), self.bands, axis=1)
        level = np.log(np.stack([band.mean(axis=1) for band in bands], axis=1))
        return np.hstack([level, np.diff(level)])
