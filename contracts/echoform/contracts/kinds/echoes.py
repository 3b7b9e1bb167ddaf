from collections.abc import Mapping
from typing import Any, ClassVar

from ..errors import InputError
from ..schema import TEXT, ArraySpec, Schema
from ..upgrades import Stored, Upgrade, only_additions
from .coordinates import POL, names, rising

BOUNCES = ("edge waves", "1 bounce", "2 bounces", "3 bounces", "4 or more bounces")


def check_phase(attributes: Mapping[str, Any], purpose: str) -> None:
    """Refuse echoes with these attributes if they have no phase. `purpose` is such as `a range profile`."""
    if not attributes.get("has_phase", True):
        raise InputError(f"{purpose} needs phase, and these echoes were imported as magnitudes only")


def _from_settings(stored: Stored) -> None:
    """Version 2 did not say whether echoes hold a sea, or imported ones are in metres. Their stage's settings do."""
    stored.attributes["at_sea"] = bool(stored.provenance.parameters.get("sea"))
    if stored.provenance.origin == "imported":
        given = stored.provenance.parameters
        states_rcs = given.get("scale") in ("dBsm", "m2") or "dbsm" in str(given.get("headings")).lower()
        stored.attributes["calibrated"] = bool(given.get("reflector")) or states_rcs


class Echoes(Schema):
    """The far field, with one sample for each target and aspect."""

    kind: ClassVar[str] = "echoes"
    version: ClassVar[int] = 3
    upgrades: ClassVar[Mapping[int, Upgrade]] = {1: only_additions, 2: _from_settings}
    arrays: ClassVar[Mapping[str, ArraySpec]] = {
        "field": ArraySpec(
            axes=("sample", "pol", "frequency"),
            dtypes=("complex64",),
            units="m",
            description="S in the scattered field S exp(-jkr)/r.",
        ),
        "late_field": ArraySpec(
            axes=("sample", "pol", "frequency"),
            dtypes=("complex64",),
            units="m",
            optional=True,
            sparse=True,
            description="What would wrap round the range window. Profiles and images subtract it from `field`.",
        ),
        "pol": POL,
        "frequency": rising("frequency", "Hz", "Not always evenly spaced."),
        "unfinished_power": ArraySpec(
            axes=("sample",),
            dtypes=("float32",),
            optional=True,
            description="The share of intercepted power in stopped ray tubes.",
        ),
        "method": ArraySpec(axes=("sample",), dtypes=(TEXT,), optional=True, description="`exact` or `grid`."),
        "rays_per_wavelength": ArraySpec(
            axes=("sample",), dtypes=("float32",), optional=True, description="The grid's density; 0 for exact tubes."
        ),
        "span": ArraySpec(
            axes=("sample", "edge"),
            dtypes=("float64",),
            units="m",
            optional=True,
            description="The nearest and farthest range of the target and its sea image.",
        ),
        "target": names("target", "Their names.", optional=True),
        "preview": ArraySpec(
            axes=("target", "row", "column", "rgb"),
            dtypes=("uint8",),
            optional=True,
            description="A picture.",
        ),
        "size": ArraySpec(
            axes=("target", "xyz"), dtypes=("float64",), units="m", optional=True, description="Of its bounding box."
        ),
        "center": ArraySpec(
            axes=("target", "xyz"),
            dtypes=("float64",),
            units="m",
            optional=True,
            description="Of its bounding box.",
        ),
        "triangles": ArraySpec(axes=("target",), dtypes=("int64",), optional=True, description="Their number."),
        "mesh": ArraySpec(
            axes=("facet", "corner", "xyz"),
            dtypes=("float64",),
            units="m",
            optional=True,
            description="One target after another.",
        ),
        "mesh_part": ArraySpec(axes=("facet",), dtypes=("int32",), optional=True, description="Indexes `part_name`."),
        "mesh_material": ArraySpec(
            axes=("facet",), dtypes=("int32",), optional=True, description="Indexes its `materials`."
        ),
        "part_name": ArraySpec(
            axes=("target", "named_part"),
            dtypes=(TEXT,),
            optional=True,
            description="Padded with empty names.",
        ),
        "field_by_part": ArraySpec(
            axes=("sample", "named_part", "pol", "spot"),
            dtypes=("complex64",),
            units="m",
            optional=True,
            description="Sums to the echo, at each of up to 16 frequencies, or at number `len(frequency) // 2`.",
        ),
        "field_by_bounces": ArraySpec(
            axes=("sample", "bounce_count", "pol", "spot"),
            dtypes=("complex64",),
            units="m",
            optional=True,
            description="Likewise: edge waves, then 1, 2, 3, and more bounces.",
        ),
    }

    calibrated: bool = True
    """If not, levels are relative dB, and not dBsm."""
    has_phase: bool = True
    """If not, `field` is real, and gives no profile or image."""
    at_sea: bool = False
    """Whether `field` includes a sea's reflections."""
    scenes: dict[str, dict[str, Any]] = {}
    """With `mesh`: each target's `materials`, `sea` and solver `options`."""
    warnings: list[str] = []
    """Reasons to doubt these echoes, as sentences. The run and the report show them."""
