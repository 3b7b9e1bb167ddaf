"""Teaching numba the operations of `lanes`. `vectors` builds each for the CPU, and `teams` for a CUDA GPU.

Each holds a function of the operation's name, unless `shared` does for both. It gets LLVM's builder, and then for each
argument lanes, an int64 or an array's data pointer.
"""

import importlib
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from ..compiling import Function
from . import shared

WIDTH = 8


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any) -> None:
        super().__init__(name=f"Lanes[{element}]")
        self.element = element


@register_model(LanesType)
class _Vector(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.element).get_value_type(), WIDTH))


_FINE, _ROUGH = LanesType(types.float64), LanesType(types.float32)
_ACCEPTED = {"lanes": (LanesType, types.Number), "int": (types.Integer,), "array": (types.Array,)}
_RESULTS = {"rough": _ROUGH, "float": types.float64, "int": types.int64, "none": types.void}


def operation(kinds: str, result: str) -> Callable[[Function], Function]:
    """`kinds` names each argument: lanes, int or array. The result is lanes, rough, float, int or none."""

    def decorate(function: Function) -> Function:
        lower = _declare(function, kinds.split(), result)
        lower_builtin(function, *[types.Any] * len(kinds.split()))(lower)
        return function

    return decorate


def _precision(arguments: Any) -> LanesType | None:
    """That of the lanes or the array among the arguments, which must agree. Plain numbers take it on."""
    found = {given for given in arguments if isinstance(given, LanesType)}
    found |= {LanesType(given.dtype) for given in arguments if isinstance(given, types.Array)}
    return None if len(found) > 1 else next(iter(found), _FINE)


def _declare(key: Any, kinds: list[str], result: str, needs_lanes: bool = False) -> Callable[..., Any]:
    def typed(*arguments: Any) -> Any:
        fits = all(isinstance(given, _ACCEPTED[kind]) for given, kind in zip(arguments, kinds, strict=True))
        if not fits or (needs_lanes and not any(isinstance(given, LanesType) for given in arguments)):
            return None
        return _precision(arguments) and _RESULTS.get(result, _precision(arguments))

    # numba reads the typer's signature, so it has to name its arguments.
    typers = (lambda a: typed(a), lambda a, b: typed(a, b), lambda a, b, c: typed(a, b, c))
    type_callable(key)(lambda _: typers[len(kinds) - 1])

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        code = importlib.import_module(".teams" if builder.module.triple.startswith("nvptx") else ".vectors", __name__)
        lanes = _precision(signature.args)
        assert lanes is not None

        def convert(kind: str, given: Any, value: Any) -> Any:
            if kind == "array":
                return context.make_array(given)(context, builder, value).data
            if kind == "int":
                return context.cast(builder, value, given, types.int64)
            return value if given == lanes else code.repeat(builder, context.cast(builder, value, given, lanes.element))

        value = (vars(shared) | vars(code))[key.__name__](builder, *map(convert, kinds, signature.args, values))
        if result == "float":
            return context.cast(builder, value, lanes.element, types.float64)
        return context.get_dummy_value() if result == "none" else value

    return lower


for _key in (operator.add, operator.sub, operator.mul, operator.truediv):
    _lower = _declare(_key, ["lanes", "lanes"], "lanes", needs_lanes=True)
    for _operands in ((LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)):
        lower_builtin(_key, *_operands)(_lower)
