"""What stands on a ship's deck. Each fitting is made of closed solids, and reaches a little into what carries it."""

import itertools

import numpy as np

from ..solids import Point, Span, Triangles, both_sides, box, join, loft, moved, spar, turned
from .hull import Hull

STOREY = 2.8  # m
FOOTING = 0.4  # m below the deck, so that a fitting meets a deck with sheer


def house(
    x: Span, half_width: float, z: Span, rake: Span = (0, 0), lean: float = 0, chamfer: float = 0, y: float = 0
) -> Triangles:
    """A deckhouse with planar walls. Its roof is shorter by `rake` (aft, fore) and narrower by `lean` each side."""

    def plan(aft: float, fore: float, half: float, height: float) -> list[Point]:
        port = [(fore, half - chamfer), (fore - chamfer, half), (aft, half)]
        return [(a, y + b, height) for a, b in port + [(a, -b) for a, b in reversed(port)]]

    return loft([plan(*x, half_width, z[0]), plan(x[0] + rake[0], x[1] - rake[1], half_width - lean, z[1])])


def _centres(span: Span, count: int) -> list[float]:
    return [span[0] + (index + 0.5) * (span[1] - span[0]) / count for index in range(count)]


def side_windows(x: Span, half_width: float, sill: float, count: int, width: float = 0.9) -> Triangles:
    """A row of framed windows on each side of a deckhouse."""
    y, z = (half_width - 0.05, half_width + 0.04), (sill, sill + 1.0)
    return both_sides(*(box((at - width / 2, at + width / 2), y, z) for at in _centres(x, count)))


def front_windows(x: float, half_width: float, sill: float, count: int, width: float = 0.9) -> Triangles:
    across = _centres((-half_width, half_width), count)
    return join(*(box((x - 0.04, x + 0.04), (y - width / 2, y + width / 2), (sill, sill + 1.0)) for y in across))


def accommodation(x: Span, half_width: float, deck: float, storeys: int, step: float = 1.2) -> Triangles:
    """Storeys with windows and overhanging decks, each shorter at the stern by `step`."""
    parts = []
    for storey in range(storeys):
        floor, aft = deck + storey * STOREY, x[0] + storey * step
        parts += [
            house((aft, x[1]), half_width, (floor - (FOOTING if storey == 0 else 0.1), floor + STOREY - 0.1)),
            box((aft - 0.6, x[1] + 0.15), (-half_width - 0.7, half_width + 0.7), (floor + 2.6, floor + STOREY)),
            front_windows(x[1], half_width - 0.5, floor + 1.1, round(half_width / 1.4)),
            side_windows((aft, x[1]), half_width, floor + 1.1, round((x[1] - aft) / 4)),
        ]
    return join(*parts)


def bridge(x: Span, half_width: float, floor: float, wing_reach: float) -> Triangles:
    """A wheelhouse whose windows lean outward, with open wings on struts."""
    sill, head, wing = floor + 1.1, floor + 2.4, (x[1] - 4.6, x[1] - 1.6)
    panes = np.linspace(1.5 - half_width, half_width - 1.5, round(half_width * 1.2))
    return join(
        house(x, half_width, (floor - 0.1, sill), chamfer=1.2),
        house((x[0] + 0.2, x[1] - 0.3), half_width - 0.3, (sill - 0.05, head + 0.05), (0, -0.4), -0.3, 1.2),
        house((x[0] - 0.3, x[1] + 0.6), half_width + 0.5, (head, floor + STOREY), chamfer=1.4),
        *(spar((x[1] - 0.2, y, sill - 0.1), (x[1] + 0.2, y, head + 0.1), 0.22) for y in panes),
        both_sides(
            box(wing, (half_width - 0.1, wing_reach), (floor - 0.25, floor + 0.05)),
            box((wing[1] - 0.15, wing[1] + 0.02), (half_width - 0.1, wing_reach - 0.02), (floor, sill)),
            box((wing[0] + 0.02, wing[1]), (wing_reach - 0.15, wing_reach - 0.01), (floor, sill - 0.02)),
            spar((x[1] - 3, half_width - 0.5, floor - 2.6), (x[1] - 3, wing_reach - 0.6, floor - 0.2), 0.3),
        ),
    )


def funnel(x: Span, half_width: float, z: Span, y: float = 0) -> Triangles:
    """A raked casing with exhaust pipes, which end at z[1]."""
    length, top = x[1] - x[0], z[1] - 1.3
    pipes = [x[0] + share * length for share in (0.22, 0.45)]
    return join(
        house(x, half_width, (z[0] - FOOTING, top), (-0.04 * length, 0.28 * length), 0.2 * half_width, 0.8, y),
        *(spar((at, y, top - 0.1), (at, y, z[1]), 0.8, sides=8) for at in pipes),
    )


def mast(x: float, z: Span, yard: float, radars: int = 2) -> Triangles:
    """A tapered pole that ends at z[1], with a yard, and radar scanners on platforms."""
    height = z[1] - z[0]
    parts = [
        spar((x, 0, z[0] - FOOTING), (x, 0, z[1]), 0.45 + 0.04 * height, sides=6, taper=0.3),
        spar((x, -yard / 2, z[0] + 0.8 * height), (x, yard / 2, z[0] + 0.8 * height), 0.2),
    ]
    for level in (z[0] + height * (0.3 + 0.25 * index) for index in range(radars)):
        parts += [
            box((x, x + 1.9), (-0.7, 0.7), (level, level + 0.15)),
            spar((x + 1.3, 0, level + 0.1), (x + 1.3, 0, level + 0.65), 0.45),
            spar((x + 0.8, -1.3, level + 0.7), (x + 1.8, 1.3, level + 0.7), 0.22),
        ]
    return join(*parts)


def radome(at: Point, radius: float, post: float = 1.0) -> Triangles:
    ball = [(radius * np.sin(a), post + radius * (0.85 - np.cos(a))) for a in np.linspace(0.55, np.pi, 5)]
    return moved(turned([(0.3 * radius, -0.1), *ball], 8), *at)


def lifeboat(at: Point, length: float = 7.5) -> Triangles:
    """An enclosed boat with its keel at `at`, hanging in two davits that stand inboard of it, to port."""
    section = np.array([(0, 0), (1.0, 0.45), (1.25, 1.35), (0.75, 2.3), (-0.75, 2.3), (-1.25, 1.35), (-1.0, 0.45)])
    sections = [
        [(along * length / 2, scale * y, 1.25 + (z - 1.25) * scale**0.6) for y, z in section]
        for along, scale in ((-1, 0.55), (-0.65, 1), (0.5, 1), (1, 0.25))
    ]
    davits = [
        part
        for x in (-0.3 * length, 0.3 * length)
        for part in (spar((x, -1.7, -1.0), (x, -1.4, 3.2), 0.3), spar((x, -1.5, 3.1), (x, 0.1, 2.3), 0.25))
    ]
    return moved(join(loft(sections), *davits), *at)


def railing(corners: list[Point], spacing: float = 6.0) -> Triangles:
    """A top rail on stanchions, along a path on deck."""
    parts = []
    for start, end in itertools.pairwise(np.array(corners)):
        parts.append(spar(tuple(start + np.array([0, 0, 1.1])), tuple(end + np.array([0, 0, 1.1])), 0.08, sides=3))
        for x, y, z in np.linspace(start, end, max(1, round(float(np.linalg.norm(end - start)) / spacing)) + 1)[1:]:
            parts.append(spar((x, y, z - 0.1), (x, y, z + 1.1), 0.08, sides=3))
    return join(*parts)


def winch(at: Point, size: float = 1.0) -> Triangles:
    drum = spar((0, -0.9, 0.8), (0, 0.9, 0.8), 1.1, sides=8)
    return moved(size * join(drum, both_sides(box((-0.7, 0.7), (0.8, 1.1), (-FOOTING, 1.4)))), *at)


def mooring_gear(hull: Hull) -> Triangles:
    """Windlasses and bitts on the forecastle, and winches and bitts at the stern."""
    bow, stern = hull.length / 2 - 10.5, 3.5 - hull.length / 2
    fore, aft = hull.forecastle_height(bow) + 0.1, hull.deck_height(stern)
    bitts = [(bow + 3 + gap, 0.1 * hull.beam, fore) for gap in (0, 0.9)]
    bitts += [(stern + gap, 0.31 * hull.beam, aft) for gap in (0, 0.9)]
    return both_sides(
        winch((bow, 0.13 * hull.beam, fore)),
        winch((stern, 0.17 * hull.beam, aft), 0.8),
        *(spar((x, y, z - FOOTING), (x, y, z + 0.9), 0.4, sides=6) for x, y, z in bitts),
    )


def hatch(x: Span, half_width: float, deck: float, height: float, panels: int) -> Triangles:
    """A coaming with stays, under a row of covers."""
    top, edges = deck + height, np.linspace(x[0] - 0.2, x[1] + 0.2, panels + 1)
    stay = [(0, half_width - 0.05, deck - 0.1), (0, half_width + 0.6, deck - 0.1), (0, half_width - 0.05, top - 0.5)]
    stays = [loft([np.add(stay, (at + side, 0, 0)) for side in (-0.06, 0.06)]) for at in _centres(x, panels)]
    covers = [
        box((aft + 0.08, fore - 0.08), (-half_width - 0.2, half_width + 0.2), (top - 0.5, top))
        for aft, fore in itertools.pairwise(edges)
    ]
    return join(box(x, (-half_width, half_width), (deck - FOOTING, top - 0.4)), both_sides(*stays), *covers)


def deck_crane(foot: Point, pedestal: float, tip: Point, size: float = 1.0) -> Triangles:
    """A slewing crane on a pedestal: a tall housing, a forked jib that reaches `tip`, luffing wires and a hook."""
    x, y, base = foot[0], foot[1], foot[2] + pedestal
    ahead = np.sign(tip[0] - x)
    head = (x + ahead * 0.5 * size, y, base + 5.6 * size)
    parts = [
        spar((x, y, foot[2] - FOOTING), (x, y, base + 0.1), 2.3 * size, sides=12),
        house((x - 1.5 * size, x + 1.5 * size), 1.4 * size, (base, base + 6 * size), (0.7 * size,) * 2, 0.3, y=y),
        spar((x, y, base + 3.2 * size), (x + ahead * 2.1 * size, y, base + 3.2 * size), 1.5 * size),
        spar(tip, (tip[0], tip[1], tip[2] - 1.8 * size), 0.12, sides=3),
        spar((tip[0], tip[1], tip[2] - 1.7 * size), (tip[0], tip[1], tip[2] - 2.6 * size), 0.6 * size, taper=0.4),
    ]
    for side in (-size, size):
        heel = (x + ahead * 1.2 * size, y + 1.1 * side, base + 0.7 * size)
        parts += [
            spar(heel, (tip[0], tip[1] + 0.25 * side, tip[2]), 0.8 * size, taper=0.55),
            spar((head[0], y + 0.4 * side, head[2]), (tip[0], tip[1] + 0.2 * side, tip[2]), 0.1, sides=3),
        ]
    return join(*parts)


def lattice(start: Point, end: Point, widths: Span, bays: int, chord: float) -> Triangles:
    """A tapering square truss in a plane of constant y: four chords, and a zigzag of braces on each face."""
    along = np.subtract(end, start)
    normal = np.cross(along, [0, 1, 0]) / np.linalg.norm(along)
    corners = np.array([a * normal + np.array([0, b, 0]) for a, b in ((1, 1), (1, -1), (-1, -1), (-1, 1))]) / 2
    nodes = [start + t * along + corners * np.interp(t, (0, 1), widths) for t in np.linspace(0, 1, bays + 1)]
    chords = [spar(tuple(nodes[0][corner]), tuple(nodes[-1][corner]), chord) for corner in range(4)]
    braces = [
        spar(tuple(nodes[bay][(face + bay % 2) % 4]), tuple(nodes[bay + 1][(face + 1 - bay % 2) % 4]), chord / 2, 3)
        for bay in range(bays)
        for face in range(4)
    ]
    return join(*chords, *braces)


def helideck(centre: Point, diameter: float, legs_to: float) -> Triangles:
    x, y, z = centre
    reach = 0.2 * diameter
    legs = [
        spar((x - reach + a, y + b * 0.6, legs_to), (x + 1.3 * a, y + 1.3 * b, z - 0.3), 0.45)
        for a in (-reach, reach)
        for b in (-reach, reach)
    ]
    return join(spar((x, y, z - 0.5), centre, diameter, sides=8), *legs)


def vent(at: Point, height: float = 1.6) -> Triangles:
    """A mushroom ventilator."""
    return moved(turned([(0.3, -FOOTING), (0.3, height - 0.4), (0.65, height - 0.4), (0.4, height)], 6), *at)
