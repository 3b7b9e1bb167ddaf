"""After a change to a schema: python -m tests.contracts.regenerate

This rewrites the JSON schemas and docs/kinds.md, and stores a dataset of each new kind or version.
What a released version stored is never rewritten: it stands for the data that users hold.
"""

import inspect
import json
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

from echoform.contracts import write
from echoform.contracts.kinds import schema_for
from tests.contracts.examples import KINDS, example

STORED = Path(__file__).with_name("stored")
PAGE = Path(__file__).parents[2] / "docs" / "kinds.md"
RELEASED = dict.fromkeys(("echoes", "model", "split"), 3)
RELEASED |= dict.fromkeys(("features", "images", "isar", "predictions", "profiles", "scans"), 2)
RELEASED |= dict.fromkeys(("comparison", "detection", "hotspots", "report", "sequences"), 1)
"""The last released version of each kind. Raise these with a release."""
HEAD = """\
# Dataset kinds

<!-- Generated: python -m tests.contracts.regenerate -->

What each kind of [dataset](datasets.md) holds. An array's axes, dtype and unit follow its name, and an attribute's
default follows `=`. `float` is float32 or float64. An array with the name of its axis is a coordinate: its numbers
increase, and its names are unique.

- `pol`: The coordinate of every axis `pol`: HH, HV, VH or VV, `unknown`, or the receive channels RX1 to RX16. Profiles,
  sequences and features can also have HH+VV, HH-VV and HV+VH.
- `warnings`: Reasons to doubt the data, as sentences. The run and the report show them.
"""
IN_THE_HEAD = ("pol", "warnings")


def stored_path(kind, suffix):
    return STORED / f"{kind}-{schema_for(kind).version}{suffix}"


def json_schema(kind):
    schema = schema_for(kind)
    arrays = {name: spec.model_dump(mode="json", exclude_defaults=True) for name, spec in schema.arrays.items()}
    return {"kind": kind, "version": schema.version, "arrays": arrays, "attributes": schema.model_json_schema()}


def reference():
    homes = {}
    return HEAD + "".join(_section(kind, homes) for kind in KINDS)


def _section(kind, homes):
    """`homes` holds the kind under which each attribute first stood."""
    schema = schema_for(kind)
    arrays = {"Arrays": [], "Optional arrays": []}
    for name, spec in schema.arrays.items():
        if name not in IN_THE_HEAD:
            arrays["Optional arrays" if spec.optional else "Arrays"].append(_array(name, spec))
    lists = {title: _items(entries) for title, entries in arrays.items()}
    own, shared = [], defaultdict(list)
    for name, field in schema.model_fields.items():
        heading = f"`{name}` (required)" if field.is_required() else f"`{name}={json.dumps(field.default)}`"
        meaning = field.description if field.description and name not in IN_THE_HEAD else ""
        if meaning and (home := homes.setdefault((heading, meaning), kind)) != kind:
            shared[home].append(f"`{name}`")
        else:
            own.append((heading, meaning))
    lists["Attributes"] = _items(own) + [f"- As in [{k}](#{k}): {', '.join(names)}\n" for k, names in shared.items()]
    text = f"\n## {kind}\n\nVersion {schema.version}. {inspect.cleandoc(schema.__doc__)}\n"
    return text + "".join(f"\n{title}:\n\n{''.join(items)}" for title, items in lists.items() if items)


def _array(name, spec):
    dtypes = " or ".join(spec.dtypes).replace("float32 or float64", "float")
    rules = {"Increasing.": spec.increasing, "Unique.": spec.unique} if spec.axes != (name,) else {}
    notes = [spec.description, *(rule for rule, holds in rules.items() if holds)]
    if spec.among:
        notes.append(f"Among {', '.join(spec.among)}.")
    heading = f"`{name}({', '.join(spec.axes)})` {', '.join(filter(None, [dtypes, spec.units]))}"
    return heading.strip(), " ".join(notes).strip()


def _items(entries):
    """Entries with one meaning, or with none, share a line."""
    headings = defaultdict(list)
    for heading, meaning in entries:
        headings[" ".join(meaning.split())].append(heading)
    return [f"- {': '.join(filter(None, ['; '.join(some), meaning]))}\n" for meaning, some in headings.items()]


def _format(text):
    """A JSON schema without its wording, which may change in a released version."""
    return json.loads(text, object_hook=lambda found: {key: found[key] for key in found if key != "description"})


def main():
    PAGE.write_text(reference(), encoding="utf-8")
    STORED.mkdir(exist_ok=True)
    for kind in KINDS:
        described, text = stored_path(kind, ".json"), json.dumps(json_schema(kind), indent=2) + "\n"
        if not described.exists() or _format(described.read_text()) != _format(text):
            if (version := schema_for(kind).version) <= RELEASED.get(kind, 0):
                raise SystemExit(f"version {version} of {kind} is released: raise it, and add an upgrade")
            with tempfile.TemporaryDirectory() as folder:
                shutil.make_archive(stored_path(kind, ""), "zip", write(Path(folder, kind), example(kind)))
        described.write_text(text)


if __name__ == "__main__":
    main()
