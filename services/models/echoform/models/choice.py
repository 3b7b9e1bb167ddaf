"""A model as users name it: `svm`, `./mine.py:Net` or `{name: fusion, epochs: 10}`."""

from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ModelWrapValidatorHandler,
    PrivateAttr,
    ValidationInfo,
    model_validator,
)

from echoform.contracts.errors import InputError
from echoform.contracts.model import Classifier
from echoform.contracts.parameters import base_folder
from echoform.contracts.plugins import load_plugin


class ModelChoice(BaseModel):
    """A model plugin's name beside its options."""

    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)

    name: str
    _classifier: Classifier = PrivateAttr()

    @property
    def classifier(self) -> Classifier:
        return self._classifier

    @model_validator(mode="wrap")
    @classmethod
    def _load(cls, value: Any, handler: ModelWrapValidatorHandler[Self], info: ValidationInfo) -> Self:
        choice = handler(value)
        if choice is value:
            return choice
        context = {"base": base_folder(info)}
        plugin = load_plugin("models", choice.name, Classifier, context["base"])  # type: ignore[type-abstract]
        if missing := sorted(plugin.__abstractmethods__):
            raise InputError(f"the model '{choice.name}' does not define {', '.join(missing)}")
        choice._classifier = plugin.model_validate(choice.model_extra, context=context)
        # With its defaults filled in, a model has one id however it was written.
        choice.__pydantic_extra__ = choice._classifier.model_dump(mode="json", context=context)
        return choice


def as_mapping(value: Any) -> Any:
    return {"name": value} if isinstance(value, str) else value


Named = Annotated[ModelChoice | None, BeforeValidator(as_mapping, json_schema_input_type=str | ModelChoice | None)]


Item = TypeVar("Item")
OneOrMore = Annotated[
    tuple[Item, ...],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value], json_schema_input_type=Any),
]
"""A list, or its one item."""
