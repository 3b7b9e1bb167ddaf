"""How far a radar at sea sees each target."""

from collections.abc import Sequence

import numpy as np

from echoform.contracts import Data, Dataset
from echoform.contracts.units import NAUTICAL_MILE
from echoform.signal.cuts import rows_that_agree

from .blocks import Block, Section
from .charts import COLORS, Chart, Trace, axis, guide, line, plot
from .lineage import Lineage, in_words
from .tables import Cell, CsvRow, Row, Table, gigahertz, joined, number, percent

_MOST_TARGETS = 12  # in a figure or the page's table: a fleet has hundreds
_LOWEST_DB = -20
_RATIOS = ("signal_to_interference", "noise and clutter", "solid"), ("signal_to_noise", "noise", "dot")

_Curves = tuple[CsvRow, Data]
"""A variant, and its targets in one channel."""


def detection_section(datasets: Sequence[Dataset], lineage: Lineage) -> Section:
    datasets = [one for one in datasets if one.kind == "detection"]
    sets = by_channel(list(zip(lineage.variants(datasets), (one.read() for one in datasets), strict=True)))
    if not sets:
        return Section("Detection", [])
    rows, records = list[Row](), list[CsvRow]()
    for variant, curves in sets:
        first = curves["farthest"][0]
        for n, target in enumerate(curves["object"].tolist()):
            farthest, share = curves["farthest"][n], curves["coverage"][n]
            figures = {"farthest_m": farthest, "farthest_nmi": farthest / NAUTICAL_MILE, "coverage": share}
            records.append({**_about(variant, curves), "target": target, **figures, "beyond_first_m": farthest - first})
            if n < _MOST_TARGETS:
                gain = _distance(farthest - first) if n else ""
                seen = [_distance(farthest), gain, percent(share)] if farthest else ["not seen", "", ""]
                rows.append([_name(variant, curves), target, *seen])
    header: Row = ["Radar", "Target", "Seen out to", Cell("Further", "than the first target")]
    table = Table([*header, Cell("% of the way", "on which it is seen")], rows, 2)
    text = (
        "A target is seen where its probability of detection, as a mean over its aspects, reaches the dashed line. "
        "It may be lost nearer by, in sea clutter or between the sea's lobes."
    )
    text += "".join(f" {warning}" for one in datasets for warning in one.attributes["warnings"][:1])
    charts = [chart for one in sets for chart in detection_charts(*one)]
    return Section("Detection", [Block(text=text, table=table, files={"detection.csv": records}), Block(charts=charts)])


def by_channel(sets: Sequence[_Curves]) -> list[_Curves]:
    return [
        (variant, data.take(rows))
        for variant, data in sets
        for rows in rows_that_agree([data["pol"], data["frequency"]], np.arange(len(data)))
    ]


def detection_charts(variant: CsvRow, curves: Data) -> list[Chart]:
    """The probability of detection, and the signal over noise and clutter."""
    shown, settings, km = curves.take(slice(_MOST_TARGETS)), curves.attributes, curves["range"] / 1e3
    targets, name, about = shown["object"].tolist(), _name(variant, curves), _about(variant, curves)
    end = km[(shown["signal_to_noise"] > _LOWEST_DB).any(axis=0) | (shown["chance"] > 0.01).any(axis=0)].max(initial=0)
    ranges = axis("range (km)", range=[0, end or km[-1]])
    some = f"{len(shown)} of the {len(curves):,} targets are drawn. " if len(shown) < len(curves) else ""

    chances = [line(one, km, y, about={"target": one}) for one, y in zip(targets, shown["chance"], strict=True)]
    chances.append(guide("", [0, km[-1]], [settings["probability"]] * 2))
    note = f"{some}In one look, with false alarms at {settings['false_alarm']:g}."
    if (held := settings["clutter_held_from"]) and held / 1e3 < end:
        note += (
            f" The clutter model ends at {held / 1e3:.3g} km. From there to the horizon, the chance is a lower bound."
        )
    probability = axis("probability of detection", range=[0, 1.02])
    chance = plot(f"Detection: {name}", ranges, probability, chances, note, about=about)

    levels: list[Trace] = []
    for array, over, dash in _RATIOS:
        for n, (target, y) in enumerate(zip(targets, shown[array], strict=True)):
            style: Trace = {"line": {"width": 1.3, "dash": dash, "color": COLORS[n]}, "showlegend": dash == "solid"}
            levels.append(line(target, km, y, about={"target": target, "over": over}, legendgroup=target, **style))
    top = max(0, shown["signal_to_noise"][:, km > end / 20].max(initial=0)) + 5
    ratio = axis("ratio in one pulse (dB)", range=[_LOWEST_DB, top])
    note = f"{some}At the median aspect. The dotted lines are over noise alone."
    return [chance, plot(f"Signal to noise and clutter: {name}", ranges, ratio, levels, note, about=about)]


def _about(variant: CsvRow, curves: Data) -> CsvRow:
    return {**variant, "frequency_hz": float(curves["frequency"][0]), "polarization": str(curves["pol"][0])}


def _name(variant: CsvRow, curves: Data) -> str:
    return joined(gigahertz(curves["frequency"][0]), curves["pol"][0], in_words(variant))


def _distance(metres: float) -> Cell:
    return Cell(f"{number(metres / 1e3, '.1f')} km", f"{number(metres / NAUTICAL_MILE, '.1f')} nmi")
