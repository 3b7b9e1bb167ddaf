"""The `acquisition` command. Each command imports what it needs, so that `--help` answers at once."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from .service import DEFAULT_PORT

app = typer.Typer(
    help="Drive the rail radar. Exit codes: 0 done, 2 bad input, 1 any other failure.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

RigOption = Annotated[str, typer.Option("--rig", metavar="FILE|emulated", help="The rig file, or the emulator.")]
Replay = Annotated[Path | None, typer.Option(help="A scans dataset for --rig emulated to measure.")]
CampaignOption = Annotated[Path, typer.Option("--campaign", help="The folder that scans go into.")]
Model = Annotated[Path | None, typer.Option(help="An exported .onnx model that names each scan's objects.")]
CoarseModel = Annotated[Path | None, typer.Option(help="A model for a few positions, for feedback scans.")]
SureAt = Annotated[
    float | None, typer.Option(min=0, max=1, help="The coarse model's threshold, in place of its fitted one.")
]
DEFAULT_RIG, DEFAULT_CAMPAIGN = "rig.yaml", Path("campaign")


@app.command()
def scan(
    scene: Annotated[str | None, typer.Argument(help="Its name. By default scene-1, scene-2, and so on.")] = None,
    label: Annotated[list[str] | None, typer.Option(help="One for each object, in order along the rail.")] = None,
    background: Annotated[bool, typer.Option("--background", help="The scene is empty.")] = False,
    note: str = "",
    again: Annotated[bool, typer.Option("--again", help="Take a scene again. Earlier takes are kept.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with an unfinished scan.")] = False,
    start: Annotated[str | None, typer.Option(help="The first position, such as 10cm.")] = None,
    step: Annotated[str | None, typer.Option(help="Between positions, such as 5mm.")] = None,
    positions: int | None = None,
    averages: Annotated[int | None, typer.Option(help="Frequency sweeps at each position.")] = None,
    pol: Annotated[list[str] | None, typer.Option(help="HH or VV. By default all that the rig has.")] = None,
    feedback: Annotated[bool, typer.Option("--feedback", help="Scan the rest only where unsure.")] = False,
    model: Model = None,
    coarse_model: CoarseModel = None,
    sure_at: SureAt = None,
    rig_name: RigOption = DEFAULT_RIG,
    replay: Replay = None,
    folder: CampaignOption = DEFAULT_CAMPAIGN,
) -> None:
    """Take one scan, and add it to the campaign."""
    from . import commands
    from .bench import Bench

    geometry = {"start": start, "step": step, "positions": positions, "averages": averages, "pol": pol or None}
    order = commands.typed_order(label or [], background, {"note": note, "feedback": feedback, **geometry})
    commands.scan(Bench(rig_name, replay, model, coarse_model, sure_at), folder, scene, order, again, resume)


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="Anything but loopback sends the token unencrypted.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = DEFAULT_PORT,
    model: Model = None,
    coarse_model: CoarseModel = None,
    sure_at: SureAt = None,
    rig_name: RigOption = DEFAULT_RIG,
    replay: Replay = None,
    folder: CampaignOption = DEFAULT_CAMPAIGN,
) -> None:
    """Offer the rig over HTTP, with a page for the bench."""
    from . import commands
    from .bench import Bench

    commands.serve(Bench(rig_name, replay, model, coarse_model, sure_at), folder, host, port)


@app.command()
def check(rig_name: RigOption = DEFAULT_RIG, replay: Replay = None) -> None:
    """Test the wiring, and say what to repair. It transmits briefly, and moves the carriage 5 cm."""
    from .bench import Bench
    from .check import check_rig

    with Bench(rig_name, replay).owning() as rig:
        if not check_rig(rig):
            raise typer.Exit(1)


@app.command()
def calibrate(
    at: Annotated[
        list[str] | None, typer.Option(help="The reflector's distances. By default 0.5, 1, 1.5, 2 m.")
    ] = None,
    pol: Annotated[str | None, typer.Option(help="Which module, if there are two.")] = None,
    rig_name: RigOption = DEFAULT_RIG,
) -> None:
    """Find the true bandwidth and the range offset. It takes a reflector at several distances."""
    from . import commands
    from .bench import Bench

    commands.calibrate(Bench(rig_name), at or ["0.5 m", "1 m", "1.5 m", "2 m"], pol)


@app.command()
def park(rig_name: RigOption = DEFAULT_RIG) -> None:
    """Switch the transmitter off and release the motor. Every other command ends by doing so."""
    from .presets import load_rig
    from .rig import Rig

    with Rig(load_rig(rig_name)):
        print("The rig is parked.")


def main() -> None:
    if sys.platform == "win32":
        sys.exit("Echoform does not run on Windows itself. Use it in WSL, which `wsl --install` sets up.")
    try:
        app(prog_name="acquisition")
    except Exception as error:
        from echoform.contracts import InputError

        if not isinstance(error, InputError | OSError):
            raise
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
