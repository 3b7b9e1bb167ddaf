"""Quantities as people type them (`18 GHz`, `18e9`, `130 m`), and the grids built from them."""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, model_validator

from .errors import InputError, suggest
from .parameters import Parameters

SPEED_OF_LIGHT = 299_792_458.0  # m/s
POLARIZATIONS = ("HH", "HV", "VH", "VV")  # receive, then transmit
MAX_GRID_POINTS = 1_000_000

METRES_PER = {"m": 1.0, "km": 1e3, "dm": 0.1, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "in": 0.0254, "ft": 0.3048}
NAUTICAL_MILE = 1852.0  # m
_HERTZ_PER = {"Hz": 1.0, "kHz": 1e3, "MHz": 1e6, "GHz": 1e9, "THz": 1e12}
_SECONDS_PER = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_DEGREES_PER = {"deg": 1.0, "degrees": 1.0, "°": 1.0, "rad": 180 / math.pi}
_QUANTITY = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?)\s*([^\d\s,.]*)\s*")


def parse_quantity(value: Any, scales: Mapping[str, float]) -> Any:
    """Text such as `5 mm` as a number in the first unit of `scales`, which is also the unit of a bare number."""
    base_unit = next(iter(scales))
    if isinstance(value, bool):
        raise InputError(f"expected a number in {base_unit}, found {value}")
    if not isinstance(value, str):
        return value
    match = _QUANTITY.fullmatch(value.replace("\N{MINUS SIGN}", "-"))
    if not match:
        hint = " Write decimals with a point, and no thousands separator." if "," in value else ""
        raise InputError(f"expected a number and a unit, such as '1.5 {base_unit}', found '{value}'.{hint}")
    unit = (match[2] or base_unit).casefold().replace("\N{GREEK SMALL LETTER MU}", "u")
    for name, scale in scales.items():
        if name.casefold() == unit:
            # Decimal arithmetic makes '2.01 GHz' and 2.01e9 the same float, and so the same cache key.
            return float(Decimal(match[1]) * Decimal(repr(scale)))
    raise InputError(f"unknown unit '{match[2]}'. {suggest(match[2], scales)}")


def _in_units(scales: Mapping[str, float]) -> BeforeValidator:
    return BeforeValidator(lambda value: parse_quantity(value, scales), json_schema_input_type=float | str)


def _rcs_in_dbsm(value: Any) -> Any:
    """A bare number is in dBsm."""
    area = re.sub(r"m(2|\^2|²)\s*$", "m²", value) if isinstance(value, str) else ""
    if not area.endswith("m²"):
        return parse_quantity(value, {"dBsm": 1.0, "m2": math.nan})  # listed, so that a misspelling suggests it
    if (square_metres := parse_quantity(area, {"m²": 1.0, "cm²": 1e-4})) <= 0:
        raise InputError(f"an RCS in square metres must be above 0, found '{value}'")
    return 10 * math.log10(square_metres)


Metres = Annotated[float, _in_units(METRES_PER | {"nmi": NAUTICAL_MILE})]
Hertz = Annotated[float, _in_units(_HERTZ_PER)]
Seconds = Annotated[float, _in_units(_SECONDS_PER)]
Degrees = Annotated[float, _in_units(_DEGREES_PER)]
Volts = Annotated[float, _in_units({"V": 1.0, "mV": 1e-3})]
Watts = Annotated[float, _in_units({"W": 1.0, "kW": 1e3})]  # units ignore case, so mW could be taken for MW
Speed = Annotated[float, _in_units({"m/s": 1.0, "km/h": 1 / 3.6, "kn": NAUTICAL_MILE / 3600})]
DegreesPerSecond = Annotated[float, _in_units({"deg/s": 1.0, "°/s": 1.0, "rad/s": 180 / math.pi, "rpm": 6.0})]
Decibels = Annotated[float, _in_units({"dB": 1.0})]
Gain = Annotated[float, _in_units({"dB": 1.0, "dBi": 1.0})]
Dbsm = Annotated[float, BeforeValidator(_rcs_in_dbsm, json_schema_input_type=float | str)]
"""An RCS, such as `4 dBsm` or `2.5 m2`."""


def inclusive_range(start: float, stop: float, step: float) -> list[float]:
    """From `start` to `stop`, both included, without binary rounding: steps of 0.1 reach exactly 0.3."""
    first, last, stride = (Decimal(str(number)) for number in (start, stop, step))
    if stride == 0 or (last - first) / stride < 0:
        raise InputError(f"a step of {step:g} never leads from {start:g} to {stop:g}")
    count = int((last - first) / stride + Decimal("1e-9")) + 1
    if count > MAX_GRID_POINTS:
        raise InputError(f"the range has {count:,} points; the limit is {MAX_GRID_POINTS:,}")
    return [float(first + index * stride) for index in range(count)]


class _AngleRange(Parameters):
    start: Degrees
    stop: Degrees
    step: Degrees


def _expand_angles(value: Any) -> Any:
    if isinstance(value, Mapping):
        return inclusive_range(**_AngleRange.model_validate(value).model_dump())
    return value if isinstance(value, list | tuple | np.ndarray) else [value]


Angles = Annotated[
    tuple[Degrees, ...],
    Field(min_length=1),
    BeforeValidator(_expand_angles, json_schema_input_type=_AngleRange | list[float | str] | float | str),
]
"""`{start, stop, step}` with stop included, a list, or one number."""


class Band(Parameters):
    """Evenly spaced frequencies that include both edges of the band."""

    center: Hertz = Field(gt=0)
    bandwidth: Hertz = Field(ge=0)
    points: int = Field(ge=1, le=MAX_GRID_POINTS)

    @model_validator(mode="after")
    def _is_a_band(self) -> Self:
        if self.bandwidth >= 2 * self.center:
            raise ValueError(f"a bandwidth of {self.bandwidth:g} Hz about {self.center:g} Hz reaches below 0 Hz")
        if (self.points == 1) != (self.bandwidth == 0):
            raise ValueError(
                "a band of one point needs a bandwidth of 0, and a band of several points needs a bandwidth above 0"
            )
        return self

    def frequencies(self) -> NDArray[np.float64]:
        """(points,) in Hz, rising."""
        return np.linspace(self.center - self.bandwidth / 2, self.center + self.bandwidth / 2, self.points)
