"""What an ONNX file says about the scan model inside it, so that it can run with no training libraries."""

from pydantic import BaseModel, ConfigDict

from .kinds.model import Signature

METADATA_KEY = "echoform"
INPUT = "signal"
"""float32 (sample, pol, sweep, position), with a last axis of (I, Q) for complex scans."""
OUTPUT = "probability"
"""float32 (sample, class), after temperature scaling."""


class ExportedModel(BaseModel):
    """Stored as JSON in the file's metadata, under `METADATA_KEY`."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    plugin: str
    classes: tuple[str, ...]
    expects: Signature
    threshold: float
    """The answer is 'unknown' where the highest probability is below this."""
    validation: dict[str, float]
    """At that threshold: the number of `samples`, the share `answered`, and the `accuracy` of those answers."""
