"""The default echo is converged, and tracing ends."""

import os
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks import austin, ships
from echoform.simulator import Material, Sea, Solver, scatter
from echoform.simulator.limits import DEFAULT_TOLERANCE
from echoform.simulator.solver import cores, tolerance
from echoform.simulator.targets import VESSELS, builtin, shapes, solids
from tests.simulator.scenes import HH, ONE_METRE, VV, dbsm, difference, subdivided

TIGHT = 2e-6
BAND = ships.FREQUENCY
SLOW = {"fg-hamburg-express": ([55, 88], [25, 5]), "bc-jim-bickhoff": ([52, 86], [-8, -39])}
"""Theta and phi. The second echo of each is too weak for the rough trace alone."""


def band_mean(field):
    """(aspect, HH and VV) in dBsm."""
    return dbsm(np.sqrt(np.mean(np.abs(field[:, [HH, VV]]) ** 2, axis=2)))


def error(solver, frequency, theta, phi, **options):
    default, tight = (solver.solve(frequency, theta, phi, **options, **more) for more in ({}, {"tolerance": TIGHT}))
    assert tight.unfinished_power.sum() <= default.unfinished_power.sum()
    return np.abs(band_mean(default.field) - band_mean(tight.field)).max()


def duct(length):
    """Two walls 10 apart and 40 high, closed at the back and open toward +x."""
    walls = [solids.fan(np.array([(0, y, -20), (length, y, -20), (length, y, 20), (0, y, 20)], float)) for y in (-5, 5)]
    return np.concatenate([*walls, shapes.plate(10, 40)])


@pytest.mark.parametrize("method", ["exact", "grid"])
@pytest.mark.parametrize("wall_hits", [11, 25, 61])
def test_a_duct_sends_its_whole_aperture_back_after_any_number_of_bounces(wall_hits, method):
    phi, frequency = 35, 10 * ONE_METRE
    scene = duct(10 * wall_hits / (2 * np.tan(np.radians(phi))))
    options = {"edges": False, "method": method, "rays_per_wavelength": 1 if method == "grid" else None}
    converged, capped = (scatter(scene, frequency, 90, phi, cap, **options)[0, [HH, VV], 0] for cap in (None, 10))
    aperture = 10 * 40 * np.cos(np.radians(phi)) / 0.1
    assert dbsm(converged) == pytest.approx([dbsm(aperture)] * 2, abs=0.1)
    assert dbsm(capped).max() < dbsm(aperture) - 20


@pytest.mark.parametrize("name", [name for name in [*VESSELS, *ships.FILES] if name not in SLOW])
def test_ships_are_within_a_tenth_of_a_decibel_of_a_far_tighter_run(name):
    if name not in VESSELS and "ECHOFORM_REFERENCE_DATA" not in os.environ:
        pytest.skip("needs the reference meshes")
    assert error(Solver(ships.ship(name)), BAND, *ships.random_aspects(4, seed=11)) < 0.1


@pytest.mark.parametrize(
    ("name", "theta", "phi"),
    [
        ("vorc_cora_boat", 33.07, 172.62),
        ("fg-simple-freighter", 88.2, 17.63),
        ("fg-binnenschiff", 89.98, 15.48),
    ],
)
def test_a_weak_echo_is_converged_where_the_usual_tolerance_is_not(name, theta, phi, reference_data):
    solver = Solver(ships.ship(name))
    default, usual, tight = (
        band_mean(solver.solve(BAND, theta, phi, tolerance=value).field) for value in (None, DEFAULT_TOLERANCE, 3e-7)
    )
    assert np.abs(usual - tight).max() > 0.3
    assert default == pytest.approx(tight, abs=0.05)


@pytest.mark.parametrize("name", SLOW)
@pytest.mark.long
def test_a_slow_ships_strong_echoes_take_far_fewer_tubes(name, reference_data, monkeypatch):
    solver, tubes, launch = Solver(ships.ship(name)), [], cores.Cpu.launch

    def counted(self, batch, capacity):
        fields = launch(self, batch, capacity)
        tubes.append(batch.efforts.sum())
        return fields

    solver.solve(BAND, 90, 0)  # finds that the mesh is slow
    monkeypatch.setattr(cores.Cpu, "launch", counted)
    shares = []
    for theta, phi in zip(*SLOW[name], strict=True):
        given, needed = solver.solve(BAND, theta, phi, tolerance=DEFAULT_TOLERANCE).field, tubes[-1]
        tubes.clear()
        assert band_mean(solver.solve(BAND, theta, phi).field) == pytest.approx(band_mean(given), abs=0.08)
        shares.append(sum(tubes) / needed)
    assert shares[0] < 0.4
    assert shares[1] < 1


@pytest.fixture
def slow_tanker(monkeypatch):
    for name in ("_FEWEST_FACETS", "_SLOW_TUBES", "_SLOW_TUBES_PER_FACET"):
        monkeypatch.setattr(tolerance, name, 0)
    return builtin("tanker")


@pytest.mark.parametrize("options", [{}, {"sea": Sea(wave_height=0.5), "roll": 2}], ids=["free space", "sea"])
def test_an_aspects_tolerance_depends_on_nothing_else_that_is_asked(slow_tanker, options):
    theta, phi, to_phi = np.array([[40, 10, 10], [85, 40, 40], [75, -30, -30], [60, 0, 0], [60, 20, 50]]).T
    echo = Solver(slow_tanker).solve(BAND, theta, phi, receiver=(theta, to_phi), threads=2, **options)
    solver = Solver(slow_tanker)
    for row in reversed(range(len(theta))):
        alone = solver.solve(BAND, theta[row], phi[row], receiver=(theta[row], to_phi[row]), threads=1, **options)
        assert difference(alone.field[0], echo.field[row]) < 2e-4
    split = solver.solve(BAND, theta, phi, receiver=(theta, to_phi), attribution=True, gate=0, **options)
    assert split.unfinished_power == pytest.approx(echo.unfinished_power)


def test_only_the_default_tolerance_is_raised_and_only_on_a_slow_mesh(slow_tanker, monkeypatch):
    raised, given = (scatter(slow_tanker, BAND, 60, 0, tolerance=value) for value in (None, DEFAULT_TOLERANCE))
    monkeypatch.undo()
    np.testing.assert_array_equal(scatter(slow_tanker, BAND, 60, 0), given)
    assert 0 < np.abs(band_mean(raised) - band_mean(given)).max() < 0.1


def test_the_lakers_late_echo_is_found(reference_data):
    field = scatter(ships.ship("laker_freighter"), BAND, 75, 45)
    assert band_mean(field)[0, 0] == pytest.approx(36.5, abs=0.1)


def test_the_cobra_duct(reference_data):
    solver = Solver(austin.cobra_duct(Path(reference_data, "austin/box_cobra_duct")))
    assert error(solver, np.linspace(9.9e9, 10.1e9, 32), 90, [0, 20, 40]) < 0.5


def test_a_finely_meshed_reflector_on_a_ship():
    """Its facets are far below a wavelength squared, and a little out of true, so that none merge."""
    reflector = shapes.trihedral(0.6)
    for _ in range(6):
        reflector = subdivided(reflector)
    reflector = reflector + 1e-5 * np.sin(300 * reflector[:, :, [1, 2, 0]]) + [70, 0, 12]
    ship = builtin("ferry")
    solver = Solver(np.concatenate([ship, reflector]), parts=np.repeat([0, 1], [len(ship), len(reflector)]))
    frequency = np.linspace(9.4e9, 9.42e9, 32)
    default, tight = (solver.solve(frequency, 90, 0, attribution=True, **more) for more in ({}, {"tolerance": TIGHT}))
    alone = band_mean(scatter(shapes.trihedral(0.6), frequency, 90, 0))
    assert band_mean(default.by_part[:, 1]) == pytest.approx(alone, abs=0.5)
    assert band_mean(default.field) == pytest.approx(band_mean(tight.field), abs=0.5)


@pytest.mark.parametrize(
    ("material", "options"),
    [
        (None, {"method": "grid", "rays_per_wavelength": 0.2}),
        (None, {"sea": Sea()}),
        (None, {"receiver": ([60, 72, 80], [35, 10, -20])}),
        (Material(permittivity=9, loss_tangent=0.05), {}),
        (Material(permittivity=3, loss_tangent=0.02, thickness="0.3 mm"), {}),
    ],
    ids=["grid", "sea", "bistatic", "dielectric", "coating"],
)
def test_other_physics_converges_alike(material, options):
    assert error(Solver(builtin("ferry"), material), BAND, [52, 68, 77], [31, 14, -44], **options) < 0.1


@pytest.mark.parametrize("options", [{"method": "auto"}, {"method": "grid", "rays_per_wavelength": 1}])
def test_a_closed_cavity_with_a_crack_ends(options):
    """`auto` stays exact only within its budget of tubes, which is a second or two."""
    box = shapes.box(4, 5, 6)
    front = (box[:, :, 0] == 2).all(axis=1)
    doors = [shapes.plate(2.495, 6) + [2, y, 0] for y in (-1.2525, 1.2525)]
    turn = Rotation.from_euler("y", 1e-3).as_matrix()
    echo = Solver(np.concatenate([box[~front], *doors]) @ turn).solve(18e9, [63, 90], [17, 0], **options)
    assert set(echo.method) == {options["method"].replace("auto", "exact")}
    assert 0 < echo.unfinished_power[0] < 0.06 / 30  # no more than came in by the crack


@pytest.mark.parametrize(("method", "within"), [("exact", 1e-9), ("grid", 0.01)])
def test_unfinished_power_is_the_share_still_bouncing(method, within):
    solver = Solver(shapes.trihedral(1))
    shares = [solver.solve(10e9, 90, 0, cap, method=method).unfinished_power[0] for cap in (2, 3, None)]
    assert shares == pytest.approx([2 / 3, 0, 0], abs=within)


def test_weak_tubes_are_stopped_sooner():
    """Each wall reflects under a fifth of the power, so the ray tube is stopped with almost none left."""
    echo = Solver(duct(300), Material(permittivity=2)).solve(10 * ONE_METRE, 90, 35)
    assert 0 < echo.unfinished_power[0] < 1e-8
