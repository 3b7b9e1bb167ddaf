"""Exact tubes against ray grids, and the choice between them."""

import numpy as np
import pytest

from benchmarks.raygrid import RayGrid
from echoform.contracts import InputError
from echoform.simulator import Solver, scatter
from echoform.simulator.solver import methods, model
from echoform.simulator.targets import builtin, shapes
from tests.simulator.scenes import HH, ONE_METRE, aspects, boxes, difference


def test_interpenetrating_boxes_agree_with_an_embree_ray_grid():
    differences = []
    for seed in range(5):
        scene, ((theta,), (phi,)) = boxes(seed), aspects(seed, 1)
        expected = RayGrid(scene).field(np.array([ONE_METRE]), theta, phi, 3, 160)
        differences.append(difference(scatter(scene, ONE_METRE, theta, phi, 3, edges=False)[0], expected))
    assert np.median(differences) < 0.01


@pytest.mark.parametrize("receiver", [None, (70, 40)])
def test_the_grid_converges_to_exact_tubes(receiver):
    solver, arguments = Solver(boxes(7)), (ONE_METRE * np.linspace(0.9, 1, 8), *aspects(7, 5))
    exact = solver.solve(*arguments, method="exact", receiver=receiver).field
    coarse, fine = (
        np.median(
            difference(solver.solve(*arguments, method="grid", rays_per_wavelength=n, receiver=receiver).field, exact)
        )
        for n in (10, 320)
    )
    assert fine < 0.005 and coarse > 0.01


def test_a_ship_agrees_with_the_grid():
    solver = Solver(builtin("ferry"))
    exact, grid = (solver.solve(150e6, 65, 33, 10, method=m, rays_per_wavelength=200).field for m in ("exact", "grid"))
    assert difference(grid, exact) < 0.01


def test_the_inside_of_a_closed_part_is_left_out_of_the_search():
    scene = np.concatenate([shapes.box(1, 2, 3), shapes.plate(5, 5) + [4, 0, 0]])
    leaves = model.prepare(scene, *np.zeros((2, len(scene)), int)).mesh.leaves
    assert np.bitwise_count([leaves["front"], leaves["back"]]).sum() == 6 + 2


@pytest.mark.parametrize(
    "moved_to", [(-1.4, 0.2, 0.1), (0.2, -0.6, 1), (-1.5, 0.3, 1)], ids=["poking", "concave", "flap"]
)
def test_a_closed_part_that_is_partly_inside_out_still_reflects(moved_to, monkeypatch):
    tangled = shapes.box(2, 2, 2)
    tangled[(tangled == 1).all(axis=2)] = moved_to
    scene, angles = np.concatenate([tangled, shapes.plate(3, 3)[:, :, ::-1] + [0, 0, 4]]), aspects(0, 40)
    found = scatter(scene, ONE_METRE, *angles, edges=False)
    monkeypatch.setattr(model, "enclosing_shells", lambda vertices, facets: facets.shells)
    assert difference(found, scatter(scene, ONE_METRE, *angles, edges=False)).max() < 1e-5


def test_auto_is_exact_where_that_is_cheap():
    echo = Solver(boxes(2)).solve(18e9, [60, 70], 10)
    assert list(echo.method) == ["exact", "exact"]
    assert not echo.rays_per_wavelength.any()


def test_auto_takes_a_grid_only_once_it_has_converged(monkeypatch):
    monkeypatch.setattr(methods, "_LEAST_BUDGET", 0)
    monkeypatch.setattr(methods, "_RAYS_PER_TUBE", 1e12)
    solver, arguments = Solver(boxes(3, count=4)), (ONE_METRE, *aspects(3, 4))
    echo = solver.solve(*arguments)
    assert set(echo.method) == {"grid"}
    assert echo.rays_per_wavelength.min() > 10
    assert difference(echo.field, solver.solve(*arguments, method="exact").field).max() < 0.01


@pytest.mark.parametrize("method", ["exact", "grid"])
def test_working_memory_grows_and_nothing_is_dropped(method):
    """Two sets of slats cut a wall into more pieces than a kernel first has space for, and a pile hides behind it."""
    count, slat = 90, 0.25
    upright = np.concatenate([shapes.plate(slat, count) + [2, y, 0] for y in np.arange(count) - (count - 1) / 2])
    level = upright[:, :, [0, 2, 1]] - [1, 0, 0]
    pile = np.concatenate([shapes.plate(3, 3) - [depth, 0, 0] for depth in range(1, 700)])
    wall = shapes.plate(count, count) - [0.25, 0, 0]
    scene = np.concatenate([upright, level, wall, pile - [1, 0, 0]])
    field = scatter(scene, ONE_METRE, 90, 0, edges=False, method=method)[0, HH, 0]
    open_share = (1 - slat) ** 2
    assert field == pytest.approx(
        -1j * count**2 * ((1 - open_share) - open_share), rel=1e-6 if method == "exact" else 0.01
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"triangles": np.zeros((0, 3, 3))}, "n at least 1"),
        ({"triangles": np.zeros((4, 3))}, r"found \(4, 3\)"),
        ({"triangles": np.full((1, 3, 3), np.nan)}, "triangles: expected finite"),
        ({"triangles": np.ones((2, 3, 3))}, "none of them has an area"),
        ({"frequency": [0, 1e9]}, "above 0 Hz"),
        ({"frequency": "18 GHz"}, "frequency: expected an array of real numbers"),
        ({"theta": [1, 2], "phi": [1, 2, 3]}, r"theta \(2,\), phi \(3,\)"),
        ({"bounces": 0}, "bounces"),
        ({"tolerance": -1}, "from 0 to 0.1"),
        ({"tolerance": 0}, "Give bounces too"),
        ({"method": "exakt"}, "exact"),
        ({"method": "grid", "rays_per_wavelength": 1e7}, "the limit is"),
        ({"rays_per_wavelength": -1}, "above 0"),
        ({"receiver": 30}, "its theta and its phi"),
        ({"materials": [None]}, "one for each of the 2 triangles"),
        ({"materials": ["steel", "steel"]}, "expected a Material"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        scatter(**{"triangles": shapes.plate(1, 1), "frequency": 1e9, "theta": 90, "phi": 0, **arguments})


def test_a_misspelt_option_is_refused():
    with pytest.raises(TypeError, match="edges"):
        scatter(shapes.plate(1, 1), 1e9, 90, 0, egdes=False)
