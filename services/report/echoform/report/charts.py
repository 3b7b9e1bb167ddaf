"""Plotly figures, kept as plain dicts: a report may hold hundreds, and Plotly's classes would check each slowly."""

import html
import math
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from echoform.contracts import Array

from .tables import CsvRow, number

Trace = dict[str, Any]
"""As Plotly takes it, and with these keys if it needs them:

- `meta`: what it shows, in words, such as `{"Target": "ferry"}`. The page lets readers choose by it.
- `about`: the same as columns of the figure's CSV. By default there is one, `line`, with its name.
- `numbers`: its other columns, if they are not its `x` and `y` under the axes' titles. Each has its values, or names
  the key that holds them, such as `r` or `customdata.0`.

A trace that cannot be hovered, such as a `guide`, has no numbers.
"""
Axis = str | dict[str, Any]
"""A label, or what `axis` gives."""
ANGLE_LABELS = {
    "phi": "azimuth φ (°)",
    "theta": "θ from the zenith (°)",
    "receiver_phi": "receiver's azimuth φ (°)",
    "receiver_theta": "receiver's θ from the zenith (°)",
}
AXIS_LABELS = ANGLE_LABELS | {"time": "time (s)", "frequency": "frequency (GHz)"}
# Okabe and Ito's colours, which colour-blind readers can tell apart, and then darker ones.
COLORS = ["#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#333333", "#8c6d31", "#6a3d9a", "#a0a424"]
COLORS += ["#e7298a", "#17becf", "#7f0000", "#999999", "#003c30", "#000080"]
_DASHES = ["solid", "dash", "dot", "dashdot"]  # once the colours are used up
_AXIS = {"automargin": True, "showline": True, "mirror": True, "linecolor": "#b9c3cd", "zeroline": False}
_STYLE = {
    "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#1c2733"},
    "hoverlabel": {"namelength": -1},
    "legend": {
        "orientation": "h",
        "xref": "container",
        "x": 0,
        "yref": "container",
        "y": 0,
        "yanchor": "bottom",
        "maxheight": 0.7,
    },
    "title": {"x": 0.01, "xanchor": "left", "yref": "container", "y": 0.97, "yanchor": "top"},
    "polar": {name: {"gridcolor": "#e3e8ed", "linecolor": "#b9c3cd"} for name in ("angularaxis", "radialaxis")},
    "xaxis": _AXIS,
    "yaxis": _AXIS,
}
_SHOWN_AS_TEXT = ("name", "text", "ticktext", "hovertext", "x", "y")
_OURS = ("about", "numbers")
_LONGEST_NAME = 120  # bytes of a file's name
_MOST_CELLS = 1100  # along one side of a heat map


@dataclass(frozen=True)
class Chart:
    title: str
    """It also names the figure's files."""
    traces: Sequence[Trace]
    layout: Mapping[str, Any] = field(default_factory=dict)
    note: str = ""
    wide: bool = False
    ratio: float = 0.62
    """Height over width."""
    about: CsvRow = field(default_factory=dict)
    """What all of it shows, as the first columns of its CSV: the target, frequency, polarization and swept values."""

    def spec(self) -> dict[str, Any]:
        """As Plotly takes it."""
        title, note = textwrap.fill(self.title, 90), textwrap.fill(self.note, 130)
        layout = {"template": {"layout": _STYLE}, "title": {"text": title, "subtitle": {"text": note}}, **self.layout}
        small = "\n".join([note, *(key["text"] for key in layout.get("annotations", []))])  # all stand above the plot
        layout["margin"] = {"t": 95 + 22 * title.count("\n") + 16 * small.count("\n"), "l": 10, "r": 14, "b": 10}
        traces = [{key: x for key, x in trace.items() if key not in _OURS} for trace in self.traces]
        return {"data": _plain([_colored(*item) for item in enumerate(traces)]), "layout": _plain(layout)}

    @property
    def name(self) -> str:
        """Of its files, without a suffix."""
        title = re.sub(r"\N{MINUS SIGN}(?=\d)", "minus ", self.title).replace("θ", "theta").replace("φ", "phi")
        name = "-".join(re.findall(r"\w+(?:\.\d+)?", title))
        return name.encode()[:_LONGEST_NAME].decode(errors="ignore") + "-polar" * ("polar" in self.layout)

    def tables(self) -> list[dict[str, Any] | None]:
        """For each trace, the columns from which the page makes the CSV. It holds no second copy of the numbers."""
        return [None if trace.get("hoverinfo") == "skip" else self._table(trace) for trace in self.traces]

    def _table(self, trace: Trace) -> dict[str, Any]:
        about = trace.get("about", {"line": trace["name"]} if trace.get("name") else {})
        axes = {key: self.layout.get(trace.get(f"{key}axis", key).replace(key, f"{key}axis"), {}) for key in "xy"}
        titled = {axis.get("title", {}).get("text") or key: key for key, axis in axes.items()}
        return {"about": {**self.about, **about}, "numbers": trace.get("numbers", titled)}


def axis(label: str, **more: Any) -> dict[str, Any]:
    return {"title": {"text": label, "standoff": 6}, **more}


def plot(title: str, x: Axis, y: Axis, traces: Sequence[Trace], note: str = "", **more: Any) -> Chart:
    layout = {name: axis(given) if isinstance(given, str) else given for name, given in (("xaxis", x), ("yaxis", y))}
    return Chart(title, traces, {**layout, "showlegend": any(trace.get("name") for trace in traces)}, note, **more)


def line(name: str, x: Any, y: Any, mode: str = "lines", **more: Any) -> Trace:
    trace = {"type": "scatter", "name": name, "x": np.asarray(x), "y": np.asarray(y), "mode": mode}
    return trace | {"line": {"width": 1.3}, "showlegend": bool(name)} | more


def guide(name: str, x: Any, y: Any) -> Trace:
    """A dashed line that helps the eye, and is no data."""
    return line(name, x, y, line={"color": "#888", "dash": "dash", "width": 1}, hoverinfo="skip")


def heatmap(
    title: str, values: Array, x: tuple[str, Array], y: tuple[str, Array], scale: tuple[str, float, float], **more: Any
) -> Chart:
    """(y, x) values, coloured along `scale`: a label, its low and its high end. Each axis is a label and places."""
    (label, low, high), notes, places = scale, [more.pop("note", "")], [y[1], x[1]]
    for side, count in enumerate(values.shape):
        if (run := math.ceil(count / _MOST_CELLS)) > 1:
            starts = np.arange(0, count, run)
            values = np.maximum.reduceat(values, starts, side)
            places[side] = np.add.reduceat(places[side], starts) / np.diff(starts, append=count)
            notes.append(f"Each {('row', 'column')[side]} shows the largest of {run}.")
    if values.min() < low:
        notes.append(f"The darkest colour is {number(low, '.4g')} or less.")
    z = values.astype(np.float64).round(2 - math.floor(math.log10((high - low) / 5)))
    trace: Trace = {"type": "heatmap", "x": places[1], "y": places[0], "z": z}
    trace["numbers"] = {x[0]: "x", y[0]: "y", label: "z"}
    trace |= {"zmin": low, "zmax": high, "colorscale": more.pop("colors", "Viridis"), "colorbar": colorbar(label)}
    trace["hovertemplate"] = f"{x[0]}: %{{x:.5~g}}<br>{y[0]}: %{{y:.4~g}}<br>{label}: %{{z}}<extra></extra>"
    across, up = axis(x[0], constrain="domain"), axis(y[0], constrain="domain")
    if more.pop("to_scale", False):
        up["scaleanchor"] = "x"
        more["ratio"] = float(np.clip(0.85 * np.ptp(y[1]) / (np.ptp(x[1]) or 1), 0.5, 1.1))
    return plot(title, across, up, [trace, *more.pop("over", ())], " ".join(filter(None, notes)), **more)


def colorbar(label: str) -> dict[str, Any]:
    return {"title": {"text": label, "side": "right"}, "thickness": 10, "xpad": 4, "outlinewidth": 0}


def _colored(index: int, trace: Trace) -> Trace:
    """A line keeps its colour, whichever others are shown."""
    if trace["type"] not in ("scatter", "scatterpolar"):
        return trace
    turn, color = divmod(index, len(COLORS))
    style = {"color": COLORS[color], "dash": _DASHES[turn % len(_DASHES)]} | trace.get("line", {})
    return trace | {"line": style, "marker": {"color": style["color"]} | trace.get("marker", {})}


def _short(values: Array) -> Array:
    """Without the digits that no reader can use, which would only fill the page."""
    span = float(np.ptp(known)) if (known := values[np.isfinite(values)]).size else 0
    return values.astype(np.float64).round(5 - math.floor(math.log10(span / 5))) if span > 1e-30 else values


def _plain(value: Any, is_text: bool = False) -> Any:
    """Plotly reads tags, entities, `%{...}` and `$...$` in text, and users' text must stay as it is."""
    if isinstance(value, Mapping):
        return {key: item if key == "meta" else _plain(item, key in _SHOWN_AS_TEXT) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, is_text) for item in value]
    if isinstance(value, str) and is_text:
        return html.escape(value, quote=False).replace("%{", "&#37;{").replace("$", "&#36;").replace("\n", "<br>")
    return _short(value) if isinstance(value, np.ndarray) and value.dtype.kind == "f" else value
