"""What ships of several types have in common. Loose items stand about the origin, for `Ship.stow`."""

import numpy as np

from ..solids import Point, Span, Triangles, both_sides, box, circle, join, loft, moved, rotation, spar, transformed
from ..vessels import fittings as fit
from ..vessels.fittings import FOOTING, STOREY
from ..vessels.hull import Hull
from .ship import Brief, Dice, Floor, Ship

CONTAINER_WIDTH, CONTAINER_HEIGHT = 2.44, 2.59
CONTAINER_LENGTHS = (6.06, 12.19)
_RIVER_FREEBOARD = 1.8  # m, at most


def merchant_ship(brief: Brief, slenderness: Span, bluntness: Span) -> Ship:
    """A bare hull, from fully laden to in ballast, or a low and narrow one for rivers.

    `slenderness` is length over beam. `bluntness` runs from 0 for a fine, fast bow to 1 for a full one.
    """
    length, _, dice = brief
    blunt, depth = dice.between(*bluntness), length / dice.between(11, 13.5)
    entrance = max(20.0, length * (0.24 - 0.07 * blunt) * dice.between(0.9, 1.1))
    hull = Hull(
        length,
        beam=length / dice.between(*slenderness),
        freeboard=max(_RIVER_FREEBOARD + 0.1, depth * dice.between(0.22, 0.6)),
        midbody=(-length * dice.between(0.32, 0.38), length / 2 - entrance),
        forecastle=dice.pick(0.4, dice.between(2, 3), dice.between(2, 3)),
        forecastle_from=2 if entrance < 28 else 3,
        sheer=dice.between(0.2, 1.2),
        rake=length * dice.between(0.005, 0.07 - 0.02 * blunt),
        fullness=(dice.between(1.5, 1.9) + 0.6 * blunt, dice.between(2.6, 3.6)),
        transom=dice.between(0.6, 0.97),
    )
    if length < 135 and dice.chance(0.2):
        beam, freeboard = max(9.5, length / dice.between(8.5, 11)), dice.between(0.8, _RIVER_FREEBOARD)
        midbody = (-0.42 * length, length / 2 - 14)
        hull = Hull(length, beam, freeboard, midbody, 0.5, 2, sheer=0.5, rake=2.5, transom=0.85, bulwark=0.5)
    return Ship(hull, brief)


def is_for_rivers(ship: Ship) -> bool:
    return ship.deck <= _RIVER_FREEBOARD


def extend_forecastle(ship: Ship, aft: float) -> float:
    """Carries the forecastle deck back to x = `aft`. Returns its height."""
    side, top = ship.hull.beam / 2 - 0.03, ship.deck + ship.hull.forecastle
    ship.add("hull", box((aft, ship.hull.midbody[1] + 0.01), (-side, side), (ship.deck - 0.1, top)))
    return top


def slewed(solid: Triangles, yaw: float, to: Point) -> Triangles:
    return moved(transformed(solid, rotation(yaw=yaw)), *to)


def storeys(ship: Ship, part: str, floor: Floor, count: int, step: float) -> Floor:
    """Cabins, in tiers that end further forward by `step` for each storey. Gives the roof."""
    dice, footing = ship.dice, FOOTING
    while count:
        tier = 1 if ship.style.has_ledges else dice.count((count + 1) // 2, count)
        roof, count = ship.house(part, floor, tier * STOREY, footing), count - tier
        (aft, fore), side, top = roof
        if ship.style.has_ledges:
            ship.add(part, box((aft - 0.5, fore + 0.15), (-side - 0.5, side + 0.5), (top - 0.2, top + 0.01)))
        row = (aft + 1, fore - 3.5 - side * ship.style.rounding[1])
        panes = round((row[1] - row[0]) / (3 + 0.07 * (fore - aft)))
        for sill in floor.z + 1.1 + STOREY * np.arange(tier if panes > 0 and side == floor.half_width else 0):
            ship.add("windows", fit.side_windows(row, side, sill, panes, 0.3 * (row[1] - row[0]) / panes))
        inset = 0 if ship.style.has_ledges else dice.between(0.03, 0.2) * side
        floor, footing = Floor((min(aft + tier * step, fore - 6), fore - inset), side - inset, top), 0.1
    return roof


def wheelhouse(ship: Ship, roof: Floor, mast: Span) -> Floor:
    """The bridge at the front of a roof, under a mast of a height within `mast`. Gives what is left of the roof."""
    dice = ship.dice
    x = (max(roof.x[0], roof.x[1] - dice.between(6.5, 12)), roof.x[1])
    half_width = roof.half_width * dice.between(0.7, 0.95)
    wing_reach = max(half_width + 1.0, ship.hull.beam / 2 * dice.between(0.85, 1))
    if ship.style.has_ledges and not ship.is_simple:
        ship.add("bridge", fit.bridge(x, half_width, roof.z, wing_reach))
        top = Floor(x, half_width, roof.z + STOREY)
    else:
        top = ship.house("bridge", Floor(x, half_width, roof.z), STOREY)
        if dice.chance(0.6):
            ship.add("bridge", box((x[0] + 1, x[0] + 3.5), (-wing_reach, wing_reach), (roof.z - 0.2, roof.z + 1.1)))
    foot, height = top.x[0] + (top.x[1] - top.x[0]) * dice.between(0.3, 0.6), dice.between(*mast)
    base = top.z
    if height > 9 and dice.chance(0.6):
        base += 0.55 * height
        if ship.style.has_ledges:
            ship.add("main mast", fit.lattice((foot, 0, top.z - 0.1), (foot, 0, base), (2.6, 1.3), bays=3, chord=0.3))
        else:
            ship.add("main mast", spar((foot, 0, top.z - 0.1), (foot, 0, base), 2.4, taper=0.5))
        ship.add("main mast", box((foot - 1.4, foot + 2.2), (-1.8, 1.8), (base - 0.1, base + 0.15)))
    radars = 0 if ship.is_simple else dice.count(1, 2)
    ship.add("main mast", fit.mast(foot, (base, top.z + height), dice.between(2, 6), radars))
    places = [(top.x[0] + 1.5, side * (top.half_width - 0.9), top.z) for side in (-1, 1) if dice.chance(0.55)]
    ship.fit("radomes", *(fit.radome(at, dice.between(0.5, 1.0), dice.between(0.6, 2)) for at in places))
    return roof._replace(x=(roof.x[0], x[0] - 0.5))


def tower(ship: Ship, floor: Floor, count: int, mast: Span = (4, 9)) -> float:
    """Accommodation of `count` storeys with the bridge on top. Returns the height of the bridge's floor."""
    step = (floor.x[1] - floor.x[0]) * ship.dice.between(0, 0.4) / count
    return wheelhouse(ship, storeys(ship, "accommodation", floor, count, step), mast).z


def funnel(ship: Ship, x: Span, half_width: float, z: Span, y: float = 0.0) -> Triangles:
    """A casing in the ship's style."""
    if ship.style.name == "rounded":
        oval = circle(14) * [(x[1] - x[0]) / 2, half_width]
        rings = [np.column_stack([size * oval, np.full(14, h)]) for size, h in ((1, z[0] - FOOTING), (0.75, z[1]))]
        return moved(loft(rings), (x[0] + x[1]) / 2, y)
    if ship.style.name == "boxy":
        return box(x, (y - half_width, y + half_width), (z[0] - FOOTING, z[1]))
    return fit.funnel(x, half_width, z, y)


def twin_funnels(ship: Ship, x: Span, y: float, z: Span) -> None:
    ship.add("funnel", both_sides(funnel(ship, x, ship.dice.between(1.2, 1.7), z, y)))


def lifeboats(ship: Ship, x: float, wall: float, floor: float) -> None:
    """One on each side, in davits that stand on `floor` beside a wall at y = `wall`."""
    ship.fit("lifeboats", both_sides(fit.lifeboat((x, wall + 2.3, floor + 0.9), ship.dice.between(6, 8.5))))


def _free_fall_lifeboat(x: float, y: float, deck: float) -> Triangles:
    """On a ramp that slopes down to the stern at x."""
    low, high = (x, y, deck + 3.0), (x + 5.5, y, deck + 6.4)
    boat = spar((high[0] - 0.6, y, high[2] + 1.0), (low[0] - 0.3, y, low[2] + 0.9), 2.6, sides=6, taper=0.65)
    legs = [spar((at, y, deck - FOOTING), (at, y, top), 0.45) for at, _, top in (low, high)]
    return join(boat, spar(low, high, 0.7), *legs)


def aft_quarters(ship: Ship, count: int, afterdeck: float = 0.0) -> tuple[Span, float]:
    """Funnel, accommodation and boats, ahead of `afterdeck` metres of deck. Gives their span and the bridge's z."""
    dice, floor = ship.dice, ship.deck
    aft = ship.stern + afterdeck + dice.between(5, 9)
    if is_for_rivers(ship):
        x = (aft, aft + dice.between(11, 17))
        return x, tower(ship, Floor(x, ship.half_width(x) - 1, floor), 1, mast=(1.5, 4))
    casing = dice.between(3, 7)
    start = aft + casing + dice.between(0.7, 2)
    x = (start, start + dice.between(8, 11) + ship.hull.length * dice.between(0, 0.06))
    side = ship.half_width((aft - 0.5, x[1]))
    half_width = max(3.6, min(side - 1.6, side * dice.between(0.55, 0.95)))
    if dice.chance(0.5):
        ship.add("poop", fit.house((aft - 0.5, x[1] + 0.8), side - 0.5, (floor - FOOTING, floor + STOREY)))
        floor, count = floor + STOREY, count - 1
    bridge = tower(ship, Floor(x, half_width, floor), max(1, count))
    y, z = dice.pick(0, 0, -1, 1) * 0.4 * half_width, (floor, bridge + dice.between(0, 6))
    ship.add("funnel", funnel(ship, (aft, aft + casing), dice.between(1.2, 2.1), z, y))
    if not afterdeck and dice.chance(0.55):
        ship.fit("lifeboats", _free_fall_lifeboat(ship.stern + 1.2, 0.0, ship.hull.deck_height(ship.stern + 3)))
    else:
        lifeboats(ship, x[0] + 4, half_width, floor)
    return (aft - 0.5, x[1] + 0.8), bridge


def finished(ship: Ship, open_deck: Floor) -> Ship:
    """With the small gear that every ship has, wherever there is still space for it."""
    dice, x = ship.dice, ship.bow - ship.dice.between(4.5, 8)
    foot, height = ship.hull.forecastle_height(x), dice.between(2, 4) if is_for_rivers(ship) else dice.between(5, 12)
    ship.fit("foremast", fit.mast(x, (foot, foot + height), dice.between(1.5, 3.5), dice.pick(0, 0, 1)))
    ship.fit("mooring gear", fit.mooring_gear(ship.hull))
    ends = np.clip(open_deck.x, *ship.hull.midbody) + np.array([0.5, -0.5])
    rail = fit.railing([(at, open_deck.half_width - 0.2, open_deck.z) for at in ends], dice.between(7, 12))
    ship.fit("railings", both_sides(rail))
    for part in ("funnel", "lifeboats", "windows"):  # so that a whole fleet can be given these names
        ship.add(part)
    ship.stow("deck clutter", [_clutter(dice) for _ in range(dice.count(3, 12))], open_deck)
    return ship


def deck_crane(ship: Ship, foot: Point, pedestal: float, reach: float, size: float, yaw: float) -> None:
    """Its jib points along `yaw`, stowed or raised. No crane is parked exactly fore and aft."""
    dice = ship.dice
    luff = np.radians(dice.between(2, 12) if dice.chance(0.7) else dice.between(20, 50))
    tip = (reach * np.cos(luff), 0.0, pedestal + 2.6 * size + reach * np.sin(luff))
    ship.fit("cranes", slewed(fit.deck_crane((0, 0, 0), pedestal, tip, size), yaw + dice.between(-4, 4), foot))


def block(length: float, width: float, height: float) -> Triangles:
    return box((-length / 2, length / 2), (-width / 2, width / 2), (-0.1, height))


def container(dice: Dice) -> Triangles:
    return block(dice.pick(*CONTAINER_LENGTHS), CONTAINER_WIDTH, CONTAINER_HEIGHT * dice.pick(1, 1, 2))


def drum(length: float, diameter: float) -> Triangles:
    """A tank or a pile that lies fore and aft on two saddles."""
    axis = diameter / 2 + 0.4
    saddles = [moved(block(0.5, 0.7 * diameter, axis - 0.2 * diameter), x=end * 0.3 * length) for end in (-1, 1)]
    return join(spar((-length / 2, 0, axis), (length / 2, 0, axis), diameter, sides=12), *saddles)


def _clutter(dice: Dice) -> Triangles:
    match dice.pick("locker", "locker", "vent", "vent", "winch", "post"):
        case "locker":
            return block(dice.between(0.8, 3), dice.between(0.7, 2), dice.between(0.8, 2.4))
        case "vent":
            return fit.vent((0, 0, 0), dice.between(1.2, 3))
        case "winch":
            return fit.winch((0, 0, 0), dice.between(0.6, 1.1))
    return spar((0, 0, -0.1), (0, 0, dice.between(3, 7)), 0.25, sides=5)
