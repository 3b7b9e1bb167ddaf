"""The solver's interface."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from echoform.contracts.errors import InputError
from echoform.contracts.units import SPEED_OF_LIGHT

from ..limits import check_size
from ..surfaces import Sea
from .afloat import as_if_level, four_paths, tilted, with_image
from .facets import Floats, Integers, faces_of
from .found import Field, Found
from .kernels.layout import ABSORBER, BOUNCE_ACCOUNTS, Rule
from .materials import Materials, checked_mesh, most_hidden
from .model import Model, prepare
from .opacity import check_solids
from .request import Options, Request, checked_count, checked_frequency, checked_request, checked_size, finite
from .spectrum import COLUMNS_PER_CELL, over_the_turn
from .tolerance import finer_where_weak, is_slow, rough_first, settled
from .views import v_and_h

MAX_PARTS = 256
"""For attribution, which keeps a spectrum for each."""


@dataclass(frozen=True)
class Echo:
    field: Field
    """(aspect, 4, frequency) in metres, in the order HH, HV, VH, VV. RCS = 4 pi |field|^2."""
    unfinished_power: Floats
    """(aspect,): the share of the intercepted power in the tubes that were stopped before they left."""
    rays_per_wavelength: Floats
    """(aspect,): the density of the grid that gave the field, or 0 for exact tubes."""
    by_bounces: Field | None = None
    """With attribution, (aspect, 5, 4, frequency): edge waves, then 1, 2, 3, and 4 or more bounces. Its sum is
    `field`, and `late` with it."""
    by_part: Field | None = None
    """With attribution, (aspect, part, 4, frequency). It has that sum too. A path is credited half to the part that it
    meets first, and half to the one that it leaves last."""
    late: Field | None = None
    """With a `gate`: what it has kept out of `field`."""

    @property
    def method(self) -> NDArray[np.str_]:
        """(aspect,): `exact` or `grid`."""
        return np.where(self.rays_per_wavelength > 0, "grid", "exact")


class Solver:
    """A mesh, prepared once for any number of calls. The arguments are those of `scatter`.

    `parts` numbers each triangle's part from 0, for attribution and hot spots. Without it, the mesh is one part.
    """

    def __init__(self, triangles: ArrayLike, materials: Materials = None, parts: ArrayLike | None = None) -> None:
        self._triangles, self._materials, self._numbers = checked_mesh(triangles, materials)
        count = len(self._triangles)
        given = np.zeros(count, np.int64) if parts is None else np.asarray(parts)
        if given.shape != (count,) or given.dtype.kind not in "iu" or given.min() < 0:
            raise InputError(f"parts: expected a whole number of at least 0 for each of the {count} triangles")
        self._parts = given.astype(np.int64)
        self._latest: tuple[tuple[float, float, float | None], Model] | None = None
        self._checked_from = np.inf  # Hz
        self._slow: dict[tuple[Rule, float, float | None], bool] = {}

    def solve(
        self,
        frequency: ArrayLike,
        theta: ArrayLike,
        phi: ArrayLike,
        bounces: int | None = None,
        *,
        attribution: bool = False,
        **options: Unpack[Options],
    ) -> Echo:
        """The field as `scatter` gives it, with how it was found. `attribution` adds it by part and by bounces."""
        if attribution and self._parts.max() >= MAX_PARTS:
            raise InputError(f"attribution takes at most {MAX_PARTS} parts, found {self._parts.max() + 1}")
        accounts = self._parts if attribution else None
        found = self._traced(*checked_request(frequency, theta, phi, bounces, accounts, options))
        halves = np.split(found.fields, 1 if options.get("gate") is None else 2, axis=1)
        field, *late = (half[:, : BOUNCE_ACCOUNTS if attribution else 1].sum(axis=1) for half in halves)
        by_bounces, by_part = np.split(sum(halves), [BOUNCE_ACCOUNTS], axis=1) if attribution else (None, None)
        return Echo(field, found.unfinished, found.densities, by_bounces, by_part, *late)

    def hot_spots(
        self,
        frequency: ArrayLike,
        theta: ArrayLike,
        phi: ArrayLike,
        bounces: int | None = None,
        **options: Unpack[Options],
    ) -> Floats:
        """(aspect, 4, triangle) in square metres: the RCS of the flat face that each triangle lies in.

        It is taken midway between the lowest and the highest frequency. Faces are credited as parts are in `Echo`.
        """
        faces, band = faces_of(self._triangles, self._parts), checked_frequency(frequency)
        middle = (band.min() + band.max()) / 2
        fields = self._traced(*checked_request(middle, theta, phi, bounces, faces, options)).fields
        return np.asarray(4 * np.pi * np.abs(fields[..., 0].swapaxes(1, 2)[:, :, BOUNCE_ACCOUNTS + faces]) ** 2)

    def turn(
        self,
        frequency: ArrayLike,
        theta: ArrayLike,
        phi: ArrayLike,
        bounces: int | None = None,
        *,
        width: float,
        steps: int,
        axis: ArrayLike | None = None,
        **options: Unpack[Options],
    ) -> Field:
        """(aspect, step, 4, frequency): the echoes of an ISAR aperture round each aspect, estimated from one trace.

        The radar turns toward greater phi, and step `steps // 2` is the aspect itself. At each frequency, a step is
        half a wavelength over `width`, in radians. So a 2-D FFT gives an image `width` metres across, of `steps` cells.
        With `axis` (3,) or (aspect, 3), the target turns instead: by that vector times a step, right-handed.
        """
        if options.get("receiver") is not None or options.get("method") == "grid" or options.get("device") == "cuda":
            raise InputError("an image from one trace needs a monostatic radar, exact tubes and the CPU")
        width = checked_size("width", width, "metres")
        request, attitudes, sea = checked_request(frequency, theta, phi, bounces, None, options)
        columns = COLUMNS_PER_CELL * checked_count("steps", steps)
        axes = None if axis is None else finite("axis", axis) + np.zeros((len(attitudes), 3))
        if axes is None and attitudes.any() and sea is None:
            axes = v_and_h(*request.transmitters.T)[0]  # a turn about V moves the radar along H
        request = dataclasses.replace(
            request, method="exact", device="cpu", grids=columns, columns_per_metre=columns / width, axes=axes
        )
        return over_the_turn(self._traced(request, attitudes, sea).fields)

    def _traced(self, request: Request, attitudes: Floats, sea: Sea | None) -> Found:
        def some(rows: Integers, rule: Rule) -> Found:
            return self._in_attitudes(request.of(rows, rule=rule), attitudes[rows], sea)

        if request.may_choose_tolerance and self._is_slow(request, None if sea is None else sea.waterline):
            found = rough_first(request, some)
        else:
            found = self._in_attitudes(request, attitudes, sea)
            finer_where_weak(found, self._materials, request, some)
        # Nature is reciprocal and physical optics is not, so the monostatic cross terms are both their mean.
        monostatic = request.is_monostatic
        found.fields[monostatic, :, 1:3] = found.fields[monostatic, :, 1:3].mean(axis=2, keepdims=True)
        return found

    def _is_slow(self, request: Request, waterline: float | None) -> bool:
        if (key := (request.rule, float(request.frequency[0]), waterline)) not in self._slow:
            self._slow[key] = is_slow(self._materials, self._model(0.0, 0.0, waterline), request)
        return self._slow[key]

    def _in_attitudes(self, request: Request, attitudes: Floats, sea: Sea | None) -> Found:
        if sea is None:
            level = functools.partial(self._solved, self._model(0.0, 0.0, None), None)
            return as_if_level(request, attitudes, level) if attitudes.any() else level(request)
        found = Found.zeros(len(attitudes), request.grids, len(request.frequency))
        for roll, pitch in np.unique(attitudes, axis=0):
            rows = (attitudes == (roll, pitch)).all(axis=1)
            found.put(rows, self._solved(self._model(roll, pitch, sea.waterline), sea, request.of(rows)))
        return found

    def _solved(self, model: Model, sea: Sea | None, request: Request) -> Found:
        if (lowest := request.frequency.min()) < self._checked_from and not request.beyond_limits:
            check_size(self._triangles, SPEED_OF_LIGHT / lowest, beyond_limits=False)
            self._checked_from = lowest
        hidden = functools.partial(most_hidden, self._materials, request)
        check_solids(self._materials, model, request.frequency, hidden, request.beyond_limits)
        in_free_space = functools.partial(settled, self._materials, model)
        return in_free_space(request) if sea is None else four_paths(sea, request, in_free_space)

    def _model(self, roll: float, pitch: float, waterline: float | None) -> Model:
        if (latest := self._latest) is None or latest[0] != (roll, pitch, waterline):
            triangles = tilted(self._triangles, roll, pitch, waterline or 0.0) if roll or pitch else self._triangles
            sources, materials = np.arange(len(triangles)), self._numbers
            if waterline is not None:
                triangles, sources = with_image(triangles, waterline)
                above = materials[sources[: len(sources) // 2]]
                materials = np.concatenate([above, np.where(above < ABSORBER, above - 1, ABSORBER)])
            model = prepare(triangles, materials, self._parts[sources])
            model.facets.sources[:] = sources[model.facets.sources]
            latest = self._latest = (roll, pitch, waterline), model
        return latest[1]


def scatter(
    triangles: ArrayLike,
    frequency: ArrayLike,
    theta: ArrayLike,
    phi: ArrayLike,
    bounces: int | None = None,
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
        bounces: A cap on the surface hits along a path, the first included. There is none unless given.
        materials: One `Material` for all triangles, or one for each. None is a perfect conductor.
        options: `tolerance`, `edges`, `receiver`, `sea`, `roll`, `pitch`, `gate`, `method`, `rays_per_wavelength`,
            `device`, `threads` and `beyond_limits`, as `Options` describes them.
    """
    solver = Solver(triangles, materials)
    return solver._traced(*checked_request(frequency, theta, phi, bounces, None, options)).fields[:, 0]
