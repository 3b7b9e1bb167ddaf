"""Saying so when an echo is that of coarse facets, and not of the curve that they seem to stand for."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from echoform.contracts import Array, Data
from echoform.contracts.units import SPEED_OF_LIGHT

from ..limits import OVERRIDDEN
from ..targets.base import BaseTarget
from ..targets.curves import departures
from ..targets.solids import Body
from .tasks import Solve

_COARSE = 1 / 100
"""Wavelengths between a facet and its curve, at which a cylinder's echo ripples by 0.5 dB."""
_MUCH = 0.25  # of the power
_SAMPLES_PER_PROBE = 50
_FREE_TRIANGLES = 20_000  # times aspects: a fifth of a second, which any run may spend


def coarse_facets(target: BaseTarget, body: Body, wavelength: float) -> Array | None:
    """(triangle,): 1 where a mesh seems to stand for a curve that it misses, and else 0. None if it nowhere does."""
    coarse = np.zeros(len(body.triangles), np.int32)
    for rows in filter(len, target.undeclared(body)):
        coarse[rows] = departures(body.triangles[rows]) > _COARSE * wavelength
    return coarse if coarse.any() else None


def warned(kind: str, doubted: Mapping[str, Solve], frequency: float, options: Mapping[str, Any]) -> Data:
    """The piece of an output that holds its warnings. Of targets with coarse facets, a few samples are solved again."""
    warnings = [OVERRIDDEN] if options["beyond_limits"] else []
    for name, target in doubted.items():
        share, aspects = _coarse_share(target, frequency, options)
        if share >= _MUCH:
            tried = "1 aspect" if aspects == 1 else f"{aspects:,} aspects"
            warnings.append(
                f"Coarse facets decide the echo of '{name}': about {share:.0%} of it, in {tried} tried, comes from "
                "flat facets that seem to stand for a curve and miss it by more than "
                f"{_COARSE * SPEED_OF_LIGHT / frequency * 1e3:.2g} mm. If the real object is curved there, give "
                "its mesh 'smooth: true'. If it has these facets, 'smooth: false' ends this warning."
            )
    return Data(kind, {}, attributes={"warnings": warnings})


def _coarse_share(target: Solve, frequency: float, options: Mapping[str, Any]) -> tuple[float, int]:
    """The coarse facets' share of the power, as a mean over some samples; and how many those are."""
    subject = replace(target.subject, parts=None)
    count = max(1, len(target) // _SAMPLES_PER_PROBE, _FREE_TRIANGLES // len(subject.triangles))
    # Steps of the golden ratio do not fall in step with the facets, as even ones may.
    rows = np.unique(((0.5 + np.arange(count) * (5**0.5 - 1) / 2) % 1 * len(target)).astype(np.intp))
    # Level, since each attitude would cost a prepared mesh.
    samples = {name: column[rows] for name, column in target.samples.items() if name not in ("roll", "pitch")}
    by_part = subject.solver().solve([frequency], attribution=True, **options, **subject.placing(samples)).by_part
    assert by_part is not None
    others, coarse = (np.abs(by_part) ** 2).sum(axis=(2, 3)).T
    return float(np.mean(coarse / np.maximum(others + coarse, 1e-300))), len(rows)
