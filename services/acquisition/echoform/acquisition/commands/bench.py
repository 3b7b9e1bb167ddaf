"""What every command starts from: the rig file, any models, and the person at the terminal."""

import contextlib
import os
import select
import sys
import termios
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from echoform.contracts import InputError

from ..classify import OnnxModel, Recogniser
from ..durable import sole_use
from ..errors import Cancelled
from ..guard import on_stop_signals, parked_if_killed
from ..presets import EMULATED, load_rig
from ..rig import Rig
from ..rig_file import RigFile


@dataclass(frozen=True)
class Bench:
    rig_name: str
    settings: RigFile
    recogniser: Recogniser | None

    @contextlib.contextmanager
    def owning(self) -> Iterator[Rig]:
        """The rig, for this process alone. It is parked afterwards, however the process ends."""
        rig = Rig(self.settings)
        rig.ask = lambda request: _ask(rig, request)
        with contextlib.ExitStack() as held:
            held.enter_context(on_stop_signals(rig.stop.set))
            if self.settings.emulator is None:
                held.enter_context(parked_if_killed(Path(self.rig_name)))
            elif self.rig_name != EMULATED:  # it has no pins for the kernel to guard
                held.enter_context(sole_use(Path(self.rig_name), "the rig"))
            yield held.enter_context(rig)


def prepare(
    rig_name: str,
    replay: Path | None = None,
    full: Path | None = None,
    coarse: Path | None = None,
    sure_at: float | None = None,
) -> Bench:
    """Read and check everything, before any hardware is touched."""
    settings = load_rig(rig_name, replay)
    if (coarse and not full) or (sure_at is not None and not coarse):
        raise InputError("--coarse-model needs --model, and --sure-at needs both")
    recogniser = Recogniser(OnnxModel(full), OnnxModel(coarse, sure_at) if coarse else None) if full else None
    for model in recogniser.models if recogniser else ():
        model.check_rig(settings)
    return Bench(rig_name, settings, recogniser)


def _ask(rig: Rig, request: str) -> None:
    if rig.settings.emulator is not None:
        print(f"{request} (The emulator has done so.)", file=sys.stderr)
        return
    print(f"{request} Then press Enter.", file=sys.stderr, flush=True)
    if sys.stdin.isatty():
        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # a key pressed earlier is no answer
    typed = b""
    while typed != b"\n":
        rig.checkpoint()
        if select.select([sys.stdin], [], [], 0.1)[0] and not (typed := os.read(sys.stdin.fileno(), 1)):
            raise Cancelled("nobody answered: standard input is closed")
