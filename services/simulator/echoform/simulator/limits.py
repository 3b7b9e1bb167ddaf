"""The limits that the solver and the stages both check. Those of the method yield to `beyond_limits`."""

from collections.abc import Iterator

import numpy as np

from echoform.contracts import InputError

from .grouping import pieces
from .targets.solids import Triangles, area_vectors

DEFAULT_TOLERANCE = 3e-5
"""At 1e-4, a few aspects in a hundred are over 0.1 dB off on ships with weak echoes."""
MAX_TOLERANCE = 0.1
RAYS_PER_WAVELENGTH = 10.0
OVERRIDDEN = "Made with beyond_limits: nothing was refused, so the result may be far off where the method fails."
"""The warning that a dataset then carries."""
SHORTEST, THINNEST = 2.0, 0.75
"""In wavelengths: the diameters of a sphere and of a cylinder from which on they are within 1.5 dB of their series."""
_JOINED = 0.1  # wavelengths; corners this near each other are of one piece


def refuse(reason: str, beyond_limits: bool) -> None:
    """`reason` names the cause and the way on, in whole sentences."""
    if not beyond_limits:
        raise InputError(f"{reason} To go on all the same, set beyond_limits.")


def check_tracing_ends(bounces: int | None, tolerance: float | None) -> None:
    if bounces is None and tolerance == 0:
        raise InputError("tolerance 0 stops no tube, so tracing might never end. Give bounces too.")


def check_size(triangles: Triangles, wavelength: float, beyond_limits: bool) -> None:
    """Some piece of a target must be large enough for physical optics. So a ship may have thin rails."""
    longest = 0.0, 0.0
    for length, width in _sizes(triangles, _JOINED * wavelength):
        if length >= SHORTEST * wavelength and width >= THINNEST * wavelength:
            return
        longest = max(longest, (length, width))
    length, width = longest
    if length < SHORTEST * wavelength:
        cause = f"it is too small for physical optics, at {length / wavelength:.2g} wavelengths long"
        least, tool = SHORTEST, "openEMS or FEKO"
    else:
        cause = f"it is only a thin wire or strip, {width / wavelength:.2g} wavelengths wide"
        least, tool = THINNEST, "NEC-2"
    refuse(
        f"{cause}; the limit is {least:g}, which is {least * wavelength:.3g} m. Check the units of its size and of the "
        f"frequency (a bare number is in Hz), or use a full-wave solver such as {tool}.",
        beyond_limits,
    )


def _sizes(triangles: Triangles, gap: float) -> Iterator[tuple[float, float]]:
    """The length and width of each piece. The largest facet comes first, since it mostly settles the matter."""
    areas = np.linalg.norm(area_vectors(triangles), axis=1)
    yield _size(triangles[areas.argmax()], areas.max())
    order = np.argsort(piece := pieces(triangles, gap))
    for rows in np.split(order, np.flatnonzero(np.diff(piece[order])) + 1):
        yield _size(triangles[rows], areas[rows].sum())


def _size(triangles: Triangles, area: float) -> tuple[float, float]:
    """Along its principal axes. A bent wire spreads wide, but has little area for its length."""
    corners = triangles.reshape(-1, 3)
    _, width, length = np.sort(np.ptp(corners @ np.linalg.eigh(np.cov(corners.T)).eigenvectors, axis=0))
    return length, min(width, area / (length or 1))
