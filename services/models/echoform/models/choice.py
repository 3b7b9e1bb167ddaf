"""A model as users name it: `svm`, `./mine.py:Net` or `{name: fusion, epochs: 10}`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ModelWrapValidatorHandler,
    PrivateAttr,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from echoform.contracts.errors import InputError, suggest
from echoform.contracts.model import Classifier
from echoform.contracts.parameters import base_folder
from echoform.contracts.plugins import load_plugin


class ModelChoice(BaseModel):
    """A model plugin's name beside its options."""

    # Plain values only: a class from a user's file could not be unpickled in another process.
    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)

    name: str
    _base: Path = PrivateAttr(Path())

    @model_validator(mode="wrap")
    @classmethod
    def _check_options(cls, value: Any, handler: ModelWrapValidatorHandler[Self], info: ValidationInfo) -> Self:
        written = handler(value)
        if written is value:
            return written
        base = base_folder(info)
        options = _create(written.name, written.model_extra or {}, base).model_dump(mode="json", context={"base": base})
        # With its defaults filled in, a model has one id however it was written.
        choice = cls.model_construct(name=written.name, **options)
        choice._base = base
        return choice

    def create(self) -> Classifier:
        return _create(self.name, self.model_extra or {}, self._base)


def _create(name: str, options: Mapping[str, Any], base: Path) -> Classifier:
    plugin = load_plugin("models", name, Classifier, base)  # type: ignore[type-abstract]
    if plugin.__abstractmethods__:
        raise InputError(f"the model '{name}' does not define {', '.join(sorted(plugin.__abstractmethods__))}")
    for option, value in options.items():
        if option not in plugin.model_fields:
            error = InputError(f"the model '{name}' has no option '{option}'. {suggest(option, plugin.model_fields)}")
            raise ValidationError.from_exception_data(
                name, [{"type": "value_error", "loc": (option,), "input": value, "ctx": {"error": error}}]
            )
    return plugin.model_validate(options, context={"base": base})


def _as_mapping(value: Any) -> Any:
    return {"name": value} if isinstance(value, str) else value


Named = Annotated[ModelChoice | None, BeforeValidator(_as_mapping, json_schema_input_type=str | ModelChoice | None)]
