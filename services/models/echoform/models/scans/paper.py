"""The models of Turčinović et al. (2024): their ResNet18, Siamese, Siamese 2 and ensemble."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field, PositiveFloat

from echoform.contracts import InputError, Resources
from echoform.contracts.model import Classifier, Compute, Fitted, Inputs, Scores, Signature, Trained, Training, softmax
from echoform.contracts.stage import Count

from .base import ScanNetwork
from .merges import Merge, pols_in

if TYPE_CHECKING:
    from torch import nn, optim

_BRANCHES: tuple[Merge, ...] = ("HH", "VV")


class PaperNetwork(ScanNetwork):
    """The training settings of the authors' earlier paper, since this one gives none."""

    width: int = Field(64, ge=1)
    """Channels of the first layer. The cost grows with its square: the paper's 64 needs a GPU."""
    epochs: int = Field(30, ge=1)
    """The most passes over the training part."""
    learning_rate: float = Field(2e-4, gt=0)
    weight_decay: float = Field(3e-4, ge=0)

    def optimizer(self, module: "nn.Module") -> "optim.Optimizer":
        from torch.optim import Adam

        return Adam(module.parameters(), self.learning_rate, weight_decay=self.weight_decay, fused=True)

    def resources(self) -> Resources:
        return Resources(gpu="if available", gpu_share=0.5)


class ResNet18(PaperNetwork):
    """ResNet18 on the raw scan, with no downsampling along the rail."""

    merge: Merge = "JOIN"
    """One polarization; HH - VV (SUB); their mean (AVG); their rows or columns in turn; or all side by side (JOIN)."""

    def uses_pols(self, trained: Trained) -> Collection[str]:
        return pols_in(self.merge, trained.expects["scans"].pols)

    def build(self, expects: Mapping[str, Signature], classes: int) -> "nn.Module":
        from .resnet_module import Branches

        return Branches(expects["scans"], [self.merge], self.width, classes)


class Siamese(PaperNetwork):
    """Separate ResNet18 branches for HH and VV, joined by one linear layer.

    Given the HH and VV `resnet18` models of the same split, its branches start from them: that is Siamese 2.
    """

    takes: ClassVar[Mapping[str, Count]] = {"scans": "one", "model": "any"}

    def uses_pols(self, trained: Trained) -> Collection[str]:
        return _BRANCHES

    def build(self, expects: Mapping[str, Signature], classes: int) -> "nn.Module":
        from .resnet_module import Branches

        return Branches(expects["scans"], _BRANCHES, self.width, classes)

    def prepare(self, module: "nn.Module", training: Training) -> None:
        super().prepare(module, training)
        for place, merge in enumerate(_BRANCHES if training.parents else ()):
            parent = _parent_for(merge, training.parents, "Siamese 2")
            if not isinstance(parent.classifier, ResNet18):
                raise InputError(f"Siamese 2 starts from resnet18 models, not from '{parent.plugin}'")
            if parent.classifier.width != self.width:
                raise InputError(
                    f"Siamese 2 has width {self.width}, but its {merge} model has {parent.classifier.width}. "
                    "Give both the same width"
                )
            trained = parent.classifier.restore(parent).get_submodule("branches.0")
            module.get_submodule(f"branches.{place}").load_state_dict(trained.state_dict())


class Ensemble(Classifier):
    """The mean of trained models' probabilities, such as an HH and a VV one's. It trains nothing."""

    takes: ClassVar[Mapping[str, Count]] = {"scans": "one", "model": "some"}
    random: ClassVar[bool] = False

    weights: dict[Merge, PositiveFloat] = {}
    """Of members, by their merge, such as `{HH: 1.5}`. Others count once."""

    def uses_pols(self, trained: Trained) -> Collection[str]:
        return {pol for member in trained.members for pol in member.pols("scans")}

    def fit(self, training: Training) -> Fitted:
        members = training.parents
        if len(members) < 2:
            raise InputError(f"an ensemble needs at least two trained models among its inputs, found {len(members)}")
        for member in members:
            if member.expects != training.expects:
                raise InputError(f"the ensemble's member '{member.plugin}' was not trained on scans like these")
        for merge in self.weights:
            _parent_for(merge, members, "this weighted ensemble")
        factors: Mapping[str | None, float] = dict(self.weights.items())
        weight = np.array([factors.get(_merge_of(member), 1.0) for member in members])
        return Fitted({"weight": weight / weight.sum()}, members=members)

    def predict(self, trained: Trained, inputs: Inputs, compute: Compute) -> Scores:
        outputs = [softmax(member.scores(inputs, compute).logits / member.temperature) for member in trained.members]
        return Scores(np.log(np.tensordot(trained.state["weight"], outputs, axes=1) + 1e-30))


def _merge_of(model: Trained) -> str | None:
    return getattr(model.classifier, "merge", None)


def _parent_for(merge: str, parents: Sequence[Trained], purpose: str) -> Trained:
    """The one parent that was trained on this merge."""
    found = [parent for parent in parents if _merge_of(parent) == merge]
    if len(found) != 1:
        given = ", ".join(_merge_of(parent) or parent.plugin for parent in parents)
        raise InputError(f"{purpose} needs one model with merge: {merge} among its inputs, but they are: {given}")
    return found[0]
