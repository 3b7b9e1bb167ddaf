"""The `hrrp` stage: high-resolution range profiles from echoes."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field

from echoform.contracts import Array, Data, InputError, Job, Stage
from echoform.contracts.kinds.echoes import check_phase
from echoform.contracts.kinds.profiles import MAIN_LOBE_CELLS, PAULI, STRICT_OFFSET, STRICT_SHARE_OF_WINDOW
from echoform.contracts.stage import Count
from echoform.contracts.units import POLARIZATIONS, Decibels, Metres
from echoform.signal.cuts import EchoSet
from echoform.signal.noise import add_noise, sample_bits
from echoform.signal.ranging import Window, delay, range_axis, range_cell, range_transform, range_window, taper

Center = Literal["origin", "target"]
Channel = Literal["HH", "HV", "VH", "VV", "HH+VV", "HH-VV", "HV+VH"]

_RESOLUTION_TOLERANCE = 0.01  # so that the finest may be given as a round figure
_BLOCK_VALUES = 2**15  # so that every pass over a block finds it in the processor's cache
_BLACKMAN_LOBE = 3  # cells either way
_FAINT, _ABOVE_NOISE = 0.01, 6  # an echo counts from this share of its profile's peak, and so many times its median


def range_profiles(
    field: Array,
    frequency: Array,
    ids: Sequence[str] | None = None,
    *,
    window: Window = "hamming",
    resolution: float | None = None,
    snr_db: float | None = None,
    range_offset: float = 0.0,
    at_zero: Array | None = None,
    mix: Array | None = None,
    normalize: bool = True,
    seed: int = 0,
) -> NDArray[np.complex64]:
    """Profiles (sample, channel, range) on `range_axis(frequency)`, from echoes (sample, pol, frequency).

    Each sample's range `at_zero` (sample,) is moved to zero, and then by a random distance within `range_offset`
    metres. Offset and noise follow from `seed` and the sample's id, by default its row. `mix` (channel, pol) is from
    `channel_mix`. `normalize` gives each sample a peak magnitude of 1. A `resolution` in metres keeps only the middle
    of the band, on the same range cells.
    """
    kept = _middle_of_band(frequency, resolution)
    weights = np.zeros(len(frequency), np.float32)
    weights[kept] = taper(window, points := kept.stop - kept.start) * len(frequency) / points
    if field.ndim != 3 or field.shape[2] != len(frequency):
        raise InputError(f"expected echoes of shape (sample, pol, {len(frequency)}), found {field.shape}")
    ids = [str(row) for row in range(len(field))] if ids is None else ids
    profiles = np.empty((len(field), field.shape[1] if mix is None else len(mix), len(frequency)), np.complex64)
    distance = np.zeros(len(field)) if at_zero is None else -at_zero
    if range_offset:
        distance = distance + range_offset * (sample_bits(seed, "offset", ids, 1)[:, 0] / 2.0**63 - 1)
    block = max(1, _BLOCK_VALUES // math.prod(field.shape[1:]))
    for start in range(0, len(field), block):
        rows = slice(start, start + block)
        echo = field[rows]
        if distance[rows].any():
            echo = echo * delay(frequency, distance[rows])[:, None]
        if snr_db is not None:
            echo = add_noise(echo, snr_db, seed, ids[rows])
        echo = echo if mix is None else mix @ echo
        profile = range_transform(echo * weights, "none") if resolution else range_transform(echo, window)
        peak = np.abs(profile).max(axis=(1, 2), keepdims=True) if normalize else np.float32(1)
        np.multiply(profile, 1 / np.maximum(peak, np.finfo(np.float32).tiny), out=profiles[rows])
    return profiles


def _middle_of_band(frequency: Array, resolution: float | None) -> slice:
    """The frequencies that resolve this distance most nearly: n of them resolve an nth of the range window."""
    window, points = range_window(frequency), len(frequency)
    kept = round(window / resolution) if resolution else points
    if not 2 <= kept <= points * (1 + _RESOLUTION_TOLERANCE):
        raise InputError(
            f"these echoes give a resolution from {window / points:.3g} m to {window / 2:.3g} m, and not "
            f"{resolution:g} m. A finer one needs a wider band."
        )
    kept = min(kept, points)
    first = points // 2 - kept // 2
    return slice(first, first + kept)


def channel_mix(channels: Sequence[str], pol: Sequence[str] = POLARIZATIONS) -> NDArray[np.complex64]:
    """(channel, pol) weights that pick polarizations such as `HH`, or form Pauli channels such as `HH-VV`."""
    mix = np.zeros((len(channels), len(pol)), dtype=np.complex64)
    for row, channel in zip(mix, channels, strict=True):
        terms = {channel[:2]: 1, channel[3:]: -1 if "-" in channel else 1} if channel in PAULI else {channel: 1}
        for name, sign in terms.items():
            if name not in pol:
                raise InputError(f"the channel {channel} needs {name} echoes, but there are only {', '.join(pol)}")
            row[list(pol).index(name)] = sign / math.sqrt(len(terms))
    return mix


def _spell_out_channels(value: Any) -> Any:
    if not isinstance(value, str | list | tuple):
        return value
    names = [
        name.replace(" ", "").upper() for name in (value.split(",") if isinstance(value, str) else map(str, value))
    ]
    sets = {"PAULI": PAULI, "FULL": POLARIZATIONS}
    return tuple(dict.fromkeys(channel for name in names for channel in sets.get(name, (name,))))


Channels = Annotated[
    tuple[Channel, ...],
    Field(min_length=1),
    BeforeValidator(_spell_out_channels, json_schema_input_type=Channel | Literal["pauli", "full"] | list[Channel]),
]


class Hrrp(Stage):
    """Range profiles from echoes: a random range offset, noise, a window and an inverse FFT."""

    takes: ClassVar[Mapping[str, Count]] = {"echoes": "one"}
    gives: ClassVar[tuple[str, ...]] = ("profiles",)

    protocol: Literal["strict", "paper"] = "strict"
    """`strict` moves each profile by a random range offset; `paper` leaves it centred."""
    range_offset: Annotated[Metres, Field(ge=0)] | None = None
    """The largest offset either way. Under `strict`, up to 32 m."""
    center: Center | None = None
    """What stands at range zero before the offset. By default the target's middle, if known."""
    snr_db: Annotated[Decibels, Field(ge=-100, le=300)] | None = None
    """Add noise: a sample's mean echo power, to the noise power in one channel."""
    window: Window = "hamming"
    """The taper over frequency."""
    resolution: Annotated[Metres, Field(gt=0)] | None = None
    """A coarser resolution, from the middle of the band, on the same cells."""
    pol: Channels | None = None
    """The channels: `HH`, a list, `full`, or `pauli` for HH+VV, HH-VV and HV+VH, each over √2. By default all."""
    normalize: bool = True
    """Scale each sample's peak to 1. Otherwise a scatterer's peak is its echo, in metres."""

    def is_random(self) -> bool:
        return self.snr_db is not None or self._wanted_offset(math.inf) > 0

    def plan(self, job: Job) -> list[tuple[slice, Center, float]]:
        echoes = job.one("echoes")
        check_phase(echoes.attributes, "a range profile")
        axes = echoes.read(arrays=[name for name in ("frequency", "pol", "span") if name in echoes.layouts])
        channel_mix(self.pol or (), axes["pol"].tolist())
        _middle_of_band(axes["frequency"], self.resolution)
        center, offset = self._placement(axes["frequency"], axes.arrays.get("span"))
        return [(rows, center, offset) for rows in echoes.blocks()]

    def run(self, job: Job, task: tuple[slice, Center, float]) -> list[Data]:
        rows, center, offset = task
        wanted = ["field", "late_field", "pol", "frequency", "span"]
        echoes = job.one("echoes").read(rows, [name for name in wanted if name in job.one("echoes").layouts])
        field = EchoSet(echoes).gated(slice(None))
        at_zero = echoes["span"].mean(axis=1) if center == "target" else np.zeros(len(echoes))
        _check_nothing_wraps(echoes, field, at_zero, offset)
        profile = range_profiles(
            field,
            echoes["frequency"],
            echoes["id"].tolist(),
            window=self.window,
            resolution=self.resolution,
            snr_db=self.snr_db,
            range_offset=offset,
            at_zero=at_zero,
            mix=channel_mix(self.pol, echoes["pol"].tolist()) if self.pol else None,
            normalize=self.normalize,
            seed=job.seed,
        )
        pol = np.array(self.pol) if self.pol else echoes["pol"]
        arrays = {"profile": profile, "pol": pol, "range": range_axis(echoes["frequency"])}
        band = echoes["frequency"][_middle_of_band(echoes["frequency"], self.resolution)]
        attributes = {
            "snr_db": self.snr_db,
            "range_offset": offset,
            "center": None if job.one("echoes").provenance.origin in ("measured", "imported") else center,
            "window": self.window,
            "band": band[[0, -1]].tolist(),
            "normalized": self.normalize,
        }
        return [Data("profiles", arrays, echoes.columns, attributes)]

    def _wanted_offset(self, window: float) -> float:
        if self.range_offset is not None:
            return self.range_offset
        return min(STRICT_OFFSET, STRICT_SHARE_OF_WINDOW * window) if self.protocol == "strict" else 0.0

    def _placement(self, frequency: Array, span: Array | None) -> tuple[Center, float]:
        """The centre and largest offset that keep every target's `span` (sample, edge) inside the range window.

        Both are common to all samples: a limit for each target would give its length away.
        """
        if span is None and self.center == "target":
            raise InputError("center: target needs echoes that record each sample's `span`, and these do not")
        window = range_window(frequency)
        cell, offset = range_cell(frequency), self._wanted_offset(window)
        center = self.center or ("origin" if span is None else "target")
        span = np.zeros((1, 2)) if span is None else span
        reach = float(np.abs(span).max() if center == "origin" else np.ptp(span, axis=1).max() / 2)
        space = window / 2 - (MAIN_LOBE_CELLS * cell if offset else 0) - reach
        if offset <= space:
            return center, offset
        if offset and self.range_offset is None and space >= cell:
            return center, space
        points = 2 * math.ceil((reach + offset) / cell + MAIN_LOBE_CELLS + 1)
        smaller = f", or set range_offset to at most {max(0, math.floor(space * 100) / 100):g} m" if offset else ""
        raise InputError(
            f"a target reaches {reach:.3g} m from range zero, so with a range offset of {offset:.3g} m it "
            f"would wrap round the {window:.4g} m range window. "
            f"Simulate {points} frequency points over this band{smaller}."
        )


def _check_nothing_wraps(echoes: Data, field: Array, at_zero: Array, offset: float) -> None:
    """Look for echoes outside a target's `span`, such as late bounces, that the offset could move out of the window.

    `simulate` has taken out those that the default offset about the target's middle would.
    """
    frequency, span = echoes["frequency"], echoes.arrays.get("span", np.zeros((len(echoes), 2))) - at_zero[:, None]
    window, cell = range_window(frequency), range_cell(frequency)
    if (offset + span.mean(axis=1) <= STRICT_SHARE_OF_WINDOW * window + 1e-6).all():
        return
    # Nothing echoes from ahead of a target, so these profiles begin there.
    middle = span[:, 0] + window / 2 - _BLACKMAN_LOBE * cell if "span" in echoes else span[:, 0]
    level = np.abs(range_transform(field * delay(frequency, -at_zero - middle)[:, None], "blackman")).max(axis=1)
    least = np.maximum(_FAINT * level.max(axis=1), _ABOVE_NOISE * np.median(level, axis=1))
    ranges = middle[:, None] + range_axis(frequency)
    free = np.maximum(window / 2 - offset, span[:, 1:] + _BLACKMAN_LOBE * cell)
    if (wrapping := level * ((np.abs(ranges) > free) & (level > least[:, None]))).any():
        row, place = np.unravel_index(wrapping.argmax(), level.shape)
        raise InputError(
            f"'{echoes['id'][row]}' has an echo at {ranges[row, place]:.3g} m, so with a range offset of "
            f"{offset:.3g} m it would wrap round the {window:.4g} m range window. Leave out range_offset and center, "
            "or take more frequency points over this band."
        )
