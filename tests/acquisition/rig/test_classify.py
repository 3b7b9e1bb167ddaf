"""Classifying on the rig, with models whose answers are known in closed form."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser

from echoform.acquisition import read_campaign
from echoform.acquisition.campaign import Campaign
from echoform.acquisition.order import ScanName
from echoform.contracts import Data, write
from echoform.contracts.exported import METADATA_KEY, ExportedModel
from echoform.contracts.kinds.model import Signature
from tests.acquisition.rig.rigs import FREQUENCY, POINTS

WIDTH = 4
LEVELS = [0.4, -0.05, 0.002]  # V of each of three objects, at every point and position
ROOM = 0.3 + np.cos(np.arange(POINTS))[:, None] * np.linspace(1, 9, 3 * WIDTH)  # more than the ADC could take
REPLAY = ("--rig", "emulated", "--replay", "scans.zarr")
MODELS = ("--model", "full.onnx", "--coarse-model", "coarse.onnx")


def write_model(name, slope, every=1, background="measured", frequency=FREQUENCY, step=0.01):
    """`up` has the probability 1 / (1 + exp(-2 slope x the mean level)), and the threshold is 0.9."""
    model = parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        level (float[sample, pol, sweep, position] signal) => (float[sample, 2] probability) {
            mean = ReduceMean<axes = [2, 3], keepdims = 0>(signal)
            logits = Mul(mean, slopes)
            probability = Softmax(logits)
        }""")
    model.graph.initializer.append(numpy_helper.from_array(np.float32([-slope, slope]), "slopes"))
    position = np.arange(0, WIDTH, every) * step
    expects = Signature(
        array="signal",
        axes=("pol", "sweep", "position"),
        shape=(1, POINTS, len(position)),
        is_complex=False,
        coordinates={"pol": ("VV",), "frequency": tuple(frequency), "position": tuple(position)},
        attributes={"background_removed": background},
    )
    about = ExportedModel(plugin="level", kind="scans", classes=("down", "up"), expects=expects, threshold=0.9)
    onnx.helper.set_model_props(model, {METADATA_KEY: about.model_dump_json()})
    onnx.save(model, f"{name}.onnx")


@pytest.fixture(autouse=True)
def _scans_and_models(_own_folder_and_token):
    scene = np.repeat(LEVELS, WIDTH)
    signal = np.float32([[ROOM - scene, ROOM + scene], [ROOM, ROOM]])
    arrays = {"pol": np.array(["HH", "VV"]), "frequency": FREQUENCY, "position": np.arange(3 * WIDTH) * 0.01}
    columns = {"id": np.array(["objects", "room"]), "background": np.array([False, True])}
    write("scans.zarr", Data("scans", {"signal": signal, **arrays}, columns))
    write_model("full", slope=50)
    write_model("coarse", slope=5, every=2)


def test_objects_are_named_and_a_doubtful_one_is_unknown(command):
    result = command("scan", "early", *REPLAY, "--model", "full.onnx")
    assert result.code == 0 and "Not classified: the model needs today's background scan" in result.err
    assert command("scan", "--background", *REPLAY).code == 0
    assert "object 3: unknown (55% up, from 4 positions)" in command("scan", "x", *REPLAY, "--model", "full.onnx").out
    verdicts = Campaign(Path("campaign")).record(ScanName("x")).verdicts
    assert [verdict.label for verdict in verdicts] == ["up", "down", "unknown"]
    closed_form = 1 / (1 + np.exp(-100 * np.abs(LEVELS)))
    np.testing.assert_allclose([verdict.confidence for verdict in verdicts], closed_form, atol=0.005)


@pytest.mark.parametrize(
    ("options", "labels", "positions"),
    [
        ([], ["up", "down", "unknown"], [2, 4, 4]),
        (["--sure-at", 0.6], ["up", "down", "unknown"], [2, 2, 4]),
        (["--sure-at", 0], ["up", "down", "up"], [2, 2, 2]),
    ],
)
def test_a_feedback_scan_goes_back_only_where_it_is_unsure(command, options, labels, positions):
    command("scan", "--background", *REPLAY)
    assert command("scan", "x", "--feedback", *REPLAY, *MODELS, *options).code == 0
    record = Campaign(Path("campaign")).record(ScanName("x"))
    assert [(verdict.label, verdict.positions) for verdict in record.verdicts] == list(
        zip(labels, positions, strict=True)
    )
    assert record.sweeps == 2 * sum(positions)
    assert read_campaign(Path("campaign"))["background"].tolist() == [True]  # a part of a scan is no training data


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"frequency": FREQUENCY + 1e9}, "trained on 32 points of 24.4 to 25.6 GHz, not on 32 of 23.4 to 24.6 GHz"),
        ({"step": 0.005}, "trained on steps of 0.005 m, not on 0.01 m"),
        ({"background": "mean"}, "cannot remove the mean"),
        ({}, "needs today's background"),
    ],
)
def test_a_model_that_does_not_fit_is_refused_before_scanning(command, changes, message):
    write_model("full", 50, **changes)
    write_model("coarse", 5, every=2, **changes)
    result = command("scan", "--feedback", *REPLAY, *MODELS)
    assert result.code == 2 and message in result.err
    assert not list(Path("campaign").glob("*/*"))


def test_onnxruntime_keeps_no_telemetry(spawn, monkeypatch, tmp_path):
    """It would queue its reports, and a device id, in the user's cache."""
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    (tmp_path / "home").mkdir()
    _, said = spawn("scan", "--rig", "emulated", "--model", "full.onnx").communicate(timeout=60)
    assert "full.onnx was trained on" in said
    assert not list((tmp_path / "home").iterdir())
