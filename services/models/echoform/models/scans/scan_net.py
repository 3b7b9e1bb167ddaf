"""Echoform's own model for rail scans."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from echoform.contracts.model import Signature
from echoform.contracts.units import SPEED_OF_LIGHT, Metres

from ..network import SmoothedNetwork
from .base import ScanNetwork

if TYPE_CHECKING:
    from torch import Tensor, nn

_FEWEST_GATES = 10


class ScanNet(ScanNetwork, SmoothedNetwork):
    """Range compression, learned beams along the rail, and a small network on their powers. Made for a Pi."""

    width: int = Field(24, ge=1)
    """Channels of the first convolution. The later ones have twice as many."""
    depth: Metres = Field(0.6, gt=0)
    """The total range that it looks at, where the training scans vary most."""
    shift: float = Field(0.15, ge=0, le=0.5)
    """Move each training scan along the rail by up to this share of its length."""
    epochs: int = Field(60, ge=1)
    """The most passes over the training part."""
    learning_rate: float = Field(5e-3, gt=0)
    weight_decay: float = Field(0.05, ge=0)
    precision: Literal["auto", "float32", "bfloat16"] = "float32"
    """Of training. Weights and predictions are always float32."""

    def build(self, expects: Mapping[str, Signature], classes: int) -> "nn.Module":
        from .scan_net_module import scan_net

        frequency = expects["scans"].coordinates["frequency"]
        half_cells = 4 * self.depth * (float(frequency[-1]) - float(frequency[0])) / SPEED_OF_LIGHT
        gates = min(max(math.floor(half_cells), _FEWEST_GATES), len(frequency))
        return scan_net(expects["scans"], classes, self.width, gates)

    def augment(self, batch: Sequence["Tensor"], expects: Mapping[str, Signature]) -> Sequence["Tensor"]:
        import torch

        [scans] = super().augment(batch, expects)
        most = round(self.shift * scans.shape[3])
        return [scans.roll(int(torch.randint(-most, most + 1, ())), 3)]
