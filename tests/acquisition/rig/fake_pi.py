"""Stand-ins for gpiod and spidev that lead to the emulator in real time, so that the Pi's own board code runs."""

import enum
import errno
import json
import sys
import time
from pathlib import Path
from types import SimpleNamespace

from echoform.acquisition.emulator.board import EmulatedBoard
from echoform.acquisition.hardware import pi

line = SimpleNamespace(
    Value=enum.Enum("Value", "INACTIVE ACTIVE"),
    Direction=enum.Enum("Direction", "INPUT OUTPUT"),
    Bias=enum.Enum("Bias", "PULL_UP PULL_DOWN"),
)
LABELS = {"gpiochip0": "gpio-brcmstb@107d508500", "gpiochip4": "pinctrl-rp1"}  # a Pi 5 with an early kernel


class FakePi:
    """It is the chip, the line request and the SPI device at once. `levels.json` shows the pins to other processes."""

    def __init__(self, settings, folder):
        self.board, self.folder, self.holder = EmulatedBoard(settings), folder, None
        self.levels, self.began = {}, time.perf_counter()

    def install(self, set_item=dict.__setitem__):
        for name in LABELS:
            (self.folder / name).touch()
        set_item(vars(pi), "DEVICES", self.folder)
        set_item(sys.modules, "gpiod", SimpleNamespace(Chip=self._chip, LineSettings=SimpleNamespace, line=line))
        set_item(sys.modules, "spidev", SimpleNamespace(SpiDev=lambda: self))
        return self

    def _chip(self, path):
        self.chip = Path(path).name
        return self

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def close(self):
        pass

    def get_info(self):
        return SimpleNamespace(label=LABELS[self.chip])

    def get_line_info(self, pin):
        return SimpleNamespace(offset=pin, used=True, consumer=self.holder)

    def request_lines(self, config, consumer):
        assert self.chip == "gpiochip4"
        if self.holder:
            raise OSError(errno.EBUSY, "Device or resource busy")
        inputs = {pin: True for pin, asked in config.items() if asked.direction == line.Direction.INPUT}
        self.levels = {pin: config[pin].output_value == line.Value.ACTIVE for pin in config if pin not in inputs}
        self.board.claim(self.levels, inputs)
        self.holder = consumer
        return self

    def release(self):
        self.holder = None
        self.board.close()

    def open(self, bus, select):
        assert (bus, select) == (0, 0)

    def xfer2(self, sent):
        self.board.open_spi("", self.mode, self.max_speed_hz)
        return list(self._in_real_time(self.board.transfer, bytes(sent)))

    def get_value(self, pin):
        return line.Value.ACTIVE if self._in_real_time(self.board.get, pin) else line.Value.INACTIVE

    def set_value(self, pin, value):
        self._in_real_time(self.board.set, pin, value == line.Value.ACTIVE)
        self._show({pin: value})

    def set_values(self, values):
        self._in_real_time(self.board.set_together, {pin: value == line.Value.ACTIVE for pin, value in values.items()})
        self._show(values)

    def _show(self, values):
        self.levels |= {pin: value == line.Value.ACTIVE for pin, value in values.items()}
        if {19, 20} & set(values):
            (self.folder / "staged").write_text(json.dumps(self.levels))
            (self.folder / "staged").replace(self.folder / "levels.json")

    def _in_real_time(self, call, *arguments):
        self.board.wait(time.perf_counter() - self.began - self.board.now())
        result = call(*arguments)
        while time.perf_counter() - self.began < self.board.now():
            pass
        return result
