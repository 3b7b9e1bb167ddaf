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
    """The far field of targets, one sample for each target and aspect. It is monostatic unless a receiver is named."""

    kind: ClassVar[str] = "echoes"
    version: ClassVar[int] = 3
    upgrades: ClassVar[Mapping[int, Upgrade]] = {1: only_additions, 2: _from_settings}
    arrays: ClassVar[Mapping[str, ArraySpec]] = {
        "field": ArraySpec(
            axes=("sample", "pol", "frequency"),
            dtypes=("complex64",),
            units="m",
            description="S in E_s = S exp(-jkr) / r, so that RCS = 4 pi |S|^2.",
        ),
        "late_field": ArraySpec(
            axes=("sample", "pol", "frequency"),
            dtypes=("complex64",),
            units="m",
            optional=True,
            sparse=True,
            description="The part of `field` that would wrap round the range window. Profiles and images subtract it.",
        ),
        "pol": POL,
        "frequency": rising("frequency", "Hz", "Not always evenly spaced."),
        "unfinished_power": ArraySpec(
            axes=("sample",),
            dtypes=("float32",),
            optional=True,
            description="The share of the intercepted power in ray tubes that were stopped before they left.",
        ),
        "method": ArraySpec(
            axes=("sample",), dtypes=(TEXT,), optional=True, description="The method that solved the sample."
        ),
        "rays_per_wavelength": ArraySpec(
            axes=("sample",), dtypes=("float32",), optional=True, description="The grid's density; 0 for exact tubes."
        ),
        "span": ArraySpec(
            axes=("sample", "edge"),
            dtypes=("float64",),
            units="m",
            optional=True,
            description="The range of the target's nearest and farthest point, its mirror image in a sea included.",
        ),
        "target": names("target", "The targets that `preview` shows.", optional=True),
        "preview": ArraySpec(
            axes=("target", "row", "column", "rgb"),
            dtypes=("uint8",),
            optional=True,
            description="A picture of each target.",
        ),
        "size": ArraySpec(
            axes=("target", "xyz"), dtypes=("float64",), units="m", optional=True, description="Each target's extent."
        ),
        "center": ArraySpec(
            axes=("target", "xyz"),
            dtypes=("float64",),
            units="m",
            optional=True,
            description="The middle of each target's bounding box.",
        ),
        "triangles": ArraySpec(
            axes=("target",), dtypes=("int64",), optional=True, description="Each target's facet count."
        ),
        "mesh": ArraySpec(
            axes=("facet", "corner", "xyz"),
            dtypes=("float64",),
            units="m",
            optional=True,
            description="The triangles of all targets, one target after another.",
        ),
        "mesh_part": ArraySpec(
            axes=("facet",), dtypes=("int32",), optional=True, description="Each one's place in `part_name`."
        ),
        "mesh_material": ArraySpec(
            axes=("facet",), dtypes=("int32",), optional=True, description="Each one's place in its `materials`."
        ),
        "part_name": ArraySpec(
            axes=("target", "named_part"),
            dtypes=(TEXT,),
            optional=True,
            description="Each target's parts, and then empty names.",
        ),
        "field_by_part": ArraySpec(
            axes=("sample", "named_part", "pol", "spot"),
            dtypes=("complex64",),
            units="m",
            optional=True,
            description="Sums to the whole echo: at each of up to 16 frequencies, or at number `len(frequency) // 2`.",
        ),
        "field_by_bounces": ArraySpec(
            axes=("sample", "bounce_count", "pol", "spot"),
            dtypes=("complex64",),
            units="m",
            optional=True,
            description="Likewise, by edge waves and then 1, 2, 3, and 4 or more bounces.",
        ),
    }

    calibrated: bool = True
    """False where `field` is in a measurement's own unit. Its levels are then relative dB, and not dBsm."""
    has_phase: bool = True
    """False where only magnitudes are known. `field` is then real, and gives no profile or image."""
    at_sea: bool = False
    """Whether `field` holds the paths by way of a sea."""
    scenes: dict[str, dict[str, Any]] = {}
    """With `mesh`, by target: its `materials`, its `sea` and the solver's `options`, to solve it again."""
    warnings: list[str] = []
    """Reasons to doubt these echoes, as sentences. The run and the report show them."""
