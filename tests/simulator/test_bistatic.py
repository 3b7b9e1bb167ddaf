import numpy as np
import pytest
from scipy.special import spherical_jn, spherical_yn

from benchmarks.moments import conducting_prism
from echoform.simulator import Material, Sea, scatter
from echoform.simulator.targets import shapes, solids
from tests.simulator.scenes import HH, HV, ONE_METRE, VH, VV, aspects, boxes, dbsm, difference


def mie(size, apart):
    """A conducting sphere's |S| in wavelengths, across and within the plane of scattering. `size` is k radius."""
    orders, cosine = np.arange(1, int(size + 4 * size ** (1 / 3) + 8)), -np.cos(np.radians(apart))
    j, dj = spherical_jn(orders, size), spherical_jn(orders, size, derivative=True)
    h, dh = j + 1j * spherical_yn(orders, size), dj + 1j * spherical_yn(orders, size, derivative=True)
    total, before, pi = 0, 0, np.ones_like(cosine)
    for n, a, b in zip(orders, (j + size * dj) / (h + size * dh), j / h, strict=True):
        tau = n * cosine * pi - (n + 1) * before
        total = total + (2 * n + 1) / (n * (n + 1)) * np.array([a * pi + b * tau, a * tau + b * pi])
        before, pi = pi, ((2 * n + 1) * cosine * pi - (n + 1) * before) / n
    return np.abs(total) / (2 * np.pi)


APART = np.arange(0, 181, 2.5)


@pytest.fixture(scope="module")
def sphere():
    """(VV and HH, angle): |S| of a sphere of radius 10 wavelengths."""
    return np.abs(scatter(shapes.sphere(10, 1), ONE_METRE, 90, 0, receiver=(90, APART))[:, [VV, HH], 0].T)


def test_a_sphere_follows_the_mie_series_all_round(sphere):
    errors = np.abs(dbsm(sphere) - dbsm(mie(20 * np.pi, APART)))
    assert errors.mean() < 1
    assert errors[:, APART <= 120].mean() < 0.5


TWO_FALSE_WAVES = pytest.mark.xfail(strict=True, reason="1.25 dB at 70 degrees: the shadow's rim adds a second wave")


@pytest.mark.parametrize("pol", [0, pytest.param(1, marks=TWO_FALSE_WAVES)], ids=["VV", "HH"])
def test_a_spheres_false_ripple_is_that_of_one_wave(sphere, pol):
    """The rim of what is lit adds a false wave, about 1 / sqrt(k radius) of the specular one."""
    errors = np.abs(dbsm(sphere) - dbsm(mie(20 * np.pi, APART)))
    assert errors[pol, APART <= 90].max() < 20 * np.log10(1 + 1 / np.sqrt(20 * np.pi))


def test_a_sphere_has_the_field_of_physical_optics_on_its_whole_lit_half(sphere):
    """The surface integral by Gauss's rule. So the ripple is the method's, and not the tracer's."""
    nodes, weights = np.polynomial.legendre.leggauss(150)
    down, around = (nodes[:, None] + 1) * np.pi / 4, np.arange(200) * np.pi / 100
    x, y = np.cos(down), np.sin(down) * np.cos(around)
    areas = 100 * np.sin(down) * weights[:, None] * np.pi / 4 * np.pi / 100
    integrals = []
    for cosine, sine in zip(np.cos(np.radians(APART)), np.sin(np.radians(APART)), strict=True):
        waves = areas * np.exp(20j * np.pi * (x * (1 + cosine) + y * sine))
        integrals.append(np.abs([np.sum(x * waves), np.sum((x * cosine + y * sine) * waves)]))
    vv, hh = np.abs(sphere / np.transpose(integrals) - 1)
    assert vv.max() < 0.002
    assert hh.mean() < 0.04  # its current does not fade toward the rim, which facets make jagged


@pytest.mark.parametrize("method", ["exact", "grid"])
def test_a_plate_mirrors_into_the_specular_direction(method):
    field = scatter(shapes.plate(20, 30), ONE_METRE, 90, 40, receiver=(90, -40), edges=False, method=method)[0, :, 0]
    assert field == pytest.approx(-600j * np.cos(np.radians(40)) * np.array([1, 0, 0, 1]), rel=2e-3, abs=1e-6)


@pytest.mark.parametrize(
    ("body", "one", "other"),
    [(shapes.plate(30, 20), (70, 25), (110, -25)), (shapes.dihedral(60, 80), (75, 12), (105, 12))],
    ids=["plate", "dihedral"],
)
def test_swapping_transmitter_and_receiver_transposes_a_specular_echo(body, one, other):
    there, back = scatter(body, ONE_METRE, *one, receiver=other), scatter(body, ONE_METRE, *other, receiver=one)
    assert np.abs(there).max() > 400
    assert difference(back[:, [HH, VH, HV, VV]], there) < 0.01


def test_a_receiver_beside_the_transmitter_gets_the_monostatic_field():
    scene, (theta, phi) = boxes(4), aspects(4, 6)
    beside = scatter(scene, ONE_METRE, theta, phi, receiver=(theta, phi + 1e-6))
    beside[:, [HV, VH]] = beside[:, [HV, VH]].mean(axis=1, keepdims=True)
    assert difference(beside, scatter(scene, ONE_METRE, theta, phi)).max() < 1e-4


def test_the_receiver_gets_nothing_from_what_it_cannot_see():
    plate, screen = shapes.plate(2, 2), shapes.plate(6, 6) + [10, -10, 0]
    both, alone = (
        scatter(body, ONE_METRE, 90, 45, 1, receiver=(90, -45)) for body in (np.concatenate([plate, screen]), screen)
    )
    assert difference(both, alone) < 1e-4


@pytest.mark.parametrize("method", ["exact", "grid"])
def test_straight_behind_a_target_is_the_shadow_of_its_silhouette(method):
    wavelength, plate = ONE_METRE / 10e9, shapes.plate(0.3, 0.3)
    overlapping = np.concatenate([plate, shapes.box(0.2, 0.3, 0.3) + [-0.5, 0.1, 0], shapes.trihedral(0.1) + [1, 0, 0]])
    lossy = Material(permittivity=20, loss_tangent=0.5)
    for body, material, area in (
        (plate, None, 0.09),
        (shapes.sphere(0.15, wavelength), None, np.pi * 0.15**2),
        (overlapping, lossy, 0.12),
    ):
        field = scatter(body, 10e9, 90, 0, receiver=(90, 180), materials=material, edges=False, method=method)
        assert field[0, :, 0] == pytest.approx(1j * area / wavelength * np.array([1, 0, 0, -1]), rel=0.01, abs=1e-6)


@pytest.mark.parametrize("phi", [20, 50])
def test_a_prism_follows_the_method_of_moments_all_round(phi):
    to_phi, outline = np.arange(0.5, 360), 1.55 * np.array([-1, 1, 1, -1]) + 3.1j * np.array([-1, -1, 1, 1])
    field = scatter(shapes.box(3.1, 6.2, 1e4), ONE_METRE, 90, phi, receiver=(90, to_phi))[:, [VV, HH], 0].T / 1e4
    vv, hh = np.abs(dbsm(field) - dbsm(conducting_prism(outline, [phi], to_phi))).mean(axis=1)
    assert vv < 0.25
    assert hh < 1.5  # its waves run along the faces, and are diffracted again


def test_a_plate_scatters_alike_to_both_sides():
    """Its currents lie in one plane. That includes those of its edges."""
    plate, phi = shapes.plate(10, 10), np.array([0, 2, 10, 60, 89])
    front, back = (np.abs(scatter(plate, ONE_METRE, 80, 15, receiver=(70, to))) for to in (phi, 180 - phi))
    assert difference(back, front).max() < 1e-9


def test_a_raft_seen_from_above_takes_its_shadow_out_of_the_seas_reflection():
    """A raft of metal changes nothing on a sea of metal, if their echoes are in phase. Otherwise they add."""
    sea = Sea(water=Material(permittivity=1, conductivity=1e12))
    for height, right in ((0.5, 0), (0.25, 2)):
        field = scatter(solids.box((-5, 5), (-5, 5), (-1, height)), ONE_METRE, 0, 0, sea=sea, edges=False)
        assert np.abs(field[0, [HH, VV], 0]) / 100 == pytest.approx([right] * 2, abs=1e-3)
