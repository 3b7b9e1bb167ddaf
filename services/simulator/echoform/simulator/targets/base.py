"""What every target takes, whatever its shape: materials, imperfections, a place and sizes."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, ValidationError

from echoform.contracts import InputError, Parameters
from echoform.contracts.errors import suggest
from echoform.contracts.parameters import paths_in
from echoform.contracts.units import Degrees, Metres

from ..named_materials import NAMED
from ..surfaces import Material
from .as_built import AsBuilt
from .parts import left_out, named
from .solids import Body, moved, rotation, transformed

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1), Field(coerce_numbers_to_str=True)]
Names = Annotated[
    tuple[Name, ...],
    BeforeValidator(
        lambda given: [given] if isinstance(given, str | int) else given, json_schema_input_type=list[str] | str
    ),
]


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


Surface = Annotated[
    Literal["conductor"] | Material, BeforeValidator(_conductor_or_material, json_schema_input_type=str | Material)
]


class BaseTarget(Parameters):
    label: Name | None = None
    """Its class. By default, its name."""
    material: Surface | None = None
    """`conductor`, a name such as `wood`, or a dielectric. By default its assembly's, or a conductor."""
    materials: dict[Name, Surface] = Field({}, max_length=1000)
    """By part name, in which `*` is any text. The last that fits wins."""
    without: Names = ()
    """Parts to leave out, named in the same way."""
    as_built: Annotated[bool | AsBuilt, BeforeValidator(_flag_or_sizes)] | None = None
    """`true` or sizes: parts lean, and decks get small fittings. By default true only for `hull` and `hulls`."""
    roll: Degrees = 0.0
    """Turns it about x, port side up."""
    pitch: Degrees = 0.0
    """Then about y, bow down."""
    yaw: Degrees = 0.0
    """Then about z, bow to port."""
    position: Annotated[tuple[Metres, ...], AfterValidator(_point)] = (0.0, 0.0, 0.0)
    """Where its origin then goes: `[x, y, z]`."""
    waterline: Metres | None = None
    """The z at which a sea meets it, once placed. By default, the sea's."""
    scales: Annotated[tuple[Annotated[float, Field(gt=0)], ...], Field(max_length=100), AfterValidator(_distinct)] = ()
    """Factors: a copy at each size, with position and waterline scaled too."""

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
