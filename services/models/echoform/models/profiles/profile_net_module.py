"""The layers of `profile-net`."""

import torch
from torch import Tensor, nn

from echoform.contracts.model import Signature

from ..layers import TINY


def mixing_matrix(profile: Signature) -> Tensor:
    """(channel, pol): the polarizations as given and, where their phases are known, what those add.

    HH + VV is odd bounces and HH - VV even ones. HV and VH are equal by reciprocity, so their sum has half the noise.
    """
    channels = dict(zip(profile.pols, torch.eye(len(profile.pols)), strict=True))
    if profile.is_complex and {"HV", "VH"} <= channels.keys():
        channels["cross"] = (channels.pop("HV") + channels.pop("VH")) / 2**0.5
    if profile.is_complex and {"HH", "VV"} <= channels.keys():
        channels["odd"] = (channels["HH"] + channels["VV"]) / 2**0.5
        channels["even"] = (channels["HH"] - channels["VV"]) / 2**0.5
    return torch.stack(list(channels.values()))


class CompressedPowers(nn.Module):
    """Profiles to (sample, channel, 1, range): log(floor + power / the sample's mean power)."""

    mixing: Tensor

    def __init__(self, profile: Signature, floor: float = 0.01) -> None:
        super().__init__()
        self.register_buffer("mixing", mixing_matrix(profile), persistent=False)
        self.is_complex, self.floor = profile.is_complex, floor

    def forward(self, profiles: Tensor) -> Tensor:
        with torch.autocast(profiles.device.type, enabled=False):
            squares = (self.mixing @ profiles.flatten(2)).square()
            power = squares[..., 0::2] + squares[..., 1::2] if self.is_complex else squares
            return torch.log(self.floor + power / (power.mean((1, 2), keepdim=True) + TINY))[:, :, None]


def convolution(inputs: int, channels: int, kernel: int, stride: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(inputs, channels, (1, kernel), (1, stride), (0, kernel // 2), bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(channels), nn.ReLU(inplace=True))


class Residual(nn.Sequential):
    def forward(self, values: Tensor) -> Tensor:
        for layer in self:
            values = values + layer(values)
        return values


class MeanAndPeak(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        return torch.cat([values.mean((2, 3)), values.amax((2, 3))], dim=1)


def profile_net(profile: Signature, classes: int, width: int) -> nn.Module:
    powers, wide = CompressedPowers(profile), 2 * width
    return nn.Sequential(
        powers,
        convolution(len(powers.mixing), width, 7, 2),
        convolution(width, wide, 5, 2),
        convolution(wide, wide, 5, 2),
        Residual(convolution(wide, wide, 7), convolution(wide, wide, 7)),
        MeanAndPeak(),
        nn.Linear(2 * wide, classes),
    )
