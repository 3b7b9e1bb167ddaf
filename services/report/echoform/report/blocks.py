"""What the page is made of."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from PIL import Image

from echoform.contracts import Array

from .charts import Chart
from .tables import Rows, Table


@dataclass(frozen=True)
class Card:
    title: str
    lines: Sequence[str]
    figure: str = ""
    """One large number."""
    picture: str = ""
    """A data URL."""


@dataclass(frozen=True)
class Block:
    title: str = ""
    text: str = ""
    cards: Sequence[Card] = ()
    table: Table | None = None
    charts: Sequence[Chart] = ()
    views: Sequence[Chart] = ()
    """Charts that take turns in one place."""
    files: Mapping[str, Rows] = field(default_factory=dict)
    """CSV tables by file name."""
    unfolded: bool | None = None
    """Whether it starts open, if the reader can fold it."""

    @property
    def choices(self) -> dict[str, dict[str, bool]]:
        """Each way in which the charts' lines differ, with its values and whether they start ticked."""
        found: dict[str, dict[str, bool]] = {}
        for trace in (trace for chart in self.charts for trace in chart.traces):
            for facet, value in trace.get("meta", {}).items():
                values = found.setdefault(facet, {})
                values[value] = values.get(value, False) or trace["visible"] is True
        return {facet: values for facet, values in found.items() if len(values) > 1}


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]

    def without_empty_tables(self) -> "Section":
        """A block that is about a table goes with it, when the table has no rows."""
        return Section(self.title, [block for block in self.blocks if not block.table or block.table.rows])


def png(pixels: Array | None) -> str:
    """(row, column, rgb) as a data URL."""
    if pixels is None:
        return ""
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
