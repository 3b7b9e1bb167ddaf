"""Checking what a caller asks of the solver."""

import numbers
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from echoform.contracts.errors import InputError, suggest

from .facets import Floats

Method = Literal["auto", "exact", "grid"]
Device = Literal["auto", "cpu", "cuda"]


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


def checked_aspects(theta: ArrayLike, phi: ArrayLike) -> tuple[Floats, Floats]:
    """Paired angles. A single number goes with every angle of the other kind."""
    t, p = np.atleast_1d(finite("theta", theta), finite("phi", phi))
    if t.ndim != 1 or p.ndim != 1 or (len(t) != len(p) and 1 not in (len(t), len(p))):
        raise InputError(f"theta and phi are paired: expected the same shape (a,), found {t.shape} and {p.shape}")
    t, p = np.broadcast_arrays(t, p)
    return t, p


def checked_count(name: str, value: Any) -> int:
    if not isinstance(value, numbers.Integral) or int(value) < 1:
        raise InputError(f"{name}: expected a whole number of at least 1, found {value!r}")
    return int(value)


def check_choice(name: str, value: str, choices: Any) -> None:
    if value not in get_args(choices):
        raise InputError(f"unknown {name} '{value}'. {suggest(str(value), get_args(choices))}")
