"""The options of `rcs` as they were typed, read into values."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from echoform.contracts import InputError
from echoform.contracts.units import Angles, Hertz
from echoform.contracts.yaml_file import first_problem


def read_targets(mesh: str, as_built: bool, **placement: str | None) -> tuple[str, dict[str, dict[str, Any]]]:
    """A name for the mesh, and the `targets` of `simulate`: the mesh itself, or the same as drawn and as built."""
    given = {key: value for key, value in placement.items() if value is not None}
    is_file = Path(mesh).expanduser().exists() or not re.fullmatch(r"[\w-]+", mesh)
    if given and not is_file:
        raise InputError(f"--{next(iter(given))} is for mesh files, and there is no file '{mesh}'")
    target: dict[str, Any] = {"mesh" if is_file else "builtin": mesh} | given
    name = re.sub(r"[.=]", "_", Path(mesh).stem).strip() or "target"  # it becomes part of a dotted key
    ways: dict[str, Any] = {"as drawn": False, "as built": {}}  # not True, so that --set can give one size
    both = {f"{name} {way}": target | {"as_built": sizes} for way, sizes in ways.items()}
    return name, both if as_built else {name: target}


def read_hertz(option: str, text: str, **bounds: Any) -> float:
    return float(_validated(option, text, Annotated[Hertz, Field(**bounds)]))


def read_angles(option: str, texts: Sequence[str]) -> list[float]:
    angles: set[float] = set()
    for text in texts:
        if len(parts := text.split(":")) not in (1, 3) or "," in text:
            hint = " Repeat the option for several angles, and write decimals with a point." if "," in text else ""
            raise InputError(f"--{option}: expected a number or START:STOP:STEP, found '{text}'.{hint}")
        given = dict(zip(("start", "stop", "step"), parts, strict=True)) if len(parts) == 3 else text
        angles.update(_validated(option, given, Angles))
    return sorted(angles)


def _validated(option: str, value: Any, kind: Any) -> Any:
    try:
        return TypeAdapter(kind, config={"allow_inf_nan": False}).validate_python(value)
    except ValidationError as error:
        raise InputError(f"--{option}: {first_problem(error)[1]}") from None
