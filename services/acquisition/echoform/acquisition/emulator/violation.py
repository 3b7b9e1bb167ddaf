from ..errors import RigError


class Violation(RigError):
    """A driver did something that the datasheet forbids, or that would harm a real rig."""

    def __init__(self, what: str) -> None:
        super().__init__(f"emulator: {what}")
