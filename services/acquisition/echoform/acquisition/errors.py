"""What can stop a scan, besides bad input."""

from echoform.contracts import InputError


class RigError(OSError):
    """The hardware, or the disk, did not do its part. Commands show the message and exit with 1."""


class Busy(RigError):
    """Someone else is using the rig or the campaign."""


class Cancelled(RigError):
    """A person or a signal stopped the work."""


class Violation(RigError):
    """A driver did something that the datasheet forbids, or that would harm a real rig."""

    def __init__(self, what: str) -> None:
        super().__init__(f"emulator: {what}")


class NameTaken(InputError):
    """The campaign already has another scan of this name."""


class NoSuchScan(InputError):
    """The campaign has no scan of this name."""
