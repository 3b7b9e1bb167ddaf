"""What `--rig` names: a rig file, or the built-in emulated rig."""

from pathlib import Path
from typing import Any

import numpy as np

from echoform.contracts import InputError
from echoform.contracts.yaml_file import read_model, validated

from .emulator.scene import open_scans
from .rig_file import RigFile

EMULATED = "emulated"
_TUNING_VOLTS = (0.7, 2.5)
_LARGEST_SWING = 2.4  # V about the IF's resting level, short of clipping


def load_rig(rig: str, replay: Path | None = None) -> RigFile:
    if rig == EMULATED:
        return emulated_rig(replay)
    if replay is not None:
        raise InputError("--replay goes with --rig emulated. In a rig file, write `emulator: {replay: PATH}`")
    return read_model(Path(rig), RigFile)


def emulated_rig(replay: Path | None = None) -> RigFile:
    """The sweep and positions of Turčinović et al. (2024), or a rig made to fit the replayed scans.

    It radiates nothing, so it may leave the ISM band.
    """
    frequency, position = np.linspace(23.35e9, 24.65e9, 1024), np.arange(60) * 0.01
    pols, is_complex, range_offset, gain = ["HH", "VV"], False, 0.0, 1.0
    world: dict[str, Any] = {}
    if replay is not None:
        scans = open_scans(replay)
        first = scans.read(slice(0, 1))
        frequency, position = first["frequency"], first["position"] - first["position"][0]
        pols = [pol for pol in pols if pol in first["pol"]] or ["HH"]
        is_complex, range_offset = np.iscomplexobj(first["signal"]), scans.attributes["range_offset"]
        peak = max(float(np.abs(scans.read(rows, ["signal"])["signal"]).max()) for rows in scans.blocks(2**22))
        world, gain = {"replay": replay}, _LARGEST_SWING / (peak or 1.0)
    tuning = list(zip(_TUNING_VOLTS, frequency[[0, -1]].tolist(), strict=True))
    modules = [
        {"pol": pol, "dac": "AB"[n], "i": 2 * n, "q": 2 * n + 1 if is_complex else None, "monitor": 6 + n}
        | {"enable": {"pin": 20 + n, "active": "high"}, "limits": _TUNING_VOLTS, "tuning": tuning, "gain": gain}
        for n, pol in enumerate(pols)
    ]
    rail = {"travel": max(1.0, position[-1] + 0.01), "steps_per_mm": 80, "speed_mm_per_s": 25}
    rail |= {"driver": {"step": 6, "direction": 13, "enable": {"pin": 19, "active": "low"}}}
    sweep = {"center": (frequency[0] + frequency[-1]) / 2, "bandwidth": np.ptp(frequency), "points": len(frequency)}
    step = round(position[-1] / (len(position) - 1), 9) if len(position) > 1 else 0.01
    sections = {
        "converter": {"dac_reference": 5.0},
        "modules": modules,
        "rail": rail | {"home": {"pin": 16, "active": "high"}},
        "sweep": sweep | {"allow_out_of_band": True, "range_offset": range_offset},
        "scan": {"positions": len(position), "step": step},
        "emulator": world,
    }
    return validated(RigFile, sections, f"cannot replay {replay}: ")
