from collections.abc import Mapping
from typing import ClassVar

from ..schema import ArraySpec, Schema
from ..upgrades import Upgrade, only_additions
from .coordinates import POL, each


class Isar(Schema):
    """ISAR images in the slant plane, each with its own pixel size.

    The columns `theta` and `phi` are the aperture's middle, and `aspects` its ends. `bounds` says what `silhouette`
    shows: `mesh`, bounding `box`, or `none`. Zero is the middle of that box, or else the phase centre.

    Images of pulses have the columns `time` and `duration`, in seconds. After autofocus there is no `direction`, and
    zero is the middle of the echo. If the rotation is unknown, `doppler` replaces `cross_range` and `resolution`.
    """

    kind: ClassVar[str] = "isar"
    version: ClassVar[int] = 2
    upgrades: ClassVar[Mapping[int, Upgrade]] = {1: only_additions}
    arrays: ClassVar[Mapping[str, ArraySpec]] = {
        "image": ArraySpec(
            axes=("sample", "pol", "row", "column"),
            dtypes=("complex64",),
            units="m",
            description="A point scatterer's peak is its echo.",
        ),
        "pol": POL,
        "range": each("row", units="m", description="Grows away from the radar."),
        "cross_range": each("column", units="m", optional=True, description="Grows the way that the radar moves."),
        "doppler": each("column", units="Hz", optional=True, description="Positive for what approaches."),
        "direction": each("axis", "xyz", optional=True, description="Unit vectors of range and cross-range."),
        "resolution": each("axis", units="m", optional=True, description="In range and across, with no window."),
        "band": each("edge", units="Hz", description="The lowest and highest frequency."),
        "silhouette": ArraySpec(
            axes=("sample", "row", "column"), dtypes=("bool",), description="The pixels that the target covers."
        ),
    }

    calibrated: bool = True
    """If not, levels are relative dB, and not dBsm."""
    window: str = "blackman"
    """The taper over frequency and aspect."""
    snr_db: float | None = None
    """Of the noise added to each echo."""
    pixel: float | None = None
    """In metres, if all are square and equal."""
    band: tuple[float, float] | None = None
    """In Hz, if all are equal."""
    left_out: list[str] = []
    """The cuts that gave no image, and why."""
    warnings: list[str] = []
    """Reasons to doubt these images, as sentences."""
