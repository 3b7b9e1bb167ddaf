from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from echoform.contracts import InputError, write
from echoform.contracts.model import Compute, Signature, softmax
from echoform.contracts.units import SPEED_OF_LIGHT
from echoform.models.conformance import ModelConformance
from echoform.models.scans.layers import Merging
from echoform.models.scans.paper import ResNet18, Siamese
from echoform.models.scans.scan_net import ScanNet
from echoform.models.scans.scan_net_module import RangeGates
from echoform.models.stored import load_model
from echoform.models.toy import toy_data, toy_split
from echoform.models.train import train

TINY = {"width": 2, "epochs": 6, "learning_rate": 0.02, "precision": "float32"}
SCANS = toy_data()[2]
SPLIT = toy_split(SCANS)
FREQUENCY = np.linspace(23.35e9, 24.65e9, 1024)
PAPER = Signature(
    array="signal",
    axes=("pol", "sweep", "position"),
    shape=(2, 1024, 20),
    is_complex=False,
    coordinates={"pol": ("HH", "VV"), "frequency": tuple(FREQUENCY.tolist())},
    attributes={},
)


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    def fit(model, parents=(), scans=SCANS):
        stored, _ = train(model, scans, split=SPLIT, parents=parents, threads=1)
        return load_model(write(tmp_path_factory.mktemp("model") / "model.zarr", stored))

    return fit


@pytest.fixture(scope="module")
def singles(fit):
    return [fit({"name": "resnet18", "merge": merge, **TINY}) for merge in ("HH", "VV")]


def probability(model):
    return softmax(model.scores({"scans": SCANS}, Compute(1)).logits / model.temperature)


class TestResNet18(ModelConformance):
    model = {"name": "resnet18", **TINY}


class TestSiamese(ModelConformance):
    model = {"name": "siamese", **TINY}


class TestScanNet(ModelConformance):
    model = {"name": "scan-net", "width": 4, "epochs": 10}


class TestScanNetOnComplexScans(TestScanNet):
    @classmethod
    def data(cls):
        signal = SCANS["signal"] + 1j * np.roll(SCANS["signal"], 1, axis=2)
        return [replace(SCANS, arrays={**SCANS.arrays, "signal": signal})]


class TestEnsemble(ModelConformance):
    model = "ensemble"

    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def _members(cls, singles):
        cls.members = singles

    @classmethod
    def parents(cls, data, split):
        return cls.members


@pytest.mark.parametrize(
    ("merge", "expected"),
    [
        ("HH", [[1, 2], [3, 4]]),
        ("VV", [[10, 20], [30, 40]]),
        ("SUB", [[-9, -18], [-27, -36]]),
        ("AVG", [[5.5, 11], [16.5, 22]]),
        ("MIX_ROWS", [[1, 2], [10, 20], [3, 4], [30, 40]]),
        ("MIX_COL", [[1, 10, 2, 20], [3, 30, 4, 40]]),
        ("JOIN", [[1, 2, 10, 20], [3, 4, 30, 40]]),
    ],
)
def test_merges_are_the_papers(merge, expected):
    hh = torch.tensor([[1.0, 2], [3, 4]])
    assert Merging(merge, ("HH", "VV"))(torch.stack([hh, 10 * hh])[None, :, None])[0, 0].tolist() == expected


def test_a_merge_names_the_polarization_that_it_lacks():
    with pytest.raises(InputError, match="SUB needs scans in HH and VV, found unknown"):
        Merging(ResNet18(merge="sub").merge, ("unknown",))


def on_meta(network, classes=6):
    with torch.device("meta"):
        return network.build({"scans": PAPER}, classes).eval(), torch.zeros(1, *PAPER.shape)


def test_resnet18_has_the_papers_size():
    module, scan = on_meta(ResNet18(merge="HH"), classes=1000)
    # ImageNet's ResNet18 has 11,689,512 parameters, and three input channels.
    assert sum(parameter.numel() for parameter in module.parameters()) == 11_689_512 - 2 * 64 * 7 * 7
    assert module.branches[0][:-2](scan).shape == (1, 512, 32, 20)


def test_siamese_joins_two_separate_branches():
    module, _ = on_meta(Siamese())
    assert [layer.in_features for layer in module.modules() if isinstance(layer, nn.Linear)] == [1024]
    assert sum(parameter.numel() for parameter in module.branches.parameters()) == 2 * (11_689_512 - 6272 - 513_000)


def test_scan_net_takes_under_a_hundredth_of_the_operations_of_join():
    def operations(network):
        module, scan = on_meta(network)
        with FlopCounterMode(display=False) as counter:
            module(scan)
        return counter.get_total_flops()

    assert 0 < 100 * operations(ScanNet()) < operations(ResNet18(merge="JOIN", width=8))


@pytest.mark.parametrize("is_complex", [False, True])
def test_range_gates_find_the_echo_and_pass_over_leakage(is_complex):
    half_cell = SPEED_OF_LIGHT / (4 * 1024 * (FREQUENCY[1] - FREQUENCY[0]))
    echo, leak = (np.exp(-4j * np.pi * FREQUENCY * cells * half_cell / SPEED_OF_LIGHT) for cells in (41, 3))
    amplitude = np.exp(2j * np.pi * np.random.default_rng(0).random((4, 2, 1, 20)))
    signal = torch.from_numpy(amplitude * echo[:, None] + 30 * leak[:, None]).to(torch.complex64)
    scans = torch.view_as_real(signal) if is_complex else signal.real
    gates = RangeGates(PAPER.model_copy(update={"is_complex": is_complex}), 5)
    gates.fit(scans)
    power = gates(scans).square().mean((0, 1, 2, 4))
    assert power.argmax() == 2
    assert power.mean() == pytest.approx(1, rel=1e-3)
    np.testing.assert_allclose(power, power.flip(0), rtol=0.02)


@pytest.mark.parametrize(("weights", "share"), [({}, 0.5), ({"hh": 3}, 0.75)])
def test_an_ensemble_is_the_mean_of_its_members(fit, singles, weights, share):
    ensemble = replace(fit({"name": "ensemble", "weights": weights}, singles[::-1]), temperature=1.0)
    expected = share * probability(singles[0]) + (1 - share) * probability(singles[1])
    np.testing.assert_allclose(probability(ensemble), expected, atol=1e-6)


def test_siamese_2_starts_from_the_hh_and_vv_models(fit, singles):
    siamese = fit({"name": "siamese", **TINY, "epochs": 1, "learning_rate": 1e-9}, singles[::-1])
    for place, single in enumerate(singles):
        for name in (name for name in single.state if name.startswith("branches") and name.endswith("weight")):
            start = siamese.state[name.replace("branches.0", f"branches.{place}")]
            np.testing.assert_allclose(start, single.state[name], atol=1e-6)


@pytest.mark.parametrize(
    ("model", "parents", "message"),
    [
        ({"name": "siamese", "width": 3}, [0, 1], "has width 3, but its HH model has 2"),
        ({"name": "siamese", "width": 2}, [0], "needs one model with merge: VV"),
        ("ensemble", [0], "at least two trained models"),
        ({"name": "ensemble", "weights": {"JOIN": 2}}, [0, 1], "needs one model with merge: JOIN"),
    ],
)
def test_unfit_parents_are_explained(fit, singles, model, parents, message):
    with pytest.raises(InputError, match=message):
        fit(model, [singles[place] for place in parents])
