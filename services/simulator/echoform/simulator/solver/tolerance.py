"""Tracing with other tolerances than the default: larger for strong echoes, smaller for weak ones and in walls.

Whether a mesh is slow is found at a fixed aspect, and each aspect's tolerance from its own echo. So the result does not
depend on which other aspects are asked for.
"""

from collections.abc import Callable, Sequence

import numpy as np

from echoform.contracts.units import SPEED_OF_LIGHT

from ..surfaces import Material
from .facets import Floats, Integers
from .found import Found, agree
from .kernels.layout import NO_CAP, Rule
from .materials import over_the_band, tabulated
from .methods import Tracer
from .model import Model
from .request import Request

_FEWEST_FACETS, _MOST_FACETS = 4_000, 100_000
"""A smaller mesh is seldom slow. On a larger one, the probe would add seconds to the preparation."""
_PROBE = np.array([[60.0, 30.0]])  # theta and phi
_SLOW_TUBES, _SLOW_TUBES_PER_FACET = 1e6, 50
"""With more tubes than that, most of the time goes to the small ones that a larger tolerance stops."""
_ROUGH_TOLERANCE, _ROUGH_COARSEST = 100, 0.1
"""Factors of the default's. So tubes are stopped 10 times as large after large facets, and 100 times after small."""
_NOISE = 4e-4
"""Of the echo's power. At 6e-4, HH or VV of some ships is 0.1 dB from what the default tolerance gives."""
_WEAK_NOISE = 1e-5
"""Far lower, because the tubes that the default stops in a slot return in phase."""
_WEAK_SETTLED = 0.1  # of the field. On ships, 0.03 costs more and mends no more echoes.
_SAME_TUBES = 0.7  # of the power that a rougher trace stops; a third is usual
_MOST_HALVINGS = 3  # of the rough tolerance; one more is about the default
_STEP, _SETTLED = 10, 0.03  # a factor of the tolerance, and the share of the field that it may change
_CANCELLED = 10  # times the echo: what the tubes between walls would give in phase


def is_slow(materials: Sequence[Material], model: Model, request: Request) -> bool:
    """A mesh with walls never counts as slow, since it converges too slowly for a larger tolerance."""
    facets = np.count_nonzero(model.areas)
    if not _FEWEST_FACETS <= facets <= _MOST_FACETS or any(material.wall for material in materials):
        return False
    mesh = tabulated(model.mesh, materials, request.frequency[:1])
    budget = _SLOW_TUBES + _SLOW_TUBES_PER_FACET * facets
    return not Tracer(model, mesh, request.probing(_PROBE)).ends_within(budget)


def rough_first(request: Request, trace: Callable[[Integers, Rule], Found]) -> Found:
    """Monostatic aspects are traced roughly, and again more finely where their echo is too weak for that."""
    default = request.rule
    rough = default._replace(
        tolerance=_ROUGH_TOLERANCE * default.tolerance, coarsest=_ROUGH_COARSEST * default.coarsest
    )
    found = Found.zeros(len(request.transmitters), request.grids, len(request.frequency))
    halvings = np.full(len(request.transmitters), np.inf)
    if len(rows := np.flatnonzero(request.is_monostatic)):
        found.put(rows, first := trace(rows, rough))
        excess = np.maximum(_noise(first, request, rough) / _NOISE, 1)
        halvings[rows] = np.where(first.densities > 0, np.inf, np.ceil(np.log2(excess)))
    for count in range(1, _MOST_HALVINGS + 1):
        if len(rows := np.flatnonzero(halvings == count)):
            found.put(rows, trace(rows, rough._replace(tolerance=rough.tolerance / 2**count)))
    if len(rows := np.flatnonzero(halvings > _MOST_HALVINGS)):
        found.put(rows, trace(rows, default))
    return found


def finer_where_weak(
    found: Found, materials: Sequence[Material], request: Request, trace: Callable[[Integers, Rule], Found]
) -> None:
    """Traces again where the stopped tubes could matter to the echo, as on ships seen from near the horizon.

    A rougher trace costs far less than a finer one, and shows that most of these echoes have settled. It shows nothing
    if it stops almost the same tubes.
    """
    rule = request.rule
    if not request.may_choose_tolerance or rule.bounces < NO_CAP or any(each.wall for each in materials):
        return
    weak = (_noise(found, request, rule) > _WEAK_NOISE) & (found.densities == 0)
    if len(rows := np.flatnonzero(weak)):
        rougher = trace(rows, rule._replace(tolerance=rule.tolerance * _STEP))
        same_tubes = found.stopped[rows] > _SAME_TUBES * rougher.stopped
        if len(rows := rows[same_tubes | ~agree(rougher.fields, found.fields[rows], _WEAK_SETTLED)]):
            found.put(rows, trace(rows, rule._replace(tolerance=rule.tolerance / _STEP)))


def _noise(found: Found, request: Request, rule: Rule) -> Floats:
    """(aspects,): the power that the stopped tubes could return, over that of the weaker of HH and VV.

    A tube of cross-section a returns at most |S| = a / wavelength. If tubes of that size with the total cross-section A
    return with random phases, |S|^2 = A a / wavelength^2.
    """
    echo = found.fields.sum(axis=1) / (2 if len(request.accounts) else 1)  # attribution splits it in two ways
    power = np.mean(np.abs(echo[:, [0, 3]]) ** 2, axis=2).min(axis=1)
    noise = found.stopped * rule.tolerance * rule.coarsest * (request.frequency.max() / SPEED_OF_LIGHT) ** 2
    return np.asarray(noise / (power + 1e-100))


def settled(materials: Sequence[Material], model: Model, request: Request) -> Found:
    """Where tubes that ring between walls all but cancel, the tolerance is lowered until the field has settled."""

    def traced(rows: Integers, tolerance: float) -> Found:
        return over_the_band(materials, model, request.of(rows, rule=request.rule._replace(tolerance=tolerance)))

    found, tolerance = over_the_band(materials, model, request), request.rule.tolerance
    in_phase = found.rung * request.frequency.max() / SPEED_OF_LIGHT
    rows = np.flatnonzero(in_phase > _CANCELLED * np.abs(found.fields).max(axis=(1, 2, 3)))
    if len(rows) and tolerance and not request.beyond_limits:
        previous = traced(rows, _STEP * tolerance).fields
        while len(rows := rows[~agree(previous, found.fields[rows], _SETTLED)]):
            previous, tolerance = found.fields[rows], tolerance / _STEP
            found.put(rows, traced(rows, tolerance))
    return found
