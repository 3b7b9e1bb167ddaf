"""The example plugins, installed with pip as their users would."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import xarray

from echoform.models.conformance import ModelConformance
from echoform.models.toy import toy_data
from tests.orchestrator.project import CHECKOUT, stages_of

PLUGINS = CHECKOUT / "examples/plugins"
PIPELINE = """
    stages:
      profiles: {uses: Labelled}
      peaks: {uses: find-peaks, from: profiles, count: 2}
      split: {uses: split, from: profiles, by: random}
      train: {uses: train, from: [profiles, split], model: svm}
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-build-isolation", "--no-compile"]
    subprocess.run([*pip, "--target", folder, PLUGINS / "mlp", PLUGINS / "peaks"], check=True)
    return folder


@pytest.fixture
def site(installed, tmp_path):
    return shutil.copytree(installed, tmp_path / "site")


def run(project, site, *options):
    return project.command("run", "pipeline.yaml", "--address", "none", "--json", *options, PYTHONPATH=str(site))


def made(stages):
    return [name for name, variants in stages.items() if not variants[0]["cached"]]


@pytest.mark.long
def test_set_swaps_in_the_model_and_an_edit_to_it_trains_again_and_nothing_else(project, site):
    swap = ("--set", "stages.train.model={name: mlp, epochs: 20}")
    stages = stages_of(run(project.write(PIPELINE), site, *swap))
    assert stages["train"][0]["metrics"]["test"]["accuracy"] >= 0.9
    assert xarray.open_zarr(stages["train"][0]["outputs"]["predictions"], consolidated=False).model == "mlp"
    assert made(stages_of(run(project, site, "--dry-run", *swap))) == []

    source = site / "echoform_mlp.py"
    source.write_text(source.read_text().replace("nn.ReLU()", "nn.Softplus()"))
    assert made(stages_of(run(project, site, *swap))) == ["train"]


def test_a_stage_brings_its_own_kind_and_a_broken_plugin_stops_only_its_users(project, site):
    (site / "echoform_mlp.py").write_text("import a_library_that_is_missing")
    done = run(project.write(PIPELINE), site, "--set", "stages.train.model=mlp")
    assert done.returncode == 2
    assert "the model 'mlp' failed to load: ModuleNotFoundError: No module named 'a_library_that" in done.stderr
    assert "BROKEN: the model 'mlp'" in project.command("plugins", PYTHONPATH=str(site)).stdout

    peaks = stages_of(run(project.write(PIPELINE.partition("  split")[0]), site))["peaks"][0]["outputs"]["peaks"]
    assert "valid peaks" in project.command("validate", peaks, PYTHONPATH=str(site)).stdout
    found, profiles = xarray.open_zarr(peaks, consolidated=False), toy_data()[0]
    strongest = np.linalg.norm(profiles["profile"], axis=1).argmax(axis=1)
    np.testing.assert_array_equal(found["distance"][:, 0], profiles["range"][strongest])
    assert (found["distance"].units, found["label"].values.tolist()) == ("m", profiles["label"].tolist())


class TestTheExampleModelAsAFile(ModelConformance):
    model = {"name": f"{PLUGINS}/mlp/echoform_mlp.py:Mlp", "epochs": 20}
