"""Runs the polarization example at a size that a CPU can manage, and prints its table.

    OMP_NUM_THREADS=1 python benchmarks/scan_models.py [--width 8] [--repeats 3] [--store PATH]

A test part of 35 pieces cannot tell close models apart, so each is also scored on 100 further simulated scenes.
Operations are the multiply-adds of convolutions and matrix products for one piece.
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from echoform.contracts import Dataset, load, write
from echoform.features.segment import segment
from echoform.models.predict import predict
from echoform.models.scans.paper import ResNet18
from echoform.models.stored import load_model
from echoform.orchestrator.run import run_pipeline
from echoform.simulator.lab.stage import Lab

EXAMPLE = Path(__file__).parents[1] / "examples" / "gbsar-polarization.yaml"
LEARNING_RATE = 0.002  # ten times the authors', for networks this narrow


def further_pieces(scans, folder):
    """Scenes that follow the pipeline's own, in the same room."""
    numbers = range(len(scans) + 1, len(scans) + 101)
    return load(write(folder / "further.zarr", (segment(Lab().scan(n, scans.provenance.seed)) for n in numbers)))


def multiply_adds(network, expects):
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        network.build(expects, 6).eval()(torch.zeros(1, *expects["scans"].shape))
    return counter.get_total_flops() / 2


def main(width, repeats, store, folder):
    overrides = [f"stages.split.sweep.repeat={list(range(1, repeats + 1))}"]
    for stage in ("single", "siamese", "siamese2"):
        overrides += [f"stages.{stage}.model.width={width}", f"stages.{stage}.model.learning_rate={LEARNING_RATE}"]
    result = run_pipeline(EXAMPLE, store=store or folder / "store", address="none", overrides=overrides)
    if result.failures:
        raise SystemExit(result.failures[0][2].message)
    further = further_pieces(Dataset(result.stages["scans"][0].outputs["scans"]), folder)
    rows = defaultdict(list)
    for stage, variants in result.stages.items():
        for variant in (variant for variant in variants if "model" in variant.outputs):
            choices = [str(value) for key, value in variant.sweep.items() if key != "split.repeat"]
            rows[" ".join([stage, *choices])].append(variant)
    print(f"{'':44}{'min':>6}{'mean':>6}{'max':>6}{'further':>9}{'M ops':>9}{'CPU s':>7}  further, by repeat")
    for name, variants in rows.items():
        paths = [variant.outputs["model"] for variant in variants]
        test = 100 * np.array([variant.metrics["test"]["accuracy"] for variant in variants])
        more = 100 * np.array([predict(path, further).attributes["metrics"]["test"]["accuracy"] for path in paths])
        model = load_model(paths[0])
        operations = sum(multiply_adds(part.classifier, model.expects) for part in model.members or [model])
        seconds = np.mean([Dataset(path).attributes["summary"]["cpu_seconds"] for path in paths])
        print(
            f"{name:44}{test.min():6.1f}{test.mean():6.1f}{test.max():6.1f}{more.mean():9.1f}"
            f"{operations / 1e6:9.1f}{seconds:7.1f}  {more.round(1)}",
            flush=True,
        )
    print(f"JOIN at the paper's width: {multiply_adds(ResNet18(), model.expects) / 1e6:,.0f} M ops")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--width", type=int, default=8)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--store", help="keep the models here, so that a stopped run can go on")
    with tempfile.TemporaryDirectory() as scratch:
        main(**vars(parser.parse_args()), folder=Path(scratch))
