"""Random changes to training profiles that leave their class as it is."""

import torch
from torch import Tensor


def vary(profiles: Tensor, shift: float, stretch: float, speckle: float) -> Tensor:
    """(sample, pol, range[, 2]) profiles, stretched about the middle and moved round by up to `shift` cells.

    Each cell is copied from the nearest one, since interpolating would smooth the noise.
    """
    samples, pols, cells = profiles.shape[:3]
    is_complex = profiles.ndim == 4
    if shift or stretch:
        draws = 2 * torch.rand(2, samples, 1, device=profiles.device) - 1
        from_middle = torch.arange(cells, device=profiles.device) - cells // 2
        source = (from_middle + shift * draws[0]) / (1 + stretch * draws[1]) + cells // 2
        index = (source.round().long() % cells)[:, None].expand(-1, pols, -1)
        if is_complex:
            profiles = torch.view_as_real(torch.view_as_complex(profiles).gather(2, index))
        else:
            profiles = profiles.gather(2, index)
    if speckle:
        gain = torch.exp(speckle * torch.randn(samples, 1, cells, device=profiles.device))
        profiles = profiles * (torch.stack([gain, gain], -1) if is_complex else gain)
    return profiles
