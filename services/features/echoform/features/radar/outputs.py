"""The two datasets of the `radar` stage."""

import numpy as np

from echoform.contracts import Array, Data
from echoform.contracts.identity import identified, merged
from echoform.contracts.randomness import generator
from echoform.signal.cuts import EchoSet

from . import Radar
from .channels import Channel, part_heights
from .clutter import LOWEST_GRAZING, WAVE_HEIGHT, doppler_spread, draw_clutter, gaussian
from .detection import Detector
from .propagation import distance_at, propagation_factor

_ABOUT_TARGETS = "target", "preview", "size", "center", "triangles"
_FAINTEST = 1e-20  # of the noise
_HEIGHTS = 128  # at which the field is sampled, over a target


def received(radar: Radar, echoes: EchoSet, rows: Array, channels: list[Channel], seed: int) -> Data:
    """One target's echoes at the radar's `range`. They stay in metres: noise and clutter are scaled to their RCS."""
    field = np.empty((len(rows), len(radar.pol), len(echoes.frequency)), np.complex64)
    time = echoes["time"] if echoes.has_time else np.zeros(len(echoes.targets))
    looks = echoes.pulses_among(rows) if echoes.has_time else list(rows[:, None])
    for channel in channels:
        by_part, gains = _parts(radar, echoes, rows, channel)
        echo, noise, clutter = gains[:, 0] @ by_part, channel.noise[0] / radar.pulses, channel.clutter[0]
        spread, cells = doppler_spread(channel.frequency, radar.sea_state), np.empty(echo.shape, np.complex64)
        for look in looks:
            random = generator(seed, "radar", echoes["id"][look[0]], channel.pol, channel.band.start)
            drawn = noise**0.5 * gaussian(random, len(look), echo.shape[1])
            drawn = drawn + clutter**0.5 * draw_clutter(random, time[look], echo.shape[1], channel.shape[0], spread)
            cells[np.searchsorted(rows, look)] = drawn / np.sqrt(4 * np.pi)
        field[:, radar.pol.index(channel.pol), channel.band] = echo + np.fft.fft(cells)
    arrays = {"field": field, "pol": np.array(radar.pol), "frequency": echoes.frequency}
    arrays |= {name: echoes[name] for name in _ABOUT_TARGETS if name in echoes}
    arrays |= {"span": echoes["span"][rows]} if "span" in echoes else {}
    columns = {name: column[rows] for name, column in identified(echoes.source).items()}
    return Data("echoes", arrays, columns, {"at_sea": True})


def detection(radar: Radar, echoes: EchoSet, by_target: list[Array], channels: list[Channel]) -> Data:
    """A curve for each channel and target. Of a band, the strongest range cell counts."""
    distance, probability = channels[0].distance, radar.probability
    curves, names, warnings = [], [], []
    for channel in channels:
        clutter_to_noise = channel.clutter / channel.noise
        detector = Detector.of(clutter_to_noise, channel.shape, radar.pulses, radar.false_alarm)
        for rows in by_target:
            target, (by_part, gains) = echoes.targets[rows[0]], _parts(radar, echoes, rows, channel)
            profiles = np.fft.ifft(by_part)
            strongest = np.take_along_axis(profiles, np.abs(profiles).argmax(axis=2, keepdims=True), 2)[:, :, 0]
            snr, chance = np.empty((2, len(distance)))
            for n, gain in enumerate(gains.T):
                by_aspect = 10 * np.log10(4 * np.pi * np.abs(strongest @ gain) ** 2 / channel.noise[n] + _FAINTEST)
                snr[n], chance[n] = np.median(by_aspect), detector.at(n, by_aspect).mean()
            if chance[-1] >= probability:
                warnings.append(f"'{target}' is still seen at {distance[-1] / 1e3:.3g} km, where its curve ends.")
            levels = {"signal_to_noise": snr, "signal_to_interference": snr - 10 * np.log10(1 + clutter_to_noise)}
            curves.append({"chance": chance, **levels, **_reach(distance, chance - probability)})
            name = f"{target}:{channel.frequency / 1e9:.9g}:{channel.pol}"
            names.append({"id": name, "object": target, "frequency": channel.frequency, "pol": channel.pol})
    arrays, columns = ({key: np.array([one[key] for one in some]) for key in some[0]} for some in (curves, names))
    made_of = merged(echoes.source, np.array([rows[:1] for rows in by_target] * len(channels)))
    columns |= {name: made_of[name] for name in ("label", "thing", "fingerprint") if name in made_of}
    attributes: dict[str, object] = {"probability": probability, "false_alarm": radar.false_alarm}
    attributes |= {"warnings": list(dict.fromkeys(warnings))}
    attributes |= {"clutter_held_from": distance_at(radar.height, LOWEST_GRAZING) if radar.clutter else None}
    return Data("detection", arrays | {"range": distance}, columns, attributes)


def _parts(radar: Radar, echoes: EchoSet, rows: Array, channel: Channel) -> tuple[Array, Array]:
    """One target's echoes in free space (sample, part, frequency), and what the sea multiplies them by (part, range).

    The propagation factor F acts there and back, so a point's RCS gains |F|^4. A part echoes evenly from all its
    heights, so its echo gains the root of their mean.
    """
    edges = part_heights(echoes, echoes.targets[rows[0]], radar.target_height)
    by_part = echoes.gated(rows)[:, None] if len(edges) == 1 else echoes.read(rows, "field_by_part")[:, : len(edges)]
    heights = np.unique(edges.min() + np.ptp(edges) * (np.arange(_HEIGHTS) + 0.5) / _HEIGHTS)
    sea = channel.frequency, channel.pol[0], WAVE_HEIGHT[radar.sea_state]
    power = propagation_factor(*sea, radar.height, heights, channel.distance) ** 4
    nearest = np.abs(edges[:, :, None] - heights).argmin(axis=2)
    gains = np.sqrt([power[low : high + 1].mean(axis=0) for low, high in nearest])
    return by_part[:, :, echoes.pols.index(channel.pol), channel.band], gains


def _reach(distance: Array, margin: Array) -> dict[str, float]:
    """How far out the margin is last above zero, and on what share of the way there."""
    if not len(seen := np.flatnonzero(margin >= 0)):
        return {"farthest": 0.0, "coverage": 0.0}
    crossing, way = slice(seen[-1], seen[-1] + 2), slice(seen[-1] + 1)
    return {
        "farthest": float(np.interp(0, -margin[crossing], distance[crossing])),
        "coverage": float(np.average(margin[way] >= 0, weights=distance[way])),  # steps grow with the range
    }
