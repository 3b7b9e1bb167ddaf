"""Training samples per CPU second: the shared trainer against a plain eager float32 loop on the same network.

python benchmarks/trainer.py [MODEL ...]
"""

import sys
from functools import partial

import numpy as np
import torch
from measuring import timed
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from echoform.contracts import Data
from echoform.contracts.model import Examples, Training
from echoform.contracts.units import POLARIZATIONS
from echoform.models.choice import ModelChoice
from echoform.models.inference import tensors_of
from echoform.models.inputs import signature_of
from echoform.models.profiles.convlstm import ConvLstm
from echoform.models.profiles.convlstm_module import ProfileBranch
from echoform.models.profiles.fusion_module import FeatureBranch
from echoform.models.trainer import Trainer

SAMPLES = {"cnn": 4096, "lstm": 4096, "attention-lstm": 2048, "convlstm": 192, "fusion": 192, "profile-net": 4096}
CLASSES = tuple("abcdef")
ROUNDS = 3


def noise_like_ships(samples, kinds):
    """Random numbers in the shapes of the six-ship data, with no validation part."""
    random, columns = np.random.default_rng(0), {"id": np.arange(samples).astype(str)}
    profile = random.standard_normal((samples, 4, 512), np.float32).view(np.complex64)
    profiles = {"profile": profile, "pol": np.array(POLARIZATIONS), "range": np.arange(256.0)}
    features = {"feature": random.standard_normal((samples, 128, 7), np.float32), "name": np.array(list("1234567"))}
    inputs = {kind: Data(kind, {"profiles": profiles, "features": features}[kind], columns) for kind in kinds}
    train = Examples(inputs, np.arange(samples) % len(CLASSES))
    none = Examples({kind: data.take(slice(0)) for kind, data in inputs.items()}, train.labels[:0])
    return Training(train, none, CLASSES, {kind: signature_of(data) for kind, data in inputs.items()})


class TextbookConvLstm(nn.Module):
    """The profile branch as it is usually written, with the same parameters."""

    def __init__(self, branch):
        super().__init__()
        self.steps = branch.steps
        sizes = [(one.gates.in_channels, one.gates.out_channels, one.gates.kernel_size[1]) for one in branch.layers]
        self.gates = nn.ModuleList(nn.Conv1d(*size, padding=size[2] // 2) for size in sizes)
        self.norms = nn.ModuleList(one.norm for one in branch.layers)

    def forward(self, profiles):
        steps = self.steps(profiles).unbind(1)
        for gates, norm in zip(self.gates, self.norms, strict=True):
            h = c = torch.zeros(len(profiles), norm.num_features, steps[0].shape[2])
            outputs = []
            for x in steps:
                i, f, o, g = gates(torch.cat([x, h], dim=1))[..., 1:].chunk(4, dim=1)
                c = f.sigmoid() * c + i.sigmoid() * g.tanh()
                outputs.append(h := o.sigmoid() * c.tanh())
            sequence = norm(torch.stack(outputs, dim=2))
            steps = sequence.unbind(2)
        return sequence.mean((2, 3))


class TextbookGrus(nn.Module):
    """The feature branch with each of torch's GRUs run on its own."""

    def __init__(self, branch):
        super().__init__()
        self.branch = branch

    def forward(self, features):
        given = zip(self.branch.blocks, features.split(self.branch.channels, dim=2), strict=True)
        return self.branch.project(torch.cat([block(x, block.gru(x)[0]).mean(1) for block, x in given], dim=1))


TEXTBOOK = {ProfileBranch: TextbookConvLstm, FeatureBranch: TextbookGrus}


def plain_epoch(network, training, textbook=False):
    """The loop of the PyTorch tutorials."""
    module = network.build(training.expects, len(CLASSES))
    for name, child in list(module.named_children()):
        if textbook and type(child) in TEXTBOOK:
            setattr(module, name, TEXTBOOK[type(child)](child))
    optimizer = torch.optim.AdamW(module.parameters(), network.learning_rate)
    tensors = tensors_of(training.train.inputs, training.expects)
    loader = DataLoader(TensorDataset(*tensors, torch.from_numpy(training.train.labels)), network.batch_size, True)
    for *batch, labels in loader:
        optimizer.zero_grad()
        network.loss(module(*batch), labels).backward()
        optimizer.step()


def shared_epoch(network, training):
    Trainer(network, training, torch.device("cpu")).fit()


def main(names):
    torch.set_num_threads(1)
    print("| model | trainer | plain loop | ratio | plain loop, textbook layers | ratio |\n|---|---|---|---|---|---|")
    for name in names:
        options = {"pretrain_epochs": 0} if name == "fusion" else {}
        choice = {"name": name, "epochs": 1, "shift": False, "stretch": 0, **options}
        network = ModelChoice.model_validate(choice).classifier
        training = noise_like_ships(SAMPLES[name], network.needs())
        best = {shared_epoch: 0.0, plain_epoch: 0.0}
        if isinstance(network, ConvLstm):
            best[partial(plain_epoch, textbook=True)] = 0.0
        for _ in range(ROUNDS):
            for epoch in best:
                best[epoch] = max(best[epoch], SAMPLES[name] / timed(epoch, network, training)[1])
        shared, *plain = best.values()
        cells = " | ".join(f"{speed:,.0f} | {shared / speed:.2f}" for speed in plain)
        print(f"| `{name}` | {shared:,.0f} | {cells} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or SAMPLES)
