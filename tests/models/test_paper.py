"""The networks against the fusion paper's equations and tables."""

import numpy as np
import pytest
import torch
from pydantic import ValidationError
from scipy.special import expit
from torch import nn

from echoform.contracts import Data, InputError
from echoform.contracts.model import Signature
from echoform.models.layers import Segments
from echoform.models.profiles.gru import run_side_by_side
from echoform.models.profiles.paper import Fusion
from echoform.models.profiles.paper_modules import ConvLstmLayer
from echoform.models.toy import toy_data, toy_split
from echoform.models.train import train

EXPECTS = {
    "profiles": Signature(array="profile", axes=("pol", "range"), shape=(4, 256), is_complex=False, coordinates={}),
    "features": Signature(array="feature", axes=("step", "name"), shape=(128, 7), is_complex=False, coordinates={}),
}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def convolve(kernels, signal):
    """(out, in, tap) kernels on an (in, cell) signal, padded to keep its length."""
    taps = kernels.shape[2]
    padded = np.pad(signal, ((0, 0), ((taps - 1) // 2, taps // 2)))
    return np.array([sum(np.correlate(row, k) for row, k in zip(padded, out, strict=True)) for out in kernels])


@pytest.mark.parametrize("kernel", [12, 6, 4, 3])
def test_convlstm_cell_is_equation_15(kernel):
    inputs, channels, cells = 2, 3, 14
    layer = ConvLstmLayer(inputs, channels, kernel).double()
    sequence = torch.randn(5, inputs, 2, cells, dtype=torch.float64)
    found = layer.recur(sequence).detach().numpy()
    weights = dict(zip("ifog", np.split(layer.gates.weight.detach().numpy()[:, :, 0], 4), strict=True))
    biases = dict(zip("ifog", np.split(layer.gates.bias.detach().numpy()[:, None], 4), strict=True))
    for sample in range(2):
        h = c = np.zeros((channels, cells))
        for step, x in enumerate(sequence[:, :, sample].numpy()):
            sums = {n: convolve(w[:, :inputs], x) + convolve(w[:, inputs:], h) + biases[n] for n, w in weights.items()}
            c = expit(sums["f"]) * c + expit(sums["i"]) * np.tanh(sums["g"])
            h = expit(sums["o"]) * np.tanh(c)
            np.testing.assert_allclose(found[step, :, sample], h, atol=1e-12)


def test_time_steps_are_consecutive_range_segments():
    steps = Segments(3)(torch.tensor([[[1, 2, 3, 4, 5], [6, 7, 8, 9, 10]]]))
    assert steps.tolist() == [[[[1, 2, 3], [6, 7, 8]], [[4, 5, 0], [9, 10, 0]]]]


def test_layers_are_those_of_tables_3_to_5():
    module = Fusion().build(EXPECTS, classes=6)
    blocks = [(b.gru.input_size, b.gru.hidden_size, b.gru.num_layers) for b in module.feature.blocks]
    assert blocks == [(4, 20, 2), (1, 4, 2), (1, 4, 2), (1, 4, 2)]
    assert [block.norm.normalized_shape for block in module.feature.blocks] == [(128, 20), *3 * [(128, 4)]]
    layers = [(one.channels, one.gates.kernel_size[1], one.norm.num_features) for one in module.profile.layers]
    assert layers == [(64, 12, 64), (64, 6, 64), (64, 4, 64)]
    connection, _, dropout, classes = module.head
    assert (connection.weight.shape, dropout.p, classes.out_features) == ((64, 64), 0.1, 6)


def test_grus_run_side_by_side_as_they_do_apart():
    grus = [nn.GRU(inputs, units, 2, batch_first=True) for inputs, units in [(4, 20), (1, 4), (1, 4)]]
    sequence, probe = torch.randn(3, 9, 6), torch.randn(3, 9, 28)
    apart = torch.cat([gru(part)[0] for gru, part in zip(grus, sequence.split([4, 1, 1], 2), strict=True)], dim=2)
    together = run_side_by_side(grus, sequence)
    torch.testing.assert_close(together, apart)
    parameters = [parameter for gru in grus for parameter in gru.parameters()]
    torch.testing.assert_close(*(torch.autograd.grad(output, parameters, probe) for output in (together, apart)))


@pytest.mark.parametrize(
    ("options", "alpha", "beta"),
    [({}, 0.5, 0.5), ({"alpha": 0.875}, 0.875, 0.125), ({"beta": 1}, 0, 1), ({"alpha": 0.2, "beta": 0.3}, 0.2, 0.3)],
)
def test_branches_are_summed_as_in_equation_16(options, alpha, beta):
    module = Fusion(width=4, **options).build(EXPECTS, classes=6).eval()
    profiles, features = torch.randn(2, 4, 256), torch.randn(2, 128, 7)
    expected = module.head(alpha * module.profile(profiles) + beta * module.feature(features))
    torch.testing.assert_close(module(profiles, features), expected)


def fit_fusion(**options):
    data = toy_data(45)
    return train(Fusion(width=4, epochs=2, pretrain_epochs=1, **options), *data, split=toy_split(data[0]))[0].attributes


def test_weights_are_learned_from_a_half_after_each_branch_is_pretrained():
    model = fit_fusion()
    assert model["history"]["phase"] == [0, 1, 2, 2]
    for weight in ("alpha", "beta"):
        assert 0 < abs(model["summary"][weight] - 0.5) < 0.01


def test_fixed_weights_stay_fixed():
    model = fit_fusion(alpha=0.25, weight_decay=0.1)
    assert (model["summary"]["alpha"], model["summary"]["beta"]) == (0.25, 0.75)
    assert len(model["history"]["train_loss"]) == 2


def test_fusion_refuses_what_it_cannot_use():
    with pytest.raises(ValidationError, match="cannot both be 0"):
        Fusion(alpha=0, beta=0)
    profiles, features, _ = toy_data(30)
    flat = Data("features", {**features.arrays, "feature": features["feature"][:, 0]}, features.columns)
    with pytest.raises(InputError, match="as the `bp` stage gives"):
        train("fusion", profiles, flat, split=toy_split(profiles))
