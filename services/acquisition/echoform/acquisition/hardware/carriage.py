"""Moving along the rail, within its travel."""

from collections.abc import Callable

from echoform.contracts import InputError

from ..errors import RigError
from ..rig_file import Rail
from .board import Board
from .steppers import FourCoilStepper, StepDirectionStepper

MOST_SLIP = 0.0005  # m by which the carriage may be off its count of steps: a twenty-fifth of a wavelength
_SWITCH_TRAVEL = 0.005  # m that a home switch may stay pressed, beyond the backlash, as the carriage leaves it
_REVERSAL = 0.02  # s of rest before the motor turns back, which would otherwise be twice as abrupt as a start


class Carriage:
    """Steps are counted from home: the point where the switch opens, or the start mark.

    Position 0 lies `backlash` beyond home, so that it too can be approached forwards.
    """

    def __init__(self, board: Board, rail: Rail, checkpoint: Callable[[], None]) -> None:
        """`checkpoint` is called before each step, and raises to stop the move."""
        self._board, self._rail, self._checkpoint = board, rail, checkpoint
        self._stepper = (
            StepDirectionStepper(board, rail.driver) if rail.driver else FourCoilStepper(board, rail.coils or ())
        )
        self._steps_per_metre = rail.steps_per_mm * 1000
        self._interval = 1 / (rail.speed_mm_per_s * rail.steps_per_mm)
        self._backlash = self._steps_in(rail.backlash)
        self._count = 0
        self._holding = self._forwards = False
        self.located = False
        """Whether the count of steps tells where the carriage is."""
        self.at_rest = self._stepper.at_rest

    @property
    def pressed(self) -> bool:
        home = self._rail.home
        return home is not None and self._board.get(home.pin) == home.level(True)

    def move_to(self, position: float) -> None:
        """Go to this many metres, and wait for vibration to die."""
        if not 0 <= position <= self._rail.reach + 1e-9:
            raise InputError(f"{position:g} m is off the rail, which reaches from 0 to {self._rail.reach:g} m")
        if not self.located:
            raise RigError("the carriage must find its home before it moves")
        # Rounding the position, not the distance, keeps errors from adding up.
        target = self._backlash + self._steps_in(position)
        if target == self._count:
            return
        if target < self._count:
            self._run_to(target - self._backlash)
        self._run_to(target)
        self._board.wait(self._rail.settle)

    def quicker_backwards(self, first: float, last: float, stops: int) -> bool:
        """Whether these stops are best made on the way home, though each must then be overshot by the backlash."""
        here = (self._count - self._backlash) / self._steps_per_metre
        return stops * self._rail.backlash < min(here, last) - first

    def assume_home(self) -> None:
        """The operator has put the carriage at the start mark."""
        self._count, self.located = 0, True

    def go_home(self) -> float:
        """Return home. With a switch, gives how many metres the count of steps was off by, if there was one."""
        if self._rail.home is None:
            self._run_to(0)
            return 0.0
        was_located, self.located = self.located, False
        margin = self._steps_in(_SWITCH_TRAVEL) + self._backlash
        where = f"the home switch on pin {self._rail.home.pin}"
        if not self._seek(True, margin + (self._count if was_located else self._steps_in(self._rail.travel))):
            raise RigError(f"{where} was never pressed. Check its wiring, the motor's power, and rail.reverse")
        if not self._seek(False, margin):
            raise RigError(f"{where} stays pressed. Check its wiring and 'active', the motor's power, and rail.reverse")
        error = self._count / self._steps_per_metre if was_located else 0.0
        self.assume_home()
        return error

    def release(self) -> None:
        self._holding = False
        self._board.set_together(self.at_rest)

    def _seek(self, pressed: bool, most_steps: int) -> bool:
        for _ in range(most_steps):
            if self.pressed == pressed:
                break
            self._step(forwards=not pressed)
        return self.pressed == pressed

    def _run_to(self, target: int) -> None:
        while self._count != target:
            self._step(forwards=target > self._count)
            if self._count > self._backlash + self._steps_in(_SWITCH_TRAVEL) and self.pressed:
                self.located = False
                raise RigError("the home switch is pressed far from home: the motor has lost steps, or is stalled")

    def _step(self, forwards: bool) -> None:
        self._checkpoint()
        if not self._holding:
            self._holding = True
            self._stepper.hold()
        elif forwards != self._forwards:
            self._board.wait(_REVERSAL)
        self._forwards = forwards
        self._stepper.step(forwards != self._rail.reverse)
        self._count += 1 if forwards else -1
        self._board.wait(self._interval)

    def _steps_in(self, metres: float) -> int:
        return round(metres * self._steps_per_metre)
