"""What a caller asks of the solver, and the checks on it."""

import numbers
import os
from dataclasses import dataclass, replace
from typing import Any, Literal, TypedDict, get_args

import numpy as np
from numpy.typing import ArrayLike

from echoform.contracts.errors import InputError, suggest
from echoform.contracts.units import SPEED_OF_LIGHT

from ..limits import DEFAULT_TOLERANCE, MAX_TOLERANCE, RAYS_PER_WAVELENGTH, check_tracing_ends
from ..surfaces import Sea
from .facets import Floats, Integers
from .found import Rows
from .kernels.layout import BOUNCE_ACCOUNTS, NO_CAP, Rule

Method = Literal["auto", "exact", "grid"]
Device = Literal["auto", "cpu", "cuda"]

_COARSEST = 1000
"""In square wavelengths. Facets count as no larger than this."""


class Options(TypedDict, total=False):
    tolerance: float | None
    """Smaller values follow ray tubes further. Unless given, it is chosen for each echo: usually 3e-5."""
    edges: bool
    """Add the waves that edges diffract. True unless given."""
    receiver: tuple[ArrayLike, ArrayLike] | None
    """The receiver's theta and phi, paired with the transmitter's. Monostatic unless given."""
    sea: Sea | None
    roll: ArrayLike
    """Degrees about +x, for all aspects or paired with them."""
    pitch: ArrayLike
    """Degrees about +y, after the roll."""
    gate: ArrayLike | None
    """The range in metres at which a range gate closes, within a wavelength. It is paired like `roll`."""
    method: Method
    """`exact` cuts polygonal tubes at every edge, and `grid` shoots rays. `auto`, the default, is exact unless a grid
    that has converged costs less."""
    rays_per_wavelength: float | None
    """The grid's density at the highest frequency, 10 unless given. For `auto`, the least."""
    device: Device
    """`auto`, the default, takes a GPU if there is one and the job is large enough."""
    threads: int | None
    """All available cores, unless given."""
    beyond_limits: bool
    """Go on where the method is known to fail, which is otherwise refused."""


@dataclass(frozen=True)
class Request:
    frequency: Floats
    transmitters: Floats
    """(aspects, 2): theta and phi in degrees."""
    receivers: Floats
    rule: Rule
    may_choose_tolerance: bool
    edges: bool
    method: Method
    rays_per_wavelength: float
    device: Device
    threads: int
    accounts: Integers
    """(triangles,): the number of the field that each is credited to. Empty without attribution."""
    grids: int
    """The number of fields for each aspect: one, or those of the bounces and then those of the accounts. With `gates`,
    unless it is for an image, as many follow for what comes late."""
    columns_per_metre: float = 0.0
    """If not 0, the grids are the columns of an image, side by side across the line of sight."""
    beyond_limits: bool = False
    gates: Floats | None = None
    """(aspects,): the range in metres beyond which an echo is late."""
    axes: Floats | None = None
    """(aspects, 3), for an image: as `views_of` takes them."""

    @property
    def is_monostatic(self) -> Rows:
        return np.asarray((self.transmitters == self.receivers).all(axis=1))

    def probing(self, angles: Floats) -> "Request":
        """To learn about the mesh: monostatic at these (aspects, 2) angles, with one field and no edge waves."""
        plain = replace(self, edges=False, accounts=self.accounts[:0], grids=1, columns_per_metre=0.0)
        return replace(plain, transmitters=angles, receivers=angles, gates=None, axes=None)

    def of(self, rows: Rows, **changes: Any) -> "Request":
        """For some of the aspects."""
        each = {name: getattr(self, name) for name in ("transmitters", "receivers", "gates", "axes")}
        return replace(self, **{name: x[rows] for name, x in each.items() if x is not None} | changes)


def checked_request(
    frequency: ArrayLike,
    theta: ArrayLike,
    phi: ArrayLike,
    bounces: int | None,
    accounts: Integers | None,
    options: Options,
) -> tuple[Request, Floats, Sea | None]:
    """The checked arguments, each aspect's roll and pitch, and the sea."""
    if unknown := sorted(options.keys() - Options.__annotations__):
        raise TypeError(f"unknown argument '{unknown[0]}'. {suggest(unknown[0], Options.__annotations__)}")
    method, device = options.get("method", "auto"), options.get("device", "auto")
    for name, value, choices in (("method", method, get_args(Method)), ("device", device, get_args(Device))):
        if value not in choices:
            raise InputError(f"unknown {name} '{value}'. {suggest(str(value), choices)}")
    receiver, sea, gate = options.get("receiver"), options.get("sea"), options.get("gate")
    if receiver is not None and (np.isscalar(receiver) or len(receiver) != 2):
        raise InputError("receiver: expected its theta and its phi")
    to_theta, to_phi = (theta, phi) if receiver is None else receiver
    others = {"roll": options.get("roll", 0), "pitch": options.get("pitch", 0), "gate": 0 if gate is None else gate}
    angles = _paired(theta=theta, phi=phi, receiver_theta=to_theta, receiver_phi=to_phi, **others)
    if sea is not None and (np.cos(np.radians(angles[:, [0, 2]])) < 0).any():
        raise InputError("theta: over 90 degrees is under the sea")
    frequency, density = checked_frequency(frequency), options.get("rays_per_wavelength")
    request = Request(
        frequency=frequency,
        transmitters=angles[:, :2],
        receivers=angles[:, 2:4],
        rule=checked_rule(bounces, options.get("tolerance"), frequency),
        may_choose_tolerance=options.get("tolerance") is None and method != "grid",
        edges=options.get("edges", True),
        method=method,
        rays_per_wavelength=RAYS_PER_WAVELENGTH if density is None else checked_size("rays_per_wavelength", density),
        device=device,
        threads=checked_threads(options.get("threads")),
        accounts=np.empty(0, np.int64) if accounts is None else accounts,
        grids=(1 if accounts is None else BOUNCE_ACCOUNTS + int(accounts.max()) + 1) * (1 if gate is None else 2),
        gates=None if gate is None else angles[:, 6],
        beyond_limits=options.get("beyond_limits", False),
    )
    return request, angles[:, 4:6], sea


def finite(name: str, values: ArrayLike) -> Floats:
    try:
        array = np.asarray(values).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise InputError(f"{name}: expected an array of real numbers") from None
    if not np.isfinite(array).all():
        raise InputError(f"{name}: expected finite numbers, found NaN or infinity")
    return array


def checked_frequency(frequency: ArrayLike) -> Floats:
    array = np.atleast_1d(finite("frequency", frequency))
    if array.ndim != 1 or not len(array):
        raise InputError(f"frequency: expected the shape (f,) with f at least 1, found {array.shape}")
    if array.min() <= 0:
        raise InputError(f"frequency: expected values above 0 Hz, found {array.min():g}")
    return array


def _paired(**angles: ArrayLike) -> Floats:
    """(aspects, kinds of angle). A single number goes with every aspect."""
    arrays = [np.atleast_1d(finite(name, values)) for name, values in angles.items()]
    if any(array.ndim != 1 for array in arrays) or len({len(array) for array in arrays} - {1}) > 1:
        found = ", ".join(
            f"{name} {array.shape}" for name, array in zip(angles, arrays, strict=True) if array.size != 1
        )
        raise InputError(f"angles are paired: expected the same shape (a,), found {found}")
    return np.column_stack(np.broadcast_arrays(*arrays))


def checked_size(name: str, value: Any, what: str = "a number") -> float:
    if not isinstance(value, numbers.Real) or not 0 < float(value) < np.inf:
        raise InputError(f"{name}: expected {what} above 0, found {value!r}")
    return float(value)


def checked_rule(bounces: int | None, tolerance: float | None, frequency: Floats) -> Rule:
    tolerance = DEFAULT_TOLERANCE if tolerance is None else tolerance
    if not isinstance(tolerance, numbers.Real) or not 0 <= tolerance <= MAX_TOLERANCE:
        raise InputError(f"tolerance: expected a number from 0 to {MAX_TOLERANCE:g}, found {tolerance!r}")
    check_tracing_ends(bounces, tolerance)
    cap = NO_CAP if bounces is None else min(checked_count("bounces", bounces), NO_CAP)
    return Rule(cap, float(tolerance), _COARSEST * float(SPEED_OF_LIGHT / frequency.max()) ** 2)


def checked_count(name: str, value: Any) -> int:
    if not isinstance(value, numbers.Integral) or int(value) < 1:
        raise InputError(f"{name}: expected a whole number of at least 1, found {value!r}")
    return int(value)


def checked_threads(threads: int | None) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return cores if threads is None else checked_count("threads", threads)
