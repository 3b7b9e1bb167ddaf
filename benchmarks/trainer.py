"""Training samples per CPU second: the shared trainer against a plain eager float32 loop on the same network.

python benchmarks/trainer.py [MODEL ...]
"""

import sys

import numpy as np
import torch
from measuring import timed
from torch.utils.data import DataLoader, TensorDataset

from echoform.contracts import Data
from echoform.contracts.model import Examples, Training
from echoform.contracts.units import POLARIZATIONS
from echoform.models.choice import ModelChoice
from echoform.models.inference import tensors_of
from echoform.models.inputs import signature_of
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


def plain_epoch(network, training):
    """The loop of the PyTorch tutorials."""
    module = network.build(training.expects, len(CLASSES))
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
    print("| model | trainer | plain loop | ratio |\n|---|---|---|---|")
    for name in names:
        options = {"pretrain_epochs": 0} if name == "fusion" else {}
        choice = {"name": name, "epochs": 1, "shift": False, "stretch": 0, **options}
        network = ModelChoice.model_validate(choice).classifier
        training = noise_like_ships(SAMPLES[name], network.needs())
        best = {shared_epoch: 0.0, plain_epoch: 0.0}
        for _ in range(ROUNDS):
            for epoch in best:
                best[epoch] = max(best[epoch], SAMPLES[name] / timed(epoch, network, training)[1])
        shared, plain = best.values()
        print(f"| `{name}` | {shared:,.0f} | {plain:,.0f} | {shared / plain:.2f} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or SAMPLES)
