"""Random changes to training profiles and images that leave their class as it is."""

import functools
import math

import torch
from torch import Tensor

from echoform.signal.ranging import Window, taper

_SNR_SPAN = 30.0  # dB


def vary(profiles: Tensor, shift: float, stretch: float) -> Tensor:
    """(sample, pol, range[, 2]) profiles, stretched about the middle and moved round by up to `shift` cells.

    Each cell is copied from the nearest one, since interpolating would smooth the noise. Complex profiles also move
    by a fraction of a cell, which is exact for them and changes every magnitude.
    """
    if not (shift or stretch):
        return profiles
    samples, pols, cells = profiles.shape[:3]
    distance, factor, fraction = 2 * torch.rand(3, samples, 1, 1, device=profiles.device) - 1
    from_middle = torch.arange(cells, device=profiles.device) - cells // 2
    source = (from_middle + shift * distance) / (1 + stretch * factor) + cells // 2
    index = (source.round().long() % cells).expand(-1, pols, -1)
    if profiles.ndim == 3:
        return profiles.gather(2, index)
    values = torch.view_as_complex(profiles)
    if shift:
        angle = math.pi * fraction * torch.fft.fftfreq(cells, device=profiles.device)
        values = torch.fft.ifft(torch.fft.fft(values) * torch.complex(angle.cos(), angle.sin()))
    return torch.view_as_real(values.gather(2, index))


def add_fresh_noise(profiles: Tensor, lowest_snr_db: float, window: Window) -> Tensor:
    """Receiver noise as the window shapes it, for each sample at an SNR of its own within 30 dB above the lowest."""
    values = torch.view_as_complex(profiles) if profiles.ndim == 4 else profiles
    weights = _spectral_weights(window, values.shape[2], values.device)
    white = torch.randn(values.shape, dtype=torch.complex64, device=values.device)
    noise = torch.fft.ifft(white * weights * weights.square().mean().rsqrt(), norm="ortho")
    snr_db = lowest_snr_db + _SNR_SPAN * torch.rand(len(values), device=values.device)
    power = profiles.square().flatten(1).sum(1) / values[0].numel() * 10 ** (-snr_db / 10)
    noisy = values + noise * power.sqrt()[:, None, None]
    return torch.view_as_real(noisy) if profiles.ndim == 4 else torch.abs(noisy)


def add_fresh_image_noise(images: Tensor, lowest_snr_db: float, window: Window) -> Tensor:
    """Likewise for (sample, pol, row, column, 2). Drawing noise is slow, so all samples share one image of it."""
    rows, columns = (_spectral_weights(window, cells, images.device) for cells in images.shape[2:4])
    weights = torch.outer(rows, columns)
    white = torch.randn(images.shape[1:4], dtype=torch.complex64, device=images.device)
    noise = torch.view_as_real(torch.fft.ifft2(white * weights * weights.square().mean().rsqrt(), norm="ortho"))
    snr_db = lowest_snr_db + _SNR_SPAN * torch.rand(len(images), device=images.device)
    level = images.flatten(1).norm(dim=1) * 10 ** (-snr_db / 20) / math.sqrt(white.numel())
    return torch.addcmul(images, level[:, None, None, None, None], noise)


@functools.cache
def _spectral_weights(window: Window, cells: int, device: torch.device) -> Tensor:
    """Kept, since a copy to a GPU in each step would wait for the step before."""
    weights: Tensor = torch.fft.ifftshift(torch.tensor(taper(window, cells), dtype=torch.float32, device=device))
    return weights
