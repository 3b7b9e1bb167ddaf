from collections.abc import Mapping
from typing import ClassVar, Literal

from ..schema import ArraySpec, Schema
from ..upgrades import Upgrade, only_additions
from .coordinates import POL, rising

PAULI = ("HH+VV", "HH-VV", "HV+VH")
"""Odd bounces, even bounces, and even bounces rolled by 45 degrees. Each sum is divided by the root of 2."""
CHANNELS = POL.model_copy(update={"among": (*(POL.among or ()), *PAULI)})
STRICT_OFFSET, STRICT_SHARE_OF_WINDOW = 32.0, 0.15
"""The `range_offset` of the strict protocol in metres, and the most that it takes of the range window."""
MAIN_LOBE_CELLS = 2
"""That an echo keeps from the end of the range window."""


class Profiles(Schema):
    """Range profiles, complex where the phase is known."""

    kind: ClassVar[str] = "profiles"
    version: ClassVar[int] = 2
    upgrades: ClassVar[Mapping[int, Upgrade]] = {1: only_additions}
    arrays: ClassVar[Mapping[str, ArraySpec]] = {
        "profile": ArraySpec(
            axes=("sample", "pol", "range"),
            dtypes=("complex64", "float32"),
            description="One scale for all polarizations of a sample.",
        ),
        "pol": CHANNELS,
        "range": rising("range", "m", "Grows away from the radar."),
    }

    snr_db: float | None = None
    """Of the added noise, if any."""
    range_offset: float = 0.0
    """The largest random shift either way, in metres."""
    center: Literal["origin", "target"] | None = None
    """Range zero before that: `origin` or `target`. None if measured."""
    window: str | None = None
    """The taper over frequency, if known."""
    band: tuple[float, float] | None = None
    """Its ends in Hz, if known."""
    normalized: bool | None = None
    """Whether each sample's peak is 1, if known."""
