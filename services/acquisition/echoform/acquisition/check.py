"""Diagnosing a rig's wiring, one part at a time."""

from collections.abc import Callable
from functools import partial

import numpy as np

from echoform.contracts import InputError

from .errors import Cancelled, RigError
from .hardware.carriage import MOST_SLIP
from .rig import Rig
from .rig_file import Module, span

_TRIAL_MOVE = 0.05  # m
_OFFSET_TOLERANCE = 0.5  # V
_LEAST_SIGNAL_TO_NOISE = 3.0  # in amplitude; leakage alone gives far more


def check_rig(rig: Rig) -> bool:
    """Print a line on each part, and say whether all are sound. Nothing transmits unless the converter is."""
    sound = [_passes("converter", partial(_converter, rig))]
    for module in rig.settings.modules if all(sound) else ():
        sound.append(_passes(module.name.removeprefix("the "), partial(_module, rig, module)))
    rig.park()
    return _passes("rail", partial(_rail, rig)) and all(sound)


def _passes(part: str, test: Callable[[], str]) -> bool:
    try:
        print(f"ok      {part}: {test()}.", flush=True)
    except Cancelled:
        raise
    except (RigError, InputError) as error:
        print(f"PROBLEM {part}: {error}.", flush=True)
        return False
    return True


def _converter(rig: Rig) -> str:
    rig.radar.start()
    if all(module.monitor is not None for module in rig.settings.modules):
        return "the ADC answers and calibrates, and each tuning voltage reads back as it was set"
    return "the ADC answers and calibrates. The DAC cannot be read back: wire a 'monitor', or measure its output"


def _module(rig: Rig, module: Module) -> str:
    radar, pol = rig.radar, module.pol[0]
    first = radar.sweep(pol)
    began = rig.board.now()
    second = radar.sweep(pol)
    seconds = rig.board.now() - began
    if clipped := first.clipped + second.clipped:
        raise RigError(f"{clipped} samples were clipped. Move strong reflectors away, or lower the IF gain")
    levels = []
    for channel, part in zip(module.channels, (np.real, np.imag), strict=False):
        mean, noise = part(first.signal + second.signal) / 2, np.std(part(first.signal - second.signal)) / 2**0.5
        level = module.offset + module.gain * mean.mean()
        if abs(level - module.offset) > _OFFSET_TOLERANCE:
            raise RigError(
                f"ADC input {channel} rests at {level:.2f} V, not near the 'offset' of {module.offset:g} V. Check the "
                "IF wire and that the board's demo jumpers are off; if they are right, correct 'offset'"
            )
        if mean.std() < _LEAST_SIGNAL_TO_NOISE * noise:
            raise RigError(f"ADC input {channel} has little signal above its noise. Check the IF wire and the supply")
        levels.append(f"input {channel} rests at {level:.2f} V with {mean.std() * 1e3:.1f} mV of signal")
        levels[-1] += f" and {noise * 1e3:.3f} mV of noise"
    return (
        f"{'; '.join(levels)}. {span(rig.settings.sweep.frequencies())} takes {seconds * 1e3:.0f} ms, "
        f"with {second.retakes} late reads"
    )


def _rail(rig: Rig) -> str:
    distance = min(_TRIAL_MOVE, rig.settings.rail.reach)
    rig.find_home()
    rig.carriage.move_to(distance)
    slip = abs(rig.carriage.go_home())
    if rig.settings.rail.home is None:
        moved = (distance + rig.settings.rail.backlash) * 1000
        return (
            f"with no home switch only you can tell: the carriage should have gone {moved:g} mm along the rail and back"
        )
    if slip > MOST_SLIP:
        raise RigError(f"the carriage came home {slip * 1000:.1f} mm off. Lower the speed, or tighten the belt")
    return f"the carriage found its switch, went {distance * 1000:g} mm and came home within {slip * 1000:.2f} mm"
