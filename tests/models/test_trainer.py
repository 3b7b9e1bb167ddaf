from dataclasses import replace

import numpy as np
import pytest
import torch

from echoform.contracts import InputError
from echoform.models.profiles.paper import Cnn
from echoform.models.stored import load_model
from echoform.models.toy import toy_data, toy_split
from echoform.models.train import train

DATA = toy_data(60)
SPLIT = toy_split(DATA[0])


class Killed(Exception):
    pass


class Checkpoint:
    """Dies right after its nth save."""

    def __init__(self, lives):
        self.lives, self.content, self.saves = lives, None, 0

    def load(self):
        return self.content

    def save(self, state):
        self.content, self.saves = state, self.saves + 1
        if self.saves == self.lives:
            raise Killed


def with_parts(**renamed):
    part = np.array([renamed.get(name, name) for name in SPLIT["part"]])
    return replace(SPLIT, arrays={**SPLIT.arrays, "part": part})


def same_weights(one, other):
    return all(np.array_equal(values, other[name]) for name, values in one.arrays.items())


@pytest.mark.parametrize(
    ("model", "epochs", "lives"),
    [
        ({"name": "profile-net", "width": 4, "epochs": 4, "batch_size": 16}, 4, (2, 4)),
        ({"name": "fusion", "width": 4, "epochs": 2, "pretrain_epochs": 2}, 6, (2, 3, 5)),
    ],
)
def test_a_killed_run_resumes_and_ends_as_an_unbroken_one(model, epochs, lives):
    unbroken, _ = train(model, *DATA, split=SPLIT)
    for life in lives:
        checkpoint = Checkpoint(life)
        with pytest.raises(Killed):
            train(model, *DATA, split=SPLIT, checkpoint=checkpoint)
        resumed, _ = train(model, *DATA, split=SPLIT, checkpoint=checkpoint)
        assert checkpoint.saves == epochs
        assert same_weights(resumed, unbroken)
        assert resumed.attributes["history"] == unbroken.attributes["history"]


def test_stops_early_and_keeps_the_best_epoch():
    shuffled = np.random.default_rng(0).permutation(DATA[0]["label"])
    data = replace(DATA[0], columns={**DATA[0].columns, "label": shuffled})
    network = Cnn(width=8, epochs=50, patience=3, batch_size=8, learning_rate=0.02, precision="float32")
    model, predictions = train(network, data, split=SPLIT)
    losses, summary = model.attributes["history"]["validation_loss"], model.attributes["summary"]
    assert summary["best_epoch"] == np.argmin(losses) + 1
    assert summary["epochs"] == len(losses) == summary["best_epoch"] + 3

    rows = SPLIT["part"] == "validation"
    logits = load_model(model).classifier.restore(load_model(model))(torch.view_as_real(torch.tensor(data["profile"])))
    labels = torch.tensor(np.searchsorted(predictions["class"], shuffled))
    assert torch.nn.functional.cross_entropy(logits[rows], labels[rows]).item() == pytest.approx(min(losses), rel=1e-4)


def test_with_no_validation_part_it_runs_every_epoch_and_is_not_calibrated():
    model, predictions = train(Cnn(width=4, epochs=3, patience=1), *DATA, split=with_parts(validation="train"))
    assert model.attributes["summary"]["best_epoch"] == 3
    assert model.attributes["temperature"] == 1
    assert predictions.attributes["metrics"].keys() == {"train", "test"}


def test_the_seed_matters_and_the_callers_settings_survive():
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    first, second = (train(Cnn(width=4, epochs=1), *DATA, split=SPLIT, seed=n, threads=threads + 1)[0] for n in (1, 2))
    assert not same_weights(first, second)
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.get_num_threads() == threads


def test_no_batch_has_one_sample():
    class Recording(Cnn):
        def loss(self, logits, labels):
            sizes.append(len(labels))
            return super().loss(logits, labels)

    sizes, count = [], int((SPLIT["part"] == "train").sum())
    train(Recording(width=2, epochs=1, batch_size=count - 1), *DATA, split=SPLIT)
    assert sum(sizes) == count
    assert min(sizes) > 1


def test_a_loss_that_is_not_finite_is_named():
    with pytest.raises(InputError, match=r"finite in epoch \d+: lower learning_rate"):
        train(Cnn(width=4, learning_rate=1e38), *DATA, split=SPLIT)


def test_the_embedding_is_what_the_last_layer_sees():
    model, predictions = train(Cnn(width=4, epochs=1), *DATA, split=SPLIT)
    trained = load_model(model)
    head = trained.classifier.restore(trained)[-1]
    expected = torch.softmax(head(torch.tensor(predictions["embedding"])) / trained.temperature, dim=1)
    np.testing.assert_allclose(predictions["probability"], expected.detach(), atol=1e-5)


@pytest.mark.parametrize("precision", ["auto", "float32"])
def test_a_narrow_strided_pointwise_convolution_trains(precision):
    class Shortcut(Cnn):
        takes = {"scans": "one"}

        def augment(self, batch, expects):
            return batch

        def build(self, expects, classes):
            layers = [torch.nn.Conv2d(2, 4, 3, padding=1), torch.nn.Conv2d(4, 8, 1, stride=(2, 1))]
            return torch.nn.Sequential(*layers, torch.nn.Flatten(), torch.nn.Linear(8 * 32 * 8, classes))

    model, _ = train(Shortcut(epochs=3, precision=precision), *DATA, split=SPLIT)
    assert model.attributes["history"]["train_loss"][-1] < model.attributes["history"]["train_loss"][0]
