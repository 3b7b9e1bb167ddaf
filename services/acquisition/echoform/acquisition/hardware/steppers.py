"""The two kinds of stepper motor drive. `at_rest` is the level of each pin while the motor is released."""

from ..rig_file import StepDirection
from .board import Board

_HALF_STEPS = ("1000", "1100", "0100", "0110", "0010", "0011", "0001", "1001")
# The slower of the A4988 and the DRV8825, in seconds.
_PULSE, _DIRECTION_SETUP, _WAKE = 2e-6, 1e-6, 2e-3
_ROTOR_PULL_IN = 0.01  # s


class FourCoilStepper:
    """A unipolar motor behind a ULN2003, in half steps. It keeps its phase while released."""

    def __init__(self, board: Board, pins: tuple[int, ...]) -> None:
        self._board = board
        self._phases = [{pin: bit == "1" for pin, bit in zip(pins, bits, strict=True)} for bits in _HALF_STEPS]
        self._phase = 0
        self.at_rest = dict.fromkeys(pins, False)

    def hold(self) -> None:
        self._board.set_together(self._phases[self._phase])
        self._board.wait(_ROTOR_PULL_IN)

    def step(self, forwards: bool) -> None:
        self._phase = (self._phase + (1 if forwards else -1)) % len(self._phases)
        self._board.set_together(self._phases[self._phase])


class StepDirectionStepper:
    def __init__(self, board: Board, driver: StepDirection) -> None:
        self._board, self._driver = board, driver
        self._forwards: bool | None = None
        self.at_rest = {driver.enable.pin: driver.enable.level(False), driver.step: False, driver.direction: False}

    def hold(self) -> None:
        self._forwards = None
        self._board.set(self._driver.enable.pin, self._driver.enable.level(True))
        self._board.wait(_WAKE)

    def step(self, forwards: bool) -> None:
        if forwards != self._forwards:
            self._forwards = forwards
            self._board.set(self._driver.direction, forwards)
            self._board.wait(_DIRECTION_SETUP)
        self._board.set(self._driver.step, True)
        self._board.wait(_PULSE)
        self._board.set(self._driver.step, False)
