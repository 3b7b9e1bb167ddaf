"""Edge waves against Keller's diffraction coefficients, the method of moments and the Austin RCS Benchmark Suite."""

import numpy as np
import pytest

from benchmarks import austin
from benchmarks.moments import K, conducting_prism, dielectric_prism
from echoform.simulator import Material, scatter
from echoform.simulator.limits import DEFAULT_TOLERANCE
from echoform.simulator.targets import shapes, solids
from tests.simulator.scenes import HH, ONE_METRE, VV, aspects, dbsm, difference

LONG = 2e5
"""Wavelengths. On Keller's cone, such an edge drowns the ends of its body."""


def edge_waves(triangles, *angles, **options):
    return scatter(triangles, ONE_METRE, *angles, **options) - scatter(
        triangles, ONE_METRE, *angles, edges=False, **options
    )


def keller(opening, sent, received):
    """The field of a unit length of wedge, polarized along and across it. Angles are in radians from one face."""
    direct, mirrored = (
        np.sin(np.pi / opening) / opening / (np.cos(np.pi / opening) - np.cos(angle / opening))
        for angle in (received - sent, received + sent)
    )
    return np.array([direct - mirrored, -direct - mirrored]) / (2 * np.pi)


@pytest.mark.parametrize("theta", [90, 65])
@pytest.mark.parametrize(("sent", "received"), [(25, 25), (50, 50), (20, 65), (70, 35)])
@pytest.mark.parametrize("thickness", [0, 7.3])
def test_long_edges_give_kellers_field_on_his_cone(thickness, sent, received, theta):
    width = 11.2
    body = shapes.box(thickness, width, LONG) if thickness else shapes.plate(width, LONG)
    # Each edge that both antennas see: its place, and the azimuth of one face, from which the air runs anticlockwise.
    front, side = thickness / 2, width / 2
    edges = [((front, side), -90), ((front, -side), -180 if thickness else 90)]
    edges += [((-front, side), 0)] if thickness else []
    both = np.sin(np.radians(theta)) * sum(np.array([np.cos(a), np.sin(a)]) for a in np.radians([sent, received]))
    soft, hard = sum(
        keller(1.5 if thickness else 2, *np.radians((np.array([sent, received]) - face) % 360))
        * np.exp(2j * np.pi * (both @ place))
        for place, face in edges
    )
    field = scatter(body, ONE_METRE, theta, sent, receiver=(180 - theta, received))[0, :, 0] / LONG
    assert field[[VV, HH]] == pytest.approx([soft, hard], abs=1e-3)


@pytest.mark.parametrize("size", [3.1, 8.3])
@pytest.mark.parametrize(
    "outline",
    [[0, 2, 0.6 + 1.3j], [0, 2, 2 + 1j, 1j], [0, 2, 2 + 0.8j, 1.2 + 1.5j, 0.9j]],
    ids=["wedge", "box", "house"],
)
def test_other_bodies_and_frequencies_gain_as_much_against_a_full_wave_solution(outline, size):
    outline, phi = size * np.array(outline), np.arange(0.5, 360, 2)
    prism = solids.loft([[(point.real, point.imag, z) for point in outline] for z in (-LONG / 2, LONG / 2)])
    with_edges, without = (
        np.abs(
            dbsm(scatter(prism, ONE_METRE, 90, phi, edges=edges)[:, [VV, HH], 0].T / LONG)
            - dbsm(conducting_prism(outline, phi))
        )
        for edges in (True, False)
    )
    assert with_edges.mean() < min(2.0, without.mean() / 3)


@pytest.mark.parametrize("body", [shapes.plate(3, 2), shapes.box(1, 3, 2)], ids=["plate", "box"])
def test_the_field_is_finite_at_every_angle(body):
    special = np.array([0, 1e-9, 1e-3, 45, 90 - 1e-9, 90, 90 + 1e-5, 135, 180])
    theta, phi, to_theta, to_phi = (axis.ravel() for axis in np.meshgrid(special, special, special, -special))
    assert np.abs(edge_waves(body, theta[::7], phi[::7])).max() < 3
    assert np.abs(edge_waves(body, theta, phi, receiver=(to_theta, to_phi))).max() < 40


@pytest.mark.parametrize(("theta", "phi"), [(90, 0), (45, 90), (60, 0), (90, 45)])
def test_the_field_is_continuous_where_its_terms_have_poles(theta, phi):
    at, beside = (scatter(shapes.plate(3, 2), ONE_METRE, theta + step, phi - step) for step in (0, 1e-3))
    assert difference(at[:, [HH, VV]], beside[:, [HH, VV]]) < 5e-3  # cross terms change sign through edge-on


def test_the_seams_of_a_curve_are_not_edges():
    assert not edge_waves(shapes.sphere(2, 1), *aspects(0, 5)).any()


def test_a_body_has_the_same_edges_however_it_is_put_together():
    whole, angles = shapes.box(4, 3, 2), aspects(1, 30)
    abutting = np.concatenate([solids.box((-2, 0.5), (-1.5, 1.5), (-1, 1)), solids.box((0.5, 2), (-1.5, 1.5), (-1, 1))])
    overlapping = np.concatenate([solids.box((-2, 2), (-1.5, 0.4), (-1, 1)), solids.box((-2, 2), (-1, 1.5), (-1, 1))])
    stuffed = np.concatenate([whole, shapes.box(1, 1, 2), shapes.plate(1, 1)])
    for body in (abutting, overlapping, stuffed):
        assert difference(edge_waves(body, *angles), edge_waves(whole, *angles)).max() < 1e-3


def test_the_foot_of_a_box_on_a_deck_is_not_an_edge():
    deck, (theta, phi) = solids.box((-5, 5), (-5, 5), (-1, 0)), aspects(2, 30)
    standing, sunk = (np.concatenate([deck, solids.box((-1, 1), (-2, 1), (foot, 2))]) for foot in (0, -0.5))
    assert difference(edge_waves(standing, theta / 2, phi), edge_waves(sunk, theta / 2, phi)).max() < 1e-3


def test_only_the_visible_stretch_of_an_edge_radiates():
    plate, screen = shapes.plate(4, 6), shapes.plate(100, 10) + [3, 0, 5]
    lower_half = shapes.plate(4, 3) - [0, 0, 1.5]
    seen = edge_waves(np.concatenate([plate, screen]), 90, 20) - edge_waves(screen, 90, 20)
    ends = edge_waves(shapes.plate(4, 6), 90, 20) - edge_waves(lower_half, 90, 20)  # 3 m of both upright edges
    level = (edge_waves(lower_half, 90, 20) - ends) / 2  # one level edge, whose cross terms are the other's negated
    assert seen[0, [HH, VV]] == pytest.approx((ends + level)[0, [HH, VV]], abs=1e-4)


def test_an_opaque_dielectric_has_no_edge_waves():
    assert not edge_waves(shapes.box(1, 2, 3), 70, 20, materials=Material(permittivity=4, loss_tangent=1)).any()


@pytest.mark.parametrize(
    ("width", "thickness", "permittivity", "receiver", "limit"),
    [(7.4, 0.04, 3, None, 2.7), (3.3, 0.08, 2.4, None, 2.7), (6.6, 0.125, 4.4, None, 4), (3.3, 0.08, 2.4, 35, 2.5)],
)
def test_rims_bring_a_wall_closer_to_a_full_wave_solution(width, thickness, permittivity, receiver, limit):
    """What is left is mostly the wave that runs along inside the wall, and returns from its far rim."""
    phi, wall = np.arange(0.5, 90), Material(permittivity=permittivity, wall=thickness)
    to_phi = phi if receiver is None else np.full_like(phi, receiver)
    outline = thickness / 2 * np.array([-1, 1, 1, -1]) + 0.5j * width * np.array([-1, -1, 1, 1])
    expected, plate = dbsm(dielectric_prism(outline, permittivity, phi, to_phi)), shapes.plate(width, LONG)
    fields = (scatter(plate, ONE_METRE, 90, phi, receiver=(90, to_phi), materials=wall, edges=e) for e in (True, False))
    with_rims, without = (np.abs(dbsm(field[:, [VV, HH], 0].T / LONG) - expected).mean() for field in fields)
    assert with_rims < min(limit, 0.75 * without)


def test_a_faint_wall_seen_edge_on_returns_borns_echo_of_its_near_rim():
    film, height = Material(permittivity=2.56, wall=3e-3), 4
    field = scatter(shapes.plate(7, height), ONE_METRE, 90, 90, materials=film)[0, [VV, HH], 0]
    assert field == pytest.approx(K * 3e-3 * height / (8j * np.pi) * np.array([1.56, 1.56 / 2.56]), rel=0.03)


def test_the_rim_of_a_wall_that_conducts_is_a_conductors_edge_for_the_field_along_it():
    foil, plate = Material(permittivity=1, conductivity=1e8, wall=1e-6), shapes.plate(11.2, LONG)
    angles = {"theta": 90, "phi": [25, 50, 80], "receiver": (90, [25, 10, 60])}
    found, expected = (scatter(plate, ONE_METRE, materials=m, **angles)[:, VV] / LONG for m in (foil, None))
    assert found == pytest.approx(expected, abs=1e-3)


def test_a_wall_has_a_rim_only_where_nothing_touches_it():
    wall, angles = Material(permittivity=3, wall=0.05), aspects(3, 20)
    halves = np.concatenate([shapes.plate(1, 3) - [0, 1.5, 0], shapes.plate(3, 3) + [0, 0.5, 0]])
    pieced, whole = (edge_waves(plate, *angles, materials=wall) for plate in (halves, shapes.plate(4, 3)))
    assert difference(pieced, whole).max() < 1e-3
    assert not edge_waves(shapes.box(1, 2, 3), *angles, materials=wall).any()


PUBLISHED = {
    "plate_thin": 1.77,
    "plate_zero_thickness": 1.98,
    "plate_dielectric": 2.76,
    "box_closed": 0.46,
    "box_cobra_duct": 3.08,
    "almond": 5.45,
    "sphere": 0.76,
}
"""The mean errors in dB that docs/validation.md gives."""
SLOW = {"box_cobra_duct", "sphere"}


@pytest.mark.parametrize("case", [pytest.param(c, marks=pytest.mark.long if c in SLOW else ()) for c in PUBLISHED])
def test_the_austin_benchmark_scores_as_published(reference_data, case):
    folder = reference_data / "austin" / case
    assert np.mean(austin.errors(austin.compared(folder))) == pytest.approx(PUBLISHED[case], abs=0.05)


@pytest.mark.long
def test_austin_cobra_duct_at_every_tenth_angle(reference_data):
    """At a fixed tolerance. The score above has the default."""
    folder = reference_data / "austin" / "box_cobra_duct"
    errors = austin.errors(austin.compared(folder, every=10, tolerance=DEFAULT_TOLERANCE))
    assert np.mean(errors) == pytest.approx(3.44, abs=0.05)
