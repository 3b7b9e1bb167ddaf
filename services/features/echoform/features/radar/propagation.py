"""Waves over a curved sea, in a standard atmosphere. Lengths are in metres and angles in radians.

The geometry, with an earth of radius a, and the two rays are as in Kerr, Propagation of Short Radio Waves (1951).
"""

import math

import numpy as np
import scipy.special

from echoform.contracts import Array
from echoform.contracts.units import SPEED_OF_LIGHT
from echoform.signal import fresnel
from echoform.signal.cuts import rows_that_agree

EARTH_RADIUS = 4 / 3 * 6_371_000  # refraction bends the rays, as if the earth were larger
_ZEROS, _, _, _SLOPES = scipy.special.ai_zeros(200)
_LOWEST_RAY, _SHORTEST_ARC = 1.4, 0.2  # in Fock's units of angle and distance: the modes take over from the rays
_MOST_CANCELLING = 20  # nepers by which a mode may exceed the sum of them all
_TALLEST = 40  # in Fock's unit of height. Over so much, a mode's gain grows by under exp(340), which a float holds


def distance_at(height: float, grazing: float) -> float:
    """From an antenna to where it sees the sea at this angle: sqrt(horizon^2 + (a sin psi)^2) - a sin psi."""
    return math.hypot(horizon(height), rise := EARTH_RADIUS * math.sin(grazing)) - rise


def horizon(height: float) -> float:
    return math.sqrt(height * (2 * EARTH_RADIUS + height))


def grazing_angle(height: float, distance: Array) -> Array:
    """At the sea's surface, R from an antenna: sin psi = (horizon^2 - R^2) / (2 a R). Zero beyond the horizon."""
    return np.asarray(np.arcsin(np.clip((horizon(height) ** 2 - distance**2) / (2 * EARTH_RADIUS * distance), 0, 1)))


def propagation_factor(
    frequency: float, pol: str, wave_height: float, height: float, target_heights: Array, distance: Array
) -> Array:
    """(target height, distance): |F|, the field at a point over its value in free space, for `pol` H or V.

    `distance` leads from the antenna to the sea below the point. Well within the horizon a direct and a reflected ray
    add up: F = 1 + G D exp(-2 (k s sin psi)^2) exp(-jk delta). G is seawater's Fresnel coefficient at the grazing angle
    psi, D the divergence by the earth's curve, s a quarter of `wave_height`, and delta the difference of the paths.
    Near the horizon and beyond it, the wave is diffracted.
    """
    wavenumber, ground = 2 * np.pi * frequency / SPEED_OF_LIGHT, np.sqrt(distance**2 - height**2)
    scale = (wavenumber * EARTH_RADIUS / 2) ** (1 / 3)
    grazing, detour, divergence = _reflected_ray(height, target_heights[:, None], ground)
    across, within = fresnel.reflection(fresnel.seawater(frequency), np.sin(grazing))
    coherent = np.exp(-2 * (wavenumber * wave_height / 4 * np.sin(grazing)) ** 2)
    own, levels, arc = wavenumber / scale * height, wavenumber / scale * target_heights, scale * ground / EARTH_RADIUS
    # At the angle p, the largest mode is exp(2 sqrt(3) p^2 / (y1^-1/2 + y2^-1/2)). So high ends keep their rays longer.
    summable = np.sqrt(_MOST_CANCELLING * (own**-0.5 + levels**-0.5) / (2 * math.sqrt(3)))
    is_low = scale * grazing < np.minimum(_LOWEST_RAY, summable)[:, None]
    # So low a wave does not follow the ray. Over an arc too short for the modes, it takes the earth for flat.
    detour = np.where(is_low, 2 * height * target_heights[:, None] / ground, detour)
    reflected = (across if pol == "H" else -within) * np.where(is_low, 1, divergence) * coherent
    factor = np.abs(1 + reflected * np.exp(-1j * wavenumber * detour))
    is_far = is_low & (arc > _SHORTEST_ARC)
    for rows in rows_that_agree([levels // _TALLEST], np.arange(len(levels))):
        if (columns := is_far[rows].any(axis=0)).any():
            block = np.ix_(rows, columns)
            factor[block] = np.where(is_far[block], _diffracted(own, levels[rows], arc[columns]), factor[block])
    return np.asarray(factor)


def _reflected_ray(height: float, target_height: Array, ground: Array) -> tuple[Array, Array, Array]:
    """Its grazing angle psi, its path less the direct ray's, and its divergence.

    It meets the sea at a cubic's root, d1 and d2 from its ends. D = (1 + 2 d1 d2 / (a (d1 + d2) sin psi))^(-1/2).
    """
    p = 2 * np.sqrt((EARTH_RADIUS * (height + target_height) + ground**2 / 4) / 3)
    first = ground / 2 + p * np.sin(np.arcsin(2 * EARTH_RADIUS * ground * (height - target_height) / p**3) / 3)
    second = ground - first
    # The heights above the plane that touches the sea where the ray does.
    one, other = height - first**2 / (2 * EARTH_RADIUS), target_height - second**2 / (2 * EARTH_RADIUS)
    grazing = np.maximum(np.arctan2(one + other, ground), 1e-9)
    detour = 4 * one * other / (np.hypot(ground, one + other) + np.hypot(ground, one - other))
    return grazing, detour, (1 + 2 * first * np.abs(second) / (EARTH_RADIUS * ground * np.sin(grazing))) ** -0.5


def _diffracted(antenna: float, heights: Array, arc: Array) -> Array:
    """(height, arc): Fock's series for a sphere that reflects with -1, in his units of the heights y and the arc x.

    |F| = 2 sqrt(pi x) |sum of exp(jxt) f(y1) f(y2)|, with t = -a exp(j pi/3) and f(y) = Ai(a - y exp(2j pi/3)) / Ai'(a)
    for each zero a of Airy's function (Fock, Electromagnetic Diffraction and Propagation Problems, 1965).
    """
    argument = _ZEROS - np.append(antenna, heights)[:, None] * np.exp(2j * np.pi / 3)
    # In logarithms, as the gains of high modes overflow before their decay to the nearest arc makes up for it.
    gains = np.log(scipy.special.airye(argument)[0] / _SLOPES) - 2 / 3 * argument * np.sqrt(argument)
    decay = -1j * _ZEROS * np.exp(1j * np.pi / 3)
    modes = np.exp(gains[0] + gains[1:] + decay * arc.min()) @ np.exp(np.outer(decay, arc - arc.min()))
    return np.asarray(2 * np.sqrt(np.pi * arc) * np.abs(modes))
