"""All that the trainer asks of a torch model. Importing it does not import torch."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from echoform.contracts.model import Classifier, Inputs, Signature, Training

if TYPE_CHECKING:
    from torch import Tensor, nn, optim


class Recipe(Classifier):
    """The options and hooks of a `Network`."""

    epochs: int = Field(60, ge=1)
    """The most passes over the training part."""
    patience: int = Field(10, ge=1)
    """Stop after so many epochs with no lower validation loss, and keep the best weights."""
    batch_size: int = Field(64, ge=2)
    learning_rate: float = Field(1e-3, gt=0)
    schedule: Literal["constant", "cosine"] = "constant"
    """`cosine` warms up for a tenth of `epochs`, then falls to zero."""
    weight_decay: float = Field(0.0, ge=0)
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """Of training. `auto` is bfloat16 where the processor has it. Weights and predictions are always float32."""

    def starts_from_parent(self) -> bool:
        """Whether a trained network among its inputs is fine-tuned. One that `takes` models has its own use."""
        return "model" not in self.needs()

    @abstractmethod
    def build(self, expects: Mapping[str, Signature], classes: int) -> "nn.Module":
        """The untrained module, normalisation included."""

    def further_inputs(self, expects: Mapping[str, Signature]) -> Mapping[str, tuple[int, ...]]:
        """Other arrays of its first input that `forward` takes, with one sample's shape. A missing one is zeros."""
        return {}

    def tensors(self, inputs: Inputs, expects: Mapping[str, Signature]) -> list["Tensor"]:
        """The arguments of the module's `forward`."""
        import torch

        from .inference import tensors_of

        first, tensors = inputs[next(iter(expects))], tensors_of(inputs, expects)
        for name, shape in self.further_inputs(expects).items():
            tensors.append(torch.tensor(first[name]).float() if name in first else torch.zeros(len(first), *shape))
        return tensors

    def prepare(self, module: "nn.Module", training: Training) -> None:
        """Set up the new module from the training part or from parent models."""

    def augment(self, batch: Sequence["Tensor"], expects: Mapping[str, Signature]) -> Sequence["Tensor"]:
        """A training batch, varied with torch's global random numbers."""
        return batch

    def loss(self, logits: "Tensor", labels: "Tensor") -> "Tensor":
        from torch.nn.functional import cross_entropy

        return cross_entropy(logits, labels)

    def optimizer(self, module: "nn.Module") -> "optim.Optimizer":
        from torch.optim import AdamW

        return AdamW(module.parameters(), self.learning_rate, weight_decay=self.weight_decay, fused=True)

    def phases(self) -> Sequence[int]:
        """The most epochs of each phase of training. Each has a new optimiser, and ends on its best weights."""
        return [self.epochs]

    def begin_phase(self, module: "nn.Module", phase: int) -> None:
        """Called before each phase. On resuming it is called again, and the saved weights are then put back."""

    def summarize(self, module: "nn.Module") -> Mapping[str, float]:
        """Figures of the trained module for the report."""
        return {}
