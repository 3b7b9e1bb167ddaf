"""A target as a pipeline file gives it: `{builtin: NAME, ...}`, `{mesh: FILE, ...}` or `{assembly: MEMBERS, ...}`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, TypeAdapter, ValidationInfo, WithJsonSchema, model_validator

from echoform.contracts import InputError, InputPath, Parameters
from echoform.contracts.errors import suggest
from echoform.contracts.parameters import paths_in
from echoform.contracts.units import Metres

from . import shapes
from .as_built import AsBuilt
from .base import BaseTarget, Name, Names, Surface
from .curves import smoothed
from .fleets import fleet_hull, outline
from .meshes import Axis, check_placement, read_mesh
from .meshes.files import check_format, is_cad, mesh_files
from .meshes.stored import check_count
from .parts import combined, named
from .solids import Body
from .vessels import VESSELS, vessel

Size = Annotated[Metres, Field(gt=0)]
HullNumber = Annotated[int, Field(ge=1, strict=True)]


def files_of(settings: Parameters) -> list[Path]:
    """Those that hold the geometry of all targets among the settings."""
    return [file for path in paths_in(settings) for file in mesh_files(path)]


def _flag_or_names(given: Any) -> Any:
    if isinstance(given, bool):
        return given
    if not isinstance(given, str | list | tuple):
        raise InputError(f"expected true, false or part names, found {given!r}")
    return TypeAdapter(Names).validate_python(given)


_FlagOrNames = Annotated[
    bool | tuple[Name, ...], BeforeValidator(_flag_or_names, json_schema_input_type=bool | list[str] | str)
]


class Mesh(BaseTarget):
    mesh: InputPath
    """An STL, OBJ, PLY, glTF, GLB, DAE, 3MF, STEP, IGES, NASTRAN, Gmsh or UNV file."""
    units: str | None = None
    """m, km, dm, cm, mm, um, in or ft. By default, what the file states."""
    length: Size | None = None
    """Scale it to this extent along `forward`."""
    up: Axis | None = None
    """The file's upward axis. By default the format's, or z."""
    forward: Axis | None = None
    """Its axis toward the bow. By default the format's, or x."""
    smooth: _FlagOrNames | None = None
    """`true` or part names: refine the facets to their curves. `false`: they are flat, so do not warn."""
    tolerance: Size | None = None
    """For `smooth`, STEP and IGES: the facets' greatest error. By default 1/400 of the shortest wavelength."""

    @model_validator(mode="after")
    def _can_be_placed(self) -> Self:
        check_placement(self.units, self.length, self.up, self.forward)
        check_format(self.mesh, self.units)
        if self.tolerance and not (self.smooth or is_cad(self.mesh)):
            raise InputError(f"tolerance is for STEP and IGES files, or with smooth; {self.mesh.name} has facets")
        if self.smooth and is_cad(self.mesh):
            raise InputError("a STEP or IGES file holds true curves already: leave smooth out")
        return self

    def _shape(self, wavelength: float) -> Body:
        tolerance = self.tolerance or shapes.SAGITTA * wavelength
        body = read_mesh(
            self.mesh, units=self.units, length=self.length, up=self.up, forward=self.forward, tolerance=tolerance
        )
        if not self.smooth:
            return body
        chosen = np.ones(len(body.triangles), np.bool_) if self.smooth is True else named(body, self.smooth)
        return smoothed(body, chosen, tolerance)

    def undeclared(self, body: Body, part: str = "") -> Iterator[NDArray[np.intp]]:
        if not (isinstance(self.smooth, bool) or self.tolerance or is_cad(self.mesh)):
            yield body.parts[part] if part else np.arange(len(body.triangles))


class Vessel(BaseTarget):
    builtin: str = Field(json_schema_extra={"enum": list(VESSELS)})
    """A generic civil vessel."""
    hulls: Annotated[HullNumber, Field(le=1000)] | None = None
    """A fleet of this many different hulls, with one label."""
    first_hull: HullNumber = 1
    """The number of the fleet's first hull."""
    hull: HullNumber | None = None
    """Just the hull of this number."""

    @model_validator(mode="after")
    def _is_one_or_a_fleet(self) -> Self:
        if self.hull and self.hulls:
            raise InputError("give hull or hulls, not both. To start a fleet at another number, give first_hull")
        if self.first_hull != 1 and not self.hulls:
            raise InputError(f"first_hull goes with hulls. For that hull alone, give hull: {self.first_hull}")
        return self

    def objects(self, name: str) -> Iterator[tuple[str, BaseTarget]]:
        if not self.hulls:
            yield from super().objects(name)
            return
        for number in range(self.first_hull, self.first_hull + self.hulls):
            one = {"hull": number, "hulls": None, "first_hull": 1, "label": self.label or name}
            yield from self.model_copy(update=one).objects(f"{name}-{number}")

    def outline(self) -> Body | None:
        if not self.hull or self.without or self.materials:  # only the hull itself knows its parts
            return None
        built = self._imperfections()
        drawn = outline(self.builtin, self.hull)
        return self._placed(Body(built.outline(drawn) if built else drawn))

    def _imperfections(self) -> AsBuilt | None:
        return AsBuilt() if self.hull and self.as_built is None else super()._imperfections()

    def _shape(self, wavelength: float) -> Body:
        if self.hulls:
            raise InputError("hulls makes several objects, and only one can stand here. Choose it with hull: NUMBER")
        return fleet_hull(self.builtin, self.hull) if self.hull else vessel(self.builtin)


class Shape(BaseTarget):
    builtin: str

    def sizes(self) -> dict[str, float]:
        """Its own settings, which are the arguments of its namesake in `shapes`."""
        return {name: size for name, size in self if name not in Shape.model_fields}

    def _shape(self, wavelength: float) -> Body:
        faceting = {"wavelength": wavelength} if "radius" in self.sizes() else {}
        return Body(getattr(shapes, self.builtin)(**self.sizes(), **faceting))


class Plate(Shape):
    builtin: Literal["plate"]
    width: Size
    height: Size


class Dihedral(Shape):
    builtin: Literal["dihedral"]
    width: Size
    """Of each face, from the fold."""
    height: Size
    """Along the fold."""


class Trihedral(Shape):
    builtin: Literal["trihedral"]
    edge: Size
    """The length of each fold."""


class Octahedral(Shape):
    builtin: Literal["octahedral"]
    edge: Size
    """From its centre to each tip."""


class Cylinder(Shape):
    builtin: Literal["cylinder"]
    radius: Size
    height: Size


class Sphere(Shape):
    builtin: Literal["sphere"]
    radius: Size


class Box(Shape):
    builtin: Literal["box"]
    length: Size
    width: Size
    height: Size


_BUILT_IN: Mapping[str, type[BaseTarget]] = dict.fromkeys(VESSELS, Vessel) | {
    shape.__name__.lower(): shape for shape in (Plate, Dihedral, Trihedral, Octahedral, Cylinder, Sphere, Box)
}


class Assembly(BaseTarget):
    assembly: Annotated[dict[Name, "Target"], WithJsonSchema({"type": "object"})] = Field(min_length=1, max_length=1000)
    """Members by name, each given like a target. Their parts are `member/part`."""

    @model_validator(mode="after")
    def _has_plain_members(self) -> Self:
        for name, member in self.assembly.items():
            if set(name) & set("/*?["):
                raise InputError(f"a member's name cannot hold / * ? or [, found '{name}'")
            if member.label is not None or member.waterline is not None or member.scales:
                raise InputError(f"give label, waterline and scales to the whole assembly, not to its member '{name}'")
        return self

    def _shape(self, wavelength: float) -> Body:
        bodies, triangles = {}, 0
        for name, member in self.assembly.items():
            if member.as_built is None and self.as_built is not None:  # the assembly's setting is for all of it
                member = member.model_copy(update={"as_built": False})
            try:
                bodies[name] = member.body(wavelength)
            except InputError as error:
                raise InputError(f"member '{name}': {error}") from None
            check_count(triangles := triangles + len(bodies[name].triangles))
        return combined(bodies)

    def has_unplaced_mesh(self) -> bool:
        return super().has_unplaced_mesh() and any(member.has_unplaced_mesh() for member in self.assembly.values())

    def undeclared(self, body: Body, part: str = "") -> Iterator[NDArray[np.intp]]:
        for name, member in self.assembly.items():
            yield from member.undeclared(body, f"{part}/{name}" if part else name)

    def _part_materials(self) -> Iterator[tuple[str, Surface]]:
        for name, member in self.assembly.items():
            if member.material:
                yield name, member.material
            yield from ((f"{name}/{part}", surface) for part, surface in member._part_materials())
        yield from self.materials.items()


def _choose(given: Any, info: ValidationInfo) -> Any:
    """Only the one model that is meant sees the settings, so an error speaks of that model alone."""
    if isinstance(given, BaseTarget):
        return given
    expected = "expected {builtin: NAME}, {mesh: FILE} or {assembly: MEMBERS}"
    if not isinstance(given, Mapping):
        raise InputError(f"{expected}, found {given!r}")
    match [kind for kind in ("builtin", "mesh", "assembly") if kind in given]:
        case []:
            raise InputError(f"{expected}, found only: {', '.join(map(str, given))}")
        case [one, other, *_]:
            raise InputError(f"give {one} or {other}, not both")
        case ["mesh"]:
            return Mesh.model_validate(given, context=info.context)
        case ["assembly"]:
            return Assembly.model_validate(given, context=info.context)
    if (name := str(given["builtin"])) not in _BUILT_IN:
        raise InputError(f"unknown built-in target '{name}'. {suggest(name, _BUILT_IN)}")
    return _BUILT_IN[name].model_validate(given)


Target = Annotated[
    Vessel | Mesh | Assembly | Plate | Dihedral | Trihedral | Octahedral | Cylinder | Sphere | Box,
    BeforeValidator(_choose),
]
