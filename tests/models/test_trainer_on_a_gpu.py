"""What can be shown of the trainer's GPU path with no GPU."""

import math

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from echoform.contracts.errors import GpuError
from echoform.models import trainer
from echoform.models.predict import Predict
from echoform.models.train import train
from tests.models.test_trainer import DATA, SPLIT

SMALL = {"width": 4, "epochs": 1, "batch_size": 8}
WAITING = ("_local_scalar_dense", "nonzero", "masked_select", "equal", "lift_fresh")
"""Operations that read a value back from a GPU, or that make a tensor from the host's numbers."""


class Waits(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.found, self.steps = [], 0

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        name = function.overloadpacket.__name__
        self.steps += name.startswith("_fused_")  # the optimiser
        if name in WAITING and self.steps:  # the first step also sets up
            self.found.append(name)
        return function(*arguments, **(options or {}))


@pytest.mark.parametrize(
    "model",
    [
        {"name": "profile-net", "noise_snr_db": 0},
        {"name": "cnn"},
        {"name": "attention-lstm"},
        {"name": "convlstm"},
        {"name": "fusion", "pretrain_epochs": 0},
        {"name": "resnet18"},
    ],
    ids=lambda model: model["name"],
)
def test_no_step_waits_for_the_gpu(monkeypatch, model):
    waits, learn = Waits(), trainer.Trainer._learn

    def watched(*arguments):
        with waits:
            return learn(*arguments)

    monkeypatch.setattr(trainer.Trainer, "_learn", watched)
    train(SMALL | model, *DATA, split=SPLIT)
    assert waits.steps > 2
    assert waits.found == []


@pytest.mark.parametrize(("capacity", "place"), [(math.inf, "meta"), (1000, "cpu")])
def test_data_stays_on_the_device_if_it_fits(monkeypatch, capacity, place):
    def set_up_only(network, training):
        set_up = trainer.Trainer(network, training, torch.device("meta"))
        raise StopIteration({tensor.device.type for tensor in (*set_up.train, *set_up.validation)})

    monkeypatch.setattr(trainer, "resident_bytes", lambda device: capacity)
    monkeypatch.setattr(trainer, "fit_network", set_up_only)
    with pytest.raises(StopIteration) as stopped:
        train({"name": "cnn"}, *DATA, split=SPLIT)
    assert stopped.value.value == {place}


@pytest.mark.skipif(torch.cuda.is_available(), reason="the GPU works")
def test_a_gpu_that_torch_cannot_use_is_named_as_such():
    with pytest.raises(GpuError, match=r"torch \S+ cannot use the GPU: \w+"):
        train(SMALL | {"name": "cnn"}, *DATA, split=SPLIT, gpu=True)


@pytest.mark.parametrize(("model", "seconds"), [("svm", math.inf), (SMALL | {"name": "cnn"}, 1)])
def test_only_a_network_reserves_a_gpu_to_predict(model, seconds):
    trained, _ = train(model, *DATA, split=SPLIT)
    assert Predict().estimate_seconds(trained).gpu == seconds
