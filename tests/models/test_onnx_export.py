from dataclasses import replace

import numpy as np
import pytest

from echoform.acquisition.classify import OnnxModel
from echoform.contracts import Data, InputError
from echoform.contracts.exported import quiet_onnxruntime
from echoform.features import make_split
from echoform.models.onnx_export import export_onnx, fit_threshold
from echoform.models.predict import predict
from echoform.models.profiles.paper import Cnn
from echoform.models.stored import load_model
from echoform.models.toy import toy_data, toy_split
from echoform.models.train import train
from tests.models.test_conformance import toy_images, toy_sequences


def toy_scans(is_complex, tones=(3, 5)):
    """Two classes of tone, in enough noise for some doubt."""
    random, count = np.random.default_rng(0), 120
    label = np.array(["glass", "metal"])[np.arange(count) % 2]
    cycles = np.where(label == "glass", *tones)[:, None, None, None]
    tone = np.exp(-2j * np.pi * (cycles * np.linspace(0, 1, 64)[:, None] + random.random((count, 2, 1, 8))))
    signal = tone + 2 * random.standard_normal(tone.shape)
    arrays = {
        "signal": signal.astype(np.complex64) if is_complex else signal.real.astype(np.float32),
        "pol": np.array(["HH", "VV"]),
        "frequency": np.linspace(23.35e9, 24.65e9, 64),
        "position": np.arange(8) * 0.01,
    }
    columns = {"id": np.arange(count).astype(str), "label": label}
    return Data("scans", arrays, columns, {"background_removed": "none"})


@pytest.mark.parametrize("is_complex", [False, True], ids=["scan-net on I", "an ensemble on I and Q"])
def test_the_file_gives_the_models_probabilities_from_raw_scans(tmp_path, is_complex):
    scans = toy_scans(is_complex)
    split = toy_split(scans)
    model, predictions = train({"name": "scan-net", "epochs": 5}, scans, split=split, threads=1)
    if is_complex:
        other, _ = train({"name": "resnet18", "width": 4, "epochs": 1, "merge": "VV"}, scans, split=split, threads=1)
        model, predictions = train("ensemble", scans, split=split, parents=[load_model(model), load_model(other)])
    about = export_onnx(model, tmp_path / "model.onnx", scans, accuracy=0.8)

    on_the_pi = OnnxModel(tmp_path / "model.onnx")
    np.testing.assert_allclose(on_the_pi.outputs(scans["signal"])["probability"], predictions["probability"], atol=1e-4)
    validation = scans.select(model["validation_id"])
    answers = np.array([verdict.label for verdict in on_the_pi.verdicts(validation["signal"])])
    answered = answers != "unknown"
    assert about.validation["answered"] == answered.mean() > 0
    assert about.validation["accuracy"] == (answers == validation["label"])[answered].mean() >= 0.8
    strangers = toy_scans(is_complex, tones=(12, 20))
    said = [verdict.label for verdict in OnnxModel(tmp_path / "model.onnx", 0).verdicts(strangers["signal"])]
    assert said == predict(model, strangers)["answer"].tolist() and "unknown" in said
    assert b"site-packages" not in (tmp_path / "model.onnx").read_bytes()


def test_the_threshold_is_the_lowest_that_reaches_the_accuracy():
    random = np.random.default_rng(0)
    for _ in range(200):
        confidence = random.integers(5, 11, 12) / 10
        right = random.random(12) < confidence - 0.2
        enough = [level for level in confidence if right[confidence >= level].mean() >= 0.85]
        assert fit_threshold(confidence, right, 0.85) == min(enough, default=1.01)


def test_a_model_that_is_no_network_is_refused(tmp_path):
    scans = toy_scans(False)
    model, _ = train({"name": "svm", "input": "scans"}, scans, split=toy_split(scans))
    with pytest.raises(InputError, match="only networks"):
        export_onnx(model, tmp_path / "model.onnx", scans)
    assert not list(tmp_path.iterdir())


def test_the_file_of_a_one_polarization_model_takes_only_that(tmp_path):
    scans = toy_scans(False)
    model, expected = train({"name": "resnet18", "width": 2, "epochs": 1, "merge": "VV"}, scans, split=toy_split(scans))
    export_onnx(model, tmp_path / "model.onnx", scans)
    on_the_pi = OnnxModel(tmp_path / "model.onnx")
    assert (on_the_pi.pol_rows(["VV"]), on_the_pi.pol_rows(["HH", "VV"])) == ([0], [1])
    np.testing.assert_allclose(
        on_the_pi.outputs(scans["signal"][:, 1:])["probability"], expected["probability"], atol=1e-4
    )


OTHER_NETWORKS = [{"name": "cnn"}, *({"name": name, "segment": 16} for name in ("lstm", "attention-lstm", "convlstm"))]
"""An export takes seconds, so these are among the long tests."""


def run_file(path, name, values):
    pairs = np.stack([values.real, values.imag], axis=-1) if np.iscomplexobj(values) else values
    return quiet_onnxruntime().InferenceSession(path).run(["probability", "familiarity", "is_unknown"], {name: pairs})


@pytest.mark.parametrize(
    "options",
    [
        {"name": "profile-net"},
        {"name": "sequence-net"},
        {"name": "image-net", "turn": True},
        *(pytest.param(options, marks=pytest.mark.long) for options in OTHER_NETWORKS),
    ],
    ids=lambda options: options["name"],
)
def test_the_file_of_a_network_answers_as_predict_does(tmp_path, options):
    data = {"sequence-net": toy_sequences, "image-net": toy_images}.get(options["name"], lambda: toy_data()[0])()
    if options["name"] == "lstm":
        data = replace(data, arrays={**data.arrays, "profile": np.abs(data["profile"])})
    data = replace(data, attributes={} if data.kind == "images" else {"window": "hamming"})
    split = make_split(data, unknown="raft")
    quick = {"width": 8, "epochs": 3, "batch_size": 8}
    model, _ = train(
        options | ({"network": quick} if data.kind == "sequences" else quick), data, split=split, false_rejections=0.2
    )
    name = export_onnx(model, tmp_path / "model.onnx", data).expects.array
    expected = predict(model, data)
    # On another scale, which the file's first layers must remove.
    probability, familiarity, is_unknown = run_file(tmp_path / "model.onnx", name, 40 * data[name])
    np.testing.assert_allclose(probability, expected["probability"], atol=1e-3)
    np.testing.assert_allclose(familiarity, expected["familiarity"], atol=1e-3, rtol=1e-3)
    assert is_unknown.tolist() == (expected["answer"] == "unknown").tolist() and is_unknown.any()
    with pytest.raises(InputError, match=f"trained on {data.kind}, not on the scans"):
        OnnxModel(tmp_path / "model.onnx")


def test_a_model_with_two_inputs_is_refused(tmp_path):
    profiles, features, _ = toy_data(30)
    options = {"name": "fusion", "width": 2, "epochs": 1, "alpha": 0.5}
    model, _ = train(options, profiles, features, split=toy_split(profiles), explain=False)
    with pytest.raises(InputError, match=r"one input .* takes profiles and features"):
        export_onnx(model, tmp_path / "model.onnx", profiles)


class OwnFamiliarity(Cnn):
    def predict(self, trained, inputs, compute):
        return replace(super().predict(trained, inputs, compute), familiarity=np.full(len(inputs["profiles"]), 50.0))


def test_a_file_that_would_answer_otherwise_is_not_written(tmp_path):
    profiles = toy_data(30)[0]
    model, _ = train(OwnFamiliarity(width=2, epochs=1), profiles, split=toy_split(profiles))
    with pytest.raises(InputError, match="its familiarities would change"):
        export_onnx(model, tmp_path / "model.onnx", profiles, plugin_files=[__file__])
    assert not list(tmp_path.iterdir())
