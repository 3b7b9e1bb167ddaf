"""The tables of docs/fleet-study.md: examples/fleet-study.yaml, and what is set beside it.

    python benchmarks/fleet_study.py STORE [PART ...] [--ships FOLDER] [--aeon PYTHON]

The parts are study, noise, unknowns, tuning, rivals and minirocket. What STORE holds already is not made again.
FOLDER has the outside ships as PLY files in metres, and a NOTES.md with a row `| file | label |` for each. By default
it is `ships` in ECHOFORM_REFERENCE_DATA. PYTHON is an interpreter that can import aeon.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from echoform.contracts import Data, load
from echoform.contracts.yaml_file import read_yaml
from echoform.models import predict_classes, train_model
from echoform.models.inputs import signature_of
from echoform.models.profiles.profile_net import ProfileNet
from echoform.orchestrator.run import run_pipeline
from echoform.signal.intervals import Tally, likeliest

HERE = Path(__file__).absolute().parent
STUDY = read_yaml(HERE.parent / "examples/fleet-study.yaml").content
STAGES = STUDY["stages"]
MODELS = {"six-types-images": "images", "six-types-sequences": "sequences", "six-types": "profiles"}
NETWORK = ProfileNet()
ALIKE = NETWORK.model_dump(include={"epochs", "patience", "schedule", "shift", "stretch", "noise_snr_db"})
"""Rival networks get profile-net's augmentation and schedule."""
LOOKS = 8
OUTSIDE_VIEWS, OUTSIDE_RUNS = 48, 12


def outside_ships(options):
    files = {file.stem: file for file in options.ships.glob("*.ply")}
    rows = re.findall(r"^\| (\S+) \| (\S+) \|", (options.ships / "NOTES.md").read_text(), re.MULTILINE)
    like_ours = {"units": "m", "as_built": True, "smooth": False}
    return {name: {"mesh": str(files[name]), "label": label, **like_ours} for name, label in rows if name in files}


def seen_as_in_the_study(prefix, targets, views, runs, snr_db=10):
    """Stages that make side views, profiles and sequences of these targets."""
    return {
        f"{prefix}-images": STAGES["images"] | {"targets": targets, "draw": {"runs": views}, "snr_db": snr_db},
        f"{prefix}-echoes": STAGES["echoes"] | {"targets": targets, "draw": {"runs": runs, "length": LOOKS}},
        f"{prefix}-profiles": STAGES["profiles"] | {"from": f"{prefix}-echoes", "snr_db": snr_db},
        f"{prefix}-sequences": {"uses": "sequence", "from": f"{prefix}-profiles"},
    }


def new_hulls(count):
    return {name: fleet | {"hulls": count, "first_hull": 901} for name, fleet in STAGES["images"]["targets"].items()}


def run(options, stages):
    """The outputs of each variant of each stage, with the study's own stages and the outside ships as inputs."""
    kept = {name: stage for name, stage in STAGES.items() if name != "report"}
    kept |= seen_as_in_the_study("outside", outside_ships(options), OUTSIDE_VIEWS, OUTSIDE_RUNS)
    result = run_pipeline(
        {"seed": STUDY["seed"], "stages": kept | stages}, store=options.store, address=options.address
    )
    for stage, _, failure in result.failures:
        sys.exit(f"{stage}: {failure.trace or failure.message}")
    return {name: [variant.outputs for variant in variants] for name, variants in result.stages.items()}


def tested(variants):
    answers = [load(outputs["predictions"]) for outputs in variants]
    return [one.take(one["part"] == "test") for one in answers]


def over_looks(test):
    """One answer for each eight views of a ship, taken at random: the product of their probabilities."""
    shuffled = np.random.default_rng(0).permutation(len(test))
    rows = shuffled[np.argsort(test["object"][shuffled], kind="stable")].reshape(-1, LOOKS)
    assert (test["object"][rows] == test["object"][rows[:, :1]]).all()
    joined = test.take(rows[:, 0])
    return replace(joined, arrays={**joined.arrays, "probability": np.log(test["probability"][rows]).sum(axis=1)})


def with_interval(tests):
    tally = Tally.of(tests)
    return "{:.0f} ({:.0f}-{:.0f})".format(*(100 * x for x in (tally.accuracy, *tally.interval())))


def print_row(name, *cells):
    print("|", " | ".join([name, *(x if isinstance(x, str) else with_interval(x) for x in cells)]), "|", flush=True)


def percent(values):
    return f"{100 * np.mean(values):.0f}"


def study(options):
    """Outside ships beside new hulls of our own, and then each outside ship."""
    stages = {f"outside-{name}": {"uses": "predict", "from": [name, f"outside-{x}"]} for name, x in MODELS.items()}
    made = run(options, stages)
    rows = {data: [tested(made[f"outside-{name}"]), tested(made[name])] for name, data in MODELS.items()}
    rows["eight images"] = [list(map(over_looks, tests)) for tests in rows["images"]]
    images = load(made["outside-images"][0]["isar"])
    images = replace(images, arrays={name: x for name, x in images.arrays.items() if name != "direction"})
    blind = [predict_classes(outputs["model"], images) for outputs in made["six-types-images"]]
    rows["images, aspect unknown"] = [blind]
    for name, tests in rows.items():
        print_row(name, *tests, percent([test["answer"] == "unknown" for test in tests[0]]) + " unknown")
    for ship, target in outside_ships(options).items():
        answers = [np.concatenate([likeliest(x)[x["object"] == ship] for x in tests]) for tests, *_ in rows.values()]
        names, counts = np.unique(answers[0], return_counts=True)
        print_row(ship, target["label"], *(percent(one == target["label"]) for one in answers), names[counts.argmax()])


def noise(options):
    """New hulls at other SNRs: the share that is right, and the share that is answered 'unknown'."""
    for snr_db in (10, 0, -10):
        stages = seen_as_in_the_study("noisy", new_hulls(10), 4, 1, snr_db)
        stages |= {f"noisy-{name}": {"uses": "predict", "from": [name, f"noisy-{x}"]} for name, x in MODELS.items()}
        made = run(options, stages)
        found = [tested(made[f"noisy-{name}"]) for name in MODELS]
        right = [percent([likeliest(test) == test["label"] for test in tests]) for tests in found]
        print_row(f"{snr_db} dB", *right, *(percent([x["answer"] == "unknown" for x in tests]) for tests in found))


def unknowns(options):
    """Tankers held out of training, and a launch at its own size, which no class fits."""
    launch = {"mesh": str(options.ships.with_name("meshes") / "vorc_cora_boat.dae"), "length": 12, "smooth": False}
    stages = seen_as_in_the_study("launch", {"launch": launch}, 24, 6)
    for name, data in MODELS.items():
        stages[f"launch-{name}"] = {"uses": "predict", "from": [name, f"launch-{data}"], "unknown": ["launch"]}
    made = run(options, stages)
    for name in ("five-types", "five-types-sequences"):
        found = load(made[name][0]["predictions"]).attributes["metrics"]["unknown"]
        print_row(f"tankers, {name}", f"{found['auroc']:.2f}", percent(found["rejected"]))
    for name in MODELS:
        pairs = list(zip(tested(made[name]), (load(x["predictions"]) for x in made[f"launch-{name}"]), strict=True))
        auroc = np.mean([np.mean(known["familiarity"][:, None] > new["familiarity"]) for known, new in pairs])
        print_row(f"launch, {name}", f"{auroc:.2f}", percent([new["answer"] == "unknown" for _, new in pairs]))


def tuning(options):
    """Each outside ship is tested once, after fine-tuning on up to two others of each type.

    Some new hulls of ours are among the training data, so that the model keeps all six classes.
    """
    ships, fleet = outside_ships(options), STAGES["images"] | {"targets": new_hulls(5)}
    made = run(options, {"tuning-images": fleet})
    outside, ours = (load(made[name][0]["isar"]) for name in ("outside-images", "tuning-images"))
    arrays = {name: np.concatenate([outside[name], ours[name]]) for name in ("image", "direction")}
    columns = {name: np.concatenate([outside[name], ours[name]]) for name in outside.columns}
    images = Data("isar", {**arrays, "pol": ours["pol"]}, columns, ours.attributes)
    types = [[name for name, ship in ships.items() if ship["label"] == label] for label in STAGES["images"]["targets"]]
    parent, before, after = made["six-types-images"][0]["model"], [], []
    for fold in range(3):
        held_out = [name for names in types for name in names[fold::3]]
        learned = [name for names in types for name in [x for x in names if x not in held_out][:2]]
        is_learned = np.isin(images["object"], [*learned, *ours["object"]])
        part = np.select([np.isin(images["object"], held_out), is_learned], ["test", "train"], "unused")
        split = Data("split", {"part": part, "unit": images["object"]}, {"id": images["id"]}, {"by": "object"})
        after.append(train_model(None, images, split=split, parents=[parent], explain=False)[1].take(part == "test"))
        untuned = predict_classes(parent, images.take(part == "test"))
        before.append(replace(untuned, columns=after[-1].columns))  # so that both count ships
    for name, tests in (("before", before), ("after", after)):
        print_row(name, tests, list(map(over_looks, tests)))
        right = {x: likeliest(test)[test["object"] == x] == ships[x]["label"] for test in tests for x in test["object"]}
        print({str(ship): percent(marks) for ship, marks in right.items()})
    difference, interval = Tally.of(after).minus(Tally.of(before))
    print("gain: {:.0f} ({:.0f} to {:.0f})".format(*(100 * x for x in (difference, *interval))))


def rivals(options):
    """On the first split."""
    fusion = {"name": "fusion", **ALIKE, "width": 16, "pretrain_epochs": 2, "epochs": options.fusion_epochs}
    models = {"profile-net": None, "cnn": {"name": "cnn", **ALIKE}, "svm": "svm", "fusion": fusion}
    first = {"stage": "split", "where": {"repeat": 1}}
    stages = {
        "statistics": {"uses": "statistics", "from": "profiles"},
        "bp": {"uses": "bp", "from": ["statistics", first]},
        "outside-statistics": {"uses": "statistics", "from": "outside-profiles"},
        "outside-bp": {"uses": "bp", "from": ["outside-statistics", "bp"]},
    }
    for name, model in models.items():
        features = ["bp"] if name == "fusion" else []
        options_of_model = {"model": model | {"learning_rate": 0.01} if isinstance(model, dict) else model}
        stages[name] = {"uses": "train", "from": ["profiles", *features, first], **(options_of_model if model else {})}
        inputs = [name, "outside-profiles", *(f"outside-{one}" for one in features)]
        stages[f"outside-{name}"] = {"uses": "predict", "from": inputs}
    made = run(options, stages)
    for name in models:
        seconds = load(made[name][0]["model"]).attributes["summary"]["cpu_seconds"]
        print_row(name, tested(made[f"outside-{name}"]), tested(made[name]), f"{seconds:.0f}")


def minirocket(options):
    """On the first split. It learns each training profile as it is, and once more as profile-net varies it."""
    made = run(options, {"outside-six-types": {"uses": "predict", "from": ["six-types", "outside-profiles"]}})
    own, outside = (load(made[name][0]["profiles"]) for name in ("profiles", "outside-profiles"))
    answers = [load(made[name][0]["predictions"]) for name in ("outside-six-types", "six-types")]
    tests = [one.take(one["part"] == "test") for one in answers]
    train, validation = (own.select(answers[1]["id"][answers[1]["part"] == part]) for part in ("train", "validation"))
    torch.manual_seed(STUDY["seed"])
    [varied] = NETWORK.augment([torch.view_as_real(torch.tensor(train["profile"]))], {"profiles": signature_of(train)})
    profiles = {
        "train": np.concatenate([train["profile"], torch.view_as_complex(varied).numpy()]),
        "validation": validation["profile"],
        "test": np.concatenate(
            [x.select(test["id"])["profile"] for x, test in zip((outside, own), tests, strict=True)]
        ),
    }
    arrays = {"seed": STUDY["seed"], "train_label": np.tile(train["label"], 2), "validation_label": validation["label"]}
    for part, values in profiles.items():
        power = np.abs(values) ** 2  # compressed as profile-net's input is, which scores higher than magnitudes do
        arrays[part] = np.log(NETWORK.floor + power / power.mean(axis=(1, 2), keepdims=True))
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file.name, **arrays)
        found = json.loads(subprocess.check_output([options.aeon, HERE / "minirocket.py", file.name]))
    scores = zip(tests, np.split(np.array(found["scores"]), [len(tests[0])]), strict=True)
    cells = [[replace(test, arrays={**test.arrays, "probability": values})] for test, values in scores]
    print_row("MiniRocket", *cells, f"{found['cpu_seconds']:.0f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (study, noise, unknowns, tuning, rivals, minirocket)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("store", type=lambda text: Path(text).absolute())
    parser.add_argument("parts", nargs="*", default=parts)
    parser.add_argument("--ships", type=lambda text: Path(text).absolute())
    parser.add_argument("--aeon")
    parser.add_argument("--address", help="as for orchestrator run")
    parser.add_argument("--fusion-epochs", type=int, default=10)
    options = parser.parse_args()
    options.ships = options.ships or Path(os.environ["ECHOFORM_REFERENCE_DATA"], "ships")
    for name in options.parts:
        parts[name](options)
