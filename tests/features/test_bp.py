from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier

from echoform.contracts import Dataset, Input, InputError, Job, load, write
from echoform.contracts.testing import run_stage
from echoform.features.bp import Bp
from echoform.features.bp_network import apply_bp, fit_bp, initial_weights, loss_and_gradients
from echoform.features.hrrp import Hrrp
from echoform.features.split import Split
from echoform.features.statistics import Statistics, profile_statistics
from tests.features.synthetic import store_fleet


def statistics_of(echoes, folder, **parameters):
    profiles = run_stage(Hrrp(**parameters), folder, echoes)["profiles"]
    return run_stage(Statistics(), folder, profiles)["features"]


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bp")
    echoes = store_fleet(folder / "echoes", range(-60, 61))
    statistics = statistics_of(echoes, folder, snr_db=15)
    split = run_stage(Split(test=[30]), folder, echoes)["split"]
    return {"echoes": echoes, "statistics": statistics, "split": split} | run_stage(
        Bp(), folder / "bp", statistics, split
    )


def test_gradients_agree_with_finite_differences():
    random = np.random.default_rng(0)
    weights = {name: random.normal(0, 0.3, x.shape) for name, x in initial_weights(5, 9, 4, 3, random).items()}
    inputs, truth = random.normal(size=(6, 6, 9)), np.arange(6) % 3
    gradients = loss_and_gradients(weights, inputs, truth)[1]
    for name, value in weights.items():
        step = 1e-6 * random.normal(size=value.shape)
        above, below = (loss_and_gradients(weights | {name: value + s}, inputs, truth)[0] for s in (step, -step))
        assert (above - below) / 2 == pytest.approx((gradients[name] * step).sum(), rel=1e-5), name


def test_features_tell_the_classes_apart_in_a_held_out_sector(learned):
    train, test = (load(learned["features"].location, learned["split"].location, part) for part in ("train", "test"))
    assert train["feature"].shape[1:] == (128, 7)
    assert train.axes_of("feature") == ("sample", "step", "name")
    classifier = RidgeClassifier().fit(train["feature"].mean(axis=1), train["label"])
    assert classifier.score(test["feature"].mean(axis=1), test["label"]) > 0.95


@pytest.mark.parametrize("shape", [(4, 256), (1, 4)])
def test_amplitude_makes_no_difference(shape):
    random = np.random.default_rng(0)
    profile = random.rayleigh(size=(30, *shape))
    state, _ = fit_bp(profile_statistics(profile), np.arange(30) % 2)
    scaled = profile * 10 ** random.uniform(-6, 6, (30, 1, 1))
    expected = apply_bp(state, profile_statistics(profile))
    assert expected.std(axis=0).min() > 0.01
    np.testing.assert_allclose(apply_bp(state, profile_statistics(scaled)), expected, atol=1e-4)


def test_only_the_training_part_counts_in_whatever_order(learned, tmp_path):
    data = learned["statistics"].read()
    held_out = learned["split"].read()["part"] != "train"
    data["feature"][held_out] = 1
    changed = replace(data, columns={**data.columns, "label": np.where(held_out, "other", data["label"])})
    statistics = Dataset(write(tmp_path / "changed", changed.take(slice(None, None, -1))))
    model = run_stage(Bp(), tmp_path, statistics, learned["split"])["model"].read()
    np.testing.assert_equal(model.arrays, learned["model"].read().arrays)
    reseeded = run_stage(Bp(), tmp_path / "seed", statistics, learned["split"], seed=1)["model"].read()
    assert not np.allclose(reseeded["state/output"], model["state/output"])


def test_many_blocks_give_the_features_of_one(learned, tmp_path, monkeypatch):
    monkeypatch.setattr("echoform.features.bp._TASK_BYTES", 2**19)
    inputs = learned["statistics"], learned["split"]
    assert len(Bp().plan(Job(list(map(Input, inputs))))) > 2
    found, expected = run_stage(Bp(), tmp_path, *inputs)["features"].read(), learned["features"].read()
    np.testing.assert_array_equal(found["feature"], expected["feature"])
    assert found.attributes == expected.attributes


def test_a_capped_training_part_keeps_every_class(learned, tmp_path):
    model = run_stage(Bp(samples=2), tmp_path, learned["statistics"], learned["split"])["model"].read()
    assert model["class"].tolist() == ["long", "medium", "short"]
    assert not np.allclose(model["state/mean"], learned["model"].read()["state/mean"], atol=1e-3)


def test_a_stored_transform_gives_the_same_features(learned, tmp_path):
    some = learned["statistics"].read(slice(5, 20))
    unlabelled = Dataset(write(tmp_path / "new", replace(some, columns={"id": some["id"]})))
    from_stage = run_stage(Bp(), tmp_path / "a", unlabelled, learned["features"], learned["model"])
    from_path = run_stage(Bp(transform=learned["model"].location), tmp_path / "b", unlabelled)
    for outputs in (from_stage, from_path):
        expected = learned["features"].read()["feature"][5:20]
        np.testing.assert_allclose(outputs["features"].read()["feature"], expected, atol=1e-5)
        assert outputs["features"].attributes["transform"] == learned["features"].attributes["transform"] != ""


def test_wrong_inputs_are_refused_by_name(learned, tmp_path):
    with pytest.raises(InputError, match=r"learned with polarizations \['HH', 'HV', 'VH', 'VV'\].* has \['HH'\]"):
        run_stage(Bp(), tmp_path / "a", statistics_of(learned["echoes"], tmp_path, pol="HH"), learned["model"])
    with pytest.raises(InputError, match="needs a split"):
        run_stage(Bp(), tmp_path / "b", learned["statistics"])
    with pytest.raises(InputError, match="one statistics stage, and found 0"):
        run_stage(Bp(), tmp_path / "c", learned["features"], learned["split"])
    with pytest.raises(InputError, match="model that a bp stage gave, found split"):
        run_stage(Bp(transform=learned["split"].location), tmp_path / "d", learned["statistics"])
