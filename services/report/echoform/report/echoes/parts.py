"""A target's field by part and by bounces."""

import re
from collections.abc import Collection, Iterator

import numpy as np

from echoform.contracts import Array
from echoform.contracts.kinds.echoes import BOUNCES
from echoform.signal.cuts import FLOOR_DBSM, Cut, EchoSet, dbsm, spots

from ..charts import AXIS_LABELS, Chart, line, plot
from ..lineage import in_words
from ..tables import Cell, CsvRow, Row, Table, gigahertz, joined, number, percent
from .cross_section import about_cut, cuts_of

_MOST_ROWS, _MOST_COLUMNS, _MOST_LINES, _MOST_MARKED = 12, 5, 7, 3
_STRONG_DB = 20  # below the strongest part


class Parts:
    """At the middle frequency, and in one polarization for every figure and table: that with the highest peak.

    A `place` is one of the target's samples, counted among them. `hot` holds the ids of those with hot spots.
    """

    def __init__(self, echoes: EchoSet, target: str, variant: CsvRow, hot: Collection[str]) -> None:
        self._echoes, self._rows = echoes, np.flatnonzero(echoes.targets == target)
        frequency = echoes.frequency[spots(len(echoes.frequency))]
        middle = len(frequency) // 2
        parts, bounces = (echoes.read(self._rows, f"field_by_{x}")[..., middle] for x in ("part", "bounces"))
        self.pol = int(dbsm(bounces.sum(axis=1)).max(axis=0).round(1).argmax())
        self._bounces = dict(zip(BOUNCES, bounces[:, :, self.pol].T, strict=True))
        self._total = bounces[:, :, self.pol].sum(axis=1)
        self._peak = int(dbsm(self._total).round(2).argmax())
        self._cut = next(cut for cut in cuts_of(echoes) if self._rows[self._peak] in cut.rows)
        places = {name: place for place, name in enumerate(echoes["id"][self._rows].tolist())}
        self.hot = {str(name): places[name] for name in hot if name in places}
        self._places = sorted(self.hot.values(), key=lambda x: -abs(self._total[x]))[:_MOST_COLUMNS] or [self._peak]
        names = [name for name in np.asarray(echoes.about(target, "part_name")).tolist() if name]
        fields = parts[:, : len(names), self.pol].T
        self._parts = {names[n]: fields[n] for n in _by_weight(np.abs(fields), self._places)}
        pol = echoes.pols[self.pol]
        self.title = joined(target, in_words(variant), gigahertz(frequency[middle]), pol)
        self.about = {**variant, "target": target, "frequency_hz": float(frequency[middle]), "polarization": pol}

    def at(self, place: int) -> Cut:
        return Cut(self._echoes, self._cut.moving, self._rows[[place]])

    def strongest(self, place: int) -> list[tuple[str, float]]:
        """The parts that stand out there, with their RCS in dBsm."""
        levels = sorted(((name, float(dbsm(x[place]))) for name, x in self._parts.items()), key=lambda item: -item[1])
        return [item for item in levels[:_MOST_MARKED] if item[1] > max(FLOOR_DBSM + 1, levels[0][1] - _STRONG_DB)]

    def table(self) -> Table:
        """With a column for each aspect that has hot spots, or else for the peak."""
        rows: list[Row] = []
        for n, (by, name, field) in enumerate(self._fields()):
            if by == "part" and n >= _MOST_ROWS:
                continue
            level, (mean, peak) = dbsm(field), _mean_and_peak(field)
            cells = [Cell(f"{percent(x)} %", _level(level[at]), min(1, max(0, x))) for at, x in self._shares(field)]
            where = self.at(peak).aspects if level[peak] > FLOOR_DBSM + 1 else ""
            rows.append([Cell(name, strong=by == "total"), *cells, _level(mean), Cell(_level(level[peak]), where)])
        headings = [re.sub("([θφ]) ", "\\1\N{NO-BREAK SPACE}", self.at(place).aspects) for place in self._places]
        return Table(["Part", *headings, "Mean", "Peak"], rows)

    def records(self) -> Iterator[CsvRow]:
        """The table, with every part."""
        for by, name, field in self._fields():
            level, (mean, peak) = dbsm(field).tolist(), _mean_and_peak(field)
            whole: CsvRow = {"by": by, "name": name, "mean_dbsm": mean, "peak_dbsm": level[peak]}
            for place, share in self._shares(field):
                yield {**self.about, **about_cut(self.at(place)), **whole, "dbsm": level[place], "share": share}

    def charts(self) -> list[Chart]:
        """Along the cut that holds the peak."""
        cut = self._cut
        places, charts = np.searchsorted(self._rows, cut.rows), []
        floor = max(FLOOR_DBSM + 1, float(dbsm(self._total[places]).min()) - 10)
        for by, fields in (("part", self._parts), ("bounces", self._bounces)):
            levels = {name: dbsm(fields[name][places]) for name in list(fields)[:_MOST_LINES]}
            traces = [line("whole target", cut.angle, dbsm(self._total[places]), line={"color": "#ccc", "width": 4})]
            traces += [line(name, cut.angle, np.where(y > floor, y, np.nan)) for name, y in levels.items()]
            note = f"The {_MOST_LINES} of {len(fields)} parts that matter most. " if len(fields) > _MOST_LINES else ""
            note += f"Gaps lie below {number(floor)} dBsm."
            title, about = f"RCS by {by}: {joined(self.title, cut.aspects)}", {**self.about, **about_cut(cut)}
            charts.append(plot(title, AXIS_LABELS[cut.moving], "RCS (dBsm)", traces, note, about=about))
        return charts if len(places) > 1 else []

    def _fields(self) -> Iterator[tuple[str, str, Array]]:
        yield from (("part", *item) for item in self._parts.items())
        if rest := list(self._parts.values())[_MOST_ROWS:]:
            yield "rest", f"{len(rest)} other parts", np.sum(rest, axis=0)
        yield "total", "whole target", self._total
        yield from (("bounces", *item) for item in self._bounces.items())

    def _shares(self, field: Array) -> list[tuple[int, float]]:
        return [(x, float((field[x] / self._total[x]).real) if self._total[x] else 0.0) for x in self._places]


def _by_weight(size: Array, places: list[int]) -> Array:
    """The order of parts, from the (part, place) sizes of their fields.

    First come those that the first place's key names, and the strongest at each other place. The rest follow by how
    near they come to the strongest: at one of these places, and on average.
    """
    ratio = size / np.maximum(size.max(axis=0), 1e-30)
    best = ratio[:, places].max(axis=1)
    named = best == 1
    named[np.argsort(-size[:, places[0]])[:_MOST_MARKED]] = True
    return np.lexsort([-best - np.mean(ratio**2, axis=1), ~named])


def _mean_and_peak(field: Array) -> tuple[float, int]:
    """The mean power in dBsm, and the place of the highest."""
    return float(dbsm(np.sqrt(np.mean(np.abs(field) ** 2)))), int(dbsm(field).round(2).argmax())


def _level(level: float) -> str:
    return "no echo" if level <= FLOOR_DBSM + 1 else number(level, ".1f")
