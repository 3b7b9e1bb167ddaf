"""The `acquisition` command. Exit codes: 0 done, 2 bad input, 1 any other failure."""

import contextlib
import os
import select
import sys
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from echoform.contracts import InputError
from echoform.contracts.plugins import install_hint
from echoform.contracts.units import METRES_PER, parse_quantity
from echoform.contracts.yaml_file import dotted, first_problem

from .calibrate import calibrate as calibrate_rig
from .campaign import Campaign
from .check import check_rig
from .classify import OnnxModel, Recogniser
from .durable import sole_use
from .errors import Cancelled, NameTaken, RigError
from .guard import on_stop_signals, parked_if_killed
from .order import BACKGROUND, Order, ScanName
from .presets import EMULATED, load_rig
from .record import Record
from .rig import Rig
from .rig_file import RigFile, leaves_band
from .scanning import Scan
from .service.access import DEFAULT_PORT, TOKEN_VARIABLE, find_token, token_file

app = typer.Typer(
    help="Drive the rail radar.", add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False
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
    averages: Annotated[int | None, typer.Option(help="Sweeps at each position.")] = None,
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
    settings = load_rig(rig_name, replay)
    if background and label:
        raise InputError("a background scan has no objects to label")
    geometry = {"start": start, "step": step, "positions": positions, "averages": averages, "pol": pol or None}
    try:
        labels = BACKGROUND if background else label or ()
        order = Order.model_validate({"labels": labels, "note": note, "feedback": feedback, **geometry})
    except ValidationError as error:
        place, problem = first_problem(error)
        raise InputError(f"{dotted(place)}: {problem}") from None
    if not resume:
        order.filled_in(settings)
    elif again:
        raise InputError("give --resume or --again, not both")
    recogniser = _recogniser(settings, model, coarse_model, sure_at)
    with _owning(rig_name, settings) as rig, Campaign(folder).writing() as campaign:
        if resume:
            job = Scan.resume(rig, campaign, _unfinished(campaign, scene), recogniser)
            if difference := order.model_copy(update={"feedback": job.plan.feedback}).difference_from(
                job.plan, job.plan.labels
            ):
                raise InputError(f"'{job.name}' must go on as it began: {difference}")
        else:
            name = _new_name(campaign, scene, again, order.labels == BACKGROUND)
            try:
                job = Scan.begin(rig, campaign, name, order, recogniser)
            except NameTaken as error:
                raise NameTaken(f"{error} (see --again and --resume)") from None
        _report(_run(job, campaign), job, campaign)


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
    try:
        from .service.app import create_app
        from .service.server import Server
        from .service.station import Station
    except ModuleNotFoundError as error:
        raise InputError(f"{error}. {install_hint('serve')}") from None
    settings, token = load_rig(rig_name, replay), find_token(create=True)
    recogniser = _recogniser(settings, model, coarse_model, sure_at)
    with (
        _owning(rig_name, settings) as rig,
        Campaign(folder).writing() as campaign,
        contextlib.closing(Station(rig, campaign, recogniser)) as station,
    ):
        server = Server(create_app(station, token), host, port)
        source = TOKEN_VARIABLE if os.environ.get(TOKEN_VARIABLE) else token_file()
        # The token goes to a terminal, but never to a log.
        print(
            f"Open {server.url}/#{token}" if sys.stdout.isatty() else f"Open {server.url} with the token in {source}",
            flush=True,
        )
        with on_stop_signals(server.stop):
            if not rig.stop.is_set():
                server.run()


@app.command()
def check(rig_name: RigOption = DEFAULT_RIG, replay: Replay = None) -> None:
    """Test the wiring, and say what to mend. It transmits briefly, and moves the carriage 5 cm."""
    sound = True
    with _owning(rig_name, load_rig(rig_name, replay)) as rig:
        for finding in check_rig(rig):
            print(f"{'ok     ' if finding.ok else 'PROBLEM'} {finding.part}: {finding.text}.", flush=True)
            sound &= finding.ok
    raise typer.Exit(0 if sound else 1)


@app.command()
def calibrate(
    at: Annotated[
        list[str] | None, typer.Option(help="The reflector's distances. By default 0.5, 1, 1.5, 2 m.")
    ] = None,
    pol: Annotated[str | None, typer.Option(help="Which module, if there are two.")] = None,
    rig_name: RigOption = DEFAULT_RIG,
) -> None:
    """Find the true bandwidth and the range offset, from a reflector at several distances."""
    settings = load_rig(rig_name)
    distances = [parse_quantity(text, METRES_PER) for text in at] if at else [0.5, 1.0, 1.5, 2.0]
    pol = pol.upper() if pol else settings.polarizations[0]
    with _owning(rig_name, settings) as rig:
        found = calibrate_rig(rig, distances, pol)
    module = settings.module_for(pol)
    print(
        f"Bandwidth: {found.bandwidth / 1e6:.1f} MHz, where the rig file says {settings.sweep.bandwidth / 1e6:g} MHz."
    )
    print(
        f"Range offset: {found.range_offset * 1000:z.1f} mm. Every distance fits within {found.residual * 1000:.1f} mm."
    )
    if not settings.sweep.allow_out_of_band and leaves_band(settings.sweep.center, found.bandwidth):
        print("warning: this sweep leaves the ISM band. Correct the table before you transmit again", file=sys.stderr)
    rows = ", ".join(f"[{volts:g} V, {hertz / 1e9:.5f} GHz]" for volts, hertz in found.tuning(module, settings.sweep))
    print(f"\nIn the rig file, for {module.name}:\n  tuning: [{rows}]")
    print(f"and for the sweep:\n  range_offset: {found.range_offset * 1000:z.1f} mm")


@app.command()
def park(rig_name: RigOption = DEFAULT_RIG) -> None:
    """Switch the transmitter off and release the motor. Every other command ends by doing so."""
    with Rig(load_rig(rig_name)):
        print("The rig is parked.")


@contextlib.contextmanager
def _owning(rig_name: str, settings: RigFile) -> Iterator[Rig]:
    rig = Rig(settings)
    rig.ask = lambda request: _ask(rig, request)
    with contextlib.ExitStack() as held:
        held.enter_context(on_stop_signals(rig.stop.set))
        if settings.emulator is None:
            held.enter_context(parked_if_killed(Path(rig_name)))
        elif rig_name != EMULATED:  # it has no pins for the kernel to guard
            held.enter_context(sole_use(Path(rig_name), "the rig"))
        yield held.enter_context(rig)


def _ask(rig: Rig, request: str) -> None:
    if rig.settings.emulator is not None:
        print(f"{request} (The emulator has done so.)", file=sys.stderr)
        return
    print(f"{request} Then press Enter.", file=sys.stderr, flush=True)
    if sys.stdin.isatty():
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # a key pressed earlier is no answer
    typed = b""
    while typed != b"\n":
        rig.checkpoint()
        if select.select([sys.stdin], [], [], 0.1)[0] and not (typed := os.read(sys.stdin.fileno(), 1)):
            raise Cancelled("nobody answered: standard input is closed")


def _recogniser(settings: RigFile, full: Path | None, coarse: Path | None, sure_at: float | None) -> Recogniser | None:
    if (coarse and not full) or (sure_at is not None and not coarse):
        raise InputError("--coarse-model needs --model, and --sure-at needs both")
    if full is None:
        return None
    recogniser = Recogniser(OnnxModel(full), OnnxModel(coarse, sure_at) if coarse else None)
    for model in recogniser.models:
        model.check_rig(settings)
    return recogniser


def _new_name(campaign: Campaign, scene: str | None, again: bool, background: bool) -> ScanName:
    if scene is None and background:
        scene, again = f"background-{date.today()}", True
    elif scene is None:
        if again:
            raise InputError("--again needs the name of a scene")
        used = {name.scene.casefold() for name in campaign.finished() + campaign.unfinished()}
        scene = next(f"scene-{number}" for number in range(1, len(used) + 2) if f"scene-{number}" not in used)
    return ScanName(scene, max(campaign.takes_of(scene), default=0) + 1 if again else 1)


def _unfinished(campaign: Campaign, scene: str | None) -> ScanName:
    unfinished = campaign.unfinished()
    names = [name for name in unfinished if scene in (None, name.scene, str(name))]
    if len({name.scene for name in names}) != 1:
        raise InputError(f"name the scan to resume. Unfinished: {', '.join(map(str, unfinished)) or 'none'}")
    return names[-1]


def _run(job: Scan, campaign: Campaign) -> Record:
    console, entries = Console(stderr=True), job.journal.entries
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    try:
        with Progress(
            *columns, console=console, auto_refresh=False, transient=True, disable=not console.is_terminal
        ) as bar:
            task = bar.add_task(str(job.name), total=job.plan.positions * len(job.plan.pol), completed=len(entries))
            return job.run(lambda: bar.update(task, completed=len(entries), refresh=True))
    except RigError as error:
        if entries and job.name in campaign.unfinished():
            kept = f"{len(entries)} sweeps are kept. To go on: acquisition scan {job.name.scene} --resume"
            raise RigError(f"{error}. {kept}") from None
        raise


def _report(record: Record, job: Scan, campaign: Campaign) -> None:
    print(campaign.scan_path(job.name))
    for number, verdict in enumerate(record.verdicts, 1):
        basis = f"{verdict.confidence:.0%} {verdict.likeliest}, from {verdict.positions} positions"
        print(f"object {number}: {verdict.label} ({basis})")
    for warning in record.warnings:
        print(f"warning: {warning}", file=sys.stderr)


def main() -> None:
    try:
        app(prog_name="acquisition")
    except (InputError, RigError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
