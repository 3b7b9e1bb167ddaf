"""A target as a pipeline file gives it: `{builtin: NAME, ...}`, `{mesh: FILE, ...}` or `{assembly: MEMBERS, ...}`."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StringConstraints,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)

from echoform.contracts import InputError, InputPath, Parameters
from echoform.contracts.errors import suggest
from echoform.contracts.parameters import paths_in
from echoform.contracts.units import Degrees, Metres

from ..named_materials import NAMED
from ..surfaces import Material
from . import shapes
from .as_built import AsBuilt
from .curves import smoothed
from .fleets import fleet_hull, outline
from .meshes import Axis, check_placement, read_mesh
from .meshes.files import check_format, is_cad, mesh_files
from .meshes.stored import check_count
from .parts import combined, left_out, named
from .solids import Body, moved, rotation, transformed
from .vessels import VESSELS, vessel

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1), Field(coerce_numbers_to_str=True)]
Names = Annotated[
    tuple[Name, ...],
    BeforeValidator(
        lambda given: [given] if isinstance(given, str | int) else given, json_schema_input_type=list[str] | str
    ),
]
Size = Annotated[Metres, Field(gt=0)]
HullNumber = Annotated[int, Field(ge=1, strict=True)]

MAX_HULLS = 1000


def files_of(settings: Parameters) -> list[Path]:
    """Those that hold the geometry of all targets among the settings."""
    return [file for path in paths_in(settings) for file in mesh_files(path)]


def _flag_or_names(given: Any) -> Any:
    if isinstance(given, bool):
        return given
    if not isinstance(given, str | list | tuple):
        raise InputError(f"expected true, false or part names, found {given!r}")
    return TypeAdapter(Names).validate_python(given)


def _point(given: tuple[float, ...]) -> tuple[float, ...]:
    if len(given) != 3:
        raise InputError(f"expected three lengths, [x, y, z], found {len(given)}")
    return given


def _distinct(scales: tuple[float, ...]) -> tuple[float, ...]:
    if len(set(scales)) < len(scales):
        raise InputError("a factor is given twice")
    return scales


def _conductor_or_material(given: Any) -> Any:
    if isinstance(given, Material | Mapping):
        return Material.model_validate(given)
    if given == "conductor":
        return given
    try:
        return Material(name=str(given))
    except ValidationError:
        hint = suggest(str(given), ["conductor", *NAMED])
        raise InputError(f"expected conductor, or a name, or {{permittivity: ...}}, found {given!r}. {hint}") from None


def _flag_or_sizes(given: Any) -> Any:
    if not isinstance(given, bool | AsBuilt | Mapping):
        raise InputError(f"expected true, false or sizes such as {{lean: 1, fittings: 4}}, found {given!r}")
    return given if isinstance(given, bool) else AsBuilt.model_validate(given)


_FlagOrNames = Annotated[
    bool | tuple[Name, ...], BeforeValidator(_flag_or_names, json_schema_input_type=bool | list[str] | str)
]
Surface = Annotated[
    Literal["conductor"] | Material, BeforeValidator(_conductor_or_material, json_schema_input_type=str | Material)
]


class BaseTarget(Parameters):
    label: Name | None = None
    """Its class, where several targets share one. By default, the target's own name."""
    material: Surface | None = None
    """`conductor`, a name such as `wood`, or a dielectric: with `wall` it lets waves through, and with `thickness` it
    coats a conductor. By default a conductor, or the material of the assembly that it is in."""
    materials: dict[Name, Surface] = Field({}, max_length=1000)
    """By part name, as `inspect` lists them; `*` stands for any text. Where parts overlap, the last one given wins."""
    without: Names = ()
    """Parts to leave out, named in the same way."""
    as_built: Annotated[bool | AsBuilt, BeforeValidator(_flag_or_sizes)] | None = None
    """`true`, or sizes: its parts lean a little and its decks get small `fittings`, as on a real ship. By default true
    for `hull` and `hulls`, and else false."""
    roll: Degrees = 0.0
    """Turns it about x, port side up."""
    pitch: Degrees = 0.0
    """Then about y, bow down."""
    yaw: Degrees = 0.0
    """Then about z, bow to port."""
    position: Annotated[tuple[Metres, ...], AfterValidator(_point)] = (0.0, 0.0, 0.0)
    """Where its origin then goes: `[x, y, z]`."""
    waterline: Metres | None = None
    """The z at which a sea meets it, once it is placed. By default, the sea's own `waterline`."""
    scales: Annotated[tuple[Annotated[float, Field(gt=0)], ...], Field(max_length=100), AfterValidator(_distinct)] = ()
    """Factors, such as `[0.9, 1, 1.1]`: a copy of it at each size. Its position and waterline are scaled too."""

    @property
    def scale(self) -> float:
        if len(self.scales) > 1:
            raise InputError("several scales make several objects, and only one can stand here")
        return self.scales[0] if self.scales else 1.0

    def objects(self, name: str) -> Iterator[tuple[str, "BaseTarget"]]:
        """The single objects that it stands for, with their names. All have its label."""
        if not self.scales:
            yield name, self
        for scale in self.scales:
            yield f"{name}-x{scale:.12g}", self.model_copy(update={"scales": (scale,), "label": self.label or name})

    @abstractmethod
    def _shape(self, wavelength: float) -> Body:
        """Whole, and about its own origin."""

    def body(self, wavelength: float) -> Body:
        """Its surface in metres, in its place, with curves faceted for this wavelength."""
        body = self._shape(wavelength / self.scale)
        if self.without:
            body = left_out(body, self.without)
        imperfections = self._imperfections()
        return self._placed(imperfections.applied_to(body) if imperfections else body)

    def outline(self) -> Body | None:
        """A box that holds it and can stand in for it while a job is planned, if one is known without building it."""
        return None

    def _imperfections(self) -> AsBuilt | None:
        return AsBuilt() if self.as_built is True else self.as_built or None

    def _placed(self, body: Body) -> Body:
        if self.roll or self.pitch or self.yaw or any(self.position):
            turned = transformed(body.triangles, rotation(self.roll, self.pitch, self.yaw))
            body = Body(moved(turned, *self.position), body.parts)
        return Body(body.triangles * self.scale, body.parts) if self.scales else body

    def has_unplaced_mesh(self) -> bool:
        """Whether a file alone says how high it stands."""
        return "position" not in self.model_fields_set and any(paths_in(self))

    def undeclared(self, body: Body, part: str = "") -> Iterator[NDArray[np.intp]]:
        """The rows of each mesh of which nobody has said whether its facets are flat. `part` is its name in `body`."""
        yield from ()

    def painted(self, body: Body) -> tuple[tuple[Material | None, ...], NDArray[np.uint16]]:
        """Its materials, with None for a conductor, and the number of each triangle's."""
        numbers = {self.material or "conductor": 0}
        paint = np.zeros(len(body.triangles), np.uint16)
        for pattern, surface in self._part_materials():
            paint[named(body, [pattern])] = numbers.setdefault(surface, len(numbers))
        return tuple(None if isinstance(surface, str) else surface for surface in numbers), paint

    def _part_materials(self) -> Iterator[tuple[str, Surface]]:
        """Each covers those before it."""
        yield from self.materials.items()


class Mesh(BaseTarget):
    mesh: InputPath
    """An STL, OBJ, PLY, glTF, GLB, DAE, 3MF, STEP, IGES, NASTRAN, Gmsh or UNV file."""
    units: str | None = None
    """The file's unit: m, km, dm, cm, mm, um, in or ft. glTF, DAE, 3MF, STEP and IGES state their own."""
    length: Size | None = None
    """Scale it to this extent along `forward`, which must be given if the mesh then lies sideways."""
    up: Axis | None = None
    """The file's axis that points up. By default the one that the format states, or else z."""
    forward: Axis | None = None
    """The file's axis that points to the bow. By default the one that the format states, or else x."""
    smooth: _FlagOrNames | None = None
    """`true`, or part names: its facets stand for curves, and are refined to them with their creases kept. `false`:
    they are flat. By default flat too, with a warning if they seem to be a curve and carry much of the echo."""
    tolerance: Size | None = None
    """For `smooth`, STEP and IGES: how far facets may lie from curves. By default 1/400 of the shortest wavelength."""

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
    hulls: Annotated[HullNumber, Field(le=MAX_HULLS)] | None = None
    """A fleet of this many different hulls of the type. They share a label, and `split` holds out whole hulls."""
    first_hull: HullNumber = 1
    """The number of the fleet's first hull. A hull follows from its type and its number alone."""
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
    """Its members by name, each given like a target. A member is a part, and its own parts are `member/part`."""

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
