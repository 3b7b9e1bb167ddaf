from collections.abc import Mapping
from typing import ClassVar

from ..schema import ArraySpec, Schema


class Report(Schema):
    """One self-contained HTML page and its CSV tables."""

    kind: ClassVar[str] = "report"
    version: ClassVar[int] = 1
    arrays: ClassVar[Mapping[str, ArraySpec]] = {
        "files/*": ArraySpec(
            axes=("...",), dtypes=("uint8",), description="Each file's bytes: `files/report.html` and the tables."
        ),
    }
