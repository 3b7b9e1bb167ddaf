import numpy as np
import pytest

from echoform.contracts import Data, Dataset, InputError, write
from echoform.contracts.testing import run_stage
from echoform.contracts.units import SPEED_OF_LIGHT
from echoform.features.backproject import Backproject, backproject

FREQUENCY, POSITION = np.linspace(23.35e9, 24.65e9, 64), 0.004 * np.arange(50)


def point(x, y, offset=0.0):
    return np.exp(-4j * np.pi * np.outer(FREQUENCY, np.hypot(POSITION - x, y) + offset) / SPEED_OF_LIGHT)


def brightest(image, x, y):
    row, column = np.unravel_index(np.abs(image).argmax(), image.shape)
    return x[column], y[row]


@pytest.mark.parametrize("band", [(23e9, 25e9), (1e9, 12e9)])
@pytest.mark.parametrize("is_complex", [False, True])
def test_it_equals_the_defining_sum_on_uneven_axes(band, is_complex):
    random = np.random.default_rng(1)
    frequency, position = np.sort(random.uniform(*band, 40)), 100 + np.sort(random.uniform(0, 0.5, 13))
    signal = random.normal(size=(2, 3, 40, 13)) + (1j * random.normal(size=(2, 3, 40, 13)) if is_complex else 0)
    x, y = 100 + np.sort(random.uniform(-0.3, 0.8, 19)), random.uniform(0, 1.5, 7)
    distance = np.hypot(x[:, None] - position, y[:, None, None]) + 0.07
    steering = np.exp(4j * np.pi * frequency[:, None, None, None] * distance / SPEED_OF_LIGHT)
    exact = np.einsum("abfp,fyxp->abyx", signal, steering) / (40 * 13) * (1 if is_complex else 2)
    image = backproject(signal, frequency, position, x, y, 0.07, "none", antialias=False)
    assert np.linalg.norm(image - exact) < 0.003 * np.linalg.norm(exact)


@pytest.mark.parametrize(
    ("channels", "positions", "step", "pixel", "x_start", "width"),
    [
        (1, 50, 0.005, 0.002, 0, 123),
        (3, 20, 0.01, 0.003, -0.1, 140),
        (1, 31, 0.002, 0.004, 0.3, 17),
        (40, 33, 0.004, 0.004, 0.05, 10),
        (13, 7, 0.01, 0.00271828, 0, 30),
        (13, 1, 0.01, 0.01, 0, 1),
    ],
)
def test_even_grids_and_many_channels_give_what_one_uneven_scan_does(channels, positions, step, pixel, x_start, width):
    signal = np.random.default_rng(2).normal(size=(channels, 64, positions))
    position, x, y = step * np.arange(positions), x_start + pixel * np.arange(width), [0, 0.15, 0.9]
    uneven = np.append(x, x[-1] + 2.5 * pixel)
    for antialias in (False, True):
        expected = [backproject(one, FREQUENCY, position, uneven, y, antialias=antialias)[:, :-1] for one in signal]
        image = backproject(signal, FREQUENCY, position, x, y, antialias=antialias)
        np.testing.assert_allclose(image, expected, atol=1e-3 * np.abs(expected).max())


@pytest.mark.parametrize("part", [np.asarray, np.real])
def test_a_point_keeps_its_place_and_amplitude(part):
    x, y = np.arange(0, 0.2, 0.002), np.arange(0.2, 0.6, 0.002)
    image = backproject(3 * part(point(0.06, 0.4, 0.1)), FREQUENCY, POSITION, x, y, range_offset=0.1)
    assert brightest(image, x, y) == pytest.approx((0.06, 0.4), abs=0.0021)
    assert np.abs(image).max() == pytest.approx(3, rel=0.01)


def test_long_steps_cast_no_ghost():
    position, x, y = 0.01 * np.arange(60), np.arange(0, 0.6, 0.002), np.arange(0.1, 0.5, 0.004)
    beam = np.exp(-((np.arctan2(position - 0.15, 0.3) / 0.15) ** 2))
    signal = beam * np.exp(-4j * np.pi * np.outer(FREQUENCY, np.hypot(position - 0.15, 0.3)) / SPEED_OF_LIGHT)
    plain, clean = (np.abs(backproject(signal, FREQUENCY, position, x, y, antialias=on)) for on in (False, True))
    assert plain[:, x > 0.25].max() > 0.5 * plain.max()
    assert clean[:, x > 0.25].max() < 0.01 * clean.max()
    assert clean.max() == pytest.approx(plain.max(), rel=0.02)


def test_the_opposite_phase_sign_does_not_focus():
    x, y = np.arange(0, 0.2, 0.002), np.arange(0.2, 0.6, 0.002)
    assert np.abs(backproject(point(0.06, 0.4).conj(), FREQUENCY, POSITION, x, y)).max() < 0.01


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"signal": point(0, 1).T}, "expected a signal of shape"),
        ({"y": [4.0], "signal": point(0, 1).real}, "cannot tell ranges beyond 3.63 m"),
        ({"y": [np.nan]}, "y must be a list of finite numbers"),
        ({"frequency": FREQUENCY[::-1]}, "rising order"),
        ({"x": np.zeros(6000), "y": np.ones(6000)}, "the limit is 25,000,000"),
    ],
)
def test_what_cannot_be_imaged_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        backproject(
            **{"signal": point(0, 1), "frequency": FREQUENCY, "position": POSITION, "x": [0], "y": [1]} | change
        )


def test_the_stage_uses_the_stored_offset_and_the_background_scan(tmp_path):
    room = 5 * point(0.15, 0.7, 0.1)
    signal = np.array([[room], [room + point(0.06, 0.4, 0.1)]], dtype=np.complex64)
    arrays = {"signal": signal, "pol": np.array(["HH"]), "frequency": FREQUENCY, "position": POSITION}
    columns = {"id": np.array(["room", "can"]), "background": np.array([True, False])}
    scans = Dataset(write(tmp_path / "in", Data("scans", arrays, columns, {"range_offset": 0.1})))
    images = run_stage(Backproject(), tmp_path, scans)["images"].read()
    assert images["id"].tolist() == ["can"]
    assert brightest(images["image"][0, 0], images["x"], images["y"]) == pytest.approx((0.06, 0.4), abs=0.0031)
