import numpy as np
import pytest

from echoform.contracts.units import SPEED_OF_LIGHT
from echoform.simulator import Material, Solver, scatter
from echoform.simulator.targets import shapes
from tests.simulator.scenes import HH, ONE_METRE, VV, aspects, boxes, difference, subdivided

GLASS = Material(permittivity=4)


def fresnel(index, degrees):
    """TE and TM in the textbook's form, by Snell's angle."""
    angle = np.radians(degrees)
    refracted = np.arcsin(np.sin(angle) / index)
    te, tm = (
        np.sin(refracted - angle) / np.sin(refracted + angle),
        np.tan(refracted - angle) / np.tan(refracted + angle),
    )
    return np.array([te, tm])


@pytest.mark.parametrize("method", ["exact", "grid"])
@pytest.mark.parametrize("angle", [1e-3, 30, np.degrees(np.arctan(2)), 80])
def test_a_dielectric_plate_reflects_as_fresnel_says(angle, method):
    glass, metal = (
        scatter(
            shapes.plate(5, 4), ONE_METRE, 90, angle, receiver=(90, -angle), materials=m, edges=False, method=method
        )
        for m in (GLASS, None)
    )
    assert glass[0, [VV, HH], 0] / metal[0, [VV, HH], 0] == pytest.approx(-fresnel(2, angle), abs=1e-6)


def test_each_face_of_a_dihedral_reflects_with_its_own_material():
    lossy, dihedral = Material(permittivity=7, loss_tangent=0.3), shapes.dihedral(300, 400)
    materials = [GLASS if triangle[:, 1].sum() > 0 else lossy for triangle in dihedral]
    mixed, metal = (scatter(dihedral, ONE_METRE, 90, 10, materials=m)[0, [VV, HH], 0] for m in (materials, None))
    assert mixed / metal == pytest.approx(fresnel(2, 55) * fresnel(np.sqrt(7 - 2.1j), 35), rel=5e-3)


def test_a_very_good_conductor_is_a_perfect_one():
    scene, angles = boxes(5), aspects(5, 4)
    silver, perfect = (
        scatter(scene, ONE_METRE, *angles, materials=m, edges=False)
        for m in (Material(permittivity=1, conductivity=6e7), None)
    )
    assert difference(silver, perfect).max() < 1e-3


@pytest.mark.parametrize("frequency", [np.linspace(2e9, 18e9, 101), np.linspace(9.9e9, 10e9, 32), [7e9, 3e9]])
def test_a_coating_follows_the_shorted_line_at_every_frequency(frequency):
    coating = Material(permittivity=9, loss_tangent=0.4, thickness="2.6 mm")
    coated, metal = (scatter(shapes.plate(1, 1), frequency, 90, 0, materials=m, edges=False) for m in (coating, None))
    index = np.sqrt(9 - 3.6j)
    impedance = 1j * np.tan(2 * np.pi * np.array(frequency) / SPEED_OF_LIGHT * index * 2.6e-3) / index
    np.testing.assert_allclose(-coated[0, HH] / metal[0, HH], (impedance - 1) / (impedance + 1), atol=2e-4)


def test_interpolating_over_frequency_equals_solving_each_alone():
    solver = Solver(boxes(6, count=5), Material(permittivity=3, conductivity=0.01, thickness=0.1))
    frequency, angles = ONE_METRE * np.linspace(0.8, 1.2, 40), aspects(6, 2)
    alone = np.concatenate([solver.solve(f, *angles).field for f in frequency[::13]], axis=2)
    assert difference(solver.solve(frequency, *angles).field[:, :, ::13], alone).max() < 1e-3


@pytest.mark.parametrize("method", ["exact", "grid"])
def test_a_material_laid_on_a_conductor_covers_it(method):
    plate = shapes.plate(20, 20)
    patch = np.concatenate([plate[:1], subdivided(plate[1:])])
    covered = scatter(
        np.concatenate([plate, patch]), ONE_METRE, 90, 0, materials=[None] * 2 + [GLASS] * 5, method=method
    )
    assert covered[0, HH, 0] == pytest.approx(-400j / 3, rel=2e-3)
