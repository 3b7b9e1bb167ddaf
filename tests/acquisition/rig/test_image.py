"""The page's image, from the closed form of point echoes."""

import numpy as np
import pytest

from echoform.acquisition.service.image import image_of
from echoform.contracts import Data
from echoform.features.backproject import backproject
from tests.acquisition.rig.rigs import C

FREQUENCY = np.linspace(23.35e9, 24.65e9, 256)
NOISE, START, OFFSET = 1e-4, 0.05, 0.08  # V, m and m


def scanned(points, step=0.01, is_complex=False, frequency=FREQUENCY):
    """Of (x, y, volts at 1 m) in a beam of 45 degrees: the image, its x and y, its dBV, and those of `backproject`."""
    position = np.arange(round(0.6 / step)) * step
    signal = np.random.default_rng(0).normal(0, NOISE, (len(frequency), len(position), 2)) @ [1, 1j]
    for x, y, volts in points:
        distance, angle = np.hypot(x - position, y), np.degrees(np.arctan2(x - position, y))
        echo = np.exp(-4j * np.pi * frequency[:, None] * (distance + OFFSET) / C)
        signal += volts * 0.5 ** ((2 * angle / 45) ** 2) / distance**2 * echo
    signal = signal if is_complex else signal.real
    arrays = {"signal": signal[None, None], "pol": np.array(["HH"]), "frequency": frequency, "position": position}
    scan = Data("scans", arrays, {"id": np.array(["a"]), "rail_start": np.array([START])}, {"range_offset": OFFSET})
    image = image_of(scan, 0 * signal[None], "HH")
    level = np.array(image.decibels)
    x, y = np.linspace(*image.x, level.shape[1]) - START, np.linspace(*image.y, len(level))
    plain = 20 * np.log10(np.abs(backproject(signal, frequency, position, x, y, OFFSET)) + 1e-12)
    return image, *np.meshgrid(x, y), level, plain


@pytest.mark.parametrize("is_complex", [False, True])
def test_with_short_steps_it_is_the_backproject_stages(is_complex):
    *_, level, plain = scanned([(0.21, 0.4, 0.03)], 0.003, is_complex)
    assert np.abs(level - plain)[plain > plain.max() - 30].max() < 0.7


@pytest.mark.parametrize("place", [(0.3, 0.3), (0.3, 2), (0.85, 2), (0.2, 6)])
def test_an_object_is_drawn_where_it_stands_and_nowhere_else(place):
    image, x, y, level, plain = scanned([(*place, 0.03)])
    assert image.has_echoes and image.scale[1] == level.max() == pytest.approx(plain.max(), abs=1)
    assert (x[level == level.max()].mean(), y[level == level.max()].mean()) == pytest.approx(place, abs=0.02)
    assert level[np.hypot(x - place[0], y - place[1]) > 0.2 + place[1] / 20].max() < level.max() - 20


@pytest.mark.parametrize(
    ("place", "plain_db", "faded_db", "off_db"), [(0.1, 14, 22, 4), (0.3, 14, 22, 4), (0, 9, 16, 9)]
)
def test_ghosts_of_long_steps_fade_and_a_weak_object_among_them_stays(place, plain_db, faded_db, off_db):
    _, x, y, level, plain = scanned([(place, 0.3, 0.03)])
    aside = np.abs(x - place) > 0.1
    assert plain.max() - plain[aside].max() == pytest.approx(plain_db, abs=1)
    assert level.max() - level[aside].max() >= faded_db
    for other in (place + 0.2, place + 0.25):
        _, x, y, level, _ = scanned([(place, 0.3, 0.03), (other, 0.3, 0.004)])
        weak = level[np.hypot(x - other, y - 0.3) < 0.01].max() - level.max()
        assert weak == pytest.approx(20 * np.log10(0.004 / 0.03), abs=off_db)


@pytest.mark.parametrize("frequency", [FREQUENCY, np.linspace(24.025e9, 24.225e9, 32)], ids=["wide", "ism"])
def test_noise_stays_pale_and_is_called_noise(frequency):
    image, *_, level, _ = scanned([], frequency=frequency)
    assert not image.has_echoes and image.y[1] <= 1
    assert level.max() < image.scale[0] + 12 and np.median(level) <= image.scale[0]
    assert scanned([(0.3, 0.8, NOISE / 2)], frequency=frequency)[0].has_echoes
