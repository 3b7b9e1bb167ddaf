"""Real pipelines: the demo from meshes to a report, and scans to a model for the Pi."""

import json
from pathlib import Path

import numpy as np
import pytest

from echoform.acquisition.classify import OnnxModel
from echoform.contracts import Dataset, load
from echoform.orchestrator.commands.export import export_dataset
from tests.orchestrator.project import CHECKOUT, stages_of

DEMO = (CHECKOUT / "pipeline.yaml").read_text()
FEW_ASPECTS = ("stages.echoes.theta=80", "stages.echoes.phi.step=6", "stages.echoes.bounces=2")


def test_the_demo_on_fewer_aspects(project):
    result = project.write(DEMO).run(*FEW_ASPECTS, "stages.train.model=svm")
    assert result.failures == []
    for variant in (one for stage in result.stages.values() for one in stage):
        for location in variant.outputs.values():
            Dataset(location).validate()
    (trained,) = result.stages["train"]
    tested = load(trained.outputs["predictions"], split=project.store / "latest/split", part="test")
    right = tested["class"][tested["probability"].argmax(axis=1)] == tested["label"]
    assert trained.metrics["test"]["accuracy"] == pytest.approx(right.mean())
    assert right.mean() > 1 / 3  # twice chance
    assert "container-feeder" in Path(result.reports[0]).read_text()

    export_dataset(str(project.store / "latest/profiles"), project.folder / "profiles.npz")
    with np.load(project.folder / "profiles.npz") as exported:
        assert set(exported["id"][exported["part"] == "test"]) == set(tested["id"])


def test_the_demo_on_other_peoples_meshes_as_they_are(project, reference_data):
    targets = {
        "cargo": {"mesh": "sketchfab_cargo/scene.gltf", "length": "130 m"},
        "toy": {"mesh": "kenney_ship-cargo-a.glb", "length": "100 m"},
        "laker": {"mesh": "laker_freighter.obj", "units": "m", "up": "y"},
        "boat": {"mesh": "vorc_cora_boat.dae"},
        "supply": {"mesh": "vesseljs_ship.stl", "units": "m"},
        "barge": {"mesh": "vesseljs_fpso.stl", "units": "m"},
    }
    for target in targets.values():
        target["mesh"] = str(reference_data / "meshes" / target["mesh"])
    result = project.write(DEMO).run(
        *FEW_ASPECTS,
        f"stages.echoes.targets={json.dumps(targets)}",
        "stages.echoes.frequency.points=512",  # the barge is 316 m long
        "stages.train.model=svm",
    )
    assert result.failures == []
    echoes = load(result.stages["echoes"][0].outputs["echoes"])
    np.testing.assert_allclose(echoes["size"].max(axis=1), [130, 100, 204.9, 12.17, 211, 316], rtol=0.01)
    assert result.stages["train"][0].metrics["test"]["accuracy"] > 1 / 3


@pytest.mark.long
def test_the_whole_demo_on_ray(project):
    assert project.command("init").returncode == 0
    first, second = (stages_of(project.command("run", "pipeline.yaml", "--json")) for _ in range(2))
    assert max(one["metrics"]["test"]["accuracy"] for one in first["train"]) > 0.9
    assert second == {name: [{**one, "cached": True} for one in variants] for name, variants in first.items()}


@pytest.mark.long
def test_a_scan_model_exports_to_onnx(project):
    project.write("""
        stages:
          scans: {uses: Labelled, kind: scans}
          split: {uses: split, from: scans, by: random}
          train: {uses: train, from: [scans, split], model: {name: scan-net, epochs: 5}}
    """)
    outputs = project.run().stages["train"][0].outputs
    done = project.command("export", "runs/latest/train/model", "model.onnx")
    assert (done.returncode, "unknown" in done.stdout) == (0, True), done.stderr
    answers = OnnxModel(project.folder / "model.onnx").probabilities(load(project.store / "latest/scans")["signal"])
    np.testing.assert_allclose(answers, load(outputs["predictions"])["probability"], atol=1e-4)
