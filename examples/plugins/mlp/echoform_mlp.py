"""A model plugin: `model: mlp`, or `model: {name: mlp, hidden: 256}`."""

import math

from pydantic import Field

from echoform.models.network import Network


class Mlp(Network):
    """One hidden layer over a range profile's magnitudes."""

    hidden: int = Field(64, ge=1)
    """The units of the hidden layer."""

    def build(self, expects, classes):
        from torch import nn  # here, so that a cached run does not wait for torch

        from echoform.models.layers import Magnitude

        profile = expects["profiles"]
        hidden = nn.Linear(math.prod(profile.shape), self.hidden)
        return nn.Sequential(Magnitude(profile), nn.Flatten(), hidden, nn.ReLU(), nn.Linear(self.hidden, classes))
