"""Echoform installed outside its checkout, from what is committed."""

import os
import subprocess
import sys

import pytest

from tests.end_to_end.programs import from_conda_forge
from tests.end_to_end.test_platforms import resolve
from tests.orchestrator.project import CHECKOUT, stages_of

pytestmark = pytest.mark.long

SMALL_DEMO = ("stages.echoes.theta=80", "stages.echoes.phi.step=6", "stages.train.model={name: cnn, epochs: 3}")
GIT_URL = f"git+file://localhost{CHECKOUT}"  # older pips refuse a URL with no host


def call(*command, folder=None):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)


def succeed(*command, folder=None):
    done = call(*command, folder=folder)
    assert done.returncode == 0, done.stderr
    return done.stdout


def pip(programs, *arguments):
    return succeed(sys.executable, "-m", "pip", "--python", programs / "python", *arguments)


def install(programs, requirement, *options):
    pip(programs, "install", "--quiet", "--no-compile", *options, requirement)


def install_libraries(programs, extra, *options):
    """The large extras' libraries, by uv. It links them from its cache, where pip would unpack a gigabyte."""
    local_wheels = [f"--find-links={place}" for place in os.environ.get("PIP_FIND_LINKS", "").split()]
    uv = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", programs / "python", *local_wheels]
    succeed(*uv, *options, "--requirement", CHECKOUT / "pyproject.toml", "--extra", extra)


def new_environment(python, folder):
    succeed(python, "-m", "venv", "--without-pip", folder)
    return folder / "bin"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    succeed(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, GIT_URL)
    return next(folder.glob("echoform-*.whl"))


@pytest.fixture(scope="module")
def python_312(tmp_path_factory):
    """With a CPU build of torch, where pip would fetch gigabytes of CUDA."""
    return from_conda_forge(tmp_path_factory.mktemp("conda") / "3.12", "python=3.12", "pytorch=*=cpu_generic*")


def check_init_and_run(programs, folder):
    succeed(programs / "orchestrator", "init", folder=folder)
    options = [word for override in SMALL_DEMO for word in ("--set", override)]
    stages = stages_of(call(programs / "orchestrator", "run", "pipeline.yaml", "--json", *options, folder=folder))
    assert 0 < stages["train"][0]["metrics"]["test"]["accuracy"] <= 1
    assert "container-feeder" in (folder / "runs/latest/report/report.html").read_text()


def test_the_demo_extra_from_a_git_url(tmp_path):
    programs = new_environment(sys.executable, tmp_path / "venv")
    pins = "--constraint", CHECKOUT / "constraints.txt"
    install_libraries(programs, "demo", *pins)
    install(programs, f"echoform[demo] @ {GIT_URL}", *pins)
    check_init_and_run(programs, tmp_path)


def test_from_a_wheel_on_python_312_with_the_newest_libraries(wheel, python_312, tmp_path):
    install_libraries(python_312, "cuda")
    install(python_312, f"{wheel}[cuda]")
    check_init_and_run(python_312, tmp_path)
    if sys.platform == "linux":
        succeed(python_312 / "python", CHECKOUT / "tests/simulator/cuda_linked.py", folder=tmp_path)


def test_the_newest_numpy_does_not_bring_a_beta_of_numba():
    """A beta may set no limit on NumPy, and then fits where no release does."""
    newest = resolve("all", "linux", "3.13", pinned=False)
    assert not [name for name, version in newest.items() if version.is_prerelease]


@pytest.mark.parametrize("version", ["this", "3.12"])
def test_the_base_install_scans_and_validates(wheel, version, request, tmp_path):
    python = sys.executable if version == "this" else request.getfixturevalue("python_312") / "python"
    programs = new_environment(python, tmp_path / "venv")
    install(programs, wheel)
    installed = pip(programs, "freeze").lower().splitlines()
    assert {line.partition("==")[0] for line in installed}.isdisjoint({"torch", "ray", "numba", "trimesh"})

    succeed(programs / "acquisition", "scan", "first", "--rig", "emulated", folder=tmp_path)
    (scan,) = tmp_path.glob("campaign/**/*.zarr")
    assert "valid scans" in succeed(programs / "orchestrator", "validate", scan)

    succeed(programs / "orchestrator", "init", folder=tmp_path)
    done = call(programs / "orchestrator", "run", "pipeline.yaml", folder=tmp_path)
    assert (done.returncode, "Install Echoform's 'all' extra" in done.stderr) == (2, True), done.stderr
