"""The solver's interface."""

import dataclasses
import functools
import os
from dataclasses import dataclass
from typing import TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from echoform.contracts.errors import InputError, suggest

from ..surfaces import Sea
from .afloat import four_paths, tilted, with_image
from .facets import Floats
from .materials import Materials, field_with, numbered, reflectivity
from .methods import Field, Run
from .model import Model, prepare
from .request import (
    Device,
    Method,
    Request,
    check_choice,
    checked_count,
    checked_density,
    checked_frequency,
    checked_triangles,
    paired,
)


class Options(TypedDict, total=False):
    edges: bool
    """Whether to add the waves that real, conducting edges diffract. True unless given."""
    receiver: tuple[ArrayLike, ArrayLike] | None
    """The receiver's theta and phi, paired with the sender's. Monostatic unless given."""
    sea: Sea | None
    roll: ArrayLike
    """Degrees about +x, for all aspects or paired with them."""
    pitch: ArrayLike
    """Degrees about +y, after the roll."""
    method: Method
    """`exact` cuts polygonal tubes at every edge, and `grid` shoots rays. `auto`, the default, is exact unless a grid
    that has converged costs less."""
    rays_per_wavelength: float | None
    """The grid's density at the highest frequency, 10 unless given. For `auto`, the least."""
    device: Device
    """`auto`, the default, takes a CUDA card if there is one and the job is large enough to gain by it."""
    threads: int | None
    """CPU threads; all the cores that this process may use, unless given."""


@dataclass(frozen=True)
class Echo:
    field: Field
    """(aspect, 4, frequency) in metres, in the order HH, HV, VH, VV. RCS = 4 pi |field|^2."""
    unfinished_power: Floats
    """(aspect,): the share of the intercepted power that would have bounced again, from a sample of 512 rays."""
    rays_per_wavelength: Floats
    """(aspect,): the density of the grid that gave the field, or 0 for exact tubes."""

    @property
    def method(self) -> NDArray[np.str_]:
        """(aspect,): `exact` or `grid`."""
        return np.where(self.rays_per_wavelength > 0, "grid", "exact")


class Solver:
    """A mesh, prepared once for any number of calls. The arguments are those of `scatter`."""

    def __init__(self, triangles: ArrayLike, materials: Materials = None) -> None:
        self._triangles = checked_triangles(triangles)
        self._materials, self._numbers = numbered(materials, len(self._triangles))
        self._latest: tuple[tuple[float, float, float | None], Model] | None = None

    def solve(
        self, frequency: ArrayLike, theta: ArrayLike, phi: ArrayLike, bounces: int = 10, **options: Unpack[Options]
    ) -> Echo:
        """The field as `scatter` gives it, with how it was found and how much the cut-off on bounces left out."""
        return self._solve(frequency, theta, phi, bounces, options, sample_unfinished=True)

    def _solve(
        self,
        frequency: ArrayLike,
        theta: ArrayLike,
        phi: ArrayLike,
        bounces: int,
        options: Options,
        sample_unfinished: bool,
    ) -> Echo:
        request, attitudes = _request(frequency, theta, phi, bounces, options)
        sea, count = options.get("sea"), len(attitudes)
        echo = Echo(np.empty((count, 4, len(request.frequency)), np.complex128), np.zeros(count), np.zeros(count))
        for roll, pitch in np.unique(attitudes, axis=0):
            rows = (attitudes == (roll, pitch)).all(axis=1)
            model = self._model(roll, pitch, None if sea is None else sea.waterline)
            some = dataclasses.replace(request, senders=request.senders[rows], receivers=request.receivers[rows])
            in_free_space = functools.partial(field_with, self._materials, model)
            found = in_free_space(some) if sea is None else four_paths(sea, some, in_free_space)
            echo.field[rows], echo.rays_per_wavelength[rows] = found
            if sample_unfinished:
                table = reflectivity(self._materials, request.frequency.mean())
                echo.unfinished_power[rows] = Run(model, table, some).unfinished_power()
        # Nature is reciprocal and physical optics is not, so the monostatic cross terms are both their mean.
        monostatic = (request.senders == request.receivers).all(axis=1)
        echo.field[monostatic, 1:3] = echo.field[monostatic, 1:3].mean(axis=1, keepdims=True)
        return echo

    def _model(self, roll: float, pitch: float, waterline: float | None) -> Model:
        latest = self._latest
        if latest is None or latest[0] != (roll, pitch, waterline):
            triangles = tilted(self._triangles, roll, pitch, waterline or 0.0) if roll or pitch else self._triangles
            body = (triangles, self._numbers) if waterline is None else with_image(triangles, self._numbers, waterline)
            latest = self._latest = (roll, pitch, waterline), prepare(*body)
        return latest[1]


def scatter(
    triangles: ArrayLike,
    frequency: ArrayLike,
    theta: ArrayLike,
    phi: ArrayLike,
    bounces: int = 10,
    *,
    materials: Materials = None,
    **options: Unpack[Options],
) -> Field:
    """The far field of a mesh: (a, 4, f) in metres, in the order HH, HV, VH, VV.

    Args:
        triangles: (n, 3, 3) in metres. Winding, holes, duplicates and interpenetrating parts do no harm.
        frequency: (f,) in Hz. Evenly spaced ones cost little more than one.
        theta: (a,) in degrees from +z, from the target to the radar.
        phi: (a,) in degrees from +x toward +y, paired with `theta`.
        bounces: Surface hits, the first included.
        materials: One `Material` for all triangles, or one for each. None is a perfect conductor.
        options: `edges`, `receiver`, `sea`, `roll`, `pitch`, `method`, `rays_per_wavelength`, `device` and `threads`,
            as `Options` describes them.
    """
    return Solver(triangles, materials)._solve(frequency, theta, phi, bounces, options, sample_unfinished=False).field


def _request(
    frequency: ArrayLike, theta: ArrayLike, phi: ArrayLike, bounces: int, options: Options
) -> tuple[Request, Floats]:
    """The checked arguments, and each aspect's roll and pitch."""
    if unknown := sorted(options.keys() - Options.__annotations__):
        raise TypeError(f"unknown argument '{unknown[0]}'. {suggest(unknown[0], Options.__annotations__)}")
    method, device, threads = options.get("method", "auto"), options.get("device", "auto"), options.get("threads")
    check_choice("method", method, Method)
    check_choice("device", device, Device)
    receiver = options.get("receiver")
    if receiver is not None and (np.isscalar(receiver) or len(receiver) != 2):
        raise InputError("receiver: expected its theta and its phi")
    to_theta, to_phi = (theta, phi) if receiver is None else receiver
    roll, pitch = options.get("roll", 0), options.get("pitch", 0)
    angles = paired(theta=theta, phi=phi, receiver_theta=to_theta, receiver_phi=to_phi, roll=roll, pitch=pitch)
    if options.get("sea") is not None and (np.cos(np.radians(angles[:, [0, 2]])) < 0).any():
        raise InputError("theta: over 90 degrees is under the sea")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    request = Request(
        frequency=checked_frequency(frequency),
        senders=angles[:, :2],
        receivers=angles[:, 2:4],
        bounces=checked_count("bounces", bounces),
        edges=options.get("edges", True),
        method=method,
        rays_per_wavelength=checked_density(options.get("rays_per_wavelength")),
        device=device,
        threads=cores if threads is None else checked_count("threads", threads),
    )
    return request, angles[:, 4:]
