"""Times the `orchestrator` command: its start, its cost per task and per variant, large datasets, and the demo.

    python benchmarks/orchestrator.py [start] [tasks] [variants] [datasets] [simulation] [demo]

CPU seconds count every process that the command starts, Ray's included. Memory is the peak of the largest. Linux only.
"""

import contextlib
import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ORCHESTRATOR = Path(sys.executable).with_name("orchestrator")
PR_SET_CHILD_SUBREAPER = 36
STAGES = """
import numpy as np
from echoform.contracts import Data, Stage

class Empty(Stage):
    gives = ("features",)
    tasks: int = 1
    number: int = 0

    def plan(self, job):
        return range(self.tasks)

    def run(self, job, task):
        arrays = {"feature": np.zeros((1, 1), np.float32), "name": np.array(["x"])}
        return [Data("features", arrays, {"id": np.array([str(task)])})]

class Noise(Stage):
    gives = ("profiles",)
    samples: int

    def plan(self, job):
        return [range(start, start + 500) for start in range(0, self.samples, 500)]

    def run(self, job, rows):
        profile = np.random.default_rng(rows.start).random((len(rows), 4, 512), np.float32).view(np.complex64)
        arrays = {"profile": profile, "pol": np.array(["HH", "HV", "VH", "VV"]), "range": np.arange(256.0)}
        return [Data("profiles", arrays, {"id": np.array(rows).astype(str), "label": (np.array(rows) % 6).astype(str)})]
"""
TIMED_SIMULATION = """
import time
from pathlib import Path
from unittest.mock import patch
from echoform.simulator.stage import Simulate

class Timed(Simulate):
    def run(self, job, task):
        from echoform.simulator import Solver

        def solve(*arguments, original=Solver.solve, **options):
            start = time.process_time()
            echo = original(*arguments, **options)
            with Path(__file__).with_name("solving").open("a") as log:
                print(time.process_time() - start, file=log)
            return echo

        with patch.object(Solver, "solve", solve):
            return super().run(job, task)
"""


def timed(title, line, **variables):
    """Prints the cost of one command, and returns its CPU and wall seconds."""
    started = time.perf_counter()
    with Path("log").open("w") as log:
        process = subprocess.Popen([ORCHESTRATOR, *line.split()], stdout=log, stderr=log, env=os.environ | variables)
    _, status, usage = os.wait4(process.pid, 0)
    wall, usages = time.perf_counter() - started, [usage]
    with contextlib.suppress(ChildProcessError):
        while True:
            usages.append(os.wait3(0)[2])
    if status:
        sys.exit(Path("log").read_text())
    cpu = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    megabytes = max(usage.ru_maxrss for usage in usages) / 1024
    print(f"{title:48} {cpu:7.2f} s CPU {wall:7.2f} s wall {megabytes:6.0f} MB", flush=True)
    return cpu, wall


def fresh(stage, source=STAGES):
    shutil.rmtree("runs", ignore_errors=True)
    Path("stages.py").write_text(source)
    Path("p.yaml").write_text(f"stages: {{a: {{uses: ./stages.py:{stage}}}}}")


def start():
    for _ in range(3):
        timed("--help", "--help")


def tasks():
    for address in ("none", "local"):
        costs = {}
        for count in (4, 1_004, 10_004):
            fresh(f"Empty, tasks: {count}")
            costs[count] = timed(f"{count:,} empty tasks, --address {address}", f"run p.yaml --address {address}")
        for count in (1_000, 10_000):
            cpu, wall = (1000 * (many - few) / count for many, few in zip(costs[count + 4], costs[4], strict=True))
            print(f"  a task among {count:,}: {cpu:.2f} ms CPU, {wall:.2f} ms wall")


def variants():
    for count in (100, 1_000):
        fresh(f"Empty, sweep: {{number: {{start: 1, stop: {count}}}}}")
        timed(f"{count:,} variants, --address none", "run p.yaml --address none")
        timed(f"{count:,} variants, cached", "run p.yaml")


def datasets():
    for samples in (10_000, 100_000):
        fresh(f"Noise, samples: {samples}")
        timed(f"{samples:,} profiles: run --address none", "run p.yaml --address none")
        timed(f"{samples:,} profiles: run, cached", "run p.yaml")
        for command, out in (
            ("validate", ""),
            ("inspect", ""),
            ("export", f"{samples}.npz"),
            ("export", f"{samples}.mat"),
        ):
            timed(f"{samples:,} profiles: {command} {Path(out).suffix}", f"{command} runs/latest/a {out}")


def simulation():
    """The full six-ship dataset. One bounce keeps the kernels short, and changes nothing outside them."""
    ships = ("general-cargo", "research", "crane", "ferry", "tanker", "container-feeder")
    fresh(
        f"Timed, targets: { ({name: {'builtin': name} for name in ships}) }, bounces: 1, edges: false, "
        "frequency: {center: 18 GHz, bandwidth: 150 MHz, points: 256}, "
        "theta: {start: 30, stop: 90, step: 5}, phi: {start: -60, stop: 60, step: 1}",
        TIMED_SIMULATION,
    )
    cpu, _ = timed("9,438 echoes", "run p.yaml")
    solving = sum(map(float, Path("solving").read_text().split()))
    print(f"  in the solver: {solving:.1f} s CPU; outside it: {cpu - solving:.1f} s CPU")


def demo():
    shutil.rmtree("runs", ignore_errors=True)
    subprocess.run([ORCHESTRATOR, "init"], check=True, stdout=subprocess.DEVNULL)
    timed("demo, compiling the kernels", "run pipeline.yaml", NUMBA_CACHE_DIR=str(Path("numba").absolute()))
    timed("demo, cached", "run pipeline.yaml")


if __name__ == "__main__":
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # Ray's processes end as orphans, and are counted here
    parts = {part.__name__: part for part in (start, tasks, variants, datasets, simulation, demo)}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for name in sys.argv[1:] or parts:
            parts[name]()
