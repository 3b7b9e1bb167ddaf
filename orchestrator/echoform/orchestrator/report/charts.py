"""Charts as numbers that the page's template draws in SVG.

A report may hold hundreds. Drawn so, each takes about a millisecond, and its labels stay text in any script.
"""

import base64
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from PIL import Image

from echoform.contracts import Array

# Okabe and Ito's colours, which colour-blind readers can tell apart, and then darker ones.
COLORS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#333333", "#8c6d31", "#6a3d9a", "#a0a424")
_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 14, 8, 38  # pixels around the plot
_MOST_PIXELS = 512


def color(index: int) -> str:
    return COLORS[index] if index < len(COLORS) else f"hsl({index * 137.5 % 360:.0f} 55% 42%)"


@dataclass(frozen=True)
class Series:
    name: str
    """For the legend; series without one stay out of it."""
    x: Array | Sequence[float]
    y: Array | Sequence[float]
    color: str = COLORS[0]
    style: Literal["line", "thin", "dashed", "dots", "marked", "rings"] = "line"
    bars: Sequence[tuple[float, float] | None] = ()
    """An interval in y for each point."""


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]] = ()

    @classmethod
    def over(cls, label: str, *values: Array | Sequence[float], margin: float = 0.0, whole: bool = False) -> "Axis":
        """An axis that holds these values, with about five round ticks; whole numbers only if `whole`."""
        everything = np.concatenate([np.ravel(some) for some in values])
        low, high = float(everything.min()), float(everything.max())
        pad = margin * (high - low) if high > low else 0.5
        low, high = low - pad, high + pad
        decade = 10 ** math.floor(math.log10((high - low) / 6))
        step = max(whole, next(k * decade for k in (1, 2, 5, 10) if (high - low) / (k * decade) <= 6.001))
        places = np.arange(math.ceil(low / step - 1e-6), math.floor(high / step + 1e-6) + 1) * step
        return cls(label, low, high, [(place, f"{place:zg}".replace("-", "\N{MINUS SIGN}")) for place in places])


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series] = ()
    picture: str = ""
    """A data URL that fills the plot, behind the series."""
    note: str = ""
    size: tuple[int, int] = (340, 240)

    @property
    def box(self) -> tuple[int, int, int, int]:
        """The plot's left, top, right and bottom edges in pixels."""
        return _LEFT, _TOP, self.size[0] - _RIGHT, self.size[1] - _BOTTOM

    def across(self, x: Array | Sequence[float] | float) -> Array:
        return np.asarray(np.interp(x, (self.x.low, self.x.high), self.box[0::2]).round(1))

    def up(self, y: Array | Sequence[float] | float) -> Array:
        return np.asarray(np.interp(y, (self.y.low, self.y.high), self.box[3::-2]).round(1))

    def path(self, series: Series, joined: bool) -> str:
        """SVG path data: a line through the points, or a dot at each."""
        points = [
            f"{x:g} {y:g}" for x, y in zip(self.across(series.x).tolist(), self.up(series.y).tolist(), strict=True)
        ]
        return "M" + "L".join(points) if joined else "".join(f"M{point}h0" for point in points)

    def whiskers(self, series: Series) -> str:
        ends = zip(self.across(series.x), series.bars, strict=False)
        return "".join(f"M{x:g} {self.up(bar[0]):g}V{self.up(bar[1]):g}" for x, bar in ends if bar)

    @property
    def legend(self) -> list[Series]:
        return list({series.name: series for series in self.series if series.name}.values())


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def png(pixels: Array, palette: Array | None = None) -> str:
    """A data URL of uint8 pixels: (row, column, rgb), or (row, column) indices into a (256, 3) palette."""
    image, file = Image.fromarray(np.ascontiguousarray(pixels)), io.BytesIO()
    if palette is not None:
        image.putpalette(palette.tobytes())
    image.save(file, "PNG", compress_level=3)
    return data_url(file.getvalue(), "image/png")


def heatmap(share: Array, x: Array, y: Array, colors: str) -> str:
    """A data URL of (y, x) values from 0 to 1, y upward, on rising coordinates that need not be evenly spaced."""
    from matplotlib import colormaps  # only reports on scans pay for this import

    def nearest(axis: Array) -> Array:
        return np.interp(np.linspace(axis[0], axis[-1], min(_MOST_PIXELS, len(axis))), axis, range(len(axis))).round()

    pixels = share[np.ix_(nearest(y)[::-1].astype(int), nearest(x).astype(int))]
    palette = colormaps[colors](np.arange(256), bytes=True)[:, :3]
    return png(np.round(255 * np.clip(pixels, 0, 1)).astype(np.uint8), palette)
