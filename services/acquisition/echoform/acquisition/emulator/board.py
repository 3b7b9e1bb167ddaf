"""The emulated Pi: routes SPI and GPIO calls to the chips, keeps the virtual clock, and injects faults."""

import functools
import random
import time
from collections.abc import Collection, Mapping

from ..errors import Busy, Violation
from ..hardware.board import Board
from ..rig_file import Emulator, Fault, RigFile
from .ads1256 import RDATA, EmulatedAds1256, T
from .bench import EmulatedBench
from .dac8532 import EmulatedDac8532
from .rail import EmulatedRail

PRE_EMPTION = 2e-3  # s
_SHORTEST_SLEEP = 5e-3  # s of real time, when paced


class EmulatedBoard(Board):
    def __init__(self, settings: RigFile) -> None:
        world = settings.emulator or Emulator()
        self._pins, self._home, self._world = settings.converter, settings.rail.home, world
        self._motor_pins = {pin for name, pin in settings.pins().items() if name.startswith("rail.")}
        self.dac = EmulatedDac8532(world.dac_reference or settings.converter.dac_reference)
        self.rail = EmulatedRail(settings.rail, world)
        self.hands = EmulatedBench(settings, world, self.dac, self.rail)
        noise = functools.partial(random.Random(0).gauss, 0.0, world.noise)
        self.adc = EmulatedAds1256(
            self.hands.mean_volts, noise, settings.converter.adc_reference, world.adc_stays_halted
        )
        self.fault: Fault | None = None
        """What is wrong at present."""
        self._coming_fault = world.fault
        self._levels: dict[int, bool] = {}
        self._inputs: set[int] = set()
        self._claimed = False
        self._time = 0.0
        self._call_time, self._pace, self._owed_sleep = world.call_time, world.pace, 0.0
        self._spi: tuple[int, float] | None = None
        self._reset_fell = 0.0
        self._start_fault_if_due()

    def claim(self, outputs: Mapping[int, bool], inputs: Collection[int]) -> None:
        if self._claimed:
            raise Busy("the rig is in use: its pins are held")
        self._claimed, self._levels, self._inputs = True, dict(outputs), set(inputs)
        self.hands.pins_changed(self._levels)

    def open_spi(self, device: str, mode: int, clock: float) -> None:
        self._spi = mode, 8 / clock

    def transfer(self, sent: bytes) -> bytes:
        pins, levels = self._pins, self._levels
        if self._spi is None or self._spi[0] != 1:
            raise Violation("both chips need SPI mode 1")
        byte_time = self._spi[1]
        start = self._time + self._call_time
        self._time = start + len(sent) * byte_time
        if not levels[pins.dac_select]:
            self.dac.receive(sent, self._time)
            for module in self.hands.modules:
                if module.on:
                    self.hands.check_tuning(module)
            return bytes(len(sent))
        if levels[pins.adc_select]:
            raise Violation("SPI traffic with no chip selected")
        if not (levels[pins.reset] and levels[pins.power_down]):
            raise Violation("SPI traffic while the ADC's RESET or PDWN is low")
        received = self.adc.exchange(sent, start, byte_time)
        if self.fault == "pre-empted read" and sent[-1] == RDATA:
            self._time += PRE_EMPTION
        return bytes(len(sent)) if self.fault == "dead adc" else received

    def set(self, pin: int, level: bool) -> None:
        pins, levels = self._pins, self._levels
        if pin != pins.adc_select and pin != pins.dac_select:
            self.set_together({pin: level})
            return
        self._time += self._call_time
        if self._output(pin) == level:
            return
        levels[pin] = level
        if not level:
            if not (levels[pins.adc_select] or levels[pins.dac_select]):
                raise Violation("the ADC and the DAC are selected at once")
        elif pin == pins.dac_select:
            self.dac.deselect()
        else:
            self.adc.deselect(self._time)
            if self._coming_fault:
                self._start_fault_if_due()

    def set_together(self, levels: Mapping[int, bool]) -> None:
        self._time += self._call_time
        changed = {pin: level for pin, level in levels.items() if self._output(pin) != level}
        self._levels.update(changed)
        if not self._motor_pins.isdisjoint(changed):
            self.rail.pins_changed(changed, self._levels, self._time)
            if self._motor_pins.issuperset(changed):
                return
        if changed.get(self._pins.reset) is False:
            self._reset_fell = self._time
        elif self._pins.reset in changed:
            if self._time - self._reset_fell < 4 * T - 1e-10:
                raise Violation("t16: the ADC's RESET pulse was shorter than 4 clock periods")
            self.adc.reset(self._time)
        self.hands.pins_changed(self._levels)

    def get(self, pin: int) -> bool:
        self._time += self._call_time
        if pin not in self._inputs:
            raise Violation(f"pin {pin} was not claimed as an input")
        if self._home and pin == self._home.pin:
            return self._home.level(self.rail.at_switch)
        falls = self._drdy_falls()
        return falls is None or falls > self._time

    def wait_for_low(self, pin: int, timeout: float) -> bool:
        if pin != self._pins.drdy:
            raise Violation(f"waiting for pin {pin}, which is not DRDY")
        falls = self._drdy_falls()
        delay = timeout if falls is None else min(timeout, max(0.0, falls - self._time))
        self.wait(delay + self._call_time)
        return delay < timeout

    def now(self) -> float:
        return self._time

    def wait(self, seconds: float) -> None:
        self._time += seconds
        if self._pace:
            self._owed_sleep += seconds * self._pace
            if self._owed_sleep > _SHORTEST_SLEEP:
                time.sleep(self._owed_sleep)
                self._owed_sleep = 0.0

    def close(self) -> None:
        self._claimed, self._spi = False, None

    def _output(self, pin: int) -> bool:
        if not self._claimed or pin not in self._levels:
            raise Violation(f"pin {pin} was not claimed as an output")
        return self._levels[pin]

    def _drdy_falls(self) -> float | None:
        if self.fault == "drdy low":
            return 0.0
        return None if self.fault == "drdy high" else self.adc.next_ready()

    def _start_fault_if_due(self) -> None:
        if self.adc.conversions < self._world.fault_after:
            return
        self.fault, self._coming_fault = self._coming_fault, None
        self.adc.frozen = self.fault == "frozen adc"
        self.hands.unpowered, self.hands.untuned = self.fault == "dead module", self.fault == "open tuning wire"
        self.rail.slipping, self.rail.blind = self.fault == "slipping", self.fault == "dead home switch"
        if self.fault == "brown-out":
            self.adc.reset(self._time - 1.0)
