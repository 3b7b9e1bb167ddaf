"""Values under dotted keys, from the file, from a sweep or from `--set`."""

import contextlib
import copy
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from echoform.contracts.errors import InputError
from echoform.contracts.yaml_file import Document, Place, dotted

Key = tuple[str, ...]
ABSENT = object()


@dataclass(frozen=True)
class Setting:
    """One value, the key that it is for, and where it was written."""

    key: Key
    value: Any
    document: Document
    place: Place

    def within(self, name: str) -> "Setting":
        """The setting for one entry of this one's mapping, whose name may be dotted."""
        return Setting(tuple(name.split(".")), self.value[name], self.document, (*self.place, name))

    def items(self) -> list["Setting"]:
        """One for each item of this one's list, or itself if it is no list."""
        if not isinstance(self.value, list):
            return [self]
        return [replace(self, value=item, place=(*self.place, n)) for n, item in enumerate(self.value)]

    def error(self, message: str, inner: Place = ()) -> InputError:
        return self.document.error((*self.place, *inner), message)

    @contextlib.contextmanager
    def blamed(self) -> Iterator[None]:
        """Bad input inside this block is reported at the setting's line."""
        try:
            yield
        except InputError as error:
            raise self.error(str(error)) from None


def starts_with(key: Place, prefix: Place) -> bool:
    return key[: len(prefix)] == prefix


def as_mapping(value: Any) -> Any:
    """A plain name is short for `{name: ...}`."""
    return {"name": value} if isinstance(value, str) else value


def look_up(value: Any, key: Key) -> Any:
    for name in key:
        value = as_mapping(value)
        if not isinstance(value, Mapping) or name not in value:
            return ABSENT
        value = value[name]
    return value


def assemble(settings: Iterable[Setting]) -> dict[str, Any]:
    """Nested parameters. Later settings replace earlier ones, or go inside them."""
    parameters: dict[str, Any] = {}
    for setting in settings:
        parent = parameters
        for depth, name in enumerate(setting.key[:-1], start=1):
            # Copied, because YAML aliases let two keys share one mapping.
            parent[name] = {} if parent.get(name) is None else copy.copy(as_mapping(parent[name]))
            parent = parent[name]
            if not isinstance(parent, dict):
                raise setting.error(
                    f"'{dotted(setting.key[:depth])}' is {parent!r:.40}, which has no settings inside it"
                )
        parent[setting.key[-1]] = copy.deepcopy(setting.value)
    return parameters


def blame(settings: Iterable[Setting], place: Place, message: str) -> InputError | None:
    """The error for a problem at this place of the assembled parameters, from the setting that put it there."""
    latest_first = list(settings)[::-1]
    for setting in latest_first:
        if starts_with(place, setting.key):
            return setting.error(message, place[len(setting.key) :])
    return next((setting.error(message) for setting in latest_first if place and starts_with(setting.key, place)), None)
