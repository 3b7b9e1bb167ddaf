"""Parking the rig however its process ends."""

import contextlib
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP)


@contextlib.contextmanager
def on_stop_signals(stop: Callable[[], None]) -> Iterator[None]:
    """Turn the signals that would end or suspend the process into a request, so that none can cut parking short."""
    # A signal that is being ignored, as under nohup, is not one that would end it.
    wanted = [number for number in STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, lambda *_: stop()) for number in wanted}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def parked_if_killed(rig_file: Path) -> Iterator[None]:
    """Pins and the DAC keep their levels after `kill -9`. So a shell waits on a pipe, and parks if it breaks."""
    park = [sys.executable, "-m", "echoform.acquisition", "park", "--rig", str(rig_file.absolute())]
    watch = ["/bin/sh", "-c", 'read _ || exec "$@"', "sh", *park]
    with subprocess.Popen(watch, stdin=subprocess.PIPE, start_new_session=True) as watcher:
        try:
            yield
        finally:
            watcher.communicate(b"\n")
