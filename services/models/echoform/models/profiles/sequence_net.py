"""Echoform's model for sequences of range profiles."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import ClassVar

import numpy as np

from echoform.contracts import Array, Data, InputError, Resources
from echoform.contracts.kinds.sequences import MEMBER
from echoform.contracts.model import Classifier, Compute, Examples, Fitted, Inputs, Scores, Trained, Training
from echoform.contracts.stage import Count

from ..inputs import signature_of
from ..matching import check_like_training, with_trained_pols
from .profile_net import ProfileNet


class SequenceNet(Classifier):
    """A profile model's logits, averaged over a sequence's looks.

    It trains a `profile-net`, unless given a profile model of the same split.
    """

    takes: ClassVar[Mapping[str, Count]] = {"sequences": "one", "model": "optional"}

    network: ProfileNet = ProfileNet()
    """The options of that network."""

    def resources(self) -> Resources:
        return self.network.resources()

    def uses_pols(self, trained: Trained) -> Collection[str]:
        return trained.members[0].pols("profiles")

    def fit(self, training: Training) -> Fitted:
        train, validation = _single_looks(training.train), _single_looks(training.validation)
        if training.parents:
            (parent,) = training.parents
            if list(parent.expects) != ["profiles"]:
                raise InputError(f"sequence-net needs a model that takes only profiles, and '{parent.plugin}' does not")
            check_like_training(train.inputs["profiles"].take(slice(1)), parent)
            return Fitted(members=[parent])
        expects = {"profiles": signature_of(train.inputs["profiles"])}
        fitted = self.network.fit(replace(training, train=train, validation=validation, expects=expects))
        member = Trained("profile-net", self.network, training.classes, expects, fitted.state)
        return Fitted(history=fitted.history, summary=fitted.summary, members=[member])

    def predict(self, trained: Trained, inputs: Inputs, compute: Compute) -> Scores:
        (member,), (looks, owners) = trained.members, _looks_of(inputs["sequences"])
        scores = member.scores({"profiles": with_trained_pols(looks, member)}, compute)
        starts, counts = np.unique(owners, return_index=True, return_counts=True)[1:]

        def mean(values: Array) -> Array:
            return np.asarray((np.add.reduceat(values, starts).T / counts).T, np.float32)

        optional = (None if values is None else mean(values) for values in (scores.embedding, scores.familiarity))
        return Scores(mean(scores.logits), *optional)


def _looks_of(sequences: Data) -> tuple[Data, Array]:
    """The profiles in the sequences, and the row of the sequence that each is from."""
    values = sequences["sequence"].swapaxes(1, 2)
    is_seen = np.asarray(values.any(axis=(2, 3)))
    is_seen[:, 0] = True  # so that a sequence of zeros gets an answer too
    owners, places = np.nonzero(is_seen)
    ids = sequences[MEMBER][owners, places] if MEMBER in sequences else np.arange(len(owners)).astype(str)
    arrays = {"profile": values[owners, places], "pol": sequences["pol"], "range": sequences["range"]}
    return Data("profiles", arrays, {"id": ids}, sequences.attributes), owners


def _single_looks(examples: Examples) -> Examples:
    """Each profile once, though sequences overlap."""
    looks, owners = _looks_of(examples.inputs["sequences"])
    distinct = np.sort(np.unique(looks["id"], return_index=True)[1])
    return Examples({"profiles": looks.take(distinct)}, examples.labels[owners[distinct]])
