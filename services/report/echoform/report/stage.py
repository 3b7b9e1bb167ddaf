"""The `report` stage."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from pydantic import Field

from echoform.contracts import Data, Job, Stage
from echoform.contracts.stage import Count
from echoform.contracts.units import Dbsm, Degrees


class Report(Stage):
    """One HTML page, with CSV tables, on all variants of its inputs and the data behind them."""

    takes: ClassVar[Mapping[str, Count]] = {"*": "some"}
    gives: ClassVar[tuple[str, ...]] = ("report",)
    gathers: ClassVar[bool] = True
    requires: ClassVar[tuple[str, ...]] = ("jinja2", "PIL", "plotly", "scipy", "sklearn")

    title: str = "Echoform report"
    """The page's heading."""
    examples: int = Field(default=6, ge=0, le=100)
    """The samples or range maps drawn from each dataset."""
    tsne: int = Field(default=12, ge=0)
    """The variants that get a t-SNE plot, the best on validation first."""
    level: Dbsm | None = None
    """The RCS tables give the share above it (dBsm, or `2.5 m2`). By default a round level above the medians."""
    sector: Degrees = Field(default=45.0, ge=5, le=360)
    """The width of the RCS tables' sectors."""

    def run(self, job: Job, task: None) -> list[Data]:
        from .page import report_files

        files = report_files(job.inputs, **dict(self))
        return [Data("report", {f"files/{name}": np.frombuffer(content, np.uint8) for name, content in files.items()})]
