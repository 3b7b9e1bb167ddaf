from collections.abc import Mapping
from typing import ClassVar

from ..schema import ArraySpec, Schema
from .coordinates import POL, rising


class Profiles(Schema):
    """Range profiles, complex where the phase is known."""

    kind: ClassVar[str] = "profiles"
    version: ClassVar[int] = 1
    arrays: ClassVar[Mapping[str, ArraySpec]] = {
        "profile": ArraySpec(
            axes=("sample", "pol", "range"),
            dtypes=("complex64", "float32"),
            description="One scale for all polarizations of a sample.",
        ),
        "pol": POL,
        "range": rising("range", "m", "Grows away from the radar."),
    }

    snr_db: float | None = None
    """The signal-to-noise ratio of the noise that was added; None where none was."""
    range_offset: float = 0.0
    """Each profile was moved by a random distance of at most this many metres either way."""
