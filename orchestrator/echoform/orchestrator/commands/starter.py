"""`init`: a pipeline file to start from."""

import re
from pathlib import Path

from echoform.contracts.errors import InputError, suggest

_NAMESPACE = Path(__file__).parents[2]


def examples() -> dict[str, Path]:
    """The example pipelines by name. A wheel holds them in the package, and a checkout at its top."""
    top = _NAMESPACE if (_NAMESPACE / "examples").is_dir() else _NAMESPACE.parents[1]
    files = sorted((top / "examples").glob("*.yaml"))
    pipelines = {file.stem: file for file in files if re.search(rb"^stages:", file.read_bytes(), re.MULTILINE)}
    return {"demo": top / "pipeline.yaml", **pipelines}


def write_example(name: str | None, out: Path) -> str:
    known, name = examples(), (name or "demo").removesuffix(".yaml")
    if name not in known:
        raise InputError(f"unknown example '{name}'. {suggest(name, known)}")
    content = known[name].read_bytes()
    try:
        with out.open("xb") as file:
            file.write(content)
    except FileExistsError:
        raise InputError(f"{out} exists already. Move it, or start in another folder.") from None
    return f"Wrote {out}. Run it with: orchestrator run {out}\nExamples: {', '.join(known)}"
