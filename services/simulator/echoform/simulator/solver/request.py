"""What a caller asks of the solver, and the checks on it."""

import numbers
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from echoform.contracts.errors import InputError, suggest

from .facets import Floats

Method = Literal["auto", "exact", "grid"]
Device = Literal["auto", "cpu", "cuda"]

DEFAULT_RAYS_PER_WAVELENGTH = 10.0


@dataclass(frozen=True)
class Request:
    frequency: Floats
    senders: Floats
    """(aspects, 2): theta and phi in degrees."""
    receivers: Floats
    bounces: int
    edges: bool
    method: Method
    rays_per_wavelength: float
    device: Device
    threads: int


def finite(name: str, values: ArrayLike) -> Floats:
    try:
        array = np.asarray(values).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise InputError(f"{name}: expected an array of real numbers") from None
    if not np.isfinite(array).all():
        raise InputError(f"{name}: expected finite numbers, found NaN or infinity")
    return array


def checked_triangles(triangles: ArrayLike) -> Floats:
    array = finite("triangles", triangles)
    if array.shape[1:] != (3, 3) or not len(array):
        raise InputError(f"triangles: expected the shape (n, 3, 3) with n at least 1, found {array.shape}")
    return array


def checked_frequency(frequency: ArrayLike) -> Floats:
    array = np.atleast_1d(finite("frequency", frequency))
    if array.ndim != 1 or not len(array):
        raise InputError(f"frequency: expected the shape (f,) with f at least 1, found {array.shape}")
    if array.min() <= 0:
        raise InputError(f"frequency: expected values above 0 Hz, found {array.min():g}")
    return array


def paired(**angles: ArrayLike) -> Floats:
    """(aspects, kinds of angle). A single number goes with every aspect."""
    arrays = [np.atleast_1d(finite(name, values)) for name, values in angles.items()]
    if any(array.ndim != 1 for array in arrays) or len({len(array) for array in arrays} - {1}) > 1:
        found = ", ".join(
            f"{name} {array.shape}" for name, array in zip(angles, arrays, strict=True) if array.size != 1
        )
        raise InputError(f"angles are paired: expected the same shape (a,), found {found}")
    return np.column_stack(np.broadcast_arrays(*arrays))


def checked_density(rays_per_wavelength: float | None) -> float:
    if rays_per_wavelength is None:
        return DEFAULT_RAYS_PER_WAVELENGTH
    if not isinstance(rays_per_wavelength, numbers.Real) or not 0 < rays_per_wavelength < np.inf:
        raise InputError(f"rays_per_wavelength: expected a number above 0, found {rays_per_wavelength!r}")
    return float(rays_per_wavelength)


def checked_count(name: str, value: Any) -> int:
    if not isinstance(value, numbers.Integral) or int(value) < 1:
        raise InputError(f"{name}: expected a whole number of at least 1, found {value!r}")
    return int(value)


def check_choice(name: str, value: str, choices: Any) -> None:
    if value not in get_args(choices):
        raise InputError(f"unknown {name} '{value}'. {suggest(str(value), get_args(choices))}")
