"""Echoform's own model for range profiles."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from pydantic import Field

from echoform.contracts import Resources
from echoform.contracts.model import Signature

from ..network import SmoothedNetwork
from .base import ProfileNetwork

if TYPE_CHECKING:
    from torch import nn


class ProfileNet(SmoothedNetwork, ProfileNetwork):
    """Compressed polarimetric powers and coherences, through a small residual network that ignores position."""

    width: int = Field(32, ge=1)
    """Channels at the finest scale. The coarser ones have two and three times as many."""
    shift: bool = True
    """Move each training profile at random, as far as the data's own `range_offset`."""
    stretch: float = Field(0.2, ge=0, lt=1)
    """Stretch each training profile by up to this share either way, as a change of aspect does."""
    phase: bool = True
    """Use the phases of complex profiles. Set false to classify plain magnitudes too."""
    sharpen: bool = False
    """Undo most of the Hamming window of complex profiles, so that close scatterers part."""
    floor: float = Field(0.2, gt=0)
    """Of a profile's mean power. Far weaker cells are taken for noise."""
    lags: int = Field(2, ge=1, le=16)
    """Each cell's coherence is taken with so many cells before it."""

    def uses_phase(self) -> bool:
        return self.phase

    def resources(self) -> Resources:
        # On a quarter of an H100 it ran 30 epochs in the time that one core needs for 20.
        return replace(super().resources(), gpu_gain=1.5)

    def build(self, expects: Mapping[str, Signature], classes: int) -> "nn.Module":
        from .profile_net_module import profile_net

        return profile_net(expects["profiles"], classes, self.width, self.phase, self.sharpen, self.floor, self.lags)
