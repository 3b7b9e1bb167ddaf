import functools
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from echoform.contracts import Data, Dataset, InputError, Provenance, write
from echoform.contracts.fingerprints import fingerprinted
from echoform.contracts.model import Classifier, Fitted, Scores
from echoform.contracts.testing import run_stage
from echoform.models import inputs
from echoform.models.predict import Predict, predict
from echoform.models.profiles.paper import Cnn
from echoform.models.stored import as_data, load_model
from echoform.models.toy import toy_data, toy_split
from echoform.models.train import Train, train
from tests.memory import peak_bytes

PROFILES, FEATURES, SCANS = toy_data(60)
SPLIT = toy_split(PROFILES)
MINE = """
from torch import nn

from echoform.models.layers import Magnitude
from echoform.models.network import Network


class Net(Network):
    hidden: int = 8

    def build(self, expects, classes):
        profile = expects["profiles"]
        layer = nn.Linear(profile.shape[0] * profile.shape[1], self.hidden)
        return nn.Sequential(Magnitude(profile), nn.Flatten(), layer, nn.ReLU(), nn.Linear(self.hidden, classes))
"""


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    return {data.kind: Dataset(write(folder / data.kind, data)) for data in (PROFILES, FEATURES, SPLIT)}


def relabelled(labels):
    return replace(PROFILES, columns={**PROFILES.columns, "label": labels})


def test_the_stage_stores_a_model_and_predictions_for_every_sample(stored, tmp_path):
    outputs = run_stage(Train(model={"name": "cnn", "width": 4, "epochs": 2}), tmp_path, *stored.values())
    model, predictions = outputs["model"].read(), outputs["predictions"].read()
    assert model.attributes["parameters"]["width"] == 4
    assert list(model.attributes["expects"]) == ["profiles"]
    convolutions, norms, head = 7 * (4 * 4 + 4 * 4 + 4 * 8 + 8 * 8), 2 * (4 + 4 + 8 + 8), 8 * 3 + 3
    assert model.attributes["summary"]["parameter_count"] == convolutions + norms + head
    assert model.attributes["summary"]["cpu_seconds"] > 0
    assert sorted(model["train_id"]) == sorted(SPLIT["id"][SPLIT["part"] == "train"])
    assert predictions["part"].tolist() == SPLIT["part"].tolist()
    right = predictions["class"][predictions["probability"].argmax(axis=1)] == PROFILES["label"]
    for part, scores in predictions.attributes["metrics"].items():
        assert scores["accuracy"] == right[SPLIT["part"] == part].mean()


def test_the_stage_declares_only_what_its_model_uses():
    assert Train(model="cnn").needs() == {"split": "one", "profiles": "one", "model": "optional"}
    assert Train(model="fusion").needs() == {"split": "one", "profiles": "one", "features": "one", "model": "optional"}
    assert Train(model="cnn").plugins() == [Cnn]
    assert Train(model="cnn").is_random()
    assert not Train(model="svm").is_random()


def test_a_model_has_one_id_however_it_is_written():
    assert Train(model="cnn").model_dump_json() == Train(model={"epochs": 30, "name": "cnn"}).model_dump_json()
    assert Train(model="cnn").model_dump_json() != Train(model={"epochs": 31, "name": "cnn"}).model_dump_json()
    assert pickle.loads(pickle.dumps(Train(model={"name": "cnn", "width": 3}))).model.classifier == Cnn(width=3)


@pytest.mark.parametrize(
    ("model", "place", "message"),
    [
        ("fuson", ("model",), "Did you mean 'fusion'"),
        ({"name": "cnn", "widht": 3}, ("model", "widht"), "Did you mean 'width'"),
        ({"name": "cnn", "epochs": 0}, ("model", "epochs"), "greater than or equal to 1"),
        ({"epochs": 3}, ("model", "name"), "required"),
        ("./absent.py:Net", ("model",), "failed to load"),
    ],
)
def test_a_bad_model_is_named_before_any_work(model, place, message):
    with pytest.raises(ValidationError, match=message) as caught:
        Train(model=model)
    assert caught.value.errors()[0]["loc"] == place


def test_a_bad_model_in_a_python_call_is_an_input_error():
    with pytest.raises(InputError, match=r"widht: .*Did you mean 'width'"):
        train({"name": "cnn", "widht": 3}, PROFILES, split=SPLIT)


def test_checking_a_pipeline_imports_no_heavy_library():
    code = """
import sys
from echoform.contracts.plugins import installed
from echoform.models import predict, train
for name, entry in installed("models").items():
    if entry.module_name.startswith("echoform."):
        train.Train(model=name).needs()
assert not {"torch", "sklearn", "scipy", "zarr"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_default_model_follows_the_input():
    few = PROFILES.take(slice(24))
    assert train(None, few, FEATURES, split=SPLIT)[0].attributes["plugin"] == "profile-net"
    with pytest.raises(InputError, match="name a model"):
        train(None, PROFILES, SCANS, split=SPLIT)


def test_a_model_in_a_file_trains_but_a_stored_one_runs_only_when_its_file_is_given(stored, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    stage = Train.model_validate({"model": {"name": "./mine.py:Net", "epochs": 2}}, context={"base": tmp_path})
    outputs = run_stage(stage, tmp_path / "train", *stored.values())
    with pytest.raises(InputError, match=r"plugin_files: \[./mine.py\]"):
        run_stage(Predict(), tmp_path / "refused", outputs["model"], stored["profiles"])
    again = run_stage(Predict(plugin_files=tmp_path / "mine.py"), tmp_path, outputs["model"], stored["profiles"])
    np.testing.assert_array_equal(*(one["predictions"].read()["probability"] for one in (again, outputs)))


def test_inputs_are_matched_by_id():
    model, backwards = {"name": "fusion", "width": 2, "epochs": 1, "alpha": 0.5}, slice(None, None, -1)
    _, straight = train(model, PROFILES, FEATURES, split=SPLIT)
    _, crossed = train(model, FEATURES.take(backwards), PROFILES, split=SPLIT.take(backwards))
    np.testing.assert_array_equal(crossed["probability"], straight["probability"])


def test_features_learned_on_another_split_are_refused(stored, tmp_path):
    other = write(tmp_path / "other", replace(SPLIT, arrays={**SPLIT.arrays, "part": np.roll(SPLIT["part"], 1)}))
    features = Dataset(write(tmp_path / "features", FEATURES, Provenance(inputs=(other,))))
    with pytest.raises(InputError, match=r"fitted on another split, and has seen \d+ of this one's test samples"):
        run_stage(Train(model="fusion"), tmp_path, stored["profiles"], features, stored["split"])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (Data("profiles", PROFILES.arrays, {"id": PROFILES["id"]}), "no column 'label'"),
        (relabelled(np.stack([PROFILES["label"]] * 3, axis=1)), "`segment` stage"),
        (relabelled(np.where(SPLIT["part"] == "validation", "", PROFILES["label"])), "validation part have no label"),
        (relabelled(np.where(SPLIT["part"] == "validation", "new", PROFILES["label"])), "'new' is in the validation"),
        (relabelled(np.full(60, "raft")), "at least two classes"),
        (SCANS, "needs one input of kind profiles"),
        (toy_data(6, seed=1)[0], "6 of 6 samples are not in the split"),
    ],
)
def test_data_that_cannot_train_is_refused_by_name(data, message):
    with pytest.raises(InputError, match=message):
        train("svm", data, split=SPLIT)


class FirstParent(Classifier):
    takes = {"profiles": "one", "model": "some"}

    def fit(self, training):
        return Fitted(members=training.parents)

    def predict(self, trained, inputs, compute):
        return Scores(trained.members[0].scores(inputs, compute).logits)


def test_members_are_stored_inside_their_model(tmp_path):
    parent, expected = train("svm", PROFILES, split=SPLIT)
    with pytest.raises(InputError, match="needs trained models"):
        train(FirstParent(), PROFILES, split=SPLIT)
    model, _ = train(FirstParent(), PROFILES, split=SPLIT, parents=[load_model(parent)])
    found = predict(write(tmp_path / "model", model), PROFILES, plugin_files=[__file__])
    np.testing.assert_allclose(found["probability"], expected["probability"])


def test_state_keeps_its_names_shapes_and_types_in_storage(tmp_path):
    state = {
        "a/b": np.arange(6.0).reshape(2, 3).T,
        "count": np.array(7),
        "none": np.zeros((0, 2)),
        "mask": np.array([True, False]),
        "c": np.array([[1.5]]),
    }
    trained = replace(load_model(train("svm", PROFILES, split=SPLIT)[0]), state=state)
    found = load_model(write(tmp_path / "model", as_data(trained, {}, {}))).state
    assert found.keys() == state.keys()
    for name, values in state.items():
        np.testing.assert_array_equal(found[name], values, strict=True)


@pytest.mark.parametrize("model", [{"name": "svm", "max_samples": 20}, {"name": "cnn", "epochs": 1}])
@pytest.mark.long
def test_a_large_training_part_stays_out_of_memory_and_gives_the_same_model(tmp_path, monkeypatch, model):
    toy = toy_data(12_000)[0]
    wide = {"profile": np.tile(toy["profile"], 8), "range": np.arange(256.0)}
    profiles, split = replace(toy, arrays={**toy.arrays, **wide}), toy_split(toy)
    expected, _ = train(model, fingerprinted(profiles), split=split)
    dataset, found = Dataset(write(tmp_path / "profiles", profiles)), []
    monkeypatch.setattr(inputs, "_HELD_BYTES", 2**20)
    monkeypatch.setattr(inputs, "_BLOCK_BYTES", 2**20)
    monkeypatch.setattr(Dataset, "blocks", functools.partialmethod(Dataset.blocks, 2**20))
    peak = peak_bytes(lambda: found.append(train(model, dataset, split=split)[0]))
    assert peak < wide["profile"].nbytes / 2
    assert found[0].arrays.keys() == expected.arrays.keys()
    for name, values in expected.arrays.items():
        if not name.startswith("familiar/"):  # those come from answers, which round with the size of a block
            np.testing.assert_array_equal(found[0][name], values)
    assert found[0].attributes["threshold"] == pytest.approx(expected.attributes["threshold"], rel=1e-3)
