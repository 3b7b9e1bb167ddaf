import numpy as np
import pytest
import trimesh
from pydantic import ValidationError

from benchmarks import measured_ships
from echoform.contracts import InputError
from echoform.simulator import scatter, simulate
from echoform.simulator.targets import Body, fleet_hull, vessel
from echoform.simulator.targets.as_built import AsBuilt
from echoform.simulator.targets.crossings import overlapping
from echoform.simulator.targets.solids import area_vectors, box, join, skin

from .test_assemblies import target
from .test_stage import save_stl

DECK = box((-40, 40), (-10, 10), (0, 4))
HOUSES = [box((x, x + 8), (-4, 4), (4, 24)) for x in (-30, -10, 10)]
MAST = box((-29.9, -29.7), (-0.1, 0.1), (24, 30))
WINDOW = box((-22, -21.95), (-1, 1), (20, 21))
SHIP = join(DECK, *HOUSES, MAST, WINDOW)


def built(triangles, **sizes):
    body = AsBuilt(**sizes).applied_to(Body(triangles))
    return np.split(body.triangles, [len(triangles)])


def slope(drawn, moved):
    """The shift in x and y for each metre of height, which must be the same all over a solid."""
    heights, shifts = drawn[..., 2].ravel(), (moved - drawn).reshape(-1, 3)
    line = np.polyfit(heights, shifts, 1)
    np.testing.assert_allclose(np.outer(heights, line[0]) + line[1], shifts, atol=1e-9)
    return line[0, :2]


def as_mesh(triangles):
    return trimesh.Trimesh(**trimesh.triangles.to_kwargs(triangles))


def test_each_part_leans_by_the_angle_in_its_own_direction_and_stays_on_what_carries_it():
    moved, _ = built(SHIP, lean=3)
    np.testing.assert_array_equal(moved[..., 2], SHIP[..., 2])
    drawn, moved = SHIP.reshape(-1, 12, 3, 3), moved.reshape(-1, 12, 3, 3)
    slopes = np.array([slope(*pair) for pair in zip(drawn, moved, strict=True)])
    np.testing.assert_allclose(np.degrees(np.arctan(np.linalg.norm(slopes, axis=1))), 3)
    assert len(np.unique(slopes[:5].round(6), axis=0)) == 5
    shifts = moved - drawn
    for upper, lower, height in ((1, 0, 4), (4, 1, 24)):
        foot, roof = (shifts[solid][drawn[solid, ..., 2] == height][0] for solid in (upper, lower))
        np.testing.assert_allclose(foot, roof, atol=1e-9)
    slope(drawn[[1, 5]], moved[[1, 5]])  # the window stays in its wall


def test_a_house_that_is_welded_to_its_deck_leans_apart_and_the_mesh_stays_closed():
    square = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1), (1, 1)])
    steps = [(0, 0), (20, 0), (20, 4), (12, 4), (5, 4), (5, 14), (4.9, 14), (0, 14)]
    drawn = skin(np.array([np.column_stack([half * square, np.full(5, z)]) for half, z in steps]))
    drawn = drawn[np.linalg.norm(area_vectors(drawn), axis=1) > 0]
    moved, _ = built(drawn)
    assert as_mesh(moved).is_watertight
    assert as_mesh(moved).area == pytest.approx(as_mesh(drawn).area, rel=1e-3)  # no face has folded over
    hull, house = (slope(drawn[rows], moved[rows]) for rows in (drawn[..., 2].min(1) == 0, drawn[..., 2].max(1) == 14))
    assert np.linalg.norm(hull - house) > 1e-3


def test_fittings_stand_in_the_open_and_cut_through_nothing():
    ship, fittings = built(SHIP, fittings=10, fitting_size=1.2)
    each = fittings.reshape(-1, 18, 3)
    assert len(each) == pytest.approx(80 * 20 * 10 / 100, rel=0.05)
    np.testing.assert_allclose(np.linalg.norm(area_vectors(fittings), axis=1), 1.2**2 / 2, rtol=1e-3)
    feet = each[np.arange(len(each)), each[..., 2].argmin(axis=1)]
    assert set(feet[:, 2].round(9)) == {4, 24}
    up = np.tile([0, 0, 1.0], (each.size // 3, 1))
    assert as_mesh(ship).ray.intersects_any(feet + 1e-3 * up[: len(feet)], -up[: len(feet)]).all()
    for house in ship.reshape(-1, 12, 3, 3)[1:4]:
        assert not as_mesh(house).contains(each.reshape(-1, 3) + 1e-3 * up).any()
    low, high = each.min(axis=1), each.max(axis=1)
    assert ((low[:, None] < high) & (high[:, None] > low)).all(axis=2).sum() == len(each)


def test_it_does_not_depend_on_the_order_or_the_size_of_the_triangles():
    finer = as_mesh(SHIP).subdivide().triangles[::-1, ::-1].astype(np.float32).astype(float)
    np.testing.assert_allclose(built(finer)[1], built(SHIP)[1], atol=1e-3)
    assert abs(built(SHIP, variant=1)[1][:6] - built(SHIP)[1][:6]).max() > 1


def test_overlapping_boxes_are_all_found():
    one, other = (np.cumsum(np.random.default_rng(n).random((n, 2, 3)) * [[20], [3]], axis=1) for n in (700, 900))
    expected = np.argwhere(((one[:, None, 0] <= other[:, 1]) & (one[:, None, 1] >= other[:, 0])).all(axis=2))
    assert sorted(zip(*overlapping(one, other), strict=True)) == list(map(tuple, expected))


@pytest.mark.parametrize(
    ("given", "parts"),
    [
        ({"builtin": "ferry"}, []),
        ({"builtin": "ferry", "as_built": True}, ["fittings"]),
        ({"builtin": "ferry", "hull": 2}, ["fittings"]),
        ({"builtin": "ferry", "hull": 2, "as_built": False}, []),
        ({"assembly": {"a": {"builtin": "ferry", "hull": 2}}}, ["a/fittings"]),
        ({"assembly": {"a": {"builtin": "ferry", "hull": 2}}, "as_built": {"lean": 1}}, ["fittings"]),
        ({"assembly": {"a": {"builtin": "ferry", "hull": 2}}, "as_built": False}, []),
    ],
)
def test_only_hulls_are_as_built_unless_asked(given, parts):
    body = target(given).body(1)
    assert [name for name in body.parts if name.endswith("fittings")] == parts
    drawn = vessel("ferry") if given.get("builtin") and "hull" not in given else fleet_hull("ferry", 2)
    assert np.array_equal(body.triangles, drawn.triangles) == (not parts)


def test_a_mesh_without_names_is_the_same_thing_as_built_and_its_fittings_are_a_part(tmp_path):
    save_stl(tmp_path / "ship.stl", SHIP)
    ship = {"mesh": tmp_path / "ship.stl", "units": "m"}
    drawn, real = (simulate(ship | {"as_built": x}, "5 GHz", 50, [30], attribution=True) for x in (False, True))
    for column in ("thing", "fingerprint"):
        assert drawn.columns[column].tolist() == real.columns[column].tolist()
    names = real.arrays["part_name"][0].tolist()
    assert len(names) == 1 + drawn.arrays["part_name"].size
    assert abs(real.arrays["field_by_part"][0, names.index("fittings"), 1]) > 10 * abs(drawn.arrays["field"][0, 1])


@pytest.mark.parametrize("shape", [{"builtin": "plate", "width": 1, "height": 1}, {"builtin": "sphere", "radius": 0.2}])
def test_a_target_with_no_room_for_fittings_only_leans(shape):
    drawn, real = (target(shape | {"as_built": x}).body(1).triangles for x in (False, True))
    assert np.linalg.norm(slope(drawn, real)) == pytest.approx(np.tan(np.radians(AsBuilt().lean)))


@pytest.mark.parametrize(
    ("as_built", "message"),
    [
        (2, "expected true, false or sizes"),
        ({"lean": 45}, "less than or equal"),
        ({"fittings": 5000}, "limit is 20,000"),
    ],
)
def test_mistaken_sizes_are_refused(as_built, message):
    with pytest.raises((ValidationError, InputError), match=message):
        target({"builtin": "ferry", "hull": 1, "as_built": as_built}).body(1)


def test_the_fittings_echo_does_not_run_away_with_the_frequency():
    """Square corners would gain 20 dB over this decade."""
    fittings = built(DECK, fittings=3)[1]
    field = scatter(fittings, [3.5e9, 35e9], np.full(60, 70), np.arange(60) * 6)[:, 3]
    low, high = np.median(20 * np.log10(abs(field)), axis=0)
    assert abs(high - low) < 8


@pytest.mark.long
def test_hulls_echo_as_the_ships_that_sentinel_1_measured(reference_data):
    ships = measured_ships.measured(reference_data / "measured_ships/sentinel1.csv")
    real = measured_ships.figures(ships, ships.vv, ships.vh)
    ours = measured_ships.figures(ships, *measured_ships.simulated(ships, AsBuilt(), hulls=2, first_hull=2001))
    for name, most in {"VV": 1.5, "VH": 1.5, "VV, beam on": 2.5, "VV, oblique": 2.5, "spread of VV": 3}.items():
        assert ours[name] == pytest.approx(real[name], abs=most), name
