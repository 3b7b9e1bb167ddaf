"""The base of every parameter model, and paths to users' files."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, PlainSerializer, SerializationInfo, ValidationInfo


class Parameters(BaseModel):
    """Settings that a user writes. Unknown names are refused, so a typo never passes for a default."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )


def base_folder(info: ValidationInfo | SerializationInfo) -> Path:
    """The folder that relative paths start from: `context={"base": folder}`, or else the working directory."""
    return Path((info.context or {}).get("base", ".")).absolute()


def _locate(path: Path, info: ValidationInfo) -> Path:
    located = Path(os.path.normpath(base_folder(info) / path.expanduser()))
    if not located.exists():
        raise ValueError(f"{located} does not exist")
    return located


def _relative(path: Path, info: SerializationInfo) -> str:
    return Path(os.path.relpath(path, base_folder(info))).as_posix()


InputPath = Annotated[Path, AfterValidator(_locate), PlainSerializer(_relative, when_used="json")]
"""A file or folder that a stage reads. It must exist, and its content becomes part of the output's id."""


def paths_in(value: object) -> Iterator[Path]:
    """Every path inside a parameter model, however deeply nested."""
    if isinstance(value, Path):
        yield value
    elif isinstance(value, BaseModel):
        for _, field in value:
            yield from paths_in(field)
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from paths_in(item)
