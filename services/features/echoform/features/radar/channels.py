"""The radar's channels, with the noise and the clutter in each. What the models do not cover is refused here."""

import math
from dataclasses import dataclass

import numpy as np

from echoform.contracts import Array, InputError
from echoform.contracts.kinds.echoes import check_phase
from echoform.contracts.units import SPEED_OF_LIGHT
from echoform.signal.cuts import EchoSet, spots
from echoform.signal.ranging import range_cell

from . import FARTHEST, Radar
from .clutter import FREQUENCY, LOWEST_GRAZING, k_shape, reflectivity
from .propagation import distance_at, grazing_angle, horizon

_THERMAL_NOISE = 1.380_649e-23 * 290  # W/Hz
_BEAM_SHAPE = math.sqrt(math.pi / (8 * math.log(2)))  # a Gaussian beam's width there and back, over that at -3 dB
_THETA_TOLERANCE = 5  # degrees between the echoes' theta and the radar's
_RANGES = 600  # of a curve


@dataclass(frozen=True)
class Channel:
    """One polarization at one carrier. Its arrays are (range,)."""

    pol: str
    frequency: float
    """The carrier, in Hz."""
    band: slice
    """Its frequencies among the echoes'. It has a range cell for each."""
    distance: Array
    """In metres."""
    noise: Array
    """The RCS, in square metres, whose echo in free space is as strong as the noise in one pulse."""
    clutter: Array
    """The mean RCS of the sea in one cell, in square metres."""
    shape: Array
    """Of the clutter's K distribution."""


def channels_for(radar: Radar, echoes: EchoSet) -> list[Channel]:
    _check_usable(radar, echoes)
    (cell, bands), distance, channels = _bands(radar, echoes), _in_view(radar, echoes), []
    for pol, band in ((pol, band) for pol in radar.pol for band in bands):
        carrier = float(echoes.frequency[band].mean())
        if not FREQUENCY[0] <= round(carrier) <= FREQUENCY[1]:
            raise InputError(f"the model of the sea holds from 0.5 to 35 GHz, not at {carrier / 1e9:g} GHz")
        noise, clutter = _noise_rcs(radar, carrier, distance), _clutter_rcs(radar, carrier, pol, cell, distance)
        channels.append(Channel(pol, carrier, band, distance, noise, *clutter))
    last = distance_at(radar.height, LOWEST_GRAZING)
    if radar.range and radar.range > last and any(x.clutter[0] > x.noise[0] / radar.pulses for x in channels):
        raise InputError(
            f"beyond {last / 1e3:.3g} km this radar sees the sea at under 0.1°, where the model of clutter ends, "
            "and the clutter may be above the noise. Give a shorter range, a greater height, or clutter: false"
        )
    return channels


def part_heights(echoes: EchoSet, target: str, given: float | None) -> Array:
    """(part, 2): each part's lowest and highest point, in metres. A target whose echo is not known by part has one."""
    if given is not None:
        return np.full((1, 2), given)
    size, center = echoes.about(target, "size"), echoes.about(target, "center")
    if size is None or center is None:
        raise InputError(f"the echoes do not say how high '{target}' stands above the sea: give target_height")
    if center[2] <= 1e-6 * size.max():
        raise InputError(
            f"the sea is at z = 0, so half of '{target}' or more is under water. Give target_height, or raise it"
        )
    if "field_by_part" not in echoes or echoes.has_range:
        return np.asarray(np.maximum(center[2] + size[2] * np.array([[-0.5, 0.5]]), 0))
    z, part = np.asarray(echoes.about(target, "mesh"))[:, :, 2], np.asarray(echoes.about(target, "mesh_part"))
    return np.asarray(np.maximum([[z[part == n].min(), z[part == n].max()] for n in range(part.max() + 1)], 0))


def _noise_rcs(radar: Radar, frequency: float, distance: Array) -> Array:
    """(4 pi)^3 R^4 k T0 F L / (P tau G^2 wavelength^2): the RCS at which the SNR after a matched filter is 1.

    This is the radar equation (Skolnik, Introduction to Radar Systems), with a noise bandwidth of 1 / tau.
    """
    noise = _THERMAL_NOISE * 10 ** ((radar.noise_figure + radar.losses - 2 * radar.gain) / 10)
    energy, wavelength = radar.power * radar.pulse_length, SPEED_OF_LIGHT / frequency
    return np.asarray((4 * np.pi) ** 3 * distance**4 * noise / (energy * wavelength**2))


def _clutter_rcs(radar: Radar, frequency: float, pol: str, cell: float, distance: Array) -> tuple[Array, Array]:
    """The mean RCS, and the K distribution's shape, of a patch of R x beamwidth by `cell` / cos(grazing) metres.

    The mean is the reflectivity x that area x 0.753, for a Gaussian beam (Ward, Tough and Watts, Sea Clutter, 2006).
    Below the model's lowest angle, the sea is taken as at that angle: an upper bound, since its echo falls with it.
    """
    true_angle = grazing_angle(radar.height, distance)
    grazing = np.maximum(true_angle, LOWEST_GRAZING)
    area = distance * math.radians(radar.beamwidth) * cell / np.cos(grazing)
    mean = reflectivity(frequency, pol, radar.sea_state, grazing) * area * _BEAM_SHAPE
    return mean * (true_angle > 0) * radar.clutter, k_shape(pol, grazing, area)


def _bands(radar: Radar, echoes: EchoSet) -> tuple[float, list[slice]]:
    """The range cell in metres, and each carrier's frequencies: a whole band, or each of a few on its own."""
    count = len(echoes.frequency)
    if echoes.has_range:
        cell = range_cell(echoes.frequency)
        if radar.resolution:
            raise InputError(f"the echoes' band sets the resolution, to {cell:.3g} m: leave `resolution` out")
        return cell, [slice(0, count)]
    if len(spots(count)) < count:
        raise InputError("a radar needs a few frequencies, or a band of evenly spaced ones")
    return radar.resolution or SPEED_OF_LIGHT * radar.pulse_length / 2, [slice(n, n + 1) for n in range(count)]


def _in_view(radar: Radar, echoes: EchoSet) -> Array:
    """The ranges in metres from which the radar sees the targets about as the echoes do."""
    top = max(part_heights(echoes, echoes.targets[rows[0]], radar.target_height).max() for rows in echoes.by_target)
    farthest = min(2 * (horizon(radar.height) + horizon(top)) + 20e3, FARTHEST)
    distance = np.array([radar.range]) if radar.range else np.geomspace(radar.nearest(), farthest, 4 * _RANGES)
    seen_at = 90 - np.degrees(grazing_angle(radar.height, distance))
    theta = echoes.angles.get("theta", np.array([90.0]))
    fits = (theta.max() - _THETA_TOLERANCE <= seen_at) & (seen_at <= theta.min() + _THETA_TOLERANCE)
    if not fits.any():
        wanted = seen_at[-1]
        raise InputError(
            f"the radar sees the targets at theta {wanted:.3g}, but some echoes are at "
            f"{theta[np.abs(theta - wanted).argmax()]:g}. All must be within {_THETA_TOLERANCE}° of the radar's"
        )
    return distance if radar.range else np.unique(np.geomspace(distance[fits][0], distance[fits][-1], _RANGES))


def _check_usable(radar: Radar, echoes: EchoSet) -> None:
    attributes = echoes.source.attributes
    if not len(echoes.targets):
        raise InputError("the echoes have no samples")
    if attributes["at_sea"]:
        raise InputError("these echoes hold a sea already, and `radar` adds its own. Simulate them without `sea`")
    if not attributes["calibrated"]:
        raise InputError("the radar equation needs the absolute RCS, and these echoes are not calibrated")
    if "receiver_phi" in echoes:
        raise InputError("the radar is monostatic, and these echoes have a receiver apart from the transmitter")
    if missing := [pol for pol in radar.pol if pol not in echoes.pols]:
        raise InputError(f"pol: the echoes have no {missing[0]}, only {', '.join(echoes.pols)}")
    if radar.range:
        check_phase(attributes, "adding noise and clutter")
