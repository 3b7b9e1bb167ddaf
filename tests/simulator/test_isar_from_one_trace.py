import numpy as np
import pytest

from echoform.contracts import InputError
from echoform.contracts.units import SPEED_OF_LIGHT
from echoform.features import make_isar
from echoform.simulator import Material, Sea, Solver, simulate, simulate_isar
from echoform.simulator.targets import builtin, shapes
from echoform.simulator.targets.vessels import VESSELS

CENTER = 18e9


def turned(solver, theta, phi, width, steps, **options):
    """The estimate, and the echoes that are traced one by one at the same angles: each (step, 4)."""
    turns = (np.arange(steps) - steps // 2) * SPEED_OF_LIGHT / CENTER / 2 / width
    exact = solver.solve(CENTER, theta, phi + np.degrees(turns) / np.sin(np.radians(theta)), **options).field
    return solver.turn(CENTER, theta, phi, width=width, steps=steps, **options)[0, ..., 0], exact[..., 0]


def error(estimate, exact):
    window = np.hamming(len(exact))[:, None]
    return np.linalg.norm((estimate - exact) * window) / np.linalg.norm(exact * window)


@pytest.mark.parametrize("phi", [0, 0.02, 0.1, 0.3, 1, 5, 30])
def test_a_plate_is_right_in_its_flash_and_far_from_it(phi):
    assert error(*turned(Solver(shapes.plate(20, 3) + [3, 7, 1]), 90, phi, 48, 32)) < 0.05


@pytest.mark.parametrize("phi", [0, 0.1, 1, 20])
def test_a_dihedral_appears_on_its_fold(phi):
    assert error(*turned(Solver(shapes.dihedral(4, 12, roll=90) + [3, -7, 1]), 80, phi, 48, 32)) < 0.05


def test_a_sea_and_walls_count():
    corner, cover = shapes.trihedral(2) + [3, -7, 4], shapes.plate(6, 6) + [7, -6, 5]
    materials = [None] * len(corner) + [Material(permittivity=4, wall=0.003)] * len(cover)
    assert error(*turned(Solver(np.concatenate([corner, cover]), materials), 80, 12, 48, 32, sea=Sea())) < 0.02


def test_a_ship_is_within_a_few_per_cent_and_exact_at_the_aspect_itself():
    estimate, exact = turned(Solver(builtin("general-cargo")), 75, -27, 128, 32)
    assert error(estimate, exact) < 0.05
    np.testing.assert_allclose(estimate[16], exact[16], atol=1e-9 * np.abs(exact).max())


def test_a_pitching_ship_is_within_a_few_per_cent():
    ship, pitch = Solver(builtin("general-cargo")), (np.arange(32) - 16) * SPEED_OF_LIGHT / CENTER / 256
    estimate = ship.turn(CENTER, 85, 27, width=128, steps=32, axis=[0, 1, 0])[0, ..., 0]
    assert error(estimate, ship.solve(CENTER, 85, 27, pitch=np.degrees(pitch)).field[..., 0]) < 0.05


@pytest.mark.parametrize("aspects", [1, pytest.param(20, marks=pytest.mark.long)])
@pytest.mark.long
def test_ships_that_turn_or_pitch_have_the_errors_that_the_manual_gives(aspects):
    """Over the aperture of 144 pixels at 100 MHz, with the stage's window. Every sixteenth echo is traced."""
    steps, errors = np.arange(8, 144, 16), []
    turns, window = np.degrees((steps - 72) * SPEED_OF_LIGHT / CENTER / 2 / 214), np.blackman(144)[steps, None]
    for seed, vessel in enumerate(VESSELS):
        ship = Solver(builtin(vessel))
        for theta, phi in np.random.default_rng(seed).uniform((30, -60), (90, 60), (aspects, 2)):
            turning = ship.solve(CENTER, theta, phi + turns / np.sin(np.radians(theta)))
            for axis, traced in (None, turning), ([0, 1, 0], ship.solve(CENTER, theta, phi, pitch=turns)):
                estimate = ship.turn(CENTER, theta, phi, width=214, steps=144, axis=axis)[0, steps, :, 0]
                exact = traced.field[..., 0]
                errors.append(np.linalg.norm((estimate - exact) * window) / np.linalg.norm(exact * window))
    assert np.median(errors) < 0.035 and max(errors) < 0.25
    assert np.count_nonzero(np.array(errors) > 0.1) <= np.ceil(len(errors) / 10)


@pytest.mark.parametrize("given", [{"receiver": (80, 0)}, {"method": "grid"}, {"width": 0}, {"steps": 0}])
def test_what_it_cannot_do_is_refused(given):
    with pytest.raises(InputError, match=r"one trace|width|steps"):
        Solver(shapes.plate(1, 1)).turn(CENTER, 90, 0, **{"width": 4, "steps": 8} | given)


BAND = {"center": CENTER, "bandwidth": 3e8, "points": 48}
CORNERS = {
    "assembly": {
        name: {"builtin": "trihedral", "edge": size, "position": place}
        for name, size, place in [("a", 1.0, [45, 21, 0]), ("b", 0.7, [36, 14, 2]), ("c", 0.5, [38, 25, 1])]
    }
}


def test_the_stage_gives_the_image_that_traced_echoes_give():
    quick = simulate_isar(CORNERS, BAND, theta=80, phi=20)
    turn = np.degrees(3e8 / CENTER) / np.sin(np.radians(80))
    traced = make_isar(simulate(CORNERS, BAND, 80, 20 + np.linspace(-0.5, 0.5, 48) * turn), at=[20], pixels=48)
    assert quick.attributes["pixel"] == pytest.approx(traced.attributes["pixel"])
    for name in ("range", "cross_range", "direction"):
        np.testing.assert_allclose(quick[name], traced[name], atol=1e-3)
    level, expected = np.abs(quick["image"]), np.abs(traced["image"])
    assert np.linalg.norm(level - expected) < 0.05 * np.linalg.norm(expected)
    assert (quick["silhouette"] != traced["silhouette"]).mean() < 0.03


def test_noise_has_the_stated_power_whichever_stage_adds_it():
    echoes = simulate(CORNERS, BAND, 80, 20 + np.linspace(-0.48, 0.48, 48))
    for make in (
        lambda **noise: simulate_isar(CORNERS, BAND, 80, 20, window="none", **noise),
        lambda **noise: make_isar(echoes, at=[20], pixels=48, window="none", **noise),
    ):
        clean, noisy = make()["image"], make(snr_db=10)["image"]
        assert np.sum(np.abs(noisy - clean) ** 2) / np.sum(np.abs(clean) ** 2) == pytest.approx(0.1, rel=0.1)


@pytest.mark.parametrize(
    ("band", "message"),
    [
        ({"points": 16}, r"would wrap.*at least \d\d points"),
        ({"bandwidth": 4e9}, "simulate and isar"),
        ({"points": 999}, "512"),
    ],
)
def test_a_band_that_gives_no_image_is_refused(band, message):
    with pytest.raises(InputError, match=message):
        simulate_isar(CORNERS, BAND | band, 80, 20)


def test_a_scaled_target_need_only_fit_at_its_scale():
    assert len(simulate_isar({"builtin": "plate", "width": 90, "height": 9, "scales": [0.1]}, BAND, 80, 20)) == 1
