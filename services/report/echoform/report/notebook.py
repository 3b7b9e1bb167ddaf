"""The report's figures as functions. Each takes `Data`, a `Dataset` or its path, and gives Plotly figures."""

from collections.abc import Mapping, Sequence

import numpy as np
from plotly.graph_objects import Figure

from echoform.contracts import Data, Dataset, Input, InputError
from echoform.contracts.direct import Source
from echoform.contracts.storage import Location
from echoform.signal.cuts import EchoSet

from .charts import Chart
from .detection import by_channel, detection_charts
from .diagnostics import diagnostics_section
from .echoes.cross_section import CrossSection, cuts_of, labelled, overlays
from .echoes.isar import isar_charts
from .echoes.mesh import mesh_charts
from .echoes.overlay import overlay_charts
from .echoes.parts import Parts
from .echoes.range_map import range_maps
from .gallery import example_charts, example_rows
from .lineage import Lineage
from .runs import read_runs
from .variants import compare, variants_of


def rcs_plot(echoes: Source | Mapping[str, Source]) -> Figure:
    """RCS in dBsm against the angle that moves, in degrees; or for one aspect, against frequency.

    Args:
        echoes: One set of echoes, or several by name, to overlay. A click on the legend shows or hides a line.

    Example:
        `rcs_plot({"steel": "runs/latest/a", "coated": "runs/latest/b"}).show()`
    """
    return _figures(_overlays(echoes))[-1]


def rcs_polar(echoes: Source | Mapping[str, Source]) -> Figure:
    """`rcs_plot` on a polar plot, for cuts of 30 degrees or more: `rcs_polar(echoes).show()`."""
    if len(charts := _overlays(echoes)) < 2:
        raise InputError("a polar plot needs a cut of 30 degrees or more: use rcs_plot")
    return _figures(charts)[0]


def range_figures(echoes: Source) -> list[Figure]:
    """Range in metres against aspect, for each cut of a band: `range_figures(echoes)[0].show()`."""
    return _figures(range_maps({cut: {} for cut in cuts_of(_echoes(echoes))}))


def isar_figures(images: Source) -> list[Figure]:
    """Each ISAR image in dBsm, with the target's outline: `isar_figures(make_isar(echoes))[0].show()`."""
    return _figures(isar_charts([({}, _read(images, "isar"))]))


def comparison_figures(comparison: Source) -> list[Figure]:
    """RCS and range profiles of both sets, and their images: `comparison_figures(compare_echoes(a, b))[0].show()`."""
    return _figures(overlay_charts(_read(comparison, "comparison"), {}))


def detection_figures(curves: Source) -> list[Figure]:
    """Detection, and signal to noise and clutter, against range in km: `detection_figures(curves)[0].show()`."""
    return _figures([x for one in by_channel([({}, _read(curves, "detection"))]) for x in detection_charts(*one)])


def hot_spot_figures(echoes: Source, spots: Source | None = None) -> list[Figure]:
    """The mesh in 3-D for each sample of `spots`, and then each target's RCS by part and by bounces.

    Example:
        `hot_spot_figures(echoes, hot_spots(echoes))[0].show()`, for echoes with `attribution=True`.
    """
    if "field_by_part" not in (found := _echoes(echoes)):
        raise InputError("these echoes have no attribution: simulate them with attribution: true")
    hot = Data("hotspots") if spots is None else _read(spots, "hotspots")
    targets = [Parts(found, name, {}, hot.columns.get("id", ())) for name in found["target"].tolist()]
    meshes = mesh_charts([(parts, hot.select(np.array([name]))) for parts in targets for name in parts.hot])
    return _figures([*meshes, *(chart for parts in targets for chart in parts.charts())])


def example_figures(samples: Source, count: int = 6) -> list[Figure]:
    """So many range profiles, scans or rail images, one of each label in turn: `example_figures(scans)[0].show()`."""
    found = _opened(samples, "profiles", "scans", "images")
    rows = example_rows(found.columns, count)
    return _figures(example_charts(found.read(rows) if isinstance(found, Dataset) else found.take(rows), {}))


def model_figures(*stored: Dataset | Location) -> list[Figure]:
    """Each model's confusion matrix, reliability, t-SNE and accuracy by aspect; with the model, its losses too.

    Example:
        `model_figures("runs/latest/train/predictions", "runs/latest/train/model")[0].show()`
    """
    inputs = [Input(one if isinstance(one, Dataset) else Dataset(one)) for one in stored]
    section = diagnostics_section(variants_of(compare(read_runs(inputs, Lineage()))), len(inputs))
    return _figures([chart for block in section.blocks for chart in block.charts])


def _figures(charts: Sequence[Chart]) -> list[Figure]:
    return [Figure(chart.spec()).update_layout(height=650) for chart in charts]


def _opened(source: Source, *kinds: str) -> Data | Dataset:
    found = source if isinstance(source, Data | Dataset) else Dataset(source)
    if found.kind not in kinds:
        raise InputError(f"expected {' or '.join(kinds)}, found {found.kind}")
    return found


def _read(source: Source, kind: str) -> Data:
    return found.read() if isinstance(found := _opened(source, kind), Dataset) else found


def _echoes(source: Source) -> EchoSet:
    return EchoSet(_opened(source, "echoes"))


def _overlays(echoes: Source | Mapping[str, Source]) -> list[Chart]:
    named = echoes if isinstance(echoes, Mapping) else {"": echoes}
    sets = [CrossSection(_echoes(source), {"": name}) for name, source in named.items()]
    lines = [line for one in sets for cut in cuts_of(one.echoes) for line in one.lines(cut)]
    if len({line.scale for line in lines}) > 1:
        raise InputError("calibrated and uncalibrated echoes share no scale: plot them apart, or use compare")
    if len({line.along for line in lines}) != 1:
        raise InputError("expected echoes with the columns theta and phi, all cut along the same angle")
    return overlays(*labelled(lines))
