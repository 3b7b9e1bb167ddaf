"""Range against aspect: a cut's range profiles, side by side."""

import math
from collections.abc import Mapping

import numpy as np

from echoform.signal.cuts import Cut
from echoform.signal.range_map import range_map
from echoform.signal.ranging import range_cell

from ..charts import AXIS_LABELS, Chart, heatmap
from ..lineage import in_words
from ..tables import CsvRow, Scale, gigahertz, grouped, joined
from .cross_section import about_cut

_FEWEST_ASPECTS = 4
DEPTH_DB = 55  # the window's sidelobes lie 58 dB down
RANGE_ZERO = {True: "Zero is the middle of the target's bounding box.", False: "Zero is the echoes' phase centre."}


def range_maps(variants: Mapping[Cut, CsvRow]) -> list[Chart]:
    """One for each cut that resolves range. Calibrated ones share a colour scale, and so do the others."""
    cuts = {cut.part(np.unique(cut.angle, return_index=True)[1]): variant for cut, variant in variants.items()}
    by_scale = grouped(filter(_resolves_range, cuts), lambda cut: Scale.of(cut.echoes.source.attributes))
    return [chart for scale, some in by_scale.items() for chart in _maps({cut: cuts[cut] for cut in some}, scale)]


def _resolves_range(cut: Cut) -> bool:
    has_phase = cut.echoes.source.attributes.get("has_phase", True)
    return len(cut.rows) >= _FEWEST_ASPECTS and cut.echoes.has_range and has_phase


def _maps(cuts: Mapping[Cut, CsvRow], scale: Scale) -> list[Chart]:
    maps = [(ranges, scale.level(field)) for ranges, field in map(range_map, cuts)]
    # A few specular flashes may stand far above all else, so the scale reaches down from the usual peak.
    usual = min(np.quantile(level.max(axis=0), 0.75) for _, level in maps)
    colors = scale.label, 5 * math.floor((usual - DEPTH_DB) / 5), math.ceil(max(x.max() for _, x in maps))
    charts = []
    for cut, (ranges, level) in zip(cuts, maps, strict=True):
        frequency = cut.echoes.frequency
        note = (
            f"{gigahertz(frequency[0])} to {gigahertz(frequency[-1])}: cells of "
            f"{range_cell(frequency):.3g} m, each with its strongest polarization. "
            f"Range grows away from the radar. {RANGE_ZERO['center' in cut.echoes]}"
        )
        x, y = (AXIS_LABELS[cut.moving], cut.angle), ("range (m)", ranges)
        along = "time" if cut.moving == "time" else "aspect"
        title = f"Range against {along}: {joined(cut.target, cut.aspects, in_words(cuts[cut]))}"
        about = {**cuts[cut], **about_cut(cut), "band_low_hz": frequency[0], "band_high_hz": frequency[-1]}
        charts.append(heatmap(title, level, x, y, colors, note=note, wide=len(maps) < 3, ratio=0.8, about=about))
    return charts
