import numpy as np
import pytest
import scipy.signal
import scipy.stats
from pydantic import ValidationError

from echoform.contracts import Dataset, InputError, Provenance, write
from echoform.contracts.testing import run_stage
from echoform.features.hrrp import Hrrp, range_profiles
from echoform.signal.noise import add_noise
from echoform.signal.ranging import range_axis, range_transform
from echoform.simulator import scatter
from echoform.simulator.targets import shapes
from tests.features.synthetic import CELL, FREQUENCY, point_echo, store_echoes


def profiles_of(echoes, folder, seed=0, **parameters):
    return run_stage(Hrrp(**parameters), folder, echoes, seed=seed)["profiles"].read()


def peak_ranges(profiles):
    return profiles["range"][np.abs(profiles["profile"][:, 0]).argmax(axis=1)]


@pytest.mark.parametrize("points", [2, 37, 256])
@pytest.mark.parametrize("window", ["hamming", "hann", "blackman", "none"])
def test_transform_is_the_matched_filter(points, window):
    frequency = np.linspace(9e9, 9.3e9, points)
    field = np.random.default_rng(0).normal(size=(3, points, 2)) @ [1, 1j]
    pad = int(window in ("hann", "blackman"))
    weights = scipy.signal.get_window({"none": "boxcar"}.get(window, window), points + 2 * pad, fftbins=False)
    weights = weights[pad : points + pad]
    steering = point_echo(range_axis(frequency), frequency - frequency[points // 2]).conj()
    np.testing.assert_allclose(range_transform(field, window), field * weights @ steering.T / weights.sum(), atol=1e-9)


@pytest.mark.parametrize(("points", "finer"), [(8, 2), (9, 3), (9, 4)])
def test_padding_gives_the_matched_filter_between_the_cells(points, finer):
    field = np.random.default_rng(0).normal(size=(points, 2)) @ [1, 1j]
    cells = (np.arange(points * finer) - points * finer // 2) / finer
    steering = np.exp(2j * np.pi * np.outer(cells, np.arange(points) - points // 2) / points)
    np.testing.assert_allclose(range_transform(field, "none", finer), steering @ field / points, atol=1e-9)


def test_scatterers_land_in_their_cells_with_their_amplitudes(tmp_path):
    ranges = np.array([-10.0, 0.0, 55.3, -100 * CELL])
    echoes = store_echoes(tmp_path / "e", 3 * point_echo(ranges))
    profiles = profiles_of(echoes, tmp_path, protocol="paper", normalize=False)
    np.testing.assert_allclose(peak_ranges(profiles), ranges, atol=CELL / 2)
    np.testing.assert_allclose(np.abs(profiles["profile"][3, :, 28]), [3, 0.75, 0.75, 1.5], rtol=1e-5)
    assert profiles.attributes == {
        "snr_db": None,
        "range_offset": 0,
        "center": "origin",
        "window": "hamming",
        "band": [17.925e9, 18.075e9],
        "normalized": False,
    }


def test_simulated_plates_land_in_their_cells_with_their_closed_form_echo():
    ranges, sides = np.array([-40, 3, 77]) * CELL, np.array([0.5, 1.0, 0.7])
    plates = [
        shapes.plate(a, a) + np.array([-r, 2.0 * n, 0]) for n, (r, a) in enumerate(zip(ranges, sides, strict=True))
    ]
    field = scatter(np.concatenate(plates), FREQUENCY, [90], [0], threads=1)
    profile = np.abs(range_profiles(field, FREQUENCY, normalize=False))[0, 0]
    cells = scipy.signal.find_peaks(profile, height=0.05 * profile.max())[0]
    np.testing.assert_allclose(range_axis(FREQUENCY)[cells], ranges)
    np.testing.assert_allclose(profile[cells], sides**2 * 18e9 / 299_792_458, rtol=0.01)


def test_polarizations_share_one_scale(tmp_path):
    echoes = store_echoes(tmp_path / "e", point_echo(np.zeros(4)) * np.array([[1e-9], [1], [1e6], [0]]))
    peaks = np.abs(profiles_of(echoes, tmp_path)["profile"]).max(axis=2)
    np.testing.assert_allclose(peaks, [[1, 0.25, 0.25, 0.5]] * 3 + [[0] * 4], rtol=1e-5)


def test_strict_offsets_are_uniform_within_32_m_and_not_stored(tmp_path):
    echoes = store_echoes(tmp_path / "e", point_echo(np.zeros(600)), span=[-70, 70])
    profiles = profiles_of(echoes, tmp_path)
    assert profiles.attributes["range_offset"] == 32
    assert scipy.stats.kstest(peak_ranges(profiles), "uniform", (-32, 64)).pvalue > 0.01
    assert np.abs(peak_ranges(profiles)).max() < 32 + CELL / 2
    assert set(profiles.columns) == {"id", "thing", "fingerprint"}
    assert set(profiles.arrays) == {"profile", "pol", "range"}


@pytest.mark.parametrize(
    ("points", "span", "center", "offset"),
    [
        (32, [-1, 1], "target", 0.15 * 31 * 0.99931),  # a short window
        (160, [-70, 70], "target", 159 * 0.99931 * (0.5 - 2 / 160) - 70),  # a tight one
        (256, [-130, 0], "target", 32),  # a mesh with its origin at the stern
    ],
)
def test_default_offset_never_wraps_a_target(tmp_path, points, span, center, offset):
    frequency = np.linspace(17.925e9, 18.075e9, points)
    ends = point_echo(np.array(span, dtype=float), frequency)
    field = np.tile([ends[0], ends[1], ends[1], ends[1]], (200, 1, 1))
    profiles = profiles_of(store_echoes(tmp_path / "e", field, frequency, span), tmp_path)
    assert (profiles.attributes["center"], profiles.attributes["range_offset"]) == (center, pytest.approx(offset, 1e-3))
    near, far = profiles["range"][np.abs(profiles["profile"][:, :2]).argmax(axis=2)].T
    np.testing.assert_allclose(far - near, span[1] - span[0], atol=1.01)


def test_an_offset_that_would_wrap_is_refused_with_remedies_that_work(tmp_path):
    echoes = store_echoes(tmp_path / "e", point_echo(np.zeros(2)), span=[-70, 70])
    with pytest.raises(InputError, match=r"wrap round the 254.8 m .* Simulate 268 frequency .* at most 55.42 m"):
        profiles_of(echoes, tmp_path, range_offset="60 m")
    profiles_of(echoes, tmp_path / "smaller", range_offset=55.42)
    frequency = np.linspace(FREQUENCY[0], FREQUENCY[-1], 268)
    longer = store_echoes(tmp_path / "l", point_echo(np.zeros(2), frequency), frequency, span=[-70, 70])
    profiles_of(longer, tmp_path / "longer", range_offset=60)


def test_noise_has_the_stated_power_in_every_channel():
    field = (point_echo(np.zeros((200, 1))) * np.array([[2], [0], [0], [0]])).astype(np.complex64)
    options = {"window": "none", "normalize": False}
    noise = range_profiles(field, FREQUENCY, snr_db=10, **options) - range_profiles(field, FREQUENCY, **options)
    # By Parseval, a profile's summed power is the mean power over frequency; the mean echo power is 2**2 / 4.
    np.testing.assert_allclose((np.abs(noise) ** 2).sum(axis=2).mean(axis=0), 0.1, rtol=0.02)
    assert abs(np.mean(noise**2)) < 0.02 * np.mean(np.abs(noise) ** 2)
    assert abs(np.mean(noise[:, 1] * noise[:, 2].conj())) < 0.02 * np.mean(np.abs(noise) ** 2)


def test_noise_is_gaussian_and_independent_between_samples():
    field = np.ones((400, 1, 256), np.complex64)
    noise = (add_noise(field, 0, 0, [str(row) for row in range(400)]) - field)[:, 0] * np.sqrt(2)
    for part in (noise.real, noise.imag, (noise.real + noise.imag) / np.sqrt(2)):
        assert scipy.stats.kstest(part.ravel(), "norm").pvalue > 0.01
    assert np.abs(np.corrcoef(noise.real) - np.eye(400)).max() < 5 / np.sqrt(256)


def test_randomness_follows_the_seed_and_the_id():
    field = np.tile(point_echo(5.0), (150, 4, 1)).astype(np.complex64)
    ids = [f"s{row}" for row in range(150)]
    options = {"snr_db": 20, "range_offset": 32}
    whole = range_profiles(field, FREQUENCY, ids, **options)
    np.testing.assert_array_equal(range_profiles(field[:50], FREQUENCY, ids[::-3], **options), whole[::-3])
    assert not np.allclose(range_profiles(field, FREQUENCY, ids, seed=1, **options), whole, atol=0.5)
    clean = range_profiles(field, FREQUENCY, ids, range_offset=32)
    np.testing.assert_allclose(clean, whole, atol=0.05)


def test_a_chosen_polarization_has_the_noise_that_it_has_among_all(tmp_path):
    echoes = store_echoes(tmp_path / "e", point_echo(np.zeros(3)))
    full = profiles_of(echoes, tmp_path / "full", snr_db="5 dB", normalize=False)
    chosen = profiles_of(echoes, tmp_path / "two", snr_db=5, normalize=False, pol=["vv", "HH"])
    assert chosen["pol"].tolist() == ["VV", "HH"]
    np.testing.assert_allclose(chosen["profile"], full["profile"][:, [3, 0]], atol=1e-6)


def test_pauli_channels_separate_plate_dihedral_and_rolled_dihedral(tmp_path):
    matrices = np.array([[1, 0, 0, 1], [1, 0, 0, -1], [0, 1, 1, 0]])
    echoes = store_echoes(tmp_path / "e", matrices[..., None] * point_echo(0.0))
    profiles = profiles_of(echoes, tmp_path, pol="pauli", protocol="paper", normalize=False)
    assert profiles["pol"].tolist() == ["HH+VV", "HH-VV", "HV+VH"]
    np.testing.assert_allclose(profiles["profile"][:, :, 128], np.sqrt(2) * np.eye(3), atol=1e-6)


@pytest.mark.parametrize(
    ("frequency", "message"), [([1e9, 2e9, 4e9], "evenly spaced .* number 2 of 3 is 2e"), ([1e9], "at least 2")]
)
def test_unsuitable_frequencies_are_refused(tmp_path, frequency, message):
    echoes = store_echoes(tmp_path / "e", np.ones((1, len(frequency))), frequency)
    with pytest.raises(InputError, match=message):
        profiles_of(echoes, tmp_path)


@pytest.mark.parametrize("parameters", [{"pol": "HX"}, {"pol": []}, {"range_offset": -1}, {"window": "han"}])
def test_bad_parameters_are_refused(parameters):
    with pytest.raises(ValidationError):
        Hrrp(**parameters)


def test_only_random_profiles_depend_on_the_seed():
    assert Hrrp().is_random()
    assert Hrrp(protocol="paper", snr_db=0).is_random()
    assert not Hrrp(protocol="paper").is_random()
    assert not Hrrp(range_offset=0).is_random()


def test_profiles_of_measured_echoes_do_not_pass_for_noiseless_simulations(tmp_path):
    echoes = store_echoes(tmp_path / "e", point_echo(np.zeros(2))).read()
    measured = Dataset(write(tmp_path / "measured", echoes, Provenance(origin="imported")))
    assert profiles_of(measured, tmp_path).attributes["center"] is None


@pytest.mark.parametrize("kept", [256, 64, 37])
def test_a_coarser_resolution_gives_the_response_of_the_narrower_band_on_the_same_cells(tmp_path, kept):
    window = 256 * CELL
    echoes = store_echoes(tmp_path / "e", 3 * point_echo(np.array([20.3])))
    settings = {"protocol": "paper", "normalize": False, "window": "none"}
    profiles = profiles_of(echoes, tmp_path, resolution=window / kept, **settings)
    np.testing.assert_array_equal(profiles["range"], range_axis(FREQUENCY))
    turns = (profiles["range"] - 20.3) / window
    dirichlet = np.sin(np.pi * kept * turns) / (kept * np.sin(np.pi * turns))
    np.testing.assert_allclose(np.abs(profiles["profile"][0, 0]), 3 * np.abs(dirichlet), atol=1e-4)
    assert np.ptp(profiles.attributes["band"]) == pytest.approx((kept - 1) * 150e6 / 255)


def test_a_coarser_profile_is_that_of_a_radar_with_the_middle_of_the_band():
    field = (np.random.default_rng(0).normal(size=(2, 1, 256, 2)) @ [1, 1j]).astype(np.complex64)
    coarse = range_profiles(field, FREQUENCY, resolution=4 * CELL, normalize=False)
    narrow = range_profiles(field[..., 96:160], FREQUENCY[96:160], normalize=False)
    np.testing.assert_allclose(coarse[..., ::4], narrow, atol=1e-5)


@pytest.mark.parametrize("resolution", [0.5, 500])
def test_a_resolution_that_the_band_cannot_give_is_refused(resolution):
    with pytest.raises(InputError, match=r"from 0\.995 m to 127 m"):
        range_profiles(np.ones((1, 1, 256), np.complex64), FREQUENCY, resolution=resolution)


@pytest.mark.parametrize(
    ("span", "beyond", "settings"),
    [([-20, 20], 80, {"range_offset": 60}), ([60, 100], 150, {"center": "origin"}), (None, -80, {"range_offset": 60})],
)
def test_an_echo_beyond_the_target_is_never_moved_round_the_window(tmp_path, span, beyond, settings):
    ends = point_echo(np.array(span or [0.0])).sum(axis=0)
    noisy = add_noise(np.tile(ends, (200, 1, 1)), 0, 0, [str(row) for row in range(200)])[:, 0]
    profiles_of(store_echoes(tmp_path / "noisy", noisy, span=span), tmp_path / "a", **settings)
    echoes = store_echoes(tmp_path / "late", [ends, ends + 0.02 * point_echo(float(beyond))], span=span)
    with pytest.raises(InputError, match=r"'s1' has an echo at \S+ m, .* would wrap") as refusal:
        profiles_of(echoes, tmp_path / "b", **settings)
    assert float(str(refusal.value).split()[5]) == pytest.approx(beyond, abs=CELL)
    profiles_of(echoes, tmp_path / "c")
