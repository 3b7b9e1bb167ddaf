import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks import measured_scan
from echoform.contracts import load
from echoform.orchestrator.commands.starter import write_example
from echoform.orchestrator.run import run_pipeline

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(example, folder, *overrides, **options):
    result = run_pipeline(example, store=folder / "runs", address="none", overrides=overrides, **options)
    assert not result.failures
    return result.stages


def test_the_measured_scan_shows_its_metal_and_glass_objects(tmp_path, reference_data):
    stages = run(EXAMPLES / "gbsar-image.yaml", tmp_path, f"stages.scans.path={reference_data / 'gbsar_pi_example'}")
    images = load(stages["images"][0].outputs["images"])
    image, place = images["image"][0, 0], images["x"] + 1j * images["y"][:, None]
    metal = place.flat[image.argmax()]
    glass = place.flat[(image * (np.abs(place - metal) > 0.1)).argmax()]
    assert abs(metal - (0.614 + 0.34j)) < 0.02
    assert abs(glass - (0.374 + 0.36j)) < 0.02


@pytest.mark.long
def test_the_measured_scene_simulated_has_its_metal_and_glass_alike(reference_data):
    measured, simulated = map(measured_scan.peaks, measured_scan.images(reference_data / "gbsar_pi_example").values())
    for name in ("metal", "glass"):
        assert simulated[name][:2] == pytest.approx(measured[name][:2], abs=0.005)
        assert simulated[name][2] == pytest.approx(measured[name][2], abs=2)


@pytest.mark.long
def test_materials_are_told_on_objects_that_were_held_out(tmp_path, reference_data):
    stages = run(
        EXAMPLES / "acconeer-materials.yaml",
        tmp_path,
        f"stages.profiles.path={reference_data / 'acconeer_materials'}",
        f"stages.train.model={EXAMPLES / 'acconeer-models.py'}:LevelKernel",
    )
    tested = []
    for fold in stages["train"]:
        predictions = load(fold.outputs["predictions"])
        is_test = predictions["part"] == "test"
        assert not set(predictions["group"][is_test]) & set(predictions["group"][~is_test])
        tested += predictions["id"][is_test].tolist()
    assert len(tested) == len(set(tested)) == 300
    assert np.mean([fold.metrics["test"]["accuracy"] for fold in stages["train"]]) >= 0.75


def test_the_papers_tables_take_ten_repeats_of_each_variant(tmp_path):
    stages = run(EXAMPLES / "gbsar-polarization.yaml", tmp_path, dry_run=True)
    counts = {name: len(stages[name]) for name in ("single", "ensemble", "siamese", "siamese2")}
    assert counts == {"single": 70, "ensemble": 20, "siamese": 10, "siamese2": 10}


@pytest.fixture
def authors_pipeline(tmp_path):
    """The example with its one stage changed as its comment says, on small files named as the authors name them."""
    random = np.random.default_rng(0)
    (tmp_path / "FOLDER").mkdir()
    for scene, slot, pol in np.ndindex(5, 3, 2):
        name = f"{('Mc', 'Go', 'Po')[slot]}_{slot + 1}_{('hh', 'vv')[pol]}_{scene + 1}.txt"
        np.savetxt(tmp_path / "FOLDER" / name, random.normal(-1, 0.1 * (slot + 1), (20, 32)))
    text = (EXAMPLES / "gbsar-polarization.yaml").read_text()
    text = text.replace("scans: {uses: lab}", "").replace("# scans:", "scans:").replace("points: 1024", "points: 32")
    (tmp_path / "pipeline.yaml").write_text(text)
    return tmp_path / "pipeline.yaml"


@pytest.mark.long
def test_every_variant_runs_on_a_folder_of_the_authors_files(tmp_path, authors_pipeline):
    networks = ("single", "siamese", "siamese2", "small")
    tiny = [f"stages.{stage}.model.{option}=1" for stage in networks for option in ("width", "epochs")]
    split = [f"stages.split.{setting}" for setting in ("repeat=1", "test=3", "validation=3")]
    stages = run(authors_pipeline, tmp_path, *tiny, *split)
    variants = [variant for stage in (*networks, "ensemble") for variant in stages[stage]]
    predictions = [load(variant.outputs["predictions"]) for variant in variants]
    tested = {tuple(each["group"][each["part"] == "test"]) for each in predictions}
    assert len(variants) == 12
    assert [len(set(groups)) for groups in tested] == [1]  # all on the same one scene


@pytest.mark.long
def test_a_model_trained_on_simulated_meshes_names_them_on_the_emulated_rig(tmp_path):
    write_example("own-objects", tmp_path / "pipeline.yaml")
    stages = run(tmp_path / "pipeline.yaml", tmp_path, "stages.scans.scenes=24")
    rig = ("--rig", "emulated", "--replay", "runs/latest/unseen")
    for program, *arguments in (
        ("orchestrator", "export", "runs/latest/train/model", "objects.onnx"),
        ("acquisition", "scan", "--background", *rig),
        ("acquisition", "scan", "61", "--model", "objects.onnx", *rig),
    ):
        command = [Path(sys.executable).with_name(program), *arguments]
        said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    unseen = load(stages["unseen"][0].outputs["scans"])
    for slot, label in enumerate(unseen["label"][unseen["id"] == "61"][0], 1):
        assert re.search(rf"object {slot}: .*{label}", said)  # as the answer, or as the likeliest class of an `unknown`
