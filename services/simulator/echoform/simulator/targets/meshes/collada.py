"""COLLADA, which states its unit and its up axis.

It is read here because trimesh drops the up axis and skips broken parts, and pycollada misreads rotations and arrays.
"""

import functools
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, parse

import numpy as np

from echoform.contracts import Array, InputError

from ..solids import fan
from .polygons import Faces, by_corner_count, strip
from .scenes import Node, flattened, transform
from .stored import StoredMesh, check_known
from .text import numbers

_PRIMITIVES = ("triangles", "tristrips", "trifans", "polylist", "polygons")
_TRANSFORMS = ("matrix", "translate", "rotate", "scale")
_USES = ("instance_node", "instance_geometry", "instance_visual_scene")
_READ = (
    "COLLADA|asset|unit|up_axis|scene|library_(geometries|nodes|visual_scenes)|visual_scene|node|lookat|"
    "geometry|mesh|source|float_array|technique_common|accessor|param|vertices|input|vcount|p"
)
# With all that is inside them. A controller matters only through <instance_controller>, which is refused.
_CANNOT_MATTER = re.compile(
    r"library_(images|effects|materials|animation\w+|lights|cameras|controllers|physics_\w+|force_fields)|"
    r"instance_(light|camera|physics_scene)|bind_material|evaluate_scene|extra|technique|lines|linestrips|"
    r"contributor|coverage|created|modified|keywords|revision|subject|title"
)

Addresses = Mapping[tuple[str, str], Element]
"""By tag and address, such as `("node", "#hull")`. Exporters do give one id to a node and to its geometry."""


def read_collada(path: Path) -> StoredMesh:
    root = parse(path).getroot()
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element[:] = [child for child in element if not _CANNOT_MATTER.fullmatch(child.tag.rpartition("}")[2])]
    check_known({element.tag for element in root.iter()}, _READ, *_PRIMITIVES, *_TRANSFORMS, *_USES, called="a <{}>")
    for tag, read in (("unit", _unit), ("up_axis", _up_axis)):
        for owner in root.iterfind(".//*[asset]"):
            if owner.find(f"asset/{tag}") is not None and read(owner) != read(root):
                raise InputError(
                    f"a <{owner.tag}> has a <{tag}> of its own, which is not read: export it with one for all"
                )
    if not (scenes := root.findall("scene/instance_visual_scene")):
        raise InputError("it names no scene to show")
    return StoredMesh(flattened(scenes, functools.partial(_node, _addresses(root))), _unit(root), _up_axis(root))


def _addresses(parent: Element) -> Addresses:
    return {(element.tag, f"#{element.get('id')}"): element for element in parent.iterfind(".//*[@id]")}


def _find(addresses: Addresses, tag: str, address: str) -> Element:
    if (tag, address) not in addresses:
        raise InputError(f"it uses the <{tag}> '{address}', which is not in it")
    return addresses[tag, address]


def _node(addresses: Addresses, element: Element) -> Node:
    if element.tag in _USES:
        used = _find(addresses, element.tag.removeprefix("instance_"), element.attrib["url"])
        return Node(element.get("name") or used.attrib["id"] if used.tag == "node" else "", children=[used])
    if element.tag == "geometry":
        return Node(element.get("name", ""), faces=[faces for mesh in element.iter("mesh") for faces in _faces(mesh)])
    children = [child for child in element if child.tag in ("node", *_USES)]
    if element.find("lookat") is not None and any(below.tag in _USES for below in element.iter()):
        raise InputError("it places geometry by <lookat>, which is not read: apply the transforms, and export it again")
    matrix = functools.reduce(np.matmul, (_matrix(step) for step in element if step.tag in _TRANSFORMS), np.eye(4))
    name = element.get("name") or element.get("id", "")
    return Node(name if element.tag == "node" else "", matrix, children=children)


def _matrix(step: Element) -> Array:
    values = numbers(step.text, np.float32).astype(float)
    if step.tag == "rotate":
        axis, half = values[:-1], np.radians(values[-1]) / 2
        return transform(rotation=[*np.sin(half) * axis, np.cos(half) * np.linalg.norm(axis)])
    if step.tag == "matrix":
        return values.reshape(4, 4)
    return transform(scale=values) if step.tag == "scale" else transform(translation=values)


def _faces(mesh: Element) -> Iterator[Faces]:
    addresses, points_of = _addresses(mesh), functools.cache(_points)
    for primitive in (child for child in mesh if child.tag in _PRIMITIVES):
        (vertex,) = primitive.iterfind("input[@semantic='VERTEX']")
        (position,) = _find(addresses, "vertices", vertex.attrib["source"]).iterfind("input[@semantic='POSITION']")
        points = points_of(_find(addresses, "source", position.attrib["source"]))
        for corners in _corners(primitive, int(vertex.attrib["offset"])):
            yield Faces(points, corners, (primitive.get("material", ""),))


def _corners(primitive: Element, column: int) -> list[Array]:
    """The file gives a corner as a row of indices: of its vertex, and perhaps of its normal and its texture."""
    width = 1 + max(int(one.attrib["offset"]) for one in primitive.iter("input"))
    lists = [one.text or "" for one in primitive.iter("p")]
    if not lists and primitive.get("count") != "0":
        raise InputError(f"a <{primitive.tag}> has no <p> that lists its corners")
    indices = numbers(" ".join(lists), np.int64).reshape(-1, width)[:, column]
    if primitive.tag == "triangles":
        return [indices.reshape(-1, 3)]
    if primitive.tag == "polylist":
        return by_corner_count(indices, numbers(primitive.findtext("vcount"), np.int64))
    groups = by_corner_count(indices, np.array([len(one.split()) // width for one in lists], np.int64))
    if cut := {"tristrips": strip, "trifans": fan}.get(primitive.tag):
        return [group[:, cut(np.arange(group.shape[1]))].reshape(-1, 3) for group in groups]
    return groups


def _points(source: Element) -> Array:
    """(point, xyz). The accessor may start late, and step over numbers or leave them unnamed."""
    (accessor,) = source.iterfind("technique_common/accessor")
    if len(named := [place for place, param in enumerate(accessor) if param.get("name")]) < 3:
        raise InputError("an <accessor> of its positions names fewer than three coordinates")
    values = numbers(source.findtext("float_array"), np.float32)[int(accessor.get("offset", 0)) :]
    starts = np.arange(0, len(values) - named[2], max(len(accessor), int(accessor.get("stride", 1))))
    return np.asarray(values[starts[:, None] + named[:3]])


def _unit(owner: Element) -> float:
    unit = owner.find("asset/unit")
    metres = 1.0 if unit is None else float(unit.get("meter", 1))
    if not 0 < metres < math.inf:
        raise InputError(f"expected a unit above 0 m, found {metres}")
    return metres


def _up_axis(owner: Element) -> str:
    stated = owner.findtext("asset/up_axis", "Y_UP").strip().upper()
    if stated not in ("X_UP", "Y_UP", "Z_UP"):
        raise InputError(f"expected X_UP, Y_UP or Z_UP for up_axis, found '{stated}'")
    return stated[0].lower()
