"""The feedback scan on simulated scenes: positions saved against accuracy, with the exported models.

python benchmarks/feedback.py [STORE]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import timed

from echoform.acquisition.campaign import Campaign
from echoform.acquisition.classify import OnnxModel, Recogniser
from echoform.acquisition.order import Order, ScanName
from echoform.acquisition.presets import emulated_rig
from echoform.acquisition.record import UNKNOWN
from echoform.acquisition.rig import Rig
from echoform.acquisition.scanning import Scan
from echoform.contracts import load
from echoform.models.onnx_export import export_onnx
from echoform.orchestrator.run import run_pipeline

PIPELINE = Path(__file__).parents[1] / "examples" / "feedback.yaml"
THRESHOLDS = (0.0, 0.6, 0.8, 0.9, 0.95, 0.99, 1.01)
EMULATED_SCENES = 4


def classify(recogniser, plan, signal, empty):
    """The verdicts, and how many positions were measured for them."""
    measured = np.zeros(plan.positions, bool)

    def measure(positions):
        measured[positions] = True
        return signal * measured

    return recogniser.run(plan, empty, measure), measured.sum()


def print_table(recogniser, plan, scans, empty):
    fitted, truth = recogniser.coarse.threshold, scans["label"].ravel()
    print(f"{len(scans)} test scenes, {len(truth)} objects")
    print("sure at          positions saved  likeliest right  unknown  answers right  CPU ms a scan")
    for threshold in sorted({*THRESHOLDS, fitted}):
        recogniser.coarse.threshold = threshold
        results, seconds = timed(list, (classify(recogniser, plan, signal, empty) for signal in scans["signal"]))
        milliseconds = seconds / len(scans) * 1000
        verdicts = [verdict for found, _ in results for verdict in found]
        right = np.array([verdict.likeliest for verdict in verdicts]) == truth
        unknown = np.array([verdict.label == UNKNOWN for verdict in verdicts])
        saved = 1 - np.mean([count for _, count in results]) / plan.positions
        name = f"{threshold:.2f} (fitted)" if threshold == fitted else f"{threshold:.2f}"
        shares = f"{saved:15.1%}  {right.mean():15.1%}  {unknown.mean():7.1%}  {right[~unknown].mean():13.1%}"
        print(f"{name:15}  {shares}  {milliseconds:13.1f}")
    recogniser.coarse.threshold = fitted


def print_emulated(recogniser, settings, scans, empty, folder):
    """The same scenes through drivers and emulator, which also tells the time on the rig's clock."""
    seconds, alike, sweeps = [], 0, 0
    with Rig(settings) as rig, Campaign(folder).writing() as campaign:
        Scan.begin(rig, campaign, ScanName("empty"), Order(labels="background")).run()
        began = rig.board.now()
        Scan.begin(rig, campaign, ScanName("whole"), Order(), recogniser).run()
        whole = rig.board.now() - began
        for scene, signal in zip(scans["id"][:EMULATED_SCENES].tolist(), scans["signal"], strict=False):
            began = rig.board.now()
            record = Scan.begin(rig, campaign, ScanName(scene), Order(feedback=True), recogniser).run()
            seconds.append(rig.board.now() - began)
            direct, _ = classify(recogniser, record.plan, signal, empty)
            alike += sum(a.label == b.label for a, b in zip(record.verdicts, direct, strict=True))
            sweeps += record.sweeps
    print(f"Through the emulator, {alike} of {3 * EMULATED_SCENES} answers are the same, from {sweeps} sweeps.")
    print(f"On its clock a whole scan takes {whole:.0f} s, and these take {', '.join(f'{s:.0f}' for s in seconds)} s.")


def main(store, scratch):
    stages = run_pipeline(PIPELINE, store=store, address="none").stages
    outputs = {name: variants[0].outputs for name, variants in stages.items()}
    files = {name: scratch / f"{name}.onnx" for name in ("full", "coarse")}
    for name, file in files.items():
        print(f"{name}: {export_onnx(outputs[name]['model'], file)}. {file.stat().st_size / 1e3:.0f} kB.")
    recogniser = Recogniser(OnnxModel(files["full"]), OnnxModel(files["coarse"]))
    scans, split = load(outputs["scans"]["scans"]), load(outputs["split"]["split"])
    tested = scans.select(np.unique(split["unit"][split["part"] == "test"]))
    empty, settings = scans["signal"][scans["background"]][0], emulated_rig(Path(outputs["scans"]["scans"]))
    print_table(recogniser, Order(feedback=True).filled_in(settings), tested, empty)
    print_emulated(recogniser, settings, tested, empty, scratch / "campaign")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1] if len(sys.argv) > 1 else Path(folder, "store"), Path(folder))
