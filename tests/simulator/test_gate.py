"""Late bounces are kept apart, and never wrap round a profile or an image."""

import numpy as np
import pytest
from scipy.ndimage import maximum_filter1d

from echoform.contracts import InputError
from echoform.features import make_isar, make_profiles
from echoform.signal.cuts import EchoSet
from echoform.signal.ranging import range_axis, range_transform
from echoform.simulator import Material, Sea, Solver, simulate, simulate_isar
from echoform.simulator.targets import shapes
from tests.simulator.scenes import difference
from tests.simulator.test_curves import saved

FREQUENCY = np.linspace(9.9e9, 10.1e9, 9)
NEAR, FAR = shapes.trihedral(0.5) + [20, 3, 4], shapes.trihedral(0.7) + [17, -3, 4]


@pytest.mark.parametrize(
    ("material", "options"),
    [
        (None, {}),
        (None, {"method": "grid", "rays_per_wavelength": 30}),
        (None, {"receiver": (80, 2), "attribution": True}),
        (None, {"sea": Sea(waterline=3.5), "roll": 2}),
        (None, {"pitch": 3}),
        (Material(permittivity=4, thickness=0.002), {}),
    ],
)
def test_a_gate_between_two_reflectors_parts_their_echoes(material, options):
    both, near, far = (Solver(mesh, material) for mesh in (np.concatenate([NEAR, FAR]), NEAR, FAR))
    echo = both.solve(FREQUENCY, 80, 0, gate=-19, **options)
    for found, alone in (echo.field, near), (echo.late, far):
        assert difference(found, alone.solve(FREQUENCY, 80, 0, **options).field) < 0.01


def test_a_gate_through_a_flash_loses_nothing_and_makes_nothing_larger():
    plate, phi = Solver(shapes.plate(1, 1)), [0, 0.01, 0.03, 0.3, 3, 30]
    whole = plate.solve(FREQUENCY, 90, phi).field
    for gate in (-0.015, 0, 1e-5):
        echo = plate.solve(FREQUENCY, 90, phi, gate=gate)
        assert difference(echo.field + echo.late, whole).max() < 1e-6
        assert np.abs(echo.late).max() < np.abs(whole).max()


@pytest.fixture
def duct(tmp_path):
    """10 m long, and open toward +x."""
    box = shapes.box(10, 1, 1)
    return saved(tmp_path, box[box[:, :, 0].min(axis=1) < 5])


def band(points):
    return {"center": "18 GHz", "bandwidth": "900 MHz", "points": points}


def peak(profile, ranges):
    power = (np.abs(profile) ** 2).reshape(-1, len(ranges)).sum(axis=0)
    return ranges[power.argmax()], power


@pytest.mark.parametrize("distance", [None, 20_000])
def test_a_ducts_late_echo_is_in_its_place_or_kept_apart(duct, distance):
    wide, narrow = (simulate(duct, band(points), 90, 42, distance=distance) for points in (191, 96))
    assert peak(range_transform(wide["field"]), range_axis(wide["frequency"]))[0] == pytest.approx(10.1, abs=0.5)
    assert difference(narrow["field"], wide["field"][..., ::2]) < 2e-3
    ranges = range_axis(narrow["frequency"])
    assert peak(range_transform(narrow["late_field"]), ranges)[0] == pytest.approx(10.1 - 15.8, abs=0.5)
    power = peak(range_transform(EchoSet(narrow).gated(slice(None)), "blackman"), ranges)[1]
    assert power[ranges < -4.6].max() < 1e-4 * power.max()


def test_a_default_profile_shows_nothing_that_a_far_wider_window_does_not(duct):
    def profiles(points, **settings):
        echoes = simulate(duct, band(points), 90, np.arange(5, 60, 0.5))
        return make_profiles(echoes, window="blackman", normalize=False, **settings)

    narrow = profiles(128)
    wide = np.abs(profiles(1017, range_offset=narrow.attributes["range_offset"])["profile"]).max(axis=1)
    there = maximum_filter1d(wide, 3)[:, 1017 // 2 - 64 :][:, :128]
    assert (np.abs(narrow["profile"]).max(axis=1) < 1.2 * there + 0.01 * wide.max(axis=1, keepdims=True)).all()


def test_a_larger_offset_is_refused_where_it_would_wrap_a_late_echo(duct):
    with pytest.raises(InputError, match=r"an echo at (9\.\d+|10\.?\d*) m.*would wrap"):
        make_profiles(simulate(duct, band(191), 90, 42), range_offset=8)
    make_profiles(simulate(duct, band(382), 90, 42), range_offset=12)


def test_no_image_has_an_echo_ahead_of_the_target(duct):
    full = np.abs(simulate_isar(duct, band(192), 90, 42)["image"]).max()
    turn = 42 + np.linspace(-1.4, 1.4, 96)
    for image in simulate_isar(duct, band(96), 90, 42), make_isar(simulate(duct, band(96), 90, turn), at=[42]):
        assert np.abs(image["image"][0][:, image["range"][0] < -4.6]).max() < 1e-3 * full
