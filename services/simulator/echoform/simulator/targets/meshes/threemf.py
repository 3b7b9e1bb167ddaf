"""3MF, which states its unit and has z up.

It is read here because trimesh drops repeated components in silence, and lib3mf has no build for Linux on Arm.
"""

import zipfile
from itertools import chain
from operator import itemgetter
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring

import numpy as np

from echoform.contracts import Array, InputError

from .polygons import Faces
from .scenes import Node, flattened
from .stored import StoredMesh, check_bytes, check_count, check_known
from .text import numbers

_METRES = {"micron": 1e-6, "millimeter": 1e-3, "centimeter": 1e-2, "inch": 0.0254, "foot": 0.3048, "meter": 1.0}
_READ = "model|resources|object|mesh|vertices|vertex|triangles|triangle|components|component|build|item"
_CANNOT_MATTER = r"metadata\w*|base|basematerials|color\w*|tex\w+|composite\w*|multi\w*|pb\w+|translucent\w*|"
_CANNOT_MATTER += r"trianglesets?|ref|refrange"  # named selections
_OTHER_FILE = "{http://schemas.microsoft.com/3dmanufacturing/production/2015/06}path"


def read_3mf(path: Path) -> StoredMesh:
    with zipfile.ZipFile(path) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()), "unpacks to")
        models = {name: _model(archive.read(name)) for name in archive.namelist() if name.lower().endswith(".model")}
    built = [file for file, model in models.items() if model.find("{*}build/{*}item") is not None]
    if len(built) != 1 or len(units := {model.get("unit", "millimeter") for model in models.values()}) != 1:
        raise InputError("expected one model with items to build, and one unit for all of its files")
    objects = {
        (file, one.attrib["id"]): one for file in models for one in models[file].iterfind("{*}resources/{*}object")
    }

    def node(key: tuple[str, Element]) -> Node:
        """An object, or an item or a component that uses one, with the member of the archive that holds it."""
        file, element = key
        if (number := element.get("objectid")) is None:
            components = [(file, use) for use in element.iterfind("{*}components/{*}component")]
            points, corners = _rows(element, "vertices", "x", "y", "z"), _rows(element, "triangles", "v1", "v2", "v3")
            name = element.get("name", element.attrib["id"])
            return Node(name, faces=[Faces(points, corners.astype(int))], children=components)
        file = element.get(_OTHER_FILE, file).lstrip("/")
        if (file, number) not in objects:
            raise InputError(f"it uses object {number} of {file}, which is not in it")
        matrix = numbers(element.get("transform", "1 0 0 0 1 0 0 0 1 0 0 0")).reshape(4, 3).T
        return Node(matrix=np.vstack([matrix, [0, 0, 0, 1]]), children=[(file, objects[file, number])])

    items = [(built[0], item) for item in models[built[0]].iterfind("{*}build/{*}item")]
    return StoredMesh(flattened(items, node), _METRES[units.pop()], up="z")


def _model(content: bytes) -> Element:
    check_count(content.count(b"<triangle "))
    model = fromstring(content)
    check_known([tag.rpartition("}")[2] for tag in {one.tag for one in model.iter()}], _READ, _CANNOT_MATTER)
    return model


def _rows(owner: Element, table: str, *columns: str) -> Array:
    elements = chain(*owner.iterfind(f"{{*}}mesh/{{*}}{table}"))
    values = chain.from_iterable(map(itemgetter(*columns), (element.attrib for element in elements)))
    return np.fromiter(map(float, values), float).reshape(-1, len(columns))
