"""Pipelines on a head and two workers. The tests share one cluster, and the last takes it apart."""

import collections
import os
import shutil

import numpy as np
import pytest
import trimesh

from echoform.contracts import load
from tests.end_to_end.cluster import ADDRESS, HEAD, NODES, Cluster
from tests.end_to_end.programs import from_conda_forge
from tests.orchestrator.project import CHECKOUT, Project, finish, numbers, stages_of
from tests.waiting import wait_until

pytestmark = [pytest.mark.long, pytest.mark.skipif(os.geteuid() != 0, reason="network namespaces need root")]

MESHES = """
    seed: 3
    stages:
      echoes:
        uses: simulate
        targets: {box: {mesh: box.stl, units: m}, cone: {mesh: cone.stl, units: m}}
        frequency: {center: 10 GHz, bandwidth: 1 GHz, points: 32}
        theta: [60, 80]
        phi: {start: 0, stop: 90, step: 3}
        device: cpu
      profiles: {uses: hrrp, from: echoes, snr_db: 10}
      split: {uses: split, from: echoes}
      train: {uses: train, from: [profiles, split], model: svm}
      report: {uses: report, from: train, tsne: 0}
"""
TOY = """
    stages:
      n: {uses: Count, tasks: 12, noisy: true}
      add: {uses: Add, from: n}
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with Cluster(folder, from_conda_forge(folder / "seaweedfs", "seaweedfs") / "weed") as started:
        yield started


@pytest.fixture
def private(cluster, tmp_path):
    return Project(cluster.private / tmp_path.name)


@pytest.fixture
def shared(cluster, tmp_path):
    return Project(cluster.shared / tmp_path.name)


def start(cluster, project, *options, **variables):
    line = ("run", "pipeline.yaml", "--json", "--address", ADDRESS, *options)
    return project.start(*line, prefix=cluster.on("head"), **cluster.variables | variables)


def refusal(cluster, project, *options, **variables):
    done = finish(start(cluster, project, *options, **variables))
    assert (done.returncode, "Traceback" in done.stderr, project.calls()) == (2, False, []), done.stderr
    return done.stderr


def test_local_meshes_and_an_s3_store_give_one_machines_results(cluster, private):
    def command(*line):
        return private.command(*line, prefix=cluster.on("head"), **cluster.variables)

    trimesh.creation.box((1, 0.5, 0.4)).export(private.folder / "box.stl")
    trimesh.creation.cone(0.4, 1).export(private.folder / "cone.stl")
    alone, store = private.write(MESHES).run().stages, "s3://echoform/runs"
    stages = stages_of(finish(start(cluster, private, "--store", store)))
    cluster.python(f"s3.get('{store}', {str(private.folder / 'copy')!r}, recursive=True)")
    for name in ("echoes", "profiles", "split", "train"):
        for kind, location in stages[name][0]["outputs"].items():
            there, here = (
                load(location.replace(store, str(private.folder / "copy"))),
                load(alone[name][0].outputs[kind]),
            )
            np.testing.assert_equal({**there.arrays, **there.columns}, {**here.arrays, **here.columns})
    assert "cone" in (private.folder / "copy/latest/report/report.html").read_text()

    profiles = stages["profiles"][0]["outputs"]["profiles"]
    cluster.python(f"s3.rm_file('{profiles}/profile/c/0/0/0')")
    assert command("validate", profiles).returncode == 2
    again = stages_of(finish(start(cluster, private, "--store", store)))
    assert [name for name, variants in again.items() if not variants[0]["cached"]] == ["profiles"]
    assert command("validate", profiles).returncode == 0

    cluster.python(f"s3.pipe_file('{store}/outputs/notes.txt', b'mine')")
    assert "Removed 5 outputs" in command("clean", "--all", "--store", store).stdout
    assert cluster.python(f"print(*s3.find('{store}/outputs'))").stdout.split() == ["echoform/runs/outputs/notes.txt"]


def test_a_shared_folder_works_too(cluster, shared):
    stages = stages_of(finish(start(cluster, shared.write(TOY))))
    assert numbers(stages["add"][0]) == numbers(shared.run(store=shared.folder / "alone").stages["add"][0])


def test_a_store_that_cannot_be_used_is_reported_first(cluster, private):
    private.write(TOY)
    assert "workers cannot see the store" in refusal(cluster, private)
    assert "cannot read the store" in refusal(cluster, private, "--store", "s3://echoform/x", AWS_SECRET_ACCESS_KEY="x")


def test_a_wrong_address_or_token_is_reported(cluster, shared):
    assert "Connection refused" in refusal(cluster, shared.write(TOY), "--address", f"{HEAD}:1")
    assert "token" in refusal(cluster, shared, RAY_AUTH_TOKEN="wrong")


def test_a_plugin_that_is_missing_or_differs_on_a_node_is_reported_first(cluster, shared):
    site = shared.folder / "site"
    (site / "peaks-1.dist-info").mkdir(parents=True)
    points = "[echoform.stages]\nfind-peaks = echoform_peaks:FindPeaks\n[echoform.kinds]\npeaks = echoform_peaks:Peaks"
    (site / "peaks-1.dist-info/entry_points.txt").write_text(points)
    shutil.copy(CHECKOUT / "examples/plugins/peaks/echoform_peaks.py", site)
    shared.write("stages: {n: {uses: Count}, profiles: {uses: Measure}, peaks: {uses: find-peaks, from: profiles}}")
    path = os.pathsep.join(filter(None, (str(site), os.environ.get("PYTHONPATH"))))
    assert "'peaks' cannot run: No module named 'echoform_peaks'" in refusal(cluster, shared, PYTHONPATH=path)

    shutil.copytree(site, cluster.shared / "site", dirs_exist_ok=True)
    with (site / "echoform_peaks.py").open("a") as source:
        source.write("# a newer version\n")
    assert "the code of the stage 'peaks' differs" in refusal(cluster, shared, PYTHONPATH=path)


def test_every_declared_gpu_is_used_and_small_tasks_share_one(cluster, shared):
    shared.write("stages: {gpus: {uses: Gpus, tasks: 6, share: 0.25}}")
    assert "it needs 4 GPUs" in refusal(cluster, shared, "--set", "stages.gpus.share=4")
    gpus = load(stages_of(finish(start(cluster, shared)))["gpus"][0]["outputs"]["features"])
    small, large = NODES["small"][0], NODES["large"][0]
    assert collections.Counter(gpus["gpu"].tolist()) == {f"{small}/0": 2, f"{large}/0": 2, f"{large}/1": 2}
    assert gpus["feature"].all()


def test_a_run_outlives_a_node_and_ends_in_good_order_with_the_last(cluster, shared):
    def start_and_drop(node, held, store):
        holds, log = [shared.folder / f"hold-{task}" for task in held], shared.folder / "calls.log"
        for hold in holds:
            hold.touch()
        run = start(cluster, shared, "--store", store)
        wait_until(lambda: log.exists() and {f"count {task}" for task in held} <= {*log.read_text().splitlines()})
        cluster.drop(node)
        for hold in holds:
            hold.unlink()
        return finish(run)

    expected = numbers(shared.write(TOY).run().stages["add"][0])
    shared.calls()
    done = start_and_drop("large", range(6, 12), "first")  # with all six cores held, four are that node's
    assert numbers(stages_of(done)["add"][0]) == expected
    assert len(shared.calls()) == 13 + 4

    done = start_and_drop("small", (10, 11), "second")
    assert (done.returncode, "the last node that could run it is gone" in done.stderr) == (1, True), done.stderr
    shared.calls()
    assert numbers(shared.run(store=shared.folder / "second").stages["add"][0]) == expected
    assert shared.calls() == ["count 10", "count 11", "add 0"]
