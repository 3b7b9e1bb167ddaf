"""`schema`: a JSON schema of pipeline files, made from the installed stages."""

import sys
from typing import Any

from pydantic.json_schema import models_json_schema

from echoform.contracts import InputError

from ..pipeline.file import Outline, Picked
from .catalogue import load_all

_EDGE = {"anyOf": [{"type": "string"}, Picked.model_json_schema()]}
_KEYWORDS = {
    "from": {"description": "The stages whose outputs it takes.", "anyOf": [_EDGE, {"type": "array", "items": _EDGE}]},
    "sweep": {"description": "For each parameter, a list of values or {start, stop, step}.", "type": "object"},
    "conditions": {
        "description": "Changes to earlier stages, such as {echoes.theta: [70, 85]}. It runs on the data of each.",
        "type": "array",
        "items": {"type": "object"},
    },
}


def pipeline_schema() -> dict[str, Any]:
    stages = {}
    for name, plugin in load_all("stages").items():
        if isinstance(plugin, InputError):
            print(f"Left out: {plugin}", file=sys.stderr)
        else:
            stages[name] = plugin
    references, shared = models_json_schema([(plugin, "validation") for plugin in stages.values()])
    definitions, rules = shared.get("$defs", {}), []
    for name, plugin in stages.items():
        reference = references[plugin, "validation"]
        own = definitions[reference["$ref"].rpartition("/")[2]]
        own["properties"] = {"uses": {}, **_KEYWORDS, **own.get("properties", {})}
        own["patternProperties"] = {r"\.": {}}
        own.pop("required", None)  # a sweep or a dotted key may give it
        rules.append({"if": {"properties": {"uses": {"const": name}}, "required": ["uses"]}, "then": reference})
    uses = {"anyOf": [{"enum": list(stages)}, {"type": "string", "pattern": r"\.py:\w+$"}]}
    schema = Outline.model_json_schema()
    schema["properties"]["stages"]["additionalProperties"] = {
        "type": "object",
        "properties": {"uses": uses, **_KEYWORDS},
        "required": ["uses"],
        "allOf": rules,
    }
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, **schema, "title": "Echoform pipeline", "$defs": definitions}
