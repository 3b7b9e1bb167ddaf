"""What the networks for rail scans share."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field

from echoform.contracts.model import Signature, Training
from echoform.contracts.stage import Count

from ..network import Network

if TYPE_CHECKING:
    from torch import Tensor, nn


class ScanNetwork(Network):
    """A network whose `Centre` layers are fitted to the training part, and that trains on mirrored scans too."""

    takes: ClassVar[Mapping[str, Count]] = {"scans": "one"}

    batch_size: int = Field(16, ge=2)
    schedule: Literal["constant", "cosine"] = "cosine"
    """`cosine` warms up for a tenth of `epochs`, then falls to zero."""
    patience: int = Field(1000, ge=1)
    """Stop after so many epochs with no lower validation loss, and keep the best weights."""
    flip: bool = True
    """Mirror half of the training scans along the rail. Set false if left and right matter."""

    def prepare(self, module: "nn.Module", training: Training) -> None:
        from ..inference import tensors_of
        from .layers import Centre

        for layer in module.modules():
            if isinstance(layer, Centre):
                layer.fit(*tensors_of(training.train.inputs, training.expects))

    def augment(self, batch: Sequence["Tensor"], expects: Mapping[str, Signature]) -> Sequence["Tensor"]:
        import torch

        [scans] = batch
        mirrored = torch.rand(len(scans), *[1] * (scans.ndim - 1), device=scans.device) < 0.5
        return [torch.where(mirrored, scans.flip(3), scans) if self.flip else scans]
