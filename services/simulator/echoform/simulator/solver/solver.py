"""The solver's interface, and the choice between its two methods."""

import os
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from echoform.contracts.errors import InputError

from .backend import Backend, Cpu, Kernel
from .facets import Floats
from .kernels.layout import DONE, Buffer
from .model import prepare
from .request import (
    Device,
    Method,
    check_choice,
    checked_aspects,
    checked_count,
    checked_frequency,
    checked_triangles,
    finite,
)
from .spectrum import Spectrum
from .views import GRID_ROLL, polarized, views_of

Field = NDArray[np.complex128]

DEFAULT_RAYS_PER_WAVELENGTH = 10.0
MAX_RAYS = 1e12
"""For one aspect."""
_GRID_AGREEMENT = 0.005
"""`auto` takes a grid's answer only if one of 0.7 times the density agrees with it this closely."""
_RAYS_PER_TUBE = 10.0
"""Launched rays that cost as much as one exact tube, in the two grids that `auto` compares."""
_LEAST_BUDGET = 3e6
"""Tubes that `auto` always grants the exact method: a second or two."""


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
    """A perfectly conducting mesh, prepared once for any number of calls. `triangles` is (n, 3, 3), in metres."""

    def __init__(self, triangles: ArrayLike) -> None:
        model = prepare(checked_triangles(triangles))
        if model is None:
            raise InputError("triangles: none of them has an area")
        self._model = model

    def solve(
        self,
        frequency: ArrayLike,
        theta: ArrayLike,
        phi: ArrayLike,
        bounces: int = 10,
        *,
        method: Method = "auto",
        rays_per_wavelength: float | None = None,
        device: Device = "auto",
        threads: int | None = None,
    ) -> Echo:
        """The field as `scatter` gives it, with how it was found and how much the cut-off on bounces left out."""
        run = self._run(frequency, theta, phi, bounces, device, threads)
        field, density = run.field(method, rays_per_wavelength)
        return Echo(field, run.unfinished_power(), density)

    def _run(
        self, frequency: ArrayLike, theta: ArrayLike, phi: ArrayLike, bounces: int, device: Device, threads: int | None
    ) -> "_Run":
        check_choice("device", device, Device)
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        backend: Backend = Cpu(self._model, cores if threads is None else checked_count("threads", threads))
        spectrum = Spectrum(checked_frequency(frequency), self._model.mesh.radius)
        return _Run(backend, spectrum, *checked_aspects(theta, phi), checked_count("bounces", bounces))


def scatter(
    triangles: ArrayLike,
    frequency: ArrayLike,
    theta: ArrayLike,
    phi: ArrayLike,
    bounces: int = 10,
    *,
    method: Method = "auto",
    rays_per_wavelength: float | None = None,
    device: Device = "auto",
    threads: int | None = None,
) -> Field:
    """The monostatic far field of a perfectly conducting mesh: (a, 4, f) in metres, in the order HH, HV, VH, VV.

    Args:
        triangles: (n, 3, 3) in metres. Winding, holes, duplicates and interpenetrating parts do no harm.
        frequency: (f,) in Hz. Evenly spaced ones cost little more than one.
        theta: (a,) in degrees from +z, from the target to the radar.
        phi: (a,) in degrees from +x toward +y, paired with `theta`.
        bounces: Surface hits, the first included.
        method: `exact` cuts polygonal tubes at every edge, and `grid` shoots rays. `auto` is exact, unless a grid
            that has converged costs less.
        rays_per_wavelength: The grid's density at the highest frequency, 10 unless given. For `auto`, the least.
        device: `auto` takes a CUDA card if there is one and the job is large enough to gain by it.
        threads: CPU threads; all the cores that this process may use, unless given.
    """
    return Solver(triangles)._run(frequency, theta, phi, bounces, device, threads).field(method, rays_per_wavelength)[0]


@dataclass(frozen=True)
class _Run:
    backend: Backend
    spectrum: Spectrum
    theta: Floats
    phi: Floats
    bounces: int

    def field(self, method: Method, rays_per_wavelength: float | None) -> tuple[Field, Floats]:
        """The field, and the ray density behind each aspect."""
        check_choice("method", method, Method)
        density = (
            DEFAULT_RAYS_PER_WAVELENGTH
            if rays_per_wavelength is None
            else float(finite("rays_per_wavelength", rays_per_wavelength))
        )
        if density <= 0:
            raise InputError(f"rays_per_wavelength: expected a number above 0, found {density:g}")
        aspects = np.arange(len(self.theta))
        if method == "auto":
            return self._race(density)
        if method == "grid":
            return self._grid(aspects, density), np.full(len(aspects), density)
        return self._exact(aspects, np.inf)[0], np.zeros(len(aspects))

    def _race(self, density: float) -> tuple[Field, Floats]:
        """Exact tubes get what a pair of grids would cost; where they need more, the grids run; then both get more.

        Cost is counted in tubes and rays, not seconds, so the choice is the same on every run.
        """
        pending, densities = np.arange(len(self.theta)), np.zeros(len(self.theta))
        field = np.empty((len(pending), 4, self.spectrum.size), np.complex128)
        while len(pending):
            rays = self._rays(views_of(self.backend.model, self.theta[pending], self.phi[pending], GRID_ROLL), density)
            field[pending], finished = self._exact(pending, np.maximum(rays / _RAYS_PER_TUBE, _LEAST_BUDGET))
            pending = pending[~finished]
            if len(pending):
                coarse, fine = self._grid(pending, 0.7 * density), self._grid(pending, density)
                agreed = np.linalg.norm(fine - coarse, axis=(1, 2)) < _GRID_AGREEMENT * np.linalg.norm(
                    fine, axis=(1, 2)
                )
                field[pending[agreed]], densities[pending[agreed]] = fine[agreed], density
                pending, density = pending[~agreed], 2 * density
        return field, densities

    def _rays(self, views: Buffer, density: float) -> Floats:
        return np.asarray(4 * views["limits"][:, 1] * views["limits"][:, 3] * (density * self.spectrum.turns[-1]) ** 2)

    def _exact(self, aspects: Buffer, budget: Floats | float) -> tuple[Field, NDArray[np.bool_]]:
        views = views_of(self.backend.model, self.theta[aspects], self.phi[aspects])
        views["budget"] = budget
        return self._trace("exact", views, 0.0)

    def _grid(self, aspects: Buffer, density: float) -> Field:
        views = views_of(self.backend.model, self.theta[aspects], self.phi[aspects], GRID_ROLL)
        if (rays := self._rays(views, density).max(initial=0)) > MAX_RAYS:
            raise InputError(
                f"{density:g} rays per wavelength make {rays:.1e} rays an aspect; the limit is {MAX_RAYS:.0e}"
            )
        views["step"] = 1 / (density * self.spectrum.turns[-1])
        return self._trace("grid", views, GRID_ROLL)[0]

    def _trace(self, kernel: Kernel, views: Buffer, roll: float) -> tuple[Field, NDArray[np.bool_]]:
        field = np.empty((len(views), 4, self.spectrum.size), np.complex128)
        nearer = -(views["direction"] * self.backend.model.centre).sum(axis=1)

        def use(batch: Buffer, grids: Buffer) -> None:
            field[batch] = polarized(self.spectrum.field(grids, nearer[batch]), roll)

        status = self.backend.run(kernel, views, self.bounces, self.spectrum.bands, self.spectrum.rows, use)
        return field, status == DONE

    def unfinished_power(self) -> Floats:
        shares = np.empty(len(self.theta))

        def use(batch: Buffer, grids: Buffer) -> None:
            shares[batch] = grids[:, 0, 0]

        views = views_of(self.backend.model, self.theta, self.phi, GRID_ROLL)
        self.backend.run("unfinished", views, self.bounces, self.spectrum.bands, 1, use)
        return shares
