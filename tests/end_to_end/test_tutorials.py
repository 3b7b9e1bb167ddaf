"""Each tutorial, from the code blocks of its page: made smaller here, and whole from an installed wheel."""

import csv
import re
import runpy
import shlex
import sys
from functools import partial
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import onnx
import plotly.io
import pytest
from packaging.requirements import Requirement

from echoform.acquisition.cli import app as acquisition
from echoform.contracts import Dataset, load
from echoform.orchestrator.cli import app as orchestrator
from tests.end_to_end.pages import TUTORIALS, blocks
from tests.end_to_end.reader import follow, in_a_shell
from tests.end_to_end.test_packaging import install, new_environment, succeed, wheel

__all__ = ["wheel"]

SMALLER = {
    "mesh": {"--theta 80": "--theta 80 --phi 0:90:7 --isar none", "step: 2}": "step: 20}"},
    "classifier": {
        "step: 0.5}": "step: 15}",
        "hulls: 20}": "hulls: 3}",
        "hulls: 6}": "hulls: 1}",
        "runs: 12}": "runs: 2}",
        "repeat: [1, 2, 3]": "repeat: [1, 2]",
    },
    "rail": {
        "in 1 2 3 4;": "in 1 2;",
        "step: 5 mm, positions: 120": "step: 1 cm, positions: 60",
        **dict.fromkeys(("object 1: unknown ", "object 2: metal ", "object 3: plastic "), ""),  # any may be unknown
    },
    "sea": {
        "rate: 200 Hz, duration: 2 s": "rate: 200 Hz, duration: 0.1 s",
        "run pipeline.yaml": "run pipeline.yaml --set stages.echoes.phi=50 --set stages.echoes-s.phi=50",
    },
    "notebook": {
        "range(0, 181, 2)": "range(0, 181, 20)",
        "39.6, 40.4, 140": "39.97, 40.03, 12",
        "list(range(0, 61))": "list(range(0, 61, 12))",
    },
}


def check_mesh(folder, printed):
    simulated, by_hand = re.search(r"simulated (\S+) dBsm, by hand (\S+) dBsm", printed).groups()
    assert float(simulated) == pytest.approx(float(by_hand), abs=0.2)
    assert printed.count("Warning: rcs-boat-echoes: Coarse facets") == 1  # and none with `smooth`
    rows = list(csv.DictReader((folder / "runs/latest/report/rcs.csv").read_text("utf-8-sig").splitlines()))
    steel, fibreglass = ([float(r["HH_dbsm"]) for r in rows if r["target"] == n] for n in ("steel", "fibreglass"))
    assert np.median(fibreglass) > np.median(steel) + 15


def check_classifier(folder, printed):
    tables = {file.name for file in (folder / "runs/latest/report").iterdir()}
    assert {"accuracy.csv", "baselines.csv", "unknowns.csv"} <= tables
    answers = load(folder / "runs/latest/train/repeat=1,model=profile-net/predictions")
    hulls = {part: set(answers["object"][answers["part"] == part]) for part in ("train", "test", "unknown")}
    assert hulls["test"] and hulls["test"].isdisjoint(hulls["train"])
    assert {name.partition("-")[0] for name in hulls["unknown"]} == {"research"}
    assert [output.name for output in onnx.load(folder / "ships.onnx").graph.output][-1] == "is_unknown"


def check_rail(folder, printed):
    assert len(re.findall(r"^ok ", printed, re.MULTILINE)) == 3
    assert re.findall(r"object \d: \w+ \(\d+% (\w+)", printed) == ["glass", "metal", "plastic"]


def check_notebook(folder, printed):
    figures = [plotly.io.read_json(file) for file in sorted(folder.glob("figure-*.json"))]
    assert [figure.data[0].type for figure in figures] == ["heatmap", "mesh3d", "heatmap"]


def check_sea(folder, printed):
    found, by_hand = re.search(r"gap is at (\S+) km, by hand (\S+) km", printed).groups()
    assert float(found) == pytest.approx(float(by_hand), rel=0.1)
    side_view, focused = (load(folder / "runs/latest" / name) for name in ("side-view", "focused"))
    assert abs(side_view["direction"][0, 1, 2]) > 0.99
    power = (np.abs(side_view["image"][0]) ** 2).sum(axis=0)
    assert power[side_view["silhouette"][0]].sum() > 0.5 * power.sum()
    assert np.ptp(focused["doppler"]) == pytest.approx(200, rel=0.02)
    rows = list(csv.DictReader((folder / "runs/latest/report/detection.csv").read_text("utf-8-sig").splitlines()))
    assert all(float(row["beyond_first_m"]) > 1000 for row in rows if row["target"] == "octahedral")


CHECKS = {
    "mesh": check_mesh,
    "classifier": check_classifier,
    "rail": check_rail,
    "sea": check_sea,
    "notebook": check_notebook,
}


@pytest.fixture
def in_this_process(capfd, monkeypatch):
    """The shell only lists the commands. Starting each as a program, and Ray, would take most of the time."""
    listing = 'python() { printf "%q " $FUNCNAME "$@"; echo; }\n'
    listing += listing.replace("python", "orchestrator") + listing.replace("python", "acquisition")

    def type_in(commands, folder):
        monkeypatch.chdir(folder)
        for program, *arguments in map(shlex.split, in_a_shell(folder, listing + commands, folder).splitlines()):
            if program == "python":
                runpy.run_path(*arguments, run_name="__main__")
            else:
                no_ray = ["--address", "none"] if arguments[0] in ("run", "rcs") else []
                app = orchestrator if program == "orchestrator" else acquisition
                assert not app([*arguments, *no_ray], standalone_mode=False), capfd.readouterr()
        return "".join(capfd.readouterr())

    return type_in


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=pytest.mark.long if n == "classifier" else ()) for n in TUTORIALS]
)
def test_a_smaller_tutorial(name, tmp_path, in_this_process):
    text = TUTORIALS[name].read_text()
    for whole, smaller in SMALLER[name].items():
        assert whole in text
        text = text.replace(whole, smaller)
    CHECKS[name](tmp_path, follow(text, tmp_path, in_this_process))


def environment_with(wheel, extra, folder):
    """The wheel in a new environment. The libraries that the extra needs, and no others, are links to those here."""
    programs = new_environment(sys.executable, folder)
    (site,) = folder.glob("lib/*/site-packages")
    waiting, seen = [("echoform", extra)], set()
    while waiting:
        if (wanted := waiting.pop()) in seen:
            continue
        seen.add(wanted)
        found = distribution(wanted[0])
        for needed in map(Requirement, found.requires or ()):
            if not needed.marker or needed.marker.evaluate({"extra": wanted[1]}):
                waiting += [(needed.name, one) for one in ("", *needed.extras)]
        for top in {file.parts[0] for file in found.files} - {"..", "__pycache__"} if found.name != "echoform" else ():
            if not (site / top).exists():
                (site / top).symlink_to(found.locate_file(top))
    install(programs, f"{wheel}[{extra}]", "--no-index")  # so pip confirms that nothing is missing
    return programs


@pytest.mark.long
def test_the_whole_tutorials_from_a_wheel(wheel, tmp_path):
    programs = environment_with(wheel, "all", tmp_path / "all")
    source = succeed(programs / "python", "-c", "import echoform.simulator as s; print(s.__file__)", folder=tmp_path)
    assert Path(source.strip()).is_relative_to(tmp_path)
    for name, page in TUTORIALS.items():
        (folder := tmp_path / name).mkdir()
        CHECKS[name](folder, follow(page.read_text(), folder, partial(in_a_shell, programs)))

    easy, easy_on_fleet = (
        Dataset(tmp_path / "classifier/runs/latest" / place).attributes["metrics"]["test"]["accuracy"]
        for place in ("easy/predictions", "easy-on-fleet")
    )
    assert easy > 0.9 > 0.7 > easy_on_fleet  # the page's lesson

    without_torch = environment_with(wheel, "serve", tmp_path / "pi")
    classify = next(one.code for one in blocks(TUTORIALS["rail"].read_text()) if "--model" in one.code)
    assert not list(without_torch.parent.glob("lib/*/site-packages/torch"))
    assert "% metal" in in_a_shell(without_torch, classify, tmp_path / "rail")
