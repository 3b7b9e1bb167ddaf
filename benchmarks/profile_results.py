"""The accuracies and training times of docs/results-profiles.md, on the six simulated ships.

    python benchmarks/profile_results.py FOLDER [--echoes DATASET] [--aeon PYTHON] [--only PATTERN]

Each run adds a line to FOLDER/results.jsonl and is not repeated. PYTHON is an interpreter that can import aeon.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import numpy as np
import torch

from echoform.contracts import load
from echoform.contracts.yaml_file import Document, read_yaml
from echoform.models.inputs import signature_of
from echoform.models.profiles.profile_net import ProfileNet
from echoform.models.train import train
from echoform.orchestrator.run import run_pipeline

HERE = Path(__file__).absolute().parent

# No seed tests the sector on which settings were chosen.
VALIDATION_SECTOR, TEST_SECTORS = "24..35", {1: "36..47", 2: "12..23", 3: "48..60"}

ALIKE = {"epochs": 20, "patience": 20, "schedule": "cosine", "shift": True, "stretch": ProfileNet().stretch}
"""Every network gets profile-net's augmentation and stopping rule."""
MODELS = {
    "svm": {"name": "svm"},
    "cnn": {"name": "cnn", "learning_rate": 0.01, **ALIKE},
    "lstm": {"name": "lstm", "learning_rate": 0.01, **ALIKE},
    "attention-lstm": {"name": "attention-lstm", "learning_rate": 0.01, **ALIKE},
    "convlstm-16": {"name": "convlstm", "width": 16, "learning_rate": 0.01, **ALIKE},
    "fusion-16": {"name": "fusion", "width": 16, "learning_rate": 0.01, "pretrain_epochs": 2, **ALIKE},
    "fusion": {"name": "fusion", "learning_rate": 0.005, "pretrain_epochs": 2, **ALIKE},
    "profile-net": {"name": "profile-net", **ALIKE},
    "profile-net-noiseless": {"name": "profile-net", "noise_snr_db": None, **ALIKE},
}
RIVALS = ("svm", "minirocket", "fusion-16")
VARIED = "-varied"
"""A model with no epochs takes the augmentation as a second, varied copy of the training part."""
TRANSFER = "strict, trained clean,"
"""The strict protocol, with noise only on the profiles that are tested."""


class Run(NamedTuple):
    model: str
    protocol: str
    snr_db: int | None
    seed: int

    @property
    def condition(self):
        return f"{self.protocol} {'clean' if self.snr_db is None else f'{self.snr_db} dB'}"

    def __str__(self):
        return f"{self.model} {self.condition} seed {self.seed}"


def all_runs():
    every = [name for name in (*MODELS, "minirocket") if name not in ("fusion", "profile-net-noiseless")]
    runs = [Run(name, "strict", snr, 1) for snr in (5, None) for name in every]
    runs += [Run("fusion", "strict", snr, 1) for snr in (5, None)]
    runs += [Run(name, "paper", snr, 1) for snr in (5, None) for name in ("profile-net", "fusion-16", "svm")]
    contest = ("profile-net", *RIVALS, f"svm{VARIED}", f"minirocket{VARIED}")
    runs += [Run(name, "strict", 5, seed) for seed in TEST_SECTORS for name in contest]
    runs += [Run(name, "strict", snr, 1) for snr in (10, 20, 15) for name in ("profile-net", *RIVALS)]
    runs += [Run(name, TRANSFER, 5, 1) for name in ("svm", "profile-net", "profile-net-noiseless")]
    return list(dict.fromkeys(runs))


def stages_of(run, echoes):
    if run.protocol == TRANSFER:
        stages = stages_of(run._replace(protocol="strict", snr_db=None), echoes)
        noisy = stages["profiles"] | {"snr_db": run.snr_db}
        return stages | {"noisy": noisy, "predict": {"uses": "predict", "from": ["train", "noisy"]}}
    simulate = read_yaml(HERE.parent / "examples/hrrp-strict.yaml").content["stages"]["echoes"]
    sectors = {"by": "sector", "validation": [VALIDATION_SECTOR], "test": [TEST_SECTORS[run.seed]]}
    stages = {
        "echoes": {"uses": "./profile_stored.py:Stored", "path": str(echoes)} if echoes else simulate,
        "profiles": {"uses": "hrrp", "from": "echoes", "protocol": run.protocol, "snr_db": run.snr_db},
        "split": {"uses": "split", "from": "echoes", **(sectors if run.protocol == "strict" else {"by": "random"})},
    }
    if run.model in MODELS:
        stages["train"] = {"uses": "train", "from": ["profiles", "split"], "model": MODELS[run.model]}
    if run.model.startswith("fusion"):
        stages["statistics"] = {"uses": "statistics", "from": "profiles"}
        stages["bp"] = {"uses": "bp", "from": ["statistics", "split"]}
        stages["train"]["from"].append("bp")
    return stages


def measure(run, options):
    pipeline = Document(str(HERE / "profile_results"), {"seed": run.seed, "stages": stages_of(run, options.echoes)}, {})
    result = run_pipeline(pipeline, store=options.folder / "store", address="none")
    for stage, _, failure in result.failures:
        sys.exit(f"{run}: {stage}: {failure.trace or failure.message}")
    if run.model in MODELS:
        outputs = result.stages["train"][0].outputs | result.stages.get("predict", result.stages["train"])[0].outputs
        return figures_of(load(outputs["model"]), load(outputs["predictions"]))
    profiles, split = (load(result.stages[kind][0].outputs[kind]) for kind in ("profiles", "split"))
    split = split.select(profiles["id"])
    if run.model.endswith(VARIED):
        profiles, split = with_varied_copy(profiles, split, run.seed)
    if run.model.startswith("svm"):
        return figures_of(*train("svm", profiles, split=split, threads=1))
    return minirocket(profiles, split, run.seed, options.aeon)


def figures_of(model, predictions):
    accuracies = {part: scores["accuracy"] for part, scores in predictions.attributes["metrics"].items()}
    return accuracies | model.attributes["summary"]


def with_varied_copy(profiles, split, seed):
    count = len(profiles)
    rows = np.concatenate([np.arange(count), np.flatnonzero(split["part"] == "train")])
    profiles, split = profiles.take(rows), split.take(rows)
    copy = torch.view_as_real(torch.from_numpy(profiles["profile"][count:]))
    torch.manual_seed(seed)
    copy[:] = ProfileNet().augment([copy], {"profiles": signature_of(profiles)})[0]
    ids = np.arange(len(rows)).astype(str)
    return (replace(data, columns={**data.columns, "id": ids}) for data in (profiles, split))


def minirocket(profiles, split, seed, python):
    power = np.abs(profiles["profile"]) ** 2
    # Compressed as profile-net's input is, which scored higher on the validation part than magnitudes did.
    values = np.log(0.2 + power / power.mean(axis=(1, 2), keepdims=True))
    arrays = {"seed": seed}
    for part in ("train", "validation", "test"):
        arrays |= {part: values[split["part"] == part], f"{part}_label": profiles["label"][split["part"] == part]}
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file.name, **arrays)
        return json.loads(subprocess.check_output([python, HERE / "profile_minirocket.py", file.name]))


def print_table(title, results, column_of, cell_of):
    columns = list(dict.fromkeys(map(column_of, results)))
    print(f"\n{title}\n\n| model | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for model in dict.fromkeys(run.model for run in results):
        cells = {column_of(run): cell_of(figures) for run, figures in results.items() if run.model == model}
        print(f"| {model} | {' | '.join(cells.get(column, '') for column in columns)} |")


def print_tables(results):
    first_seed = {run: figures for run, figures in results.items() if run.seed == 1}
    contest = {run: figures for run, figures in results.items() if run.condition == "strict 5 dB"}
    print_table("Test accuracy, %", first_seed, lambda run: run.condition, lambda one: f"{100 * one['test']:.1f}")
    print_table("Strict, 5 dB", contest, lambda run: f"seed {run.seed}", lambda one: f"{100 * one['test']:.1f}")
    print("\n| model | seeds | mean test error, % | CPU seconds | parameters |\n|---|---|---|---|---|")
    for model in dict.fromkeys(run.model for run in contest):
        found = [figures for run, figures in contest.items() if run.model == model]
        accuracy, seconds, count = (
            mean(one[name] for one in found) for name in ("test", "cpu_seconds", "parameter_count")
        )
        print(f"| {model} | {len(found)} | {100 * (1 - accuracy):.1f} | {seconds:.0f} | {count:,.0f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=lambda text: Path(text).absolute())
    parser.add_argument("--echoes", type=lambda text: Path(text).absolute(), help="simulated here if not given")
    parser.add_argument("--aeon", help="without it MiniRocket is left out")
    parser.add_argument("--only", default="", help="a regular expression for runs such as 'cnn strict 5 dB seed 1'")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    (log := options.folder / "results.jsonl").touch()
    done = {Run(*run): figures for run, figures in map(json.loads, log.read_text().splitlines())}
    for run in all_runs():
        if run not in done and re.search(options.only, str(run)) and (options.aeon or "minirocket" not in run.model):
            done[run] = measure(run, options)
            with log.open("a") as file:
                print(json.dumps([run, done[run]]), file=file)
    print_tables({run: done[run] for run in all_runs() if run in done})


if __name__ == "__main__":
    main()
