"""Any fault at any moment, with cancels and restarts: a scan is equal to a sound one, or it is not in use.

`ECHOFORM_FAULT_SEEDS=40` runs more stories than the suite has time for.
"""

import contextlib
import os
import random
from pathlib import Path
from typing import get_args

import numpy as np
import pytest

from echoform.acquisition.errors import Cancelled, RigError
from echoform.acquisition.hardware.carriage import MOST_SLIP
from echoform.acquisition.order import Order, ScanName
from echoform.acquisition.rig_file import Fault
from echoform.acquisition.scanning import Scan
from tests.acquisition.rig.rigs import HH, POSITIONS, STEP, TOLERANCE, TURNED, VV, bench, expected, in_sweep, is_parked

SEEDS = int(os.environ.get("ECHOFORM_FAULT_SEEDS", 3))
RIGS = [
    ({}, 1),
    ({"modules": [HH | {"q": 1}, VV | {"q": 3}]}, 4),
    ({"rail": {"home": None}}, 1),
    ({"modules": [TURNED], "rail": {"home": None}}, 2),
    ({"modules": [TURNED]}, 2),
]  # each with its sweeps at a position
NAME = ScanName("bottle")


class Killed(BaseException):
    """The process ends, and writes nothing more."""


def interrupt(rig, scan, at_wait, kill):
    """The drivers wait between any two things that they do."""
    waits, wait = iter(range(10**9)), rig.board.wait

    def counted(seconds):
        if next(waits) == at_wait:
            if kill:
                scan.journal.amend = lambda **_: None
                raise Killed
            rig.stop.set()
        wait(seconds)

    rig.board.wait = counted


def story(folder, fault, seed):
    """Up to three troubled starts, and then one on a mended rig. Gives the scan, and whether it is in use."""
    chance = random.Random(f"{fault} {seed}")
    changes, sweeps = chance.choice(RIGS)
    troubled = chance.randint(1, 3)
    for start in range(troubled + 1):
        world = {"carriage": chance.uniform(0, 0.1)}
        if start == 0 or (start < troubled and chance.random() < 0.5):
            world |= {"fault": fault, "fault_after": chance.randrange(in_sweep(sweeps * POSITIONS + 1, 0))}
        with bench(folder, emulator=world, **changes) as (rig, campaign):
            scan = Scan.resume(rig, campaign, NAME) if start else Scan.begin(rig, campaign, NAME, Order())
            if start < troubled and chance.random() < 0.6:
                interrupt(rig, scan, chance.randrange(1500 + 1100 * sweeps), kill=chance.random() < 0.5)
            with contextlib.suppress(*((RigError, Killed) if "fault" in world else (Cancelled, Killed))):
                scan.run()
        assert is_parked(rig)
        if campaign.finished():
            return campaign.open(NAME).read(), campaign.sheet().rows[NAME].use
    raise AssertionError("the mended rig did not finish the scan")


def is_sound(scan):
    """Whether every sweep is the closed form's, within the noise, for a carriage within `MOST_SLIP` of its place."""
    for pol, signal in zip(scan["pol"], scan["signal"][0], strict=True):
        for position, sweep in enumerate(signal.T):
            truth = expected(pol, position * STEP + np.linspace(-MOST_SLIP, MOST_SLIP, 201))
            if np.abs(sweep[:, None] - (truth if np.iscomplexobj(sweep) else truth.real)).max(axis=0).min() > TOLERANCE:
                return False
    return True


@pytest.mark.parametrize("fault", [None, *get_args(Fault)])
def test_a_scan_is_sound_or_not_in_use(fault):
    for seed in range(SEEDS * (5 if fault == "slipping" else 1)):
        scan, in_use = story(Path(str(seed)), fault, seed)
        assert is_sound(scan) or not in_use, f"seed {seed}"
        # Every other fault stops the scan before it spoils a sweep, so nothing may be lost to it.
        assert in_use or fault == "slipping", f"seed {seed}"
