"""What every command starts from: the rig file, any models, and a rig that is parked however the process ends."""

import contextlib
import os
import select
import signal
import subprocess
import sys
import termios
from collections.abc import Callable, Iterator
from pathlib import Path

from echoform.contracts import InputError

from .classify import OnnxModel, Recogniser
from .durable import sole_use
from .errors import Cancelled
from .presets import EMULATED, load_rig
from .rig import Rig

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP)


class Bench:
    def __init__(
        self,
        rig_name: str,
        replay: Path | None = None,
        full: Path | None = None,
        coarse: Path | None = None,
        sure_at: float | None = None,
    ) -> None:
        """Read and check everything, before any hardware is touched."""
        self._rig_name, self.settings = rig_name, load_rig(rig_name, replay)
        if (coarse and not full) or (sure_at is not None and not coarse):
            raise InputError("--coarse-model needs --model, and --sure-at needs both")
        self.recogniser = Recogniser(OnnxModel(full), OnnxModel(coarse, sure_at) if coarse else None) if full else None
        for model in self.recogniser.models if self.recogniser else ():
            model.check_rig(self.settings)

    @contextlib.contextmanager
    def owning(self) -> Iterator[Rig]:
        """The rig, for this process alone. Its requests go to the terminal."""
        rig = Rig(self.settings)
        rig.ask = lambda request: _ask(rig, request)
        with contextlib.ExitStack() as held:
            held.enter_context(on_stop_signals(rig.stop.set))
            if self.settings.emulator is None:
                held.enter_context(_parked_if_killed(Path(self._rig_name)))
            elif self._rig_name != EMULATED:  # it has no pins for the kernel to guard
                held.enter_context(sole_use(Path(self._rig_name), "the rig"))
            yield held.enter_context(rig)


@contextlib.contextmanager
def on_stop_signals(stop: Callable[[], None]) -> Iterator[None]:
    """Turn the signals that would end or suspend the process into a request, so that none can cut parking short."""
    # A signal that is being ignored, as under nohup, is not one that would end it.
    wanted = [number for number in _STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, lambda *_: stop()) for number in wanted}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def _parked_if_killed(rig_file: Path) -> Iterator[None]:
    """Pins and the DAC keep their levels after `kill -9`. So a shell waits on a pipe, and parks if it breaks."""
    park = [sys.executable, "-m", "echoform.acquisition", "park", "--rig", str(rig_file.absolute())]
    watch = ["/bin/sh", "-c", 'read _ || exec "$@"', "sh", *park]
    with subprocess.Popen(watch, stdin=subprocess.PIPE, start_new_session=True) as watcher:
        try:
            yield
        finally:
            watcher.communicate(b"\n")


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
