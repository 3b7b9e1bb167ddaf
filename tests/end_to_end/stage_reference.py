"""Writes docs/stages.md from the plugins' schemas: python -m tests.end_to_end.stage_reference"""

from echoform.contracts.plugins import installed
from echoform.orchestrator.commands.catalogue import about, inputs_and_outputs, load_all
from echoform.orchestrator.commands.parameter_table import parameter_rows
from tests.orchestrator.project import CHECKOUT

PAGE = CHECKOUT / "docs/stages.md"
HEAD = """\
# Stage and model reference

<!-- Generated from the schemas: python -m tests.end_to_end.stage_reference -->

What a [pipeline](pipeline.md) can name under `uses:` and `model:`. `orchestrator plugins NAME` prints the same for
one of them, or for a plugin of your own. A parameter of type `number, text` takes a unit, as in `18 GHz` or `5 mm`; a
bare number is in Hz, metres, seconds or degrees. An empty default is `null`.
"""


def reference():
    lines = [HEAD]
    for group in ("stages", "models"):
        ours = {n: p for n, p in load_all(group).items() if installed(group)[n].module_name.startswith("echoform.")}
        lines += [f"## {group.capitalize()}", "", ", ".join(f"[{name}](#{name})" for name in ours), ""]
        for name, plugin in ours.items():
            lines += [f"### {name}", "", about(plugin), "", inputs_and_outputs(plugin), ""]
            lines += ["| Parameter | Type | Default | Meaning |", "|---|---|---|---|"]
            for row in parameter_rows(plugin):
                key, _, forms = row.name.partition(" ")
                cells = (f"`{key}` {forms}".strip(), *row[1:])
                lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
            lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(reference())
