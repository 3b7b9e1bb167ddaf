"""Two sets of echoes laid over each other, as the stage `compare` aligned them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from echoform.contracts import Array, Data, Dataset
from echoform.contracts.kinds.comparison import Pair
from echoform.signal.cuts import degrees, spots

from ..blocks import Block, Section
from ..charts import AXIS_LABELS, COLORS, Chart, axis, heatmap, line, plot
from ..lineage import Lineage, in_words
from ..tables import CsvRow, Scale, Table, csv_name, gigahertz, joined, number
from .range_map import DEPTH_DB

_MOST_PAIRS = 8
_DASHES = "solid", "5px,3px"  # so that a line does not hide another that agrees with it
_HEADER = ["Compared", "Polarization", "Mean error (dB)", "Coherence", "Angle offset", "Range offset (m)", "Level (dB)"]


def overlay_section(datasets: Sequence[Dataset], lineage: Lineage) -> Section:
    blocks = []
    for count, (variant, dataset) in enumerate(zip(lineage.variants(datasets), datasets, strict=True), 1):
        data = dataset.read()
        (first, second), pairs = data.attributes["sides"], _pairs(data)
        text = f"An offset is “{first}” less “{second}”. Those of angle and range were removed, "
        if all(data.attributes["calibrated"]):
            text += "and that of level counts in the error."
        else:
            text += "and that of level too, since not both sets are calibrated."
        if len(pairs) > _MOST_PAIRS:
            text += f" The first {_MOST_PAIRS} of the {len(pairs)} cuts are drawn."
        rows = [_row(pair, pol) for pair in pairs for pol in pair.error_db]
        records = [{**variant, **_record(pair, pol)} for pair in pairs for pol in pair.error_db]
        files = {csv_name("comparison", count): records}
        text = " ".join([text, *data.attributes["warnings"]])
        blocks += [
            Block(in_words(variant), text, table=Table(_HEADER, rows, 2), files=files),
            Block(charts=overlay_charts(data, variant)),
        ]
    return Section("Comparison", blocks)


def overlay_charts(data: Data, variant: CsvRow) -> list[Chart]:
    """For each pair of cuts: its RCS, its range profiles at the middle aspect, and an image of each side."""
    zero = "the middle of the simulated target" if data.attributes["centered"] else "that of the reference"
    charts, frequency, stop = [], data["frequency"], 0
    for pair in _pairs(data)[:_MOST_PAIRS]:
        rows, name = slice(stop, stop := stop + pair.aspects), joined(_targets(pair), pair.cut, in_words(variant))
        angle, levels, middle = data["angle"][rows], data["rcs"][rows], pair.aspects // 2
        about: CsvRow = {"target": _targets(pair), **variant}
        if pair.aspects == 1:
            x = AXIS_LABELS["frequency"], frequency / 1e9
            charts.append(_overlay(f"RCS compared: {name}", data, x, levels[0], about=about, wide=True))
        for spot in spots(len(frequency)) if pair.aspects > 1 else ():
            title, at = f"RCS compared: {joined(name, gigahertz(frequency[spot]))}", {"frequency_hz": frequency[spot]}
            x = AXIS_LABELS[pair.moving], angle
            charts.append(_overlay(title, data, x, np.moveaxis(levels[..., spot], 0, -1), about={**about, **at}))
        if "profile" in data:
            title = f"Range profiles compared: {joined(_targets(pair), degrees(round(angle[middle], 3)))}"
            profiles, at = data["profile"][rows][middle], {pair.moving: angle[middle]}
            x = "range (m)", data["range"]
            charts.append(_overlay(title, data, x, profiles, note=f"Zero is {zero}.", about={**about, **at}))
        if pair.image is not None:
            images = data["image"][pair.image].max(axis=1)
            scale = _unit(data), math.ceil(images.max()) - DEPTH_DB, math.ceil(images.max())
            x = "cross-range (m)", data["image_cross_range"][pair.image]
            y = "range (m)", data["image_range"][pair.image]
            note = f"Each cell with its strongest polarization. Zero is {zero}."
            for side, image in zip(data.attributes["sides"], images, strict=True):
                more = {"note": note, "to_scale": True, "about": {**about, "set": side}}
                charts.append(heatmap(f"ISAR compared: {joined(side, name)}", image, x, y, scale, **more))
    return charts


def _pairs(data: Data) -> list[Pair]:
    return list(map(Pair.model_validate, data.attributes["pairs"]))


def _targets(pair: Pair) -> str:
    return " and ".join(dict.fromkeys(pair.targets))


def _unit(data: Data) -> str:
    return Scale.of({"calibrated": any(data.attributes["calibrated"])}).label


def _overlay(title: str, data: Data, x: tuple[str, Array], levels: Array, **more: Any) -> Chart:
    """From levels (side, pol, x). The first polarization starts shown, and the axis ends at `floor_db`."""
    lines = [
        line(
            joined(side, pol),
            x[1],
            levels[s, p],
            line={"color": COLORS[2 * p % len(COLORS) + s], "width": 1.3, "dash": _DASHES[s]},
            meta={"Polarization": pol},
            about={"set": side, "polarization": pol},
            visible=p == 0,
        )
        for p, pol in enumerate(data["pol"].tolist())
        for s, side in enumerate(data.attributes["sides"])
    ]
    floor = float(levels[0].max()) - data.attributes["floor_db"]
    level = axis(_unit(data), autorangeoptions={"clipmin": floor})
    return plot(title, x[0], level, lines, **more)


def _row(pair: Pair, pol: str) -> list[str]:
    ranges = dict.fromkeys(number(end, ".3f") for end in pair.range_offset or [None])
    return [
        joined(_targets(pair), pair.cut),
        pol,
        number(pair.error_db[pol], ".2f"),
        number(pair.coherence.get(pol), ".3f"),
        degrees(round(pair.angle_offset, 2)) + (", mirrored" if pair.mirrored else ""),
        " to ".join(ranges),
        number(pair.level_offset, ".2f"),
    ]


def _record(pair: Pair, pol: str) -> CsvRow:
    least, greatest = pair.range_offset or (None, None)
    return {
        "reference": pair.targets[0],
        "other": pair.targets[1],
        "cut": pair.cut,
        "polarization": pol,
        "error_db": pair.error_db[pol],
        "coherence": pair.coherence.get(pol),
        "angle_offset": pair.angle_offset,
        "mirrored": pair.mirrored,
        "least_range_offset": least,
        "greatest_range_offset": greatest,
        "level_offset_db": pair.level_offset,
    }
