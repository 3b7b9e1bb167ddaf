"""A rig in use: its drivers, its operator, and the promise that it is parked afterwards."""

import contextlib
import threading
from collections.abc import Callable
from typing import Self

from .errors import Cancelled, RigError
from .hardware.ads1256 import SPI_MODE
from .hardware.board import Board, Hands
from .hardware.carriage import Carriage
from .hardware.radar import Radar
from .rig_file import RigFile

Ask = Callable[[str], None]
"""Shows the operator a request, and returns once it has been carried out."""


def _nobody(request: str) -> None:
    raise RigError(f"this rig needs an operator for this step: {request}")


class Rig:
    """Use it in a `with` block. Only one process can be inside one."""

    def __init__(self, settings: RigFile, ask: Ask = _nobody, board: Board | None = None) -> None:
        self.settings, self.ask = settings, ask
        self.board = board or _board_for(settings)
        self.hands: Hands = getattr(self.board, "hands", Hands())
        self.stop = threading.Event()
        """Set it, from any thread or a signal handler, to end the current move or sweep with `Cancelled`."""
        self.radar = Radar(self.board, settings, self.checkpoint)
        self.carriage = Carriage(self.board, settings.rail, self.checkpoint)
        self.turned_to: str | None = None
        self._exits = contextlib.ExitStack()

    def __enter__(self) -> Self:
        converter, home = self.settings.converter, self.settings.rail.home
        idle_high = (converter.adc_select, converter.dac_select, converter.reset, converter.power_down)
        outputs = dict.fromkeys(idle_high, True) | self.radar.at_rest | self.carriage.at_rest
        # A home switch goes to ground, whether it opens or closes when pressed.
        inputs = [converter.drdy, home.pin] if home else [converter.drdy]
        with contextlib.ExitStack() as exits:
            exits.callback(self.board.close)
            self.board.claim(outputs, inputs)
            self.board.open_spi(converter.spi, SPI_MODE, converter.spi_clock)
            exits.callback(self.park)
            self.park()
            self._exits = exits.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def checkpoint(self) -> None:
        if self.stop.is_set():
            raise Cancelled("cancelled")

    def park(self) -> None:
        """Stop transmitting and release the motor. Each part is tried even if another fails."""
        with contextlib.ExitStack() as steps:
            steps.callback(self.radar.park)
            steps.callback(self.carriage.release)
            self.radar.switch_off()

    def forget(self) -> None:
        """Trust nothing about where the carriage stands or how the module is turned."""
        self.carriage.located, self.turned_to = False, None

    def find_home(self) -> None:
        """Establish where the carriage is: by the home switch, or else by asking."""
        if self.settings.rail.home:
            self.carriage.go_home()
        elif not self.carriage.located:
            self.request("Put the carriage at the start mark.")
            self.hands.push_carriage_home()
            self.carriage.assume_home()

    def polarize(self, pol: str) -> None:
        """Have a module that serves both polarizations turned to this one."""
        if len(self.settings.module_for(pol).pol) > 1 and self.turned_to != pol:
            self.request(f"Turn the module to {pol}, without moving the carriage.")
            self.hands.turn_module(pol)
            self.turned_to = pol

    def request(self, text: str) -> None:
        """Nothing transmits or heats up while someone's hands are on the rig."""
        self.park()
        self.ask(text)
        self.checkpoint()


def _board_for(settings: RigFile) -> Board:
    if settings.emulator is not None:
        from .emulator.board import EmulatedBoard

        return EmulatedBoard(settings)
    from .hardware.pi import PiBoard

    return PiBoard()
