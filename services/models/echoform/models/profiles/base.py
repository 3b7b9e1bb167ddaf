"""What the networks for range profiles share."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from echoform.contracts.model import Signature
from echoform.contracts.units import Decibels

from ..network import Network
from ..noisier import window_of

if TYPE_CHECKING:
    from torch import Tensor


class ProfileNetwork(Network):
    """A network on the magnitudes of `profiles`, its first input, which it can vary afresh in each epoch."""

    shift: bool = False
    """Move each training profile at random, as far as the data's own `range_offset`."""
    stretch: float = Field(0.0, ge=0, lt=1)
    """Stretch each training profile by up to this share either way, as a change of aspect does."""
    noise_snr_db: Literal["auto"] | Decibels | None = "auto"
    """Add fresh noise to each training profile, at this SNR or up to 30 dB better. `auto`: 0 dB if simulated, else
    none."""

    def uses_phase(self) -> bool:
        return False

    def added_noise(self, profiles: Signature) -> float | None:
        """The lowest SNR in dB of the noise that training adds to these profiles, if any."""
        if self.noise_snr_db == "auto":
            return None if profiles.attributes.get("center") is None else 0.0
        return self.noise_snr_db

    def augment(self, batch: Sequence["Tensor"], expects: Mapping[str, Signature]) -> Sequence["Tensor"]:
        from .augmentation import add_fresh_noise, vary

        signature = expects["profiles"]
        ranges = [float(value) for value in signature.coordinates["range"]]
        cells_per_metre = (len(ranges) - 1) / ((ranges[-1] - ranges[0]) or 1)
        shift = signature.attributes["range_offset"] * cells_per_metre if self.shift else 0.0
        profiles = vary(batch[0], shift, self.stretch)
        if (snr_db := self.added_noise(signature)) is not None:
            profiles = add_fresh_noise(profiles, snr_db, window_of(signature.attributes))
        return [profiles, *batch[1:]]
