"""Echoform's model for ISAR images and for images of rail scans."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, cast

import numpy as np
from pydantic import Field

from echoform.contracts import InputError
from echoform.contracts.model import Inputs, Signature, Trained, Training
from echoform.contracts.stage import Count
from echoform.contracts.units import Decibels

from ..network import SmoothedNetwork
from ..noisier import window_of

if TYPE_CHECKING:
    from torch import Tensor, nn

    from .image_net_module import ImageModule

_WITHOUT_ASPECT = 0.15  # of the training images, so that it also knows images that have no direction


class ImageNet(SmoothedNetwork):
    """A small residual network on the compressed powers of the target, cut out of its image."""

    takes: ClassVar[Mapping[str, Count]] = {"isar": "optional", "images": "optional"}
    former_options: ClassVar[Mapping[str, object]] = {"aspect": False}

    width: int = Field(24, ge=1)
    """Channels at the finest scale. The coarser ones have two and four times as many."""
    turn: bool | None = None
    """Turn the target's longest axis upright. By default, only in ISAR images."""
    aspect: bool = True
    """Turn an ISAR image by its `direction`, if any. Set false if headings are unknown."""
    stretch: float = Field(0.15, ge=0, lt=1)
    """Stretch each training image by up to this share either way. Set 0 where classes differ mainly in size."""
    noise_snr_db: Decibels | None = 0.0
    """Add fresh noise to each ISAR image in training, at this SNR or up to 30 dB better."""
    batch_size: int = Field(32, ge=2)

    def build(self, expects: Mapping[str, Signature], classes: int) -> "nn.Module":
        from .image_net_module import AspectCutout, Cutout, ImageModule

        if len(expects) != 1:
            raise InputError("the model 'image-net' takes either isar or images, not both")
        ((kind, images),) = expects.items()
        turn = kind == "isar" if self.turn is None else self.turn
        cutout = AspectCutout(self.stretch) if self.further_inputs(expects) else Cutout(turn, self.stretch)
        return ImageModule(images, classes, self.width, cutout)

    def further_inputs(self, expects: Mapping[str, Signature]) -> Mapping[str, tuple[int, ...]]:
        return {"direction": (2, 3)} if self.aspect and self.turn is not False and "isar" in expects else {}

    def misses_direction(self, trained: Trained, inputs: Inputs) -> bool:
        """Whether it was trained on images with a direction, and these have none."""
        return bool(np.any(trained.state.get("1.own_reach", 0))) and "direction" not in inputs["isar"]

    def prepare(self, module: "nn.Module", training: Training) -> None:
        cast("ImageModule", module).fit_cutout(*self.tensors(training.train.inputs, training.expects))

    def augment(self, batch: Sequence["Tensor"], expects: Mapping[str, Signature]) -> Sequence["Tensor"]:
        import torch

        from ..profiles.augmentation import add_fresh_image_noise

        images, *directions = batch
        if "isar" in expects and self.noise_snr_db is not None:
            images = add_fresh_image_noise(images, self.noise_snr_db, window_of(expects["isar"].attributes))
        is_told = torch.rand(len(images), 1, 1, device=images.device) > _WITHOUT_ASPECT
        return [images, *(direction * is_told for direction in directions)]
