"""What a call or a command costs. Every benchmark takes its times from here."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ORCHESTRATOR = Path(sys.executable).with_name("orchestrator")
# A child's peak memory starts from its parent's, so a small process stands between the benchmark and the command.
MEASURING = """import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:])
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
sys.exit(status)"""


class Cost(NamedTuple):
    """Of a command, start-up included. Ray's workers count only in the wall time."""

    wall_seconds: float
    cpu_seconds: float
    peak_mebibytes: float
    printed: str


def timed(function, *arguments, clock=time.process_time, **options):
    """Its result, and its CPU seconds; or with `clock=time.perf_counter`, its wall time."""
    start = clock()
    result = function(*arguments, **options)
    return result, clock() - start


def measure_command(*command, folder=None, **variables):
    """The memory figures need Linux."""
    line = [sys.executable, "-c", MEASURING, *command]
    done = subprocess.run(line, cwd=folder, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    *printed, used = done.stdout.splitlines()
    return Cost(*map(float, used.split()), "\n".join(printed))


def measure_run(stages, store):
    """`orchestrator run` on these stages, in one process and in the current folder."""
    Path("pipeline.yaml").write_text(json.dumps({"stages": stages}))
    return measure_command(ORCHESTRATOR, "run", "pipeline.yaml", "--address", "none", "--store", store)
