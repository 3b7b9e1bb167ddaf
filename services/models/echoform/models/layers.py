"""First layers that any network may use."""

import torch
from torch import Tensor, nn

from echoform.contracts.model import Signature

TINY = 1e-30


class Magnitude(nn.Module):
    """Magnitudes, scaled so that each sample's mean square is 1. One scale serves all its polarizations."""

    def __init__(self, signature: Signature) -> None:
        super().__init__()
        self.is_complex = signature.is_complex

    def forward(self, values: Tensor) -> Tensor:
        power = values[..., 0].square() + values[..., 1].square() if self.is_complex else values.square()
        return torch.sqrt(power / (power.mean(tuple(range(1, power.ndim)), keepdim=True) + TINY))


class Segments(nn.Module):
    """(sample, pol, range) cut into (sample, step, pol, cell), with zeros to fill the last step."""

    def __init__(self, cells: int) -> None:
        super().__init__()
        self.cells = cells

    def forward(self, profiles: Tensor) -> Tensor:
        padded = nn.functional.pad(profiles, (0, -profiles.shape[2] % self.cells))
        return padded.reshape(*padded.shape[:2], -1, self.cells).transpose(1, 2)


class MeanOverImage(nn.Module):
    """(sample, channel, row, column) to (sample, channel). Its gradient stays channels-last, unlike that of `mean`."""

    def forward(self, images: Tensor) -> Tensor:
        return images.permute(0, 2, 3, 1).mean((1, 2))
