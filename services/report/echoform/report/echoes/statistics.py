"""Each line's peak, percentiles and sectors. An aspect counts by the angle that it stands for."""

from collections.abc import Mapping

import numpy as np

from echoform.contracts import Array
from echoform.signal.cuts import FLOOR_DBSM, SYMBOLS, degrees

from ..blocks import Block
from ..tables import RCS, Cell, CsvRow, Row, Table, number, percent
from .cross_section import Line

_PERCENTILES = (10, 50, 90)
_UNITS = {"frequency": "GHz", "time": "s"}
_MOST_UNFOLDED, _MOST_ROWS = 12, 24


def statistics(common: str, names: Mapping[Line, str], level: float | None, width: float, file: str) -> list[Block]:
    first, sectors = next(iter(names)), []
    scale, along, pol = first.scale, first.along, first.facets["Polarization"]
    if level is None or scale is not RCS:
        level = 10 * np.ceil(max(np.median(one.level) for one in names) / 10 + 1e-6)
    facets = dict.fromkeys(facet for one in names for facet in one.facets)
    labels = [facet for facet in facets if len({one.facets.get(facet) for one in names}) > 1] or ["Target"]
    rows: list[Row] = []
    records: list[CsvRow] = []
    for one in names:
        # Each aspect reaches halfway to its neighbours.
        weight = np.gradient(one.x) + 1e-12 if len(one.x) > 1 else np.ones(1)
        middles = np.floor(one.x / width + 0.5) * width % 360 if along in SYMBOLS else np.zeros(0)
        parts = {None: slice(None)} | {middle: middles == middle for middle in dict.fromkeys(middles.tolist())}
        found = {key: _figures(one.x[part], one.level[part], weight[part], level) for key, part in parts.items()}
        start = {**one.about, "along": along, f"level_{scale.column}": level}
        records += [start | {"sector": "all" if key is None else key} | figures for key, figures in found.items()]
        if one.facets["Polarization"] != pol and len(names) > _MOST_ROWS:
            continue
        whole = found.pop(None)
        place = degrees(whole["peak_at"]) if along in SYMBOLS else f"{whole['peak_at']:.5g} {_UNITS[along]}"
        levels = [_level(whole[key]) for key in ("mean", *(f"p{n}" for n in _PERCENTILES))]
        has_echo = whole["peak"] > FLOOR_DBSM + 0.01
        peak = Cell(_level(whole["peak"]), f"at {place}" if has_echo else "", strong=True)
        rows.append([*(one.facets.get(facet, "") for facet in labels), peak, *levels, percent(whole["above"])])
        sectors.append({key: Cell(_level(x["mean"]), _level(x["p50"], x["peak"])) for key, x in found.items()})
    percentiles = [Cell(f"{n}th", "percentile") for n in _PERCENTILES]
    header: Row = [*labels, "Peak", "Mean", *percentiles, Cell("% above", f"{number(level, 'g')} {scale.unit}")]
    text, is_open = f"{common}: {scale.label}. Means are of power.".lstrip(": "), len(rows) <= _MOST_UNFOLDED
    if len(rows) < len(names):
        text += f" Only {pol} is listed; the file has every polarization."
    table = Table(header, rows, len(labels))
    blocks = [Block("Peak and percentiles", text, table=table, files={file: records}, unfolded=is_open)]
    if len(keys := list(dict.fromkeys(key for cells in sectors for key in cells))) > 1:
        rows = [[*row[: len(labels)], *(x.get(key, "") for key in keys)] for row, x in zip(rows, sectors, strict=True)]
        last = max(one.x[-1] for one in names) + width
        table = Table([*labels, *(degrees((key or 0) - 360 * ((key or 0) > last)) for key in keys)], rows, len(labels))
        text = f"Sectors of {degrees(width)} round each angle: the mean in {scale.unit}"
        text += ", and beneath it the median and the peak."
        blocks.append(Block("By sector", text, table=table, unfolded=is_open))
    return blocks


def _figures(x: Array, level: Array, weight: Array, threshold: float) -> dict[str, float]:
    ranks = np.percentile(level, _PERCENTILES, method="inverted_cdf", weights=weight).tolist()
    return {
        "peak": float(level.max()),
        "peak_at": float(x[level.round(3).argmax()]),
        "mean": float(10 * np.log10(np.average(10 ** (level / 10), weights=weight))),
        **{f"p{n}": rank for n, rank in zip(_PERCENTILES, ranks, strict=True)},
        "above": float(np.average(level > threshold, weights=weight)),
    }


def _level(*levels: float) -> str:
    return " / ".join("no echo" if level <= FLOOR_DBSM + 0.01 else number(level, ".1f") for level in levels)
