"""The model of Yang et al. (2024), its profile branch alone, and their baselines, whose layers they do not give."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np
from pydantic import Field, model_validator

from echoform.contracts.model import Compute, Inputs, Scores, Signature, Trained
from echoform.contracts.stage import Count

from .base import ProfileNetwork

if TYPE_CHECKING:
    from torch import Tensor, nn

    from .paper_modules import FusionModule


class Cnn(ProfileNetwork):
    """Four strided convolutions over the magnitudes, averaged along range."""

    width: int = Field(32, ge=1)
    """Channels of the first two. The others have twice as many."""
    epochs: int = Field(30, ge=1)
    """The most passes over the training part."""
    learning_rate: float = Field(2e-3, gt=0)

    def build(self, expects: Mapping[str, Signature], classes: int) -> "nn.Module":
        from torch import nn

        from ..layers import Magnitude, MeanOverImage, convolution

        profile = expects["profiles"]
        # As images one row high, which torch convolves faster than sequences.
        layers: list[nn.Module] = [Magnitude(profile), nn.Unflatten(2, (1, -1))]
        channels = [profile.shape[0], self.width, self.width, 2 * self.width, 2 * self.width]
        for before, after in pairwise(channels):
            layers += convolution(before, after, (1, 7), stride=2)
        return nn.Sequential(*layers, MeanOverImage(), nn.Linear(channels[-1], classes))


class Lstm(ProfileNetwork):
    """An LSTM along range, its outputs averaged."""

    attention: ClassVar[bool] = False

    width: int = Field(64, ge=4, multiple_of=4)
    """Hidden units."""
    layers: int = Field(2, ge=1)
    segment: int = Field(8, ge=1)
    """Range cells in each time step."""
    learning_rate: float = Field(3e-3, gt=0)

    def build(self, expects: Mapping[str, Signature], classes: int) -> "nn.Module":
        from .paper_modules import LstmModule

        return LstmModule(expects["profiles"], classes, self.width, self.layers, self.segment, self.attention)


class AttentionLstm(Lstm):
    """An `lstm` with four heads of self-attention over its outputs."""

    attention: ClassVar[bool] = True


class ConvLstm(ProfileNetwork):
    """Three ConvLSTM layers over consecutive range segments (Yang et al. 2024, Tables 4 and 5)."""

    width: int = Field(64, ge=1)
    """Channels of each ConvLSTM layer."""
    segment: int = Field(32, ge=1)
    """Range cells in each time step."""
    learning_rate: float = Field(2e-3, gt=0)

    def build(self, expects: Mapping[str, Signature], classes: int) -> "nn.Module":
        from torch import nn

        from .paper_modules import ProfileBranch, output_layers

        branch = ProfileBranch(expects["profiles"], self.width, self.segment)
        return nn.Sequential(branch, output_layers(self.width, classes))


class Fusion(ConvLstm):
    """ConvLSTM layers on the profile, times alpha, plus GRU blocks on its `bp` features, times beta."""

    takes: ClassVar[Mapping[str, Count]] = {"profiles": "one", "features": "one"}

    alpha: float | None = Field(None, ge=0, le=1)
    """If neither weight is given, both are learned, from 0.5."""
    beta: float | None = Field(None, ge=0, le=1)
    """If only one weight is given, the two sum to 1."""
    pretrain_epochs: int = Field(10, ge=0)
    """The most epochs for each branch alone, before alpha and beta are learned."""

    @model_validator(mode="after")
    def _uses_a_branch(self) -> Self:
        if self.alpha == self.beta == 0:
            raise ValueError("alpha and beta cannot both be 0")
        return self

    def fixed_weights(self) -> tuple[float, float] | None:
        if self.alpha is None:
            return None if self.beta is None else (1 - self.beta, self.beta)
        return self.alpha, 1 - self.alpha if self.beta is None else self.beta

    def build(self, expects: Mapping[str, Signature], classes: int) -> "nn.Module":
        from .paper_modules import FusionModule

        return FusionModule(
            expects["profiles"], expects["features"], classes, self.width, self.segment, self.fixed_weights()
        )

    def _can_drop_features(self, profiles: Signature) -> bool:
        """Noise changes features beyond recognition, and those of clean training profiles cannot be given any."""
        has_profile_branch = (self.fixed_weights() or (1, 1))[0] > 0
        return has_profile_branch and _is_noiseless(profiles.attributes) and self.added_noise(profiles) is not None

    def augment(self, batch: Sequence["Tensor"], expects: Mapping[str, Signature]) -> Sequence["Tensor"]:
        import torch

        if not self._can_drop_features(expects["profiles"]):
            return super().augment(batch, expects)
        # Half of the batch stays clean and keeps its features. The rest teaches the profile branch to do without.
        half, quiet = len(batch[0]) // 2, self.model_copy(update={"noise_snr_db": None})
        clean, features = quiet.augment([values[:half] for values in batch], expects)
        noisy, dropped = super().augment([values[half:] for values in batch], expects)
        return [torch.cat([clean, noisy]), torch.cat([features, torch.zeros_like(dropped)])]

    def predict(self, trained: Trained, inputs: Inputs, compute: Compute) -> Scores:
        if self._can_drop_features(trained.expects["profiles"]) and not _is_noiseless(inputs["profiles"].attributes):
            features = inputs["features"]
            arrays = {**features.arrays, "feature": np.zeros_like(features["feature"])}
            inputs = {**inputs, "features": replace(features, arrays=arrays)}
        return super().predict(trained, inputs, compute)

    def phases(self) -> Sequence[int]:
        pretrains = self.pretrain_epochs and not self.fixed_weights()
        return [self.pretrain_epochs, self.pretrain_epochs, self.epochs] if pretrains else [self.epochs]

    def begin_phase(self, module: "nn.Module", phase: int) -> None:
        if len(self.phases()) > 1:
            cast("FusionModule", module).pretrain(("profile", "feature", None)[phase])

    def summarize(self, module: "nn.Module") -> Mapping[str, float]:
        return dict(zip(("alpha", "beta"), cast("FusionModule", module).weights.tolist(), strict=True))


def _is_noiseless(profiles: Mapping[str, Any]) -> bool:
    """From their attributes: whether they were simulated, and got no noise."""
    return profiles.get("center") is not None and profiles.get("snr_db") is None
