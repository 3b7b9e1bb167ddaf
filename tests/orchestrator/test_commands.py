"""The commands, through the program's own entry point."""

import functools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import scipy.io

from echoform.contracts import Data, Dataset, load, write
from echoform.contracts.yaml_file import read_yaml
from echoform.orchestrator.cli import main
from echoform.orchestrator.commands import describe
from echoform.orchestrator.commands.starter import examples
from tests.memory import peak_bytes
from tests.orchestrator.project import CHECKOUT, ORCHESTRATOR, stages_of

SCORED = """
    stages:
      n: {uses: Count}
      add: {uses: Add, from: n, sweep: {plus: [1, 2]}}
      score: {uses: Score, from: add}
      page: {uses: Page, from: score}
"""
LABELS = ["=SUM(1)", "渡輪 ", "[red]a"]


@pytest.fixture
def cli(project, monkeypatch, capsys):
    """Runs a command in this process, checks its exit code, and returns what it printed."""
    monkeypatch.chdir(project.folder)

    def run(line, code=0):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["orchestrator", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        assert stop.value.code == code, printed.err
        return printed.err if code else printed.out

    return run


@pytest.fixture
def profiles(project):
    values = np.arange(60, dtype=np.float32).reshape(3, 2, 10).view(np.complex64)
    arrays = {"profile": values, "pol": np.array(["HH", "VV"]), "range": np.arange(5.0)}
    write(project.folder / "p.zarr", Data("profiles", arrays, {"id": np.array([*"abc"]), "label": np.array(LABELS)}))
    parts = {"part": np.array(["test", "validation", "train"]), "unit": np.array([*"cba"])}
    write(project.folder / "s.zarr", Data("split", parts, {"id": np.array([*"cba"])}, {"by": "random"}))
    return values


def test_json_is_all_that_goes_to_standard_output(project):
    done = project.write(SCORED).command("run", "pipeline.yaml", "--address", "none", "--json")
    score = stages_of(done)["score"][1]
    assert load(score["outputs"]["predictions"]).kind == "predictions"
    assert {**score, "outputs": list(score["outputs"])} == {
        "sweep": {"add.plus": 2},
        "cached": False,
        "outputs": ["features", "predictions"],
        "metrics": {"test": {"accuracy": 0.5, "attempts": 1}},
    }
    assert "counting" in done.stderr
    assert "add: 2 done" in done.stderr


@pytest.mark.parametrize(
    ("line", "unwanted"), [("--help", {"numpy", "pydantic", "rich"}), ("run pipeline.yaml", {"ray", "zarr"})]
)
def test_help_and_a_cached_run_import_nothing_heavy(project, line, unwanted):
    project.write(SCORED).run()
    done = project.command(*line.split(), PYTHONPROFILEIMPORTTIME="1")
    imported = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert (done.returncode, "typer" in imported, imported & unwanted) == (0, True, set())


def test_the_sbatch_example_runs_its_pipeline(project):
    project.write(SCORED).run()
    script = ["bash", CHECKOUT / "examples/echoform.sbatch", project.file, "--json"]
    variables = {**os.environ, "PATH": f"{ORCHESTRATOR.parent}:{os.environ['PATH']}"}
    assert stages_of(subprocess.run(script, env=variables, capture_output=True, text=True))["page"][0]["cached"]


def test_the_summary_shows_scores_and_the_report(project, cli):
    project.write(SCORED)
    assert "to run" in cli("run pipeline.yaml --dry-run")
    printed = cli("run pipeline.yaml --address none")
    assert ["score", "plus=2", "done", "0.5"] in [line.split() for line in printed.splitlines()]
    assert f"Report: {project.store}/latest/page/report.html" in printed


def test_exit_codes_tell_bad_input_from_other_failures(project, cli):
    project.write(SCORED)
    assert "cannot read it" in cli("run absent.yaml", 2)
    assert "cannot write to the store" in cli("run pipeline.yaml --address none --store toy.py", 2)
    assert "cannot use the store" in cli("run pipeline.yaml --store nowhere://x", 2)
    assert "expected the head's HOST:PORT" in cli("run pipeline.yaml --address non", 2)
    unlucky = cli("run pipeline.yaml --address none --set stages.add.plus=13", 2)
    assert "Error: add: 13 is unlucky" in unlucky
    assert "Traceback" not in unlucky
    (project.folder / "fail-score").touch()
    assert "toy.py" in cli("run pipeline.yaml --address none", 1)  # a plugin's author needs the traceback


def test_validate_passes_only_a_whole_dataset(project, cli, profiles):
    assert "valid profiles, version 2, 3 samples" in cli("validate p.zarr")
    (project.folder / "p.zarr/profile/c/0/0/0").unlink()
    assert "array 'profile'" in cli("validate p.zarr", 2)
    assert "Did you mean p.zarr?" in cli("validate .", 2)
    assert "no such dataset" in cli("validate absent", 2)


def test_inspect_shows_a_dataset_and_a_mesh(project, cli, profiles):
    printed = cli("inspect p.zarr")
    assert "sample: 3, pol: 2, range: 5" in printed
    assert ", ".join(LABELS) in printed
    (project.folder / "m.obj").write_text("v 0 0 0\nv 4 0 0\nv 4 2 0\nv 0 2 1\nf 1 2 3 4\n")
    Path("measured").mkdir()
    Path("measured/a.csv").write_text("range (m),value\n1,0.5\n2,0.25\n")
    assert "1 sample of real profiles" in cli("inspect measured")
    assert ["triangles", "2"] in [line.split() for line in cli("inspect m.obj --picture m.png").splitlines()]
    assert (project.folder / "m.png").read_bytes().startswith(b"\x89PNG")


def test_inspect_unzips_a_dataset_up_to_a_limit(cli, profiles, monkeypatch):
    shutil.make_archive("p", "zip", base_dir="p.zarr")
    assert "p.zarr in p.zip" in cli("inspect p.zip")
    monkeypatch.setattr(describe, "_MOST_UNZIPPED", 100)
    assert "more than the limit of 100 bytes" in cli("inspect p.zip", 2)


def test_export_to_npz_holds_axes_labels_and_split(cli, profiles):
    cli("export p.zarr out.npz --split s.zarr")
    with np.load("out.npz") as file:
        np.testing.assert_array_equal(file["profile"], profiles)
        assert (file["label"].tolist(), file["part"].tolist()) == (LABELS, ["train", "validation", "test"])
        about = json.loads(file["echoform"].item())
    assert (about["axes"]["profile"], about["units"]["range"]) == (["sample", "pol", "range"], "m")


def test_export_to_mat_holds_axes_labels_and_split(cli, profiles):
    cli("export p.zarr out.mat --split s.zarr")
    file = scipy.io.loadmat("out.mat", simplify_cells=True)
    np.testing.assert_array_equal(file["profile"], profiles)
    assert (list(file["label"]), list(file["part"])) == (LABELS, ["train", "validation", "test"])
    assert list(file["echoform"]["axes"]["profile"]) == ["sample", "pol", "range"]


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize(("suffix", "read"), [("mat", scipy.io.loadmat), ("npz", np.load)])
@pytest.mark.long
def test_export_holds_a_block_in_memory_and_not_the_dataset(cli, monkeypatch, dtype, suffix, read):
    shape = (8001, 3, 511 if dtype == "float32" else 255)  # odd, so that the file needs padding
    values = np.random.default_rng(0).standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0]
    values = values.real if dtype == "float32" else values
    arrays = {"profile": values, "pol": np.array(["HH", "HV", "VV"]), "range": np.arange(float(shape[2]))}
    write("large.zarr", Data("profiles", arrays, {"id": np.arange(shape[0]).astype(str)}))
    monkeypatch.setattr(Dataset, "blocks", functools.partialmethod(Dataset.blocks, 2**21))
    assert peak_bytes(lambda: cli(f"export large.zarr out.{suffix}")) < values.nbytes / 2
    np.testing.assert_array_equal(read(f"out.{suffix}")["profile"], values, strict=True)


def test_export_loses_no_file_and_leaves_no_part(project, cli, profiles):
    (project.folder / "out.npz").write_text("mine")
    assert "exists already" in cli("export p.zarr out.npz", 2)
    assert "Did you mean 'npz'" in cli("export p.zarr out.npy", 2)
    before = sorted(project.folder.iterdir())
    (project.folder / "p.zarr/profile/c/0/0/0").unlink()
    assert "array 'profile'" in cli("export p.zarr out.npz --force", 2)
    assert ((project.folder / "out.npz").read_text(), sorted(project.folder.iterdir())) == ("mine", before)


def test_plugins_lists_all_and_explains_one(cli):
    listed = cli("plugins")
    assert {"simulate", "svm", "echoes"} <= {line.split()[0] for line in listed.splitlines()}
    assert "BROKEN" not in listed
    assert "Takes echoes (one)" in cli("plugins hrrp")
    assert "The first number." in cli("plugins ./toy.py:Count")
    assert "Did you mean 'hrrp'" in cli("plugins hrp", 2)


def test_the_schema_admits_every_example_and_refuses_a_typo(cli):
    checker = jsonschema.Draft202012Validator(json.loads(cli("schema")))
    for file in examples().values():
        checker.validate(read_yaml(file).content)
    assert not checker.is_valid({"stages": {"a": {"uses": "hrrp", "snr": 5}}})


def test_init_writes_an_example_and_never_replaces_a_file(project, cli):
    assert "Did you mean 'demo'" in cli("init dem", 2)
    cli("init")
    assert "exists already" in cli("init hrrp-noise", 2)
    assert project.file.read_bytes() == (CHECKOUT / "pipeline.yaml").read_bytes()


COMMAND = '''
import typer

def count(context: typer.Context, tasks: int = 1):
    """Count in a pipeline."""
    pipeline = {"stages": {"n": {"uses": "./toy.py:Count", "tasks": tasks}}}
    print(context.obj(pipeline, address="none", quiet=True)["stages"]["n"][0]["outputs"]["features"])
'''


def test_a_package_adds_commands_and_a_broken_one_stops_only_itself(project, cli, monkeypatch):
    (project.folder / "my_commands.py").write_text(COMMAND)
    (about := project.folder / "mine-1.dist-info").mkdir()
    points = "count = my_commands:count\nlost = a_missing_module:lost\nschema = my_commands:count"
    (about / "entry_points.txt").write_text(f"[echoform.commands]\n{points}")
    monkeypatch.syspath_prepend(project.folder)
    listed = " ".join(cli("--help").split())
    assert all(
        text in listed for text in ("rcs Plot a mesh", "count Count in a pipeline.", "lost BROKEN", "schema Print")
    )
    assert len(load(cli("count --tasks 2").splitlines()[-1])) == 2
    assert "nothing to count" in cli("count --tasks 0", 2)
    assert "the command 'lost' failed to load: ModuleNotFoundError" in cli("lost a --b", 2)


@pytest.mark.parametrize(
    ("origin", "stays"), [("measured", True), ("imported", True), (None, True), ("simulated", False)]
)
def test_clean_tells_a_measurement_of_any_kind_by_its_origin(project, cli, origin, stays):
    toy = project.folder / "toy.py"
    toy.write_text(toy.read_text().replace('origin = "simulated"', f"origin = {origin!r}"))
    project.write(SCORED).run()
    cli("clean --all")
    assert [path.name for path in project.store.glob("outputs/*/*")] == ["features.zarr"] * stays


def test_clean_removes_only_outputs_that_no_pipeline_uses(project, cli):
    project.write(SCORED).run()
    project.run("stages.add.sweep.plus=[2, 3]")
    project.calls()
    assert "Would remove 3 outputs" in cli("clean --dry-run")
    assert "Removed 3 outputs" in cli("clean")
    project.run("stages.add.sweep.plus=[2, 3]")
    assert project.calls() == []
    project.run()
    assert project.calls() == ["add 1", "page"]


def test_clean_never_removes_measurements_or_what_it_did_not_write(project, cli):
    result = project.write(SCORED + "      scan: {uses: Measure}").run()
    mine = ["notes.txt", "outputs/notes.txt", "work/zarr.json", "records/mine.json", "latest/page/notes.txt"]
    mine += [f"{result.stages['n'][0].outputs['features']}/{name}" for name in ("notes.txt", "feature/c/0/7")]
    for name in mine:
        (project.store / name).write_text("mine")
    (project.store / "latest/page/report.html").write_text("mine")
    cli("clean --all")
    assert {(project.store / name).read_text() for name in [*mine, "latest/page/report.html"]} == {"mine"}
    assert load(project.store / "latest/scan").kind == "profiles"
    assert [path.name for path in project.store.glob("outputs/*/*.zarr/zarr.json")] == ["zarr.json"]
    assert "is not a store" in cli("clean --all --store .", 2)
