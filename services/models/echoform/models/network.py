"""The base class of torch models. Importing it does not import torch."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from echoform.contracts import Resources
from echoform.contracts.model import Compute, Fitted, Inputs, Scores, Trained, Training

from .recipe import Recipe

if TYPE_CHECKING:
    from torch import Tensor, nn


class Network(Recipe):
    """A torch network on the shared trainer. Define `build`; the other methods of `Recipe` are hooks.

    The module's `forward` takes one float32 tensor for each kind in `takes`, with the axes of the kind's main array
    and, for complex data, a last axis of (real, imaginary). It returns (sample, class) logits. The input of the last
    `nn.Linear` that it runs is the embedding.
    """

    def resources(self) -> Resources:
        return Resources(gpu="if available", gpu_share=0.25)

    def fit(self, training: Training) -> Fitted:
        from .trainer import fit_network

        return fit_network(self, training)

    def predict(self, trained: Trained, inputs: Inputs, compute: Compute) -> Scores:
        from .inference import score_samples

        return score_samples(self.restore(trained), self.tensors(inputs, trained.expects), self.batch_size, compute)

    def restore(self, trained: Trained) -> "nn.Module":
        """The trained module, on the CPU and in evaluation mode. Its logits are not yet divided by the temperature."""
        import torch

        with torch.random.fork_rng(devices=[]):
            module = self.build(trained.expects, len(trained.classes))
        module.load_state_dict({name: torch.tensor(values) for name, values in trained.state.items()})
        return module.eval()


class SmoothedNetwork(Network):
    """The recipe of Echoform's own networks: one whole cosine schedule, weight decay, and smoothed labels."""

    epochs: int = Field(30, ge=1)
    """The most passes over the training part."""
    patience: int = Field(30, ge=1)
    """Stop after so many epochs with no lower validation loss, and keep the best weights."""
    learning_rate: float = Field(5e-3, gt=0)
    schedule: Literal["constant", "cosine"] = "cosine"
    """`cosine` warms up for a tenth of `epochs`, then falls to zero."""
    weight_decay: float = Field(0.05, ge=0)

    def loss(self, logits: "Tensor", labels: "Tensor") -> "Tensor":
        from torch.nn.functional import cross_entropy

        return cross_entropy(logits, labels, label_smoothing=0.05)
