"""What the networks for range profiles share."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from echoform.contracts.model import Signature

from ..network import Network

if TYPE_CHECKING:
    from torch import Tensor


class ProfileNetwork(Network):
    """A network on the magnitudes of `profiles`, its first input, which it can vary afresh in each epoch."""

    shift: bool = False
    """Move each training profile at random, as far as the data's own `range_offset`."""
    stretch: float = Field(0.0, ge=0, lt=1)
    """Stretch each training profile by up to this share either way, as a change of aspect does."""

    def uses_phase(self) -> bool:
        return False

    def augment(self, batch: Sequence["Tensor"], expects: Mapping[str, Signature]) -> Sequence["Tensor"]:
        from .augmentation import vary

        signature = expects["profiles"]
        ranges = [float(value) for value in signature.coordinates["range"]]
        cells_per_metre = (len(ranges) - 1) / ((ranges[-1] - ranges[0]) or 1)
        shift = signature.attributes["range_offset"] * cells_per_metre if self.shift else 0.0
        return [vary(batch[0], shift, self.stretch), *batch[1:]]
