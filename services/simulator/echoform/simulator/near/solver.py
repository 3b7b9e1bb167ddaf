"""The echo of a mesh at an antenna nearby."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from echoform.contracts.units import SPEED_OF_LIGHT

from ..interpolation import chebyshev_nodes
from ..limits import DEFAULT_TOLERANCE, refuse
from ..solver.buffers import aligned_zeros, new_scratch
from ..solver.cores import side_by_side
from ..solver.facets import Floats
from ..solver.found import Field
from ..solver.kernels.lanes import WIDTH
from ..solver.kernels.layout import (
    ABSORBER,
    BEHIND_WALLS,
    INTERCEPTED,
    OUT_OF_SPACE,
    RUNG,
    UNFINISHED,
    WEDGE,
    Buffer,
    Mesh,
)
from ..solver.materials import Materials, checked_mesh, coefficients, tabulated
from ..solver.methods import fitted
from ..solver.model import Model, prepare
from ..solver.opacity import check_solids
from ..solver.request import checked_frequency, checked_rule, checked_threads
from ..solver.spectrum import Spectrum
from ..solver.views import v_and_h
from ..surfaces import Material
from ..targets.solids import rotation
from .kernels.cones import trace
from .kernels.layout import ANTENNA, CONE, EFFORT, Memory, Setting

_PHASE_ERROR = 0.02  # radians, at the middle of a cell's side
_WIDEST_CELL = 0.04  # radians, or this share of a narrow beam's width
_RAY = 0.25  # wavelengths, at the default tolerance
_COSINES = np.linspace(1e-8, 1, 1025) ** 2
_INTERPOLATION_ERROR = 1e-3
_CONES = 4096  # on a thread's stack, at first
_EFFORT, _EFFORT_PER_FACET = 2e7, 200  # cones on walls, for one place of the antenna
_SLIVER, _ALL_SLIVERS = 1 / 32, 5e4  # wavelengths: the width of one, which no curve needs, and the length of all
_RUNG = 0.03  # of the walls' area; at that, stacks of panes are within 0.1 dB of the slab recursion
_FURTHER = np.array([1, 1e-2, 1e-4])  # factors of the tolerance
_TOO_MANY_CONES = "the walls cut the wave into too many cones. Mesh them with fewer facets, or give bounces."
_RINGING = (
    "at a finite distance, the waves that ring between these parallel walls cannot be added up. Leave a wall out, turn "
    "it by a degree, give bounces, or simulate the far field."
)


class Antennas(NamedTuple):
    """Places of one antenna, which both transmits and receives. Vectors are (antenna, 3), or (3,) for all."""

    position: Floats
    horizontal: Floats
    """The unit vector of H. The antenna looks along horizontal x vertical."""
    vertical: Floats
    falloff: Floats | float = 0.0
    """(H and V, azimuth and elevation): the field goes as exp(-falloff angle^2), in radians. 0 for no beam."""

    @classmethod
    def around(
        cls, distance: float, theta: Floats, phi: Floats, roll: ArrayLike = 0, pitch: ArrayLike = 0
    ) -> "Antennas":
        """Looking at the origin of a target that has been rolled and pitched, in its own axes. Angles are degrees."""
        vertical, horizontal = ((axis[:, None] @ rotation(roll, pitch))[:, 0] for axis in v_and_h(theta, phi))
        return cls(distance * np.cross(vertical, horizontal), horizontal, vertical)


class NearSolver:
    """A mesh, prepared once for any number of calls. The arguments are those of `scatter`."""

    def __init__(self, triangles: ArrayLike, materials: Materials = None) -> None:
        checked, self._materials, numbers = checked_mesh(triangles, materials)
        self._model = prepare(checked, numbers, np.zeros(len(checked), np.int64))

    def solve(
        self,
        frequency: ArrayLike,
        antennas: Antennas,
        bounces: int | None = None,
        tolerance: float | None = None,
        edges: bool = True,
        threads: int | None = None,
        beyond_limits: bool = False,
        gate: Floats | None = None,
    ) -> tuple[Field, Floats]:
        """The field (antenna, 4, frequency) in 1/m, and each antenna's unfinished power as `Echo` has it.

        With a `gate` (antenna,), in metres from each, four more polarizations follow: of what comes from beyond it.

        A small object with the far field S, at the distance R in the middle of the beam, gives S exp(-2jkR) / R^2.
        """
        frequency, model = checked_frequency(frequency), self._model
        spectrum, records = Spectrum(frequency, model.mesh.radius), aligned_zeros((len(antennas.position),), ANTENNA)
        records["position"], records["horizontal"], records["vertical"], records["falloff"] = antennas
        records["position"] -= model.centre
        reach = np.linalg.norm(records["position"], axis=1)
        records["gate"] = 0 if gate is None else 2 * (gate - reach)
        nodes, weights = _interpolation(self._materials, frequency)
        mesh = tabulated(self._opened_for(records["position"]), self._materials, nodes, _COSINES)
        rule = fitted(checked_rule(bounces, tolerance, frequency), mesh.radius)
        wavelength = SPEED_OF_LIGHT / float(frequency.max())
        _check_slivers(model, wavelength, beyond_limits)
        setting = Setting(
            wedges=model.wedges if edges else aligned_zeros((0,), WEDGE),
            rule=rule,
            smallest=min(_RAY * wavelength, model.mesh.radius / 16)
            * min(1.0, rule.tolerance / DEFAULT_TOLERANCE) ** 0.5,
            bands=spectrum.bands,
            rows=spectrum.rows,
            sag=_PHASE_ERROR * wavelength / (2 * np.pi),
            widest=_WIDEST_CELL / max(1.0, float(np.sqrt(records["falloff"].max(initial=0) / 4))),
            most_effort=np.inf if beyond_limits else _EFFORT + _EFFORT_PER_FACET * len(mesh.facets),
            most_rung=_RUNG * float(model.areas[model.facets.materials < ABSORBER].sum()),
            beyond_limits=beyond_limits,
        )

        def most_hidden(see_through: Model) -> tuple[float, str]:
            only_lit = setting._replace(rule=rule._replace(bounces=1), sag=np.inf, widest=1.0, most_effort=np.inf)
            lit = _traced(see_through.mesh, model.depth, only_lit, records, spectrum, len(nodes), threads)
            hidden = np.array([tally[BEHIND_WALLS] for _, tally in lit])
            return hidden.max(), "From ({:.3g}, {:.3g}, {:.3g}) m".format(*antennas.position[hidden.argmax()])

        check_solids(self._materials, replace(model, mesh=mesh), frequency, most_hidden, beyond_limits)
        field = np.empty((len(records), 1 if gate is None else 2, 4, len(frequency)), np.complex128)
        delays, unfinished = np.exp(-4j * np.pi / SPEED_OF_LIGHT * np.outer(reach, frequency)), np.empty(len(records))
        traces = _traced(mesh, model.depth, setting, records, spectrum, field.shape[1] * len(nodes), threads)
        for number, (fields, tally) in enumerate(traces):
            field[number] = np.einsum("gnfp,nf->gpf", fields, weights) * delays[number]
            unfinished[number] = tally[UNFINISHED] / (tally[INTERCEPTED] or 1)
        field[:, :, 1:3] = field[:, :, 1:3].mean(axis=2, keepdims=True)  # nature is reciprocal, physical optics is not
        return field.reshape(len(records), -1, len(frequency)), unfinished

    def _opened_for(self, positions: Floats) -> Mesh:
        """The inside of a closed part is left out, unless an antenna may be in it, as in a room."""
        model = self._model
        facet, side = np.nonzero((model.facets.shells >= 0) & model.facets.corners.any(axis=1, keepdims=True))
        shells = np.unique(model.facets.shells[facet, side], return_inverse=True)[1]
        corners, boxes = model.vertices[model.facets.corners[facet]], np.full((shells.max(initial=-1) + 1, 6), np.inf)
        np.minimum.at(boxes, shells, np.hstack([corners.min(axis=1), -corners.max(axis=1)]))
        if not any((np.hstack([at, -at]) > boxes).all(axis=1).any() for at in positions):
            return model.mesh
        leaves = model.mesh.leaves.copy()
        leaves["front"] = leaves["back"] = leaves["used"]
        return model.mesh._replace(leaves=leaves)


def _check_slivers(model: Model, wavelength: float, beyond_limits: bool) -> None:
    """Each is cut into rays all along its length, however narrow it is."""
    is_wall = model.facets.materials < ABSORBER
    lengths = np.linalg.norm(np.ptp(model.vertices[model.facets.corners[is_wall]], axis=1), axis=1)
    slivers = lengths[(model.areas[is_wall] < _SLIVER * wavelength * lengths) & (lengths > wavelength)]
    if slivers.sum() > _ALL_SLIVERS * wavelength:
        refuse(
            f"the walls have {len(slivers):,} long slivers under {_SLIVER * wavelength * 1e3:.2g} mm wide, which take "
            "too long to trace. Export round walls with fewer sides.",
            beyond_limits,
        )


def _traced(
    mesh: Mesh, depth: int, setting: Setting, antennas: Buffer, spectrum: Spectrum, grids: int, threads: int | None
) -> Iterator[tuple[Field, Floats]]:
    """For each antenna, the fields (within the gate and late, node, frequency, 4) and the tally."""
    kept, nodes = threading.local(), len(mesh.reflectivity)

    def attempt(number: int, setting: Setting, cones: int = _CONES) -> tuple[Field, Floats]:
        if not hasattr(kept, "memory") or len(kept.memory.cones) < cones:
            kept.memory = Memory(
                cones=aligned_zeros((cones,), CONE),
                current=aligned_zeros((2,), CONE),
                scratch=new_scratch(depth, 1),
                waves=aligned_zeros((2, nodes, 1, WIDTH), np.float64),
                grid=aligned_zeros((grids * setting.rows, WIDTH), np.float64),
                tally=np.zeros(WIDTH),
            )
        memory, fields = kept.memory, np.empty((grids, spectrum.size, WIDTH))
        memory.grid[:] = memory.tally[:] = 0
        if trace(mesh, setting, antennas[number:], memory, spectrum.plan, fields) == OUT_OF_SPACE:
            return attempt(number, setting, 4 * len(memory.cones))
        return fields.view(np.complex128).reshape(-1, nodes, spectrum.size, 4), memory.tally.copy()

    def traced(number: int) -> tuple[Field, Floats]:
        """Waves in a stack of walls are followed further, until what is left of them cannot matter."""
        for tolerance in setting.rule.tolerance * _FURTHER:
            fields, tally = attempt(number, setting._replace(rule=setting.rule._replace(tolerance=tolerance)))
            if tally[EFFORT] > setting.most_effort:
                refuse(_TOO_MANY_CONES, setting.beyond_limits)
            if tally[RUNG] <= setting.most_rung:
                return fields, tally
        refuse(_RINGING, setting.beyond_limits)
        return attempt(number, setting._replace(most_rung=np.inf))

    return side_by_side(traced, range(len(antennas)), checked_threads(threads))


def _interpolation(materials: Sequence[Material], frequency: Floats) -> tuple[Floats, Floats]:
    """The frequencies at which to take the materials, and their weights (node, frequency).

    They are the fewest Chebyshev nodes that follow four reflections or passages in a row.
    """

    def probed(at: Floats) -> Field:
        table = coefficients(materials, at, np.linspace(0.1, 1, 7)).reshape(len(at), -1)
        return np.hstack([table, table**4])

    exact, count = probed(frequency), 1
    while True:
        nodes, weights = chebyshev_nodes(frequency, count)
        if np.abs(weights.T @ probed(nodes) - exact).max() < _INTERPOLATION_ERROR:
            return nodes, weights
        count += 1 + count // 4
