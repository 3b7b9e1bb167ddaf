"""The `orchestrator` command. Each command imports what it needs, so that `--help` answers at once."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from .commands import BAD_INPUT, FAILED
from .commands.from_plugins import WithPlugins

app = typer.Typer(
    cls=WithPlugins,
    help="Radar signature research: from meshes and rail-radar scans to scored classifiers.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
StoreOption = Annotated[str | None, typer.Option(metavar="PATH_OR_URL", help="Instead of the pipeline file's store.")]


@app.command()
def run(
    pipeline: Annotated[Path, typer.Argument(help="The pipeline file.")],
    store: StoreOption = None,
    address: Annotated[
        str | None,
        typer.Option(metavar="RAY|none", help="A Ray cluster; or none, to run the tasks one by one in this process."),
    ] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a value or replace its sweep: stages.train.model=svm"),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check everything, and list what would run.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON, and nothing else.")] = False,
) -> None:
    """Check a pipeline, and make whatever is not cached."""
    from .commands.run import run_and_print

    run_and_print(pipeline, store=store, address=address, overrides=overrides or (), dry_run=dry_run, as_json=as_json)


@app.command()
def validate(dataset: Annotated[str, typer.Argument(help="A dataset's folder or URL.")]) -> None:
    """Read a whole dataset. Exits with 0 only if it is whole and true to its schema."""
    from .commands.describe import open_dataset

    found = open_dataset(dataset)
    found.validate()
    samples = f", {len(found):,} samples" if len(found) else ""
    print(f"{dataset}: valid {found.kind}, version {found.schema.version}{samples}")


@app.command()
def inspect(
    path: Annotated[str, typer.Argument(metavar="PATH", help="A dataset, a mesh file, or a measured file or folder.")],
    picture: Annotated[Path | None, typer.Option(metavar="FILE.png", help="Also draw a mesh from four sides.")] = None,
) -> None:
    """Show what a dataset or a mesh holds, or how a measurement would be imported."""
    from .commands.describe import describe

    describe(path, picture)


@app.command()
def export(
    dataset: Annotated[str, typer.Argument(help="A dataset's folder or URL.")],
    out: Annotated[Path, typer.Argument(help="The file to write: .mat, .npz or .csv; or .onnx for a model.")],
    split: Annotated[
        str | None, typer.Option(help="A split dataset. By default the one that it was made with.")
    ] = None,
    plugin_files: Annotated[
        list[Path] | None,
        typer.Option("--plugin-file", exists=True, dir_okay=False, help="For .onnx: the file that defines the model."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a dataset to one file, with its axes, labels and split."""
    from .commands.export import export_dataset

    print(export_dataset(dataset, out, split, force, plugin_files or ()))


@app.command()
def plugins(
    name: Annotated[str | None, typer.Argument(help="A stage, model or kind, or ./file.py:Class.")] = None,
) -> None:
    """List the stages, models and dataset kinds, or show one with its parameters."""
    from .commands.catalogue import list_plugins, show_plugin

    if name is None:
        list_plugins()
    else:
        show_plugin(name)


@app.command()
def schema() -> None:
    """Print the JSON schema of pipeline files, for an editor's checks and completion."""
    from .commands.json_schema import pipeline_schema

    print(json.dumps(pipeline_schema(), indent=1))


@app.command()
def init(example: Annotated[str | None, typer.Argument(help="An example's name. By default the demo.")] = None) -> None:
    """Write an example pipeline.yaml in this folder."""
    from .commands.starter import write_example

    print(write_example(example, Path("pipeline.yaml")))


@app.command()
def clean(
    pipeline: Annotated[Path, typer.Argument(help="The pipeline file that names the store.")] = Path("pipeline.yaml"),
    store: StoreOption = None,
    everything: Annotated[bool, typer.Option("--all", help="Remove the newest outputs too.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say how much would go.")] = False,
) -> None:
    """Remove the outputs that no pipeline's last run used. Never measurements, or files that it did not write."""
    from .commands.clean import clean_store
    from .pipeline.file import read_pipeline

    print(clean_store(store or read_pipeline(pipeline).store, everything, dry_run))


def main() -> None:
    if sys.platform == "win32":
        sys.exit("Echoform does not run on Windows itself. Use it in WSL, which `wsl --install` sets up.")
    try:
        app(prog_name="orchestrator")
    except (ValueError, OSError) as error:
        from echoform.contracts import InputError

        if not isinstance(error, InputError | OSError):
            raise
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else FAILED)
