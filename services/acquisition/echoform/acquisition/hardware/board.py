"""The few calls that drivers make: SPI, GPIO and a clock."""

from collections.abc import Collection, Mapping, Sequence
from typing import Protocol


class Board(Protocol):
    """Pins are BCM numbers, levels are true when high, and times are in seconds."""

    def claim(self, outputs: Mapping[int, bool], inputs: Collection[int]) -> None:
        """Take sole use of these pins. Outputs start at their level, and inputs are pulled up."""

    def open_spi(self, device: str, mode: int, clock: float) -> None: ...

    def transfer(self, sent: bytes) -> bytes:
        """Clock these bytes out with no gaps, and return what came in meanwhile."""

    def set(self, pin: int, level: bool) -> None: ...

    def set_together(self, levels: Mapping[int, bool]) -> None: ...

    def get(self, pin: int) -> bool: ...

    def wait_for_low(self, pin: int, timeout: float) -> bool:
        """Whether the pin was seen low in time."""

    def now(self) -> float: ...

    def wait(self, seconds: float) -> None:
        """At least this long."""

    def close(self) -> None: ...


class Hands:
    """What a person does at the bench. A real bench needs no telling; the emulator acts each one out."""

    def arrange(self, scene: str, objects: Sequence[tuple[str, float]] = (), empty: bool = False) -> None:
        """Set up a scene, with the label and place along the rail of any known objects, or take everything away."""

    def place_reflector(self, distance: float) -> None:
        """Stand a lone reflector this many metres in front of the antenna."""

    def turn_module(self, pol: str) -> None: ...

    def push_carriage_home(self) -> None: ...
