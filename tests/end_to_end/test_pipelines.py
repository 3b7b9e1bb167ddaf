"""Real pipelines: the demo from meshes to a report, and scans to a model for the Pi."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

from echoform.acquisition.classify import OnnxModel
from echoform.contracts import Dataset, load
from echoform.orchestrator.commands.export import export_dataset
from tests.orchestrator.project import CHECKOUT, finish, stages_of
from tests.waiting import PATIENCE

DEMO = (CHECKOUT / "pipeline.yaml").read_text()
FEW_ASPECTS = ("stages.echoes.theta=80", "stages.echoes.phi.step=6")
ONE_FOLD = ("stages.split.fold=1", "stages.train.model=svm")


def test_the_demo_on_fewer_aspects(project):
    result = project.write(DEMO).run(*FEW_ASPECTS, "stages.train.model=svm")
    assert result.failures == []
    for variant in (one for stage in result.stages.values() for one in stage):
        for location in variant.outputs.values():
            Dataset(location).validate()
    tests = [
        load(trained.outputs["predictions"], split=split.outputs["split"], part="test")
        for trained, split in zip(result.stages["train"], result.stages["split"], strict=True)
    ]
    assert sorted(np.concatenate([test["id"] for test in tests])) == sorted(load(project.store / "latest/echoes")["id"])
    right = np.concatenate([test["class"][test["probability"].argmax(axis=1)] == test["label"] for test in tests])
    with (project.store / "latest/report/accuracy.csv").open(encoding="utf-8-sig") as table:
        (row,) = csv.DictReader(table)
    assert (float(row["mean"]), row["units"]) == (pytest.approx(right.mean(), abs=1e-5), "5")
    assert 1 / 6 < float(row["low"]) < right.mean() < float(row["high"])
    assert "container-feeder" in Path(result.reports[0]).read_text()

    tested = tests[0]
    project.run(*FEW_ASPECTS, *ONE_FOLD)
    export_dataset(str(project.store / "latest/profiles"), project.folder / "profiles.npz")
    with np.load(project.folder / "profiles.npz") as exported:
        assert set(exported["id"][exported["part"] == "test"]) == set(tested["id"])


@pytest.mark.long
def test_the_demo_on_other_peoples_meshes_as_they_are(project, reference_data):
    targets = {
        "cargo": {"mesh": "sketchfab_cargo/scene.gltf", "length": "130 m", "forward": "x"},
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
        *ONE_FOLD,
    )
    assert result.failures == []
    echoes = load(result.stages["echoes"][0].outputs["echoes"])
    np.testing.assert_allclose(echoes["size"].max(axis=1), [130, 100, 204.9, 12.17, 211, 316], rtol=0.01)
    assert result.stages["train"][0].metrics["test"]["accuracy"] > 1 / 3


@pytest.mark.long
def test_the_whole_demo_on_ray(project):
    assert project.command("init").returncode == 0
    first, second = (stages_of(finish(project.start("run", "pipeline.yaml", "--json"), 3 * PATIENCE)) for _ in range(2))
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
    answers = OnnxModel(project.folder / "model.onnx").outputs(load(project.store / "latest/scans")["signal"])[
        "probability"
    ]
    np.testing.assert_allclose(answers, load(outputs["predictions"])["probability"], atol=1e-4)
