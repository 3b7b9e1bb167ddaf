"""A Raspberry Pi 4 or 5, through the kernel's spidev and GPIO character devices."""

import errno
import os
import time
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from echoform.contracts.plugins import install_hint

from ..errors import Busy, RigError
from .board import Board

# Chip numbers differ between models and kernels; labels do not.
HEADER_LABELS = ("pinctrl-bcm2711", "pinctrl-rp1")
DEVICES = Path("/dev")
_SLEEP_OVERSHOOT = 300e-6  # s; the end of each wait is spun instead
_NO_HARDWARE = "To work without hardware, use --rig emulated."


class PiBoard(Board):
    def __init__(self) -> None:
        try:
            import gpiod
            import spidev
        except ImportError as error:
            raise RigError(f"cannot drive hardware: {error}. {install_hint('pi')} {_NO_HARDWARE}") from None
        self._gpiod = gpiod
        self._values = (gpiod.line.Value.INACTIVE, gpiod.line.Value.ACTIVE)
        self._spi = spidev.SpiDev()
        self._lines: Any = None

    def claim(self, outputs: Mapping[int, bool], inputs: Collection[int]) -> None:
        settings, line = self._gpiod.LineSettings, self._gpiod.line
        config = dict.fromkeys(inputs, settings(direction=line.Direction.INPUT, bias=line.Bias.PULL_UP))
        for pin, level in outputs.items():
            config[pin] = settings(direction=line.Direction.OUTPUT, output_value=self._values[level])
        with self._open_header() as chip:
            try:
                # The kernel gives a pin to one holder at a time, and so the rig to one process.
                self._lines = chip.request_lines(config, consumer=f"acquisition process {os.getpid()}")
            except OSError as error:
                if error.errno != errno.EBUSY:
                    raise RigError(f"cannot claim the GPIO pins: {error.strerror}") from None
                held = [info for info in map(chip.get_line_info, config) if info.used]
                holder = f"pin {held[0].offset} is held by '{held[0].consumer}'" if held else "its pins were held"
                raise Busy(f"the rig is in use: {holder}") from None

    def _open_header(self) -> Any:
        for path in sorted(DEVICES.glob("gpiochip*")):
            try:
                chip = self._gpiod.Chip(str(path))
            except PermissionError:
                raise RigError(f"no permission to open {path}. Add this user to the group 'gpio'") from None
            if chip.get_info().label in HEADER_LABELS:
                return chip
            chip.close()
        raise RigError(f"found no GPIO header of a Raspberry Pi 4 or 5. {_NO_HARDWARE}")

    def open_spi(self, device: str, mode: int, clock: float) -> None:
        bus, _, select = device.removeprefix("/dev/spidev").partition(".")
        try:
            self._spi.open(int(bus), int(select))  # the spidev that Raspberry Pi OS ships cannot open a path
        except FileNotFoundError:
            raise RigError(f"{device} is missing. Put dtparam=spi=on in /boot/firmware/config.txt and reboot") from None
        except PermissionError:
            raise RigError(f"no permission to open {device}. Add this user to the group 'spi'") from None
        self._spi.mode = mode
        self._spi.max_speed_hz = int(clock)

    def transfer(self, sent: bytes) -> bytes:
        return bytes(self._spi.xfer2(list(sent)))

    def set(self, pin: int, level: bool) -> None:
        self._lines.set_value(pin, self._values[level])

    def set_together(self, levels: Mapping[int, bool]) -> None:
        self._lines.set_values({pin: self._values[level] for pin, level in levels.items()})

    def get(self, pin: int) -> bool:
        return bool(self._lines.get_value(pin) == self._values[True])

    def wait_for_low(self, pin: int, timeout: float) -> bool:
        deadline = self.now() + timeout
        while True:
            overdue = self.now() > deadline  # before the look, so that being pre-empted is never taken for a timeout
            if not self.get(pin):
                return True
            if overdue:
                return False

    def now(self) -> float:
        return time.perf_counter()

    def wait(self, seconds: float) -> None:
        deadline = self.now() + seconds
        if seconds > _SLEEP_OVERSHOOT:
            time.sleep(seconds - _SLEEP_OVERSHOOT)
        while self.now() < deadline:
            pass

    def close(self) -> None:
        self._spi.close()
        if self._lines is not None:
            self._lines.release()
            self._lines = None
