"""The layers of the networks of Yang et al. (2024): their equations 15 and 16, and Tables 3 to 5."""

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, pad

from echoform.contracts import InputError
from echoform.contracts.model import Signature

from ..layers import Magnitude, Segments
from .gru import run_side_by_side

KERNELS = (12, 6, 4)
JOINT_CHANNELS, JOINT_UNITS, SINGLE_UNITS = 4, 20, 4


class LstmModule(nn.Module):
    def __init__(self, profile: Signature, classes: int, width: int, layers: int, cells: int, attention: bool) -> None:
        super().__init__()
        self.steps = nn.Sequential(Magnitude(profile), Segments(cells), nn.Flatten(2))
        self.lstm = nn.LSTM(profile.shape[0] * cells, width, layers, batch_first=True)
        self.attention = nn.MultiheadAttention(width, num_heads=4, batch_first=True) if attention else None
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, classes))

    def forward(self, profiles: Tensor) -> Tensor:
        outputs, _ = self.lstm(self.steps(profiles))
        if self.attention is not None:
            # Asking for the weights avoids the flash kernel, whose bfloat16 backward pass is slow on a CPU.
            outputs = outputs + self.attention(outputs, outputs, outputs, need_weights=True)[0]
        logits: Tensor = self.head(outputs.mean(1))
        return logits


class ConvLstmLayer(nn.Module):
    """Equation 15 along a sequence, then batch normalisation. Gates are stacked in the order i, f, o, g.

    Sequences are (step, channel, sample, cell). Each step is then one image whose rows are the samples, and a kernel
    one row high never mixes them.
    """

    def __init__(self, inputs: int, channels: int, kernel: int) -> None:
        super().__init__()
        self.channels, self.padding = channels, ((kernel - 1) // 2, kernel // 2)
        # One convolution over X and H side by side is the sum of one over each.
        self.gates = nn.Conv2d(inputs + channels, 4 * channels, (1, kernel))
        self.norm = nn.BatchNorm2d(channels)
        assert self.gates.bias is not None
        nn.init.ones_(self.gates.bias[channels : 2 * channels])  # remember by default

    def recur(self, sequence: Tensor) -> Tensor:
        """H for every step, from a state of zeros."""
        outputs: list[Tensor] = []
        memory = None
        for step in torch.split(sequence, 1):
            if outputs:
                both = torch.cat([step.to(outputs[-1].dtype), outputs[-1]], dim=1)
                gates = self.gates(pad(both, self.padding))
            else:
                gates = conv2d(pad(step, self.padding), self.gates.weight[:, : -self.channels], self.gates.bias)
            # Copied apart, since torch does not vectorise over short strided runs.
            i, f, o, g = (gate.contiguous(memory_format=torch.channels_last) for gate in gates.chunk(4, dim=1))
            new = torch.sigmoid(i) * torch.tanh(g)
            memory = new if memory is None else torch.addcmul(new, torch.sigmoid(f), memory)
            outputs.append(torch.sigmoid(o) * torch.tanh(memory))
        return torch.cat(outputs)

    def forward(self, sequence: Tensor) -> Tensor:
        normalised: Tensor = self.norm(self.recur(sequence))
        return normalised


class ProfileBranch(nn.Module):
    """Profiles to (sample, width), averaged over steps and cells."""

    def __init__(self, profile: Signature, width: int, cells: int) -> None:
        super().__init__()
        self.steps = nn.Sequential(Magnitude(profile), Segments(cells))
        inputs = (profile.shape[0], width, width)
        self.layers = nn.Sequential(*(ConvLstmLayer(n, width, k) for n, k in zip(inputs, KERNELS, strict=True)))

    def forward(self, profiles: Tensor) -> Tensor:
        sequence = self.steps(profiles).permute(1, 2, 0, 3).contiguous(memory_format=torch.channels_last)
        outputs: Tensor = self.layers(sequence)
        return outputs.permute(0, 2, 3, 1).mean(2).mean(0)


def output_layers(width: int, classes: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Dropout(0.1), nn.Linear(width, classes))


class GruBlock(nn.Module):
    """A two-layer GRU, layer normalisation and ReLU, plus the input projected to the same width."""

    def __init__(self, inputs: int, units: int, steps: int) -> None:
        super().__init__()
        self.gru = nn.GRU(inputs, units, num_layers=2, batch_first=True)
        self.norm = nn.LayerNorm([steps, units])
        self.residual = nn.Linear(inputs, units)

    def forward(self, sequence: Tensor, recurred: Tensor) -> Tensor:
        """`recurred` is the output of `self.gru`, which the branch runs for all blocks at once."""
        output: Tensor = torch.relu(self.norm(recurred)) + self.residual(sequence)
        return output


class FeatureBranch(nn.Module):
    """(sample, step, channel) features to (sample, width). The first four channels share a block.

    A sample whose features are all zero has none, and gets zeros.
    """

    def __init__(self, features: Signature, width: int) -> None:
        super().__init__()
        if len(features.shape) != 2 or features.shape[1] < JOINT_CHANNELS:
            raise InputError(
                f"fusion needs a sequence of at least {JOINT_CHANNELS} features for each sample, as the `bp` stage "
                f"gives, and found axes {features.axes} of shape {features.shape}"
            )
        steps, singles = features.shape[0], features.shape[1] - JOINT_CHANNELS
        self.channels, self.units = [JOINT_CHANNELS] + singles * [1], [JOINT_UNITS] + singles * [SINGLE_UNITS]
        self.blocks = nn.ModuleList(GruBlock(*sizes, steps) for sizes in zip(self.channels, self.units, strict=True))
        self.project = nn.Linear(sum(self.units), width)

    def forward(self, features: Tensor) -> Tensor:
        grus = [layer for layer in self.modules() if isinstance(layer, nn.GRU)]
        sequences = torch.split(features, self.channels, dim=2)
        # Matrices this small are slower in bfloat16.
        with torch.autocast(features.device.type, enabled=False):
            if features.is_cuda:  # cuDNN wants each GRU's own weights
                recurred = tuple(gru(sequence)[0] for gru, sequence in zip(grus, sequences, strict=True))
            else:
                recurred = torch.split(run_side_by_side(grus, features), self.units, dim=2)
            pooled = [block(*given).mean(1) for block, *given in zip(self.blocks, sequences, recurred, strict=True)]
            projected: Tensor = self.project(torch.cat(pooled, dim=1))
        return projected * features.flatten(1).any(1, keepdim=True)


class FusionModule(nn.Module):
    def __init__(
        self,
        profile: Signature,
        features: Signature,
        classes: int,
        width: int,
        cells: int,
        fixed: tuple[float, float] | None,
    ) -> None:
        super().__init__()
        self.profile = ProfileBranch(profile, width, cells)
        self.feature = FeatureBranch(features, width)
        self.weights = nn.Parameter(torch.tensor(fixed or (0.5, 0.5), dtype=torch.float32), requires_grad=not fixed)
        self.head = output_layers(width, classes)
        self.fixed = fixed

    def pretrain(self, branch: str | None) -> None:
        """Use one branch alone or, with None, both with learned weights.

        The feature branch learns under the head that the profile branch left, so that their sum means something.
        """
        self.fixed = {"profile": (1.0, 0.0), "feature": (0.0, 1.0), None: None}[branch]
        self.head.requires_grad_(branch != "feature")

    def forward(self, profiles: Tensor, features: Tensor) -> Tensor:
        terms = zip(self.fixed or self.weights, (self.profile, self.feature), (profiles, features), strict=True)
        fused = sum(weight * branch(given).float() for weight, branch, given in terms if not self.fixed or weight)
        logits: Tensor = self.head(fused)
        return logits
