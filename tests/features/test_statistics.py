import numpy as np
import pytest
import scipy.stats

from echoform.contracts import InputError
from echoform.contracts.testing import run_stage
from echoform.features.hrrp import Hrrp
from echoform.features.statistics import NAMES, Statistics, profile_statistics, window_cells
from tests.features.synthetic import point_echo, store_echoes


def with_scipy(x):
    """The paper's Table 2. SciPy's moments divide by the population deviation, and the table's by the sample one."""
    shrink, deviation = (x.shape[-1] - 1) / x.shape[-1], scipy.stats.tstd(x, axis=-1)
    extremes = [x.mean(-1), x.min(-1), x.max(-1), np.ptp(x, axis=-1)]
    spread = [deviation, scipy.stats.variation(x, axis=-1, ddof=1), 1 - 1 / (1 + deviation**2)]
    shape = [scipy.stats.skew(x, axis=-1) * shrink**1.5, scipy.stats.kurtosis(x, -1, fisher=False) * shrink**2 - 3]
    return np.stack(extremes + spread + shape, axis=-1)


@pytest.mark.parametrize(("cells", "width", "step"), [(256, None, None), (291, 20, 7), (5, None, None), (9, 9, 30)])
@pytest.mark.parametrize(("level", "spread"), [(0, 1), (0, 1e-12), (1000, 0.1)])
def test_agrees_with_scipy(cells, width, step, level, spread):
    profile = (level + spread * np.random.default_rng(1).normal(size=(40, 4, cells, 2)) @ [1, 1j]).astype(np.complex64)
    magnitude = np.abs(profile).astype(float)
    expected = np.stack([with_scipy(magnitude[..., a : b + 1]) for a, b in window_cells(cells, width, step)], axis=2)
    found = profile_statistics(profile, width, step)
    np.testing.assert_allclose(found[..., :6], expected[..., :6], rtol=1e-6)
    np.testing.assert_allclose(found[..., 6:], expected[..., 6:], rtol=1e-6, atol=1e-7)


def test_windows_cover_every_cell():
    assert window_cells(11, 4, 3).tolist() == [[0, 10], [0, 3], [3, 6], [6, 9], [7, 10]]


@pytest.mark.parametrize("level", [0, 0.1])
def test_a_flat_profile_has_no_spread_or_shape(level):
    np.testing.assert_allclose(profile_statistics(np.full(30, level), 7), [[level] * 3 + [0] * 6] * 10)


def test_stage_finds_a_scatterer_in_the_windows_that_hold_it(tmp_path):
    echoes = store_echoes(tmp_path / "e", point_echo(np.array([-43.8])), label=["a"])
    profiles = run_stage(Hrrp(protocol="paper"), tmp_path, echoes)["profiles"]
    features = run_stage(Statistics(), tmp_path, profiles)["features"].read()
    assert features["feature"].shape == (1, 4, 32, 9)
    assert features["label"].tolist() == ["a"]
    near, far = features["window_range"].T
    peak = features["feature"][0, 0, :, NAMES.index("maximum")]
    np.testing.assert_array_equal(peak > 0.9, (near < -43.8) & (far > -43.8))
    with pytest.raises(InputError, match="width of 2 to 256"):
        run_stage(Statistics(width=300), tmp_path / "wide", profiles)
