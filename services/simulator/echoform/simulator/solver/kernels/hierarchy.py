"""Sorting facets into an eight-way bounding-volume hierarchy by the surface-area heuristic. CPU only."""

from .compiling import compiled, entry_point, inlined
from .lanes import WIDTH, Lanes, lane, load, minimum, splat, store
from .layout import Buffer

BINS = 16
_EMPTY = 1e300


@inlined
def _cost(box: Lanes, facets: int) -> float:
    """Half a box's surface times the leaves inside. A box is its least x, y, z and then minus its most x, y, z."""
    x, y, z = lane(box, 0) + lane(box, 3), lane(box, 1) + lane(box, 4), lane(box, 2) + lane(box, 5)
    return (x * y + y * z + z * x) * ((facets + WIDTH - 1) // WIDTH)


@inlined
def _box_of(boxes: Buffer, order: Buffer, start: int, stop: int) -> Lanes:
    box = splat(_EMPTY)
    for index in range(start, stop):
        box = minimum(box, load(boxes, order[index]))
    return box


@inlined
def _key(boxes: Buffer, facet: int, axis: int) -> float:
    """What facets are sorted by: the centre along an axis, or (axis 3) the size, which parts decks from fittings."""
    if axis < 3:
        return float(boxes[facet, axis] - boxes[facet, axis + 3])
    return float(
        -min(boxes[facet, 0] + boxes[facet, 3], boxes[facet, 1] + boxes[facet, 4], boxes[facet, 2] + boxes[facet, 5])
    )


@compiled
def _partition(boxes: Buffer, order: Buffer, start: int, stop: int, bins: Buffer) -> int:
    """Reorder a range of facets into the two cheapest groups, and return where the second starts."""
    best_cost, best_axis, best_bin, best_low, best_scale = _EMPTY, -1, 0, 0.0, 0.0
    for axis in range(4):
        low, high = _EMPTY, -_EMPTY
        for index in range(start, stop):
            key = _key(boxes, order[index], axis)
            low, high = min(low, key), max(high, key)
        if high - low < 1e-200:
            continue
        scale = BINS * (1 - 1e-9) / (high - low)
        for slot in range(BINS):
            store(bins, slot, _EMPTY)
            bins[BINS + slot, 0] = 0
        for index in range(start, stop):
            slot = int((_key(boxes, order[index], axis) - low) * scale)
            store(bins, slot, minimum(load(bins, slot), load(boxes, order[index])))
            bins[BINS + slot, 0] += 1
        box, facets = splat(_EMPTY), 0
        for slot in range(BINS - 1, 0, -1):
            box, facets = minimum(box, load(bins, slot)), facets + int(bins[BINS + slot, 0])
            bins[BINS + slot, 1] = _cost(box, facets)
        box, facets = splat(_EMPTY), 0
        for slot in range(BINS - 1):
            box, facets = minimum(box, load(bins, slot)), facets + int(bins[BINS + slot, 0])
            cost = _cost(box, facets) + bins[BINS + slot + 1, 1]
            if cost < best_cost:
                best_cost, best_axis, best_bin, best_low, best_scale = cost, axis, slot, low, scale
    if best_axis < 0:
        return (start + stop) // 2
    middle = start
    for index in range(start, stop):
        if int((_key(boxes, order[index], best_axis) - best_low) * best_scale) <= best_bin:
            order[index], order[middle] = order[middle], order[index]
            middle += 1
    return middle


@entry_point
def build_hierarchy(boxes: Buffer, order: Buffer, ranges: Buffer, bounds: Buffer, bins: Buffer) -> int:
    """Sort `order`, fill in the nodes breadth first, and count them. There is at most one for each seven facets.

    `boxes` is (facets, 8). `ranges` (nodes, 8, 2) gets each child's run of `order`, and `bounds` (nodes, 8, 8) its
    box. Children with over eight facets are nodes, numbered in the order they appear.
    """
    ranges[0, 0, 1] = len(order)
    node, nodes = 0, 1
    while node < nodes:
        children = 1
        store(bounds, node * WIDTH, _box_of(boxes, order, ranges[node, 0, 0], ranges[node, 0, 1]))
        while children < WIDTH:
            worst, worst_cost = -1, -1.0
            for child in range(children):
                facets = ranges[node, child, 1] - ranges[node, child, 0]
                cost = _cost(load(bounds, node * WIDTH + child), 1)
                if facets > WIDTH and cost > worst_cost:
                    worst, worst_cost = child, cost
            if worst < 0:
                break
            start, stop = ranges[node, worst, 0], ranges[node, worst, 1]
            middle = _partition(boxes, order, start, stop, bins)
            ranges[node, worst, 1], ranges[node, children, 0], ranges[node, children, 1] = middle, middle, stop
            store(bounds, node * WIDTH + worst, _box_of(boxes, order, start, middle))
            store(bounds, node * WIDTH + children, _box_of(boxes, order, middle, stop))
            children += 1
        for child in range(children):
            if ranges[node, child, 1] - ranges[node, child, 0] > WIDTH:
                ranges[nodes, 0, 0], ranges[nodes, 0, 1] = ranges[node, child, 0], ranges[node, child, 1]
                nodes += 1
        node += 1
    return nodes
