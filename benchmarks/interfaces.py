"""Each feature through the command and through Python, at its usual size and at ten times it.

    OMP_NUM_THREADS=1 python benchmarks/interfaces.py [FEATURE ...]

With no name, it times all but those of `AT_SCALE`, which take minutes each and up to 4 GB of disk.

Times are CPU seconds: the least of up to three runs, after one that compiles kernels and loads libraries. A
command runs in a process of its own, with its inputs cached, and its time includes the start-up. Python's time is that
of the function that a notebook calls.
"""

import contextlib
import io
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import trimesh
from measuring import ORCHESTRATOR, measure_command, measure_run, timed
from simulator_scaling import dented

from echoform import features
from echoform.acquisition import import_dataset, import_echoes, import_scans
from echoform.contracts import Dataset
from echoform.contracts.direct import call
from echoform.contracts.units import SPEED_OF_LIGHT
from echoform.features.bp import Bp
from echoform.models import predict_classes, train_model
from echoform.orchestrator import run_pipeline
from echoform.orchestrator.commands.export import export_dataset
from echoform.report.stage import Report
from echoform.simulator import hot_spots, simulate, simulate_isar, simulate_lab

HERE = Path(__file__).absolute().parent
EXAMPLES = HERE.parent / "examples"
RANDOM = np.random.default_rng(0)
RUNS, ENOUGH_SECONDS = 3, 3  # a run that takes longer varies little, and is not repeated
RAIL = {"frequency": {"center": 24e9, "bandwidth": 1.3e9, "points": 1024}, "step": 0.01}
CHAMBER_BAND, SHIP_BAND = np.linspace(8e9, 12e9, 201), np.linspace(9.9e9, 10.1e9, 256)
PITCHING = {"theta": 88, "frequency": {"center": 10e9, "bandwidth": 150e6, "points": 200}}
PITCHING |= {"motion": {"pitch": {"amplitude": 2, "period": 8, "phase": 0}, "speed": 6}}
RADAR = {"power": 25e3, "pulse_length": 1e-6, "gain": 30, "beamwidth": 1.2, "height": 60, "sea_state": 3}
NETWORK = {"name": "profile-net", "epochs": 1}


def made(stages):
    """Runs them into the store `runs`, and gives each one's first output."""
    Path("runs").mkdir()
    results = run_pipeline({"stages": stages}, store="runs", address="none") if stages else None
    if results and results.failures:
        sys.exit(str(results.failures))
    return {name: Dataset(next(iter(results.stages[name][0].outputs.values()))) for name in stages}


def stage(uses, function, sources=None, inputs=None, **parameters):
    """The stage as a command, and as a Python call. It takes the `inputs` among the stages `sources`, or else all."""
    datasets = made(sources := sources or {})
    inputs = inputs or list(sources)

    def command():
        with tempfile.TemporaryDirectory() as folder:
            store = shutil.copytree("runs", Path(folder, "runs"), symlinks=True)
            return measure_run(sources | {"timed": {"uses": uses, "from": inputs, **parameters}}, store)

    return command, partial(function, *(datasets[name] for name in inputs), **parameters)


def simulation(target, uses="simulate", function=simulate, **parameters):
    return stage(uses, lambda targets, **rest: function(target, **rest), targets={"target": target}, **parameters)


def azimuths(count):
    return np.linspace(0, 360, count, endpoint=False).round(6).tolist()


def copies(original, names):
    """A folder of links to one file, which saves the time of writing them."""
    (folder := Path("files")).mkdir()
    for name in names:
        (folder / name).hardlink_to(original)
    return str(folder)


def echoes_of_points(angle, frequency, size, walk=0.0):
    """(angle, frequency): twenty points in a square of `size` metres, turned by these angles in degrees."""
    x, y = np.random.default_rng(0).uniform(-size / 2, size / 2, (2, 20))
    ranges = np.outer(np.cos(np.radians(angle)), x) + np.outer(np.sin(np.radians(angle)), y)
    wave = -4j * np.pi * frequency / SPEED_OF_LIGHT
    return sum(np.exp(np.outer(walk - one, wave)) for one in ranges.T).astype(np.complex64)


def turntable(aspects, name="turntable", zero=0.0):
    """A stage that imports a whole turn."""
    phi = np.array(azimuths(aspects))
    np.savez(name, field=echoes_of_points(phi - zero, CHAMBER_BAND, 0.4), phi=phi, frequency=CHAMBER_BAND)
    return {"uses": "import-echoes", "path": f"{name}.npz", "pol": "HH", "scale": "m"}


def pitching(pulses):
    """A stage that imports 400 pulses a second, of a ship that sails and pitches."""
    time = np.arange(pulses) / 400
    field = echoes_of_points(2 * np.sin(2 * np.pi * time / 8), SHIP_BAND, 40, walk=3 * time)
    np.savez("ship", field=field, time=time, frequency=SHIP_BAND)
    return {"uses": "import-echoes", "path": "ship.npz", "pol": "HH", "scale": "m"}


def study(samples, *names):
    """The named stages of a classification study, on random echoes of 4 x 256 values."""
    stages = {
        "echoes": {"uses": f"{HERE / 'made_up.py'}:Echoes", "samples": samples},
        "profiles": {"uses": "hrrp", "from": "echoes", "snr_db": 5},
        "statistics": {"uses": "statistics", "from": "profiles"},
        "split": {"uses": "split", "from": "echoes"},
        "model": {"uses": "train", "from": ["profiles", "split"], "model": NETWORK},
    }
    return {name: stages[name] for name in ("echoes", *names)}


def text_scans(scenes):
    np.savetxt("matrix", RANDOM.normal(-1, 0.3, (20, 1024)))
    names = (f"Mc_{slot}_{pol}_{scene}.txt" for scene in range(scenes) for slot in "123" for pol in ("hh", "vv"))
    return stage("import-scans", import_scans, path=copies("matrix", names), **RAIL)


def touchstone(files):
    rows = np.column_stack([np.linspace(8, 12, 401), RANDOM.normal(size=(401, 8))])
    np.savetxt("sweep", rows, "%.9g", header="GHz S RI R 50")
    path = copies("sweep", (f"target_az{number / 10}.s2p" for number in range(files)))
    return stage("import-echoes", import_echoes, path=path, parameter="S21")


def feko(aspects):
    headings = '"Theta" "Phi" "Re(Etheta)" "Im(Etheta)" "Re(Ephi)" "Im(Ephi)" "RCS(Theta)" "RCS(Phi)" "RCS(Total)"'
    with Path("target.ffe").open("w") as file:
        file.write("##File Type: Far field\n##File Format: 6\n")
        for frequency in CHAMBER_BAND[::2]:
            parts = RANDOM.normal(size=(aspects, 2, 2))
            rcs = 4 * np.pi * (parts**2).sum(axis=2)
            rows = np.column_stack([np.full(aspects, 90), azimuths(aspects), parts.reshape(-1, 4), rcs, rcs.sum(1)])
            header = f"Frequency: {frequency}\nCoordinate System: Spherical\nNo. of Theta Samples: 1\n"
            header += f"No. of Phi Samples: {aspects}\nResult Type: RCS\nNo. of Header Lines: 1\n {headings}"
            np.savetxt(file, rows, "%.8E", header=header, comments="#")
    return stage("import-echoes", import_echoes, path="target.ffe", pol=["VV", "HV"])


def hfss(aspects):
    phi, gigahertz = (x.ravel() for x in np.meshgrid(azimuths(aspects), CHAMBER_BAND / 1e9, indexing="ij"))
    rows = np.column_stack([np.full(len(phi), 90), phi, gigahertz, RANDOM.normal(size=(len(phi), 2))])
    header = '"IWaveTheta [deg]","IWavePhi [deg]","Freq [GHz]",'
    header += '"re(ComplexMonostaticRCSTheta) []","im(ComplexMonostaticRCSTheta) []"'
    np.savetxt("target.csv", rows, "%.9g", ",", header=header, comments="")
    return stage("import-echoes", import_echoes, path="target.csv", pol="VV")


def gated_chirps(files):
    np.save("cube.npy", RANDOM.normal(size=(16, 4, 256)).astype(np.float32))
    path = copies("cube.npy", (f"target_az{number / 10}.npy" for number in range(files)))
    settings = {"axes": ["frame", "pol", "frequency"], "scale": "signed", "gate": {"start": 1, "stop": 2}}
    band = {"center": 77e9, "bandwidth": 4e9, "points": 256}
    return stage("import-echoes", import_echoes, path=path, frequency=band, **settings)


def export_csv(samples):
    source = made(study(samples))["echoes"].location
    command = partial(measure_command, ORCHESTRATOR, "export", source, "echoes.csv", "--force")
    return command, partial(export_dataset, source, Path("echoes.csv"), force=True)


def import_export(samples, file):
    export_dataset(made(study(samples))["echoes"].location, Path(file))
    shutil.rmtree("runs")
    return stage("import-dataset", import_dataset, path=file)


def as_built(hulls):
    return simulation({"builtin": "ferry", "hulls": hulls}, frequency=10e9, theta=80, phi=[20, 110])


def motion(pulses):
    return simulation({"builtin": "ferry"}, phi=30, time={"rate": 400, "duration": pulses / 400}, **PITCHING)


def side_views(images):
    phi = np.linspace(10, 50, images).tolist()
    return simulation({"builtin": "ferry"}, "simulate-isar", simulate_isar, phi=phi, duration=0.5, **PITCHING)


def hotspots(triangles):
    trimesh.Trimesh(**trimesh.triangles.to_kwargs(dented(triangles)), process=False).export("mesh.stl")
    source = {"uses": "simulate", "targets": {"ship": {"mesh": "mesh.stl", "units": "m"}}, "attribution": True}
    return stage("hotspots", hot_spots, {"echoes": source | {"frequency": 10e9, "theta": 80, "phi": azimuths(3)}})


def lab_objects(scenes):
    objects = {name: {"mesh": str(EXAMPLES / f"{name}.obj"), "units": "mm"} for name in ("bracket", "hopper")}
    return stage("lab", simulate_lab, objects=objects, bounces=3, scenes=scenes)


def isar(images):
    return stage("isar", features.make_isar, {"echoes": turntable(1800)}, at=azimuths(images))


def autofocus(pulses):
    return stage("isar", features.make_isar, {"echoes": pitching(pulses)})


def detection(targets):
    corners = {"builtin": "trihedral", "edge": 0.3, "position": [0, 0, 4]}
    corners |= {"scales": np.linspace(1, 2, targets).tolist()}
    source = {"uses": "simulate", "targets": {"buoy": corners}, "frequency": 9.41e9, "theta": 90, "phi": azimuths(180)}
    return stage("radar", features.apply_radar, {"echoes": source}, pulses=12, **RADAR)


def clutter(aspects):
    settings = RADAR | {"range": 5000, "target_height": 5}
    return stage("radar", features.apply_radar, {"echoes": turntable(aspects)}, **settings)


def compare(aspects):
    sources = {"measured": turntable(aspects, "measured", zero=3.3), "simulated": turntable(2 * aspects)}
    return stage("compare", features.compare_echoes, sources)


def near_copies(samples):
    np.savez("profiles", profile=RANDOM.random((samples, 256), np.float32), label=np.arange(samples) % 6)
    source = {"uses": "import-profiles", "path": "profiles.npz", "range": {"start": 0, "stop": 1}}
    return stage("split", features.make_split, {"profiles": source})


def training(profiles, split, *parents, model=None):
    return train_model(model, profiles, split=split.read(), parents=parents, threads=1)


def fine_tuning(samples):
    return stage("train", training, study(samples, "profiles", "split", "model"), ["profiles", "split", "model"])


def report(aspects):
    return stage("report", partial(call, Report, {}), {"echoes": turntable(aspects)})


def hrrp(samples):
    return stage("hrrp", features.make_profiles, study(samples), snr_db=5)


def statistics(samples):
    return stage("statistics", features.make_statistics, study(samples, "profiles"), ["profiles"])


def bp(samples):
    sources = study(samples, "profiles", "statistics", "split")
    return stage("bp", partial(call, Bp, {}), sources, ["statistics", "split"])


def train(samples, model):
    return stage("train", training, study(samples, "profiles", "split"), ["profiles", "split"], model=model)


def predict(samples):
    sources = study(samples, "profiles", "split", "model")
    return stage("predict", partial(predict_classes, threads=1), sources, ["model", "profiles"])


FEATURES = {
    "text-scans": (text_scans, 10, "scenes"),
    "touchstone": (touchstone, 180, "files"),
    "feko": (feko, 360, "aspects"),
    "hfss": (hfss, 360, "aspects"),
    "gated-chirps": (gated_chirps, 72, "files"),
    "export-csv": (export_csv, 360, "samples"),
    "import-csv": (partial(import_export, file="echoes.csv"), 360, "samples"),
    "import-npz": (partial(import_export, file="echoes.npz"), 2_000, "samples"),
    "as-built": (as_built, 2, "hulls"),
    "motion": (motion, 20, "pulses"),
    "side-views": (side_views, 2, "images"),
    "hotspots": (hotspots, 5_000, "triangles"),
    "lab-objects": (lab_objects, 2, "scenes"),
    "isar": (isar, 6, "images"),
    "autofocus": (autofocus, 400, "pulses"),
    "detection": (detection, 3, "targets"),
    "clutter": (clutter, 1_000, "aspects"),
    "compare": (compare, 720, "aspects"),
    "near-copies": (near_copies, 10_000, "samples"),
    "fine-tuning": (fine_tuning, 1_000, "samples"),
    "report": (report, 3_600, "aspects"),
}
AT_SCALE = {
    "hrrp": (hrrp, 10_000, "samples"),
    "statistics": (statistics, 10_000, "samples"),
    "bp": (bp, 10_000, "samples"),
    "train-network": (partial(train, model=NETWORK), 10_000, "samples"),
    "train-svm": (partial(train, model="svm"), 10_000, "samples"),
    "predict": (predict, 10_000, "samples"),
}


def repeated(run):
    """The least of the tuples that it gives, which begin with its seconds."""
    found = [run()]
    while len(found) < RUNS and sum(seconds for seconds, *_ in found) < ENOUGH_SECONDS:
        found.append(run())
    return min(found)


@contextlib.contextmanager
def prepared(feature, size):
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stderr(io.StringIO()),  # the importers' summaries
    ):
        yield feature(size)


def measure(feature, size, warm_up):
    """The command's seconds and peak memory, and Python's seconds."""
    with prepared(feature, size) as (command, in_python):
        if warm_up:
            in_python()
        seconds, mebibytes = repeated(lambda: ((cost := command()).cpu_seconds, cost.peak_mebibytes))
        return seconds, mebibytes, *repeated(lambda: timed(in_python)[1:])


def main(names):
    known = FEATURES | AT_SCALE
    if unknown := set(names) - known.keys():
        sys.exit(f"There is no feature {unknown.pop()}. There are: {', '.join(known)}")
    print("| feature | size | command (s) | Python (s) | the command's peak memory (MiB) |\n|---|---|---|---|---|")
    for name in names or FEATURES:
        feature, usual, unit = known[name]
        small, large = measure(feature, usual, warm_up=True), measure(feature, 10 * usual, warm_up=False)
        command, memory, python = zip(small, large, strict=True)
        cells = "{:.1f} / {:.1f} | {:.2f} / {:.2f} | {:.0f} / {:.0f}".format(*command, *python, *memory)
        print(f"| {name} | {usual:,} / {10 * usual:,} {unit} | {cells} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
