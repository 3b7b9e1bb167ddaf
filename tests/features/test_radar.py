"""The `radar` stage, against closed forms, published values and random trials."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.integrate
import scipy.special
import scipy.stats

from echoform.contracts import Data, InputError
from echoform.contracts.units import SPEED_OF_LIGHT
from echoform.features import apply_radar, make_profiles
from echoform.features.radar import propagation
from echoform.features.radar.clutter import WAVE_HEIGHT, draw_clutter, gaussian, reflectivity
from echoform.features.radar.detection import Detector, swerling_1
from echoform.features.radar.propagation import EARTH_RADIUS, grazing_angle, horizon, propagation_factor
from echoform.simulator import simulate
from tests.features.synthetic import point_echo

X_BAND = SPEED_OF_LIGHT / 0.03
BAND = X_BAND + np.linspace(-10e6, 10e6, 64)
RADAR = {"power": "25 kW", "pulse_length": "0.2 us", "gain": 30, "beamwidth": 1.2, "height": 30, "sea_state": 3}
RADAR |= {"noise_figure": 5, "losses": 3, "target_height": 5}


def points(rcs, frequency=(X_BAND,), theta=90.0, **columns):
    """A sample for each RCS, in square metres."""
    rcs = np.atleast_1d(rcs)
    field = np.sqrt(rcs / (4 * np.pi))[:, None, None] * point_echo(np.zeros(2), np.array(frequency))
    arrays = {"field": field.astype(np.complex64), "pol": np.array(["HH", "VV"]), "frequency": np.array(frequency)}
    columns |= {"id": np.arange(len(rcs)).astype(str), "theta": np.full(len(rcs), theta), "phi": np.zeros(len(rcs))}
    return Data("echoes", arrays, columns)


def decibels(ratio):
    return 10 * np.log10(ratio)


def cells_of(echoes):
    """(sample, cell): HH, as the root of an RCS."""
    return np.sqrt(4 * np.pi) * np.fft.ifft(echoes["field"][:, 0])


def test_the_mean_clutter_has_its_published_values():
    # The example of MathWorks' seareflectivity, and another program's published check.
    assert reflectivity(30e9, "HH", 2, np.radians(10)) == pytest.approx(2.1555e-4, rel=0.005)
    assert decibels(reflectivity(9.3e9, "HH", 3, np.radians(1))) == pytest.approx(-43.8, abs=0.05)


def test_the_lobes_are_those_of_two_rays_over_a_mirror():
    distance = np.linspace(300, 1000, 2000)
    detour = np.hypot(np.sqrt(distance**2 - 100), 12) - np.hypot(np.sqrt(distance**2 - 100), 8)
    (factor,) = propagation_factor(X_BAND, "H", 0, 10, np.array([2.0]), distance)
    assert factor == pytest.approx(2 * np.abs(np.sin(np.pi * detour / 0.03)), abs=0.06)


def test_the_lobes_over_a_curved_sea_follow_the_shortest_reflected_path():
    distance, radius = np.linspace(4e3, 12e3, 200), EARTH_RADIUS
    arc = np.sqrt(distance**2 - 60**2)[:, None] / radius
    antenna, target = radius + 60, (radius + 20) * np.exp(1j * arc)
    sea = radius * np.exp(1j * arc * np.linspace(0.6, 0.9, 4000))
    detour = (np.abs(sea - antenna) + np.abs(target - sea) - np.abs(target - antenna)).min(axis=1)
    (factor,) = propagation_factor(X_BAND, "H", 0, 60, np.array([20.0]), distance)
    assert factor == pytest.approx(2 * np.abs(np.sin(np.pi * detour / 0.03)), abs=0.06)
    assert horizon(60) == pytest.approx(4120 * 60**0.5, rel=1e-3)
    assert grazing_angle(60, np.array([horizon(60), 1e5])) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(("frequency", "height", "target"), [(0.5e9, 2, 1), (3e9, 15, 5), (9e9, 30, 1), (35e9, 300, 9)])
def test_rays_give_way_to_diffraction_with_no_step_and_it_ends_as_the_itu_says(frequency, height, target):
    distance = np.geomspace(0.3 * horizon(height), horizon(height) + horizon(target) + 40e3, 4000)
    (factor,) = propagation_factor(frequency, "H", 0, height, np.array([float(target)]), distance)
    assert (np.abs(np.diff(factor**2, 2)) < 0.15 * np.maximum(factor[1:-1] ** 2, factor.max() > 1)).all()
    # The first mode, in the rounded form of ITU-R P.526.
    wavelength = SPEED_OF_LIGHT / frequency
    x = distance[-1] * (np.pi / (wavelength * EARTH_RADIUS**2)) ** (1 / 3)
    heights = 2 * np.array([height, target]) * (np.pi**2 / (wavelength**2 * EARTH_RADIUS)) ** (1 / 3)
    gains = [
        17.6 * (y - 1.1) ** 0.5 - 5 * np.log10(y - 1.1) - 8 if y > 2 else 2 * decibels(y + y**3 / 10) for y in heights
    ]
    assert 2 * decibels(factor[-1]) == pytest.approx(11 + decibels(x) - 17.6 * x + sum(gains), abs=2)


@pytest.mark.parametrize(("height", "top"), [(500, 500), (500, 70), (100, 100), (2, 500), (30, 2000)])
def test_the_sea_at_most_doubles_the_field_however_high_the_ends(height, top):
    distance = np.geomspace(2 * height, 300e3, 600)
    factor = propagation_factor(35e9, "H", 0, height, np.linspace(0.02, 1, 20) * top, distance)
    assert 1.5 < factor.max() < 2.05


def test_the_step_between_rays_and_diffraction_is_as_the_manual_says(monkeypatch):
    """It is the change in the curve where diffraction takes over a little sooner."""
    random, steps = np.random.default_rng(0), []
    for frequency, height, target in np.exp(random.uniform(np.log([0.5e9, 2, 0.5]), np.log([35e9, 500, 50]), (100, 3))):
        scene = frequency, random.choice(["H", "V"]), random.choice(WAVE_HEIGHT), height, np.array([target])
        distance, curves = np.geomspace(2 * height, horizon(height) + horizon(target), 3000), []
        for angle in (1.4, 1.42):
            monkeypatch.setattr(propagation, "_LOWEST_RAY", angle)
            curves.append(propagation_factor(*scene, distance))
        steps.append(np.abs(4 * decibels(curves[0] / curves[1])).max())
    assert (np.quantile(steps, [0.5, 0.9]) < [1, 3]).all()


@pytest.mark.parametrize(("shape", "pulses", "false_alarm"), [(0.1, 1, 1e-12), (0.1, 1000, 1e-6), (3, 12, 1e-2)])
def test_the_threshold_gives_the_rate_of_false_alarms(shape, pulses, false_alarm):
    detector = Detector.of(np.array([1e3]), np.array([shape]), pulses, false_alarm)
    threshold = pulses * 10 ** (detector.signal_db[0, 60] / 10)  # this level of the table is 0 dB over the threshold
    rarity = np.geomspace(1e-20, 1, 4000)
    alarms = swerling_1(scipy.stats.gamma.isf(rarity, shape, scale=1e3 / shape), threshold, pulses)
    assert scipy.integrate.trapezoid(alarms, rarity) == pytest.approx(false_alarm, rel=0.01)


def test_parts_at_two_heights_get_the_lobes_that_the_solver_traces():
    distances = np.array([1700, 2400, 4000])
    theta = 90 - np.degrees(grazing_angle(30, distances))
    quiet = {"power": 1e8, "gain": 70, "clutter": False, "target_height": None, "sea_state": 2, "pol": ["HH", "VV"]}
    for weak, strong in [(0.3, 0.8), (0.8, 0.3)]:
        parts = {
            name: {"builtin": "plate", "width": width, "height": 0.1, "position": [0, width, height]}
            for name, (width, height) in {"weak": (1, weak), "strong": (6, strong)}.items()
        }
        free = simulate({"assembly": parts}, frequency=X_BAND, theta=90, phi=0, attribution=True)
        traced = simulate({"assembly": parts}, frequency=X_BAND, theta=theta, phi=0, sea={"wave_height": 0.3})
        found = [apply_radar(free, **RADAR | quiet, range=one)["field"][0, :, 0] for one in distances.tolist()]
        alone = abs(free["field"][0, 0, 0].item())  # the lobes reach four times this
        assert np.abs(found) / alone == pytest.approx(np.abs(traced["field"][:, ::3, 0]) / alone, abs=0.25)


def test_noise_follows_the_radar_equation_and_not_the_target():
    watts_per_m2 = 25e3 * 1e3**2 * 0.03**2 / ((4 * np.pi) ** 3 * 5556.0**4) / 10**0.3
    noise_watts = 1.380649e-23 * 290 * 10**0.5 / 0.2e-6
    settings = RADAR | {"range": "3 nmi", "clutter": False}
    for rcs, pulses in [(1, 1), (1000, 1), (1, 8)]:
        cells = cells_of(apply_radar(points(np.full(200, rcs), BAND), **settings, pulses=pulses))
        assert np.mean(np.abs(cells[:, 1:]) ** 2) == pytest.approx(noise_watts / watts_per_m2 / pulses, rel=0.04)
    (gain,) = propagation_factor(X_BAND, "H", 0.875, 30, np.array([5.0]), np.array([5556.0]))
    assert cells[:, 0].mean() == pytest.approx(gain**2, rel=0.03)
    curves = apply_radar(points(1.0), **RADAR)
    snr = np.interp(5556, curves["range"], curves["signal_to_noise"][0])
    assert snr == pytest.approx(decibels(watts_per_m2 * gain**4 / noise_watts), abs=0.3)


def test_received_clutter_has_the_models_level_spikes_and_doppler():
    settings = RADAR | {"range": 1000, "power": "10000 kW", "height": 100, "pol": "VV"}
    band, grazing = X_BAND + np.linspace(-10e6, 10e6, 512), np.arcsin(0.1)
    area = 1000 * np.radians(1.2) * 7.48 / np.cos(grazing)
    power = np.abs(cells_of(apply_radar(points(np.zeros(300), band, 85), **settings))) ** 2
    assert power.mean() == pytest.approx(reflectivity(X_BAND, "VV", 3, grazing) * area * 0.753, rel=0.02)
    shape = 10 ** (2 / 3 * np.log10(5.74) + 5 / 8 * np.log10(area) - 1.39)
    assert np.mean(power**2) / power.mean() ** 2 == pytest.approx(2 * (1 + 1 / shape), rel=0.04)

    time = np.random.default_rng(0).permutation(400) / 400
    cells = cells_of(apply_radar(points(np.zeros(400), band, 85, time=time), **settings))[np.argsort(time)]
    spectrum = (np.abs(np.fft.fft(cells * np.hanning(400)[:, None], axis=0)) ** 2).sum(axis=1)
    spread = np.average(np.fft.fftfreq(400, 1 / 400) ** 2, weights=spectrum) ** 0.5
    assert spread == pytest.approx(2 * 0.6 / 0.03, rel=0.03)


@pytest.mark.parametrize("pulses", [1, 2, 10, 1000])
def test_swerling_1_is_a_steady_targets_curve_averaged_over_its_rcs(pulses):
    threshold = scipy.stats.gamma.isf(1e-6, pulses)
    for snr in (1e-12, 0.01, 0.3, 3, 100):

        def steady(share, snr=snr):
            return np.exp(-share) * scipy.stats.ncx2.sf(2 * threshold, 2 * pulses, 2 * pulses * snr * share)

        share = np.geomspace(1e-7, 40, 1500)
        assert swerling_1(np.array([snr]), threshold, pulses) == pytest.approx(
            scipy.integrate.trapezoid(steady(share), share), rel=1e-3
        )


@pytest.mark.parametrize(("pulses", "chance", "snr_db"), [(1, 0.5, 12.8), (1, 0.9, 21.1), (10, 0.9, 13.5)])
def test_a_target_is_seen_as_far_as_swerlings_curves_say(pulses, chance, snr_db):
    curves = apply_radar(points(10.0), **RADAR, clutter=False, pulses=pulses, probability=chance)
    assert np.interp(curves["farthest"], curves["range"], curves["signal_to_noise"][0]) == pytest.approx(
        snr_db, abs=0.1
    )


def test_detection_in_spiky_clutter_agrees_with_trials():
    random, trials = np.random.default_rng(0), 200_000
    detector = Detector.of(np.array([10.0]), np.array([0.3]), 4, 0.01)
    sea = 10**0.5 * draw_clutter(random, np.zeros(4), trials, 0.3, 40) + gaussian(random, 4, trials)
    threshold = np.quantile((np.abs(sea) ** 2).sum(axis=0), 0.99)
    for signal_db in (-100, 15, 25):
        power = (np.abs(sea + 10 ** (signal_db / 20) * gaussian(random, trials)) ** 2).sum(axis=0)
        assert detector.at(0, signal_db) == pytest.approx(np.mean(power > threshold), rel=0.05)


def test_a_samples_noise_does_not_depend_on_the_others_and_profiles_show_it():
    echoes = points(np.array([1.0, 1e4, 5.0]), BAND)
    whole, alone = (apply_radar(some, seed=3, **RADAR, range="2 km") for some in (echoes, echoes.take([1])))
    assert (whole["field"][1] == alone["field"][0]).all()
    boat, ferry, _ = np.median(np.abs(make_profiles(whole, protocol="paper")["profile"][:, 0]), axis=1)
    assert boat > 10 * ferry


@pytest.mark.parametrize(
    ("echoes", "settings", "message"),
    [
        (points(1.0), {"sea_state": 7}, "sea_state"),
        (points(1.0), {"pol": "HV"}, "pol"),
        (points(1.0, [77e9]), {}, "0.5 to 35 GHz"),
        (points(1.0), {"range": 32}, "over 60°"),
        (points(1.0), {"range": "13 km", "sea_state": 6}, "under 0.1°"),
        (points(1.0, theta=70), {"range": "2 km"}, "at theta 89.1, but some echoes are at 70"),
        (points(1.0), {"target_height": None}, "give target_height"),
        (points(1.0), {"range": "2 km", "probability": 0.9}, "probability is for detection"),
        (points(1.0, BAND), {"resolution": 3}, "band sets the resolution"),
        (replace(points(1.0), attributes={"at_sea": True}), {}, "hold a sea already"),
        (replace(points(1.0), attributes={"calibrated": False}), {}, "not calibrated"),
    ],
)
def test_what_the_models_do_not_cover_is_refused(echoes, settings, message):
    with pytest.raises(InputError, match=message):
        apply_radar(echoes, **RADAR | settings)
