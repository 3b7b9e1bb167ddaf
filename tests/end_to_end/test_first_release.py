"""What commit c3c9f8d wrote still opens, and gives the same answers.

The archive holds a pipeline file, the store of its run at that commit, and the ONNX file of its `resnet` model.
It is never made again: it stands for the data that users hold.
"""

import tarfile
from pathlib import Path

import numpy as np
import pytest

from echoform.acquisition.classify import OnnxModel
from echoform.contracts import Dataset, load
from echoform.models.predict import predict
from echoform.orchestrator.commands.clean import clean_store
from echoform.orchestrator.run import run_pipeline
from tests.models.test_predict import only


@pytest.fixture
def folder(tmp_path):
    with tarfile.open(Path(__file__).with_name("first-release.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def test_every_dataset_is_whole_and_clean_keeps_it(folder):
    assert clean_store(folder / "runs").startswith("Removed 0 outputs")
    datasets = [Dataset(path) for path in folder.glob("runs/outputs/*/*.zarr")]
    for dataset in datasets:
        dataset.validate()
    assert [dataset.stored_version for dataset in datasets] == [1] * 12


@pytest.mark.parametrize(("stage", "data"), [("svm", "profiles"), ("cnn", "profiles"), ("resnet", "pieces")])
def test_a_model_gives_the_same_answers_and_scores(folder, stage, data):
    latest = folder / "runs/latest"
    then, now = load(latest / stage / "predictions"), predict(latest / stage / "model", latest / data)
    np.testing.assert_allclose(now["probability"], then["probability"], atol=1e-5)
    assert now["part"].tolist() == then["part"].tolist()
    for part, scores in then.attributes["metrics"].items():
        assert {name: now.attributes["metrics"][part][name] for name in scores} == pytest.approx(scores, abs=1e-4)


def test_the_onnx_file_gives_the_same_answers(folder):
    answers = OnnxModel(folder / "resnet.onnx").outputs(load(folder / "runs/latest/pieces")["signal"])["probability"]
    np.testing.assert_allclose(answers, load(folder / "runs/latest/resnet/predictions")["probability"], atol=1e-4)


def test_its_hh_model_now_takes_hh_alone(folder):
    latest = folder / "runs/latest"
    answers = predict(latest / "resnet/model", only(load(latest / "pieces"), "HH"))
    np.testing.assert_allclose(answers["probability"], load(latest / "resnet/predictions")["probability"], atol=1e-5)


def test_a_new_run_in_the_store_uses_its_model_and_says_if_libraries_have_changed(folder, monkeypatch):
    monkeypatch.setattr("echoform.contracts.provenance._package_versions", lambda: {"torch": "99.0+cpu"})
    stages = {
        "scans": {"uses": "lab", "scenes": 8, "frequency": {"center": 24e9, "bandwidth": 1.3e9, "points": 16}},
        "pieces": {"uses": "segment", "from": "scans", "width": 4},
        "again": {"uses": "predict", "from": "pieces", "model": folder / "runs/latest/resnet/model"},
    }
    assert not run_pipeline({"seed": 1, "stages": stages}, store=folder / "runs", address="none").failures
    latest = folder / "runs/latest"
    now, direct = load(latest / "again"), predict(latest / "resnet/model", latest / "pieces")
    np.testing.assert_allclose(now["probability"], direct["probability"], atol=1e-4)
    assert "trained under torch 2.13.0 (now 99.0)" in now.attributes["notes"][-1]
