"""The motor, the carriage and the home switch, as the GPIO pins see them."""

from collections.abc import Mapping

from ..errors import Violation
from ..rig_file import Emulator, Rail

# The energised coils, IN1 first, at each of the rotor's eight half steps.
_PHASES = {0b1000: 0, 0b1100: 1, 0b0100: 2, 0b0110: 3, 0b0010: 4, 0b0011: 5, 0b0001: 6, 0b1001: 7}
_HALF_STEP_TIME = 1 / 600  # s: the 28BYJ-48's fastest start
_PULSE, _DIRECTION_SETUP, _WAKE = 1.9e-6, 650e-9, 1.7e-3  # s: the DRV8825's
_END_STOP = 0.003  # m between each end of the travel and hard metal
_SLIP_EVERY = 20  # steps


class EmulatedRail:
    def __init__(self, rail: Rail, world: Emulator) -> None:
        self._rail, self._slack = rail, world.slack
        self._step_length = 1e-3 / rail.steps_per_mm * (-1 if rail.reverse else 1)
        self._phase: int | None = None
        self._steps = 0
        self._last_step = self._last_edge = self._direction_set = self._enabled_at = -1.0
        self.energised = False
        self.slipping = False
        """A fault: some forward steps are lost."""
        self.blind = False
        """A fault: the home switch never closes, so the motor stalls against the end stop."""
        self.put_at(min(world.carriage, rail.travel))

    def put_at(self, position: float) -> None:
        self.position = self._drive = position
        """Metres from home. The carriage lags the drive by the slack when it runs backwards."""

    @property
    def at_switch(self) -> bool:
        return self.position < -1e-9 and not self.blind

    def pins_changed(self, changed: Mapping[int, bool], levels: Mapping[int, bool], now: float) -> None:
        if self._rail.coils:
            first, second, third, fourth = self._rail.coils
            self._energise(levels[first] << 3 | levels[second] << 2 | levels[third] << 1 | levels[fourth], now)
        elif driver := self._rail.driver:
            if driver.enable.pin in changed:
                self.energised, self._enabled_at = levels[driver.enable.pin] == driver.enable.level(True), now
            if driver.direction in changed:
                self._direction_set = now
            if driver.step in changed:
                self._pulse(levels[driver.step], levels[driver.direction], now)

    def _energise(self, coils: int, now: float) -> None:
        self.energised = coils != 0
        if not coils:
            return
        if coils not in _PHASES:
            raise Violation(f"opposite motor coils are on together: {coils:04b}")
        # The rotor's first phase is taken to be the one that is first energised.
        jump = 0 if self._phase is None else (_PHASES[coils] - self._phase + 4) % 8 - 4
        self._phase = _PHASES[coils]
        if abs(jump) > 2:
            raise Violation(f"the motor's coils jumped {abs(jump)} half steps")
        if jump:
            if now - self._last_step < abs(jump) * _HALF_STEP_TIME:
                raise Violation("the motor was stepped faster than it can start")
            self._last_step = now
            self._advance(jump)

    def _pulse(self, rising: bool, forwards: bool, now: float) -> None:
        if now - self._last_edge < _PULSE and self.energised:
            raise Violation("a STEP pulse, or the gap before it, was shorter than 1.9 us")
        self._last_edge = now
        if not rising:
            return
        if not self.energised or now - self._enabled_at < _WAKE:
            raise Violation("STEP rose while the motor driver was off, or still waking")
        if now - self._direction_set < _DIRECTION_SETUP:
            raise Violation("STEP rose within 650 ns of a change of DIR")
        self._advance(1 if forwards else -1)

    def _advance(self, steps: int) -> None:
        self._steps += 1
        distance = steps * self._step_length
        if self.slipping and distance > 0 and self._steps % _SLIP_EVERY == 0:
            return
        if self.blind and self._drive + distance < -_END_STOP:
            return
        self._drive += distance
        self.position = min(max(self.position, self._drive), self._drive + self._slack)
        if not -_END_STOP <= self.position <= self._rail.travel + _END_STOP:
            raise Violation(f"the carriage hit the end of the rail at {self.position:.4f} m")
