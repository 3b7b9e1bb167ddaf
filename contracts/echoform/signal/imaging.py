"""The settings of every stage that forms ISAR images."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from echoform.contracts import Array, Parameters
from echoform.contracts.units import Decibels

from .noise import add_noise
from .ranging import Window


class Imaging(Parameters):
    snr_db: Annotated[Decibels, Field(ge=-100, le=300)] | None = None
    """Add noise to the echoes: their mean power over the aperture, to the noise power in one of them."""
    window: Window = "blackman"
    """The taper over frequency and aspect."""

    def noisy(self, echoes: Array, seed: int, ids: Sequence[str]) -> Array:
        """The echoes (image, ...) of the images with these ids, with the noise that `snr_db` asks for."""
        if self.snr_db is None:
            return echoes
        return add_noise(echoes.reshape(len(echoes), 1, -1), self.snr_db, seed, ids).reshape(echoes.shape)
