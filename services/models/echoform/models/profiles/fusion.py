"""The fusion paper's own model."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, Self, cast

from pydantic import Field, model_validator

from echoform.contracts.model import Signature
from echoform.contracts.stage import Count

from .convlstm import ConvLstm

if TYPE_CHECKING:
    from torch import nn

    from .fusion_module import FusionModule


class Fusion(ConvLstm):
    """ConvLSTM layers on the profile and GRU blocks on its `bp` features, summed with weights alpha and beta."""

    takes: ClassVar[Mapping[str, Count]] = {"profiles": "one", "features": "one"}

    alpha: float | None = Field(None, ge=0, le=1)
    """The fixed weight of the profile branch. If neither weight is given, both are learned, from 0.5."""
    beta: float | None = Field(None, ge=0, le=1)
    """The fixed weight of the feature branch. If only one weight is given, the two sum to 1."""
    pretrain_epochs: int = Field(10, ge=0)
    """The most epochs for each branch alone, before alpha and beta are learned."""

    @model_validator(mode="after")
    def _uses_a_branch(self) -> Self:
        if self.alpha == self.beta == 0:
            raise ValueError("alpha and beta cannot both be 0")
        return self

    def fixed_weights(self) -> tuple[float, float] | None:
        if self.alpha is None:
            return None if self.beta is None else (1 - self.beta, self.beta)
        return self.alpha, 1 - self.alpha if self.beta is None else self.beta

    def build(self, expects: Mapping[str, Signature], classes: int) -> "nn.Module":
        from .fusion_module import FusionModule

        return FusionModule(
            expects["profiles"], expects["features"], classes, self.width, self.segment, self.fixed_weights()
        )

    def phases(self) -> Sequence[int]:
        pretrains = self.pretrain_epochs and not self.fixed_weights()
        return [self.pretrain_epochs, self.pretrain_epochs, self.epochs] if pretrains else [self.epochs]

    def begin_phase(self, module: "nn.Module", phase: int) -> None:
        if len(self.phases()) > 1:
            cast("FusionModule", module).pretrain(("profile", "feature", None)[phase])

    def summarize(self, module: "nn.Module") -> Mapping[str, float]:
        return dict(zip(("alpha", "beta"), cast("FusionModule", module).weights.tolist(), strict=True))
