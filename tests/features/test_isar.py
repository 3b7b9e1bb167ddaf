import numpy as np
import pytest

from echoform.contracts import InputError
from echoform.contracts.units import SPEED_OF_LIGHT
from echoform.signal.aspects import toward_radar
from echoform.signal.isar import image_axes, isar_image
from tests.features.synthetic import point_echo

WIDE = np.linspace(8e9, 12e9, 96)


def echoes_of(points, look, frequency=WIDE):
    """(aspect, 1, frequency) for unit scatterers at (point, 3)."""
    return point_echo(-look @ np.transpose(points), frequency).sum(axis=1)[:, None]


@pytest.mark.parametrize(("theta", "phi", "turn"), [(70, 20, 6), (90, -170, 30), (20, 95, 0.5), (130, 0, -12)])
def test_image_is_the_matched_filter(theta, phi, turn):
    random = np.random.default_rng(0)
    frequency, look = WIDE[:24], toward_radar(theta, np.linspace(phi, phi + turn, 20))
    field, center = random.normal(size=(20, 2, 24, 2)) @ [1, 1j], np.array([0.3, -0.2, 0.1])
    found = isar_image(field, frequency, look, center=center, window="none")
    away, across = image_axes(look)
    places = center + found.range[:, None, None] * away + found.cross_range[:, None] * across
    share = np.gradient(look @ across)
    expected = np.einsum("apf,a,yxaf->pyx", field, share / share.sum() / 24, point_echo(places @ look.T, frequency))
    assert np.abs(found.image - expected).max() < 10 ** (-70 / 20) * np.abs(expected).max()


def test_axes_are_away_from_the_radar_and_along_its_motion():
    np.testing.assert_allclose(image_axes(toward_radar(90, np.array([-1, 0, 1]))), [[-1, 0, 0], [0, 1, 0]], atol=1e-12)


@pytest.mark.parametrize("phi", [np.linspace(-12, 12, 120), 12 * np.sin(np.linspace(-1, 1, 160)) / np.sin(1)])
def test_scatterers_in_the_corners_focus_as_well_as_in_the_middle(phi):
    """A plain two-dimensional FFT would smear them over more than ten cells."""
    look, places = toward_radar(90, phi), np.array([[0, 0], [1.4, 1.3], [-1.2, 1.45], [0.7, -1.5]])
    field = echoes_of(np.column_stack([-places[:, 0], places[:, 1], np.ones(4)]) + np.array([500, 40, 0]), look)
    found = isar_image(field, WIDE, look, center=(500, 40, 0))
    level, (y, x) = np.abs(found.image[0]), np.meshgrid(found.range, found.cross_range, indexing="ij")
    distance = np.hypot(y - places[:, :1, None], x - places[:, 1:, None])
    cell = SPEED_OF_LIGHT / (2 * 4e9)
    for near in distance:
        assert near.flat[np.argmax(level * (near < 0.3))] < 0.4 * cell
        assert 0.9 < level[near < cell].max() < 1.02
    assert level[distance.min(axis=0) > 3 * cell].max() < 0.02


def test_the_image_ends_where_it_would_repeat():
    look = toward_radar(90, np.arange(32) * 0.5)
    found = isar_image(echoes_of([[0, 0, 0]], look), WIDE, look, size=(1.0, 100.0))
    assert np.ptp(found.range) == pytest.approx(1.0, abs=0.04)
    assert np.ptp(found.cross_range) == pytest.approx(SPEED_OF_LIGHT / 12e9 / 2 / np.radians(0.5), rel=0.04)


@pytest.mark.parametrize(
    ("theta", "phi", "message"), [(0, [0, 1, 2], "turns"), (90, [0, 2, 1], "one way"), (90, [0, 1], "expected echoes")]
)
def test_sweeps_that_give_no_image_are_refused(theta, phi, message):
    with pytest.raises(InputError, match=message):
        isar_image(np.ones((3, 1, len(WIDE))), WIDE, toward_radar(theta, np.array(phi)))
