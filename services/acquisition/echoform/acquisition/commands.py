"""What `acquisition scan`, `serve` and `calibrate` do at the terminal."""

import contextlib
import os
import sys
from datetime import date
from pathlib import Path
from typing import Any
from urllib.parse import quote

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from echoform.contracts import InputError
from echoform.contracts.plugins import install_hint
from echoform.contracts.units import METRES_PER, parse_quantity
from echoform.contracts.yaml_file import validated

from .bench import Bench, on_stop_signals
from .calibrate import calibrate as calibrate_rig
from .campaign import Campaign
from .errors import NameTaken, RigError
from .order import BACKGROUND, Order, ScanName, check_scene
from .record import ScanRecord
from .rig_file import leaves_band
from .scanning import Scan
from .service.access import TOKEN_VARIABLE, find_token, token_file


def serve(bench: Bench, folder: Path, host: str, port: int) -> None:
    try:
        from .service.server import Server
        from .service.station import Station
    except ModuleNotFoundError as error:
        raise InputError(f"{error}. {install_hint('serve')}") from None
    token = find_token(create=True)
    with (
        bench.owning() as rig,
        Campaign(folder).writing() as campaign,
        contextlib.closing(Station(rig, campaign, bench.recogniser)) as station,
    ):
        server = Server(station, token, host, port)
        source = TOKEN_VARIABLE if os.environ.get(TOKEN_VARIABLE) else token_file()
        # The token goes to a terminal, but never to a log.
        ending = f"/#{quote(token)}" if sys.stdout.isatty() else f" with the token in {source}"
        print(f"Open {server.url}{ending}", flush=True)
        with on_stop_signals(server.stop):
            if not rig.stop.is_set():
                server.run()


def calibrate(bench: Bench, at: list[str], pol: str | None) -> None:
    sweep, distances = bench.settings.sweep, [parse_quantity(text, METRES_PER) for text in at]
    pol = pol.upper() if pol else bench.settings.polarizations[0]
    with bench.owning() as rig:
        found = calibrate_rig(rig, distances, pol)
    module, offset = bench.settings.module_for(pol), f"{found.range_offset * 1000:z.1f} mm"
    print(f"Bandwidth: {found.bandwidth / 1e6:.1f} MHz, where the rig file says {sweep.bandwidth / 1e6:g} MHz.")
    print(f"Range offset: {offset}. Every distance fits within {found.residual * 1000:.1f} mm.")
    if not sweep.allow_out_of_band and leaves_band(sweep.center, found.bandwidth):
        print("warning: this sweep leaves the ISM band. Correct the table before you transmit again", file=sys.stderr)
    rows = ", ".join(f"[{volts:g} V, {hertz / 1e9:.5f} GHz]" for volts, hertz in found.tuning(module, sweep))
    print(f"\nIn the rig file, for {module.name}:\n  tuning: [{rows}]\nand for the sweep:\n  range_offset: {offset}")


def typed_order(labels: list[str], background: bool, options: dict[str, Any]) -> Order:
    if background and labels:
        raise InputError("a background scan has no objects to label")
    return validated(Order, {"labels": BACKGROUND if background else labels, **options})


def scan(bench: Bench, folder: Path, scene: str | None, order: Order, again: bool, resume: bool) -> None:
    campaign = Campaign(folder)
    if resume and again:
        raise InputError("give --resume or --again, not both")
    if not resume:
        if not campaign.in_use().plan:  # a bad order must not create a campaign
            order.filled_in(bench.settings).checked(bench.settings)
        if scene is not None:
            check_scene(scene)
    with bench.owning() as rig, campaign.writing():
        if resume:
            job = Scan.resume(rig, campaign, _unfinished(campaign, scene), bench.recogniser)
            asked = order.model_copy(update={"feedback": order.feedback or job.plan.feedback})
            if difference := asked.difference_from(job.plan, job.plan.labels):
                raise InputError(f"'{job.name}' must be resumed with its first settings: {difference}")
        else:
            name = _new_name(campaign, scene, again, order.labels == BACKGROUND)
            try:
                job = Scan.begin(rig, campaign, name, order, bench.recogniser)
            except NameTaken as error:
                raise NameTaken(f"{error} (see --again and --resume)") from None
        _report(_run(job, campaign), job, campaign)


def _new_name(campaign: Campaign, scene: str | None, again: bool, background: bool) -> ScanName:
    if scene is None and background:
        scene, again = f"background-{date.today()}", True
    elif scene is None:
        if again:
            raise InputError("--again needs the name of a scene")
        used = {name.scene.casefold() for name in campaign.taken()}
        scene = next(f"scene-{number}" for number in range(1, len(used) + 2) if f"scene-{number}" not in used)
    kept = [name for name in campaign.measured() if name.scene == scene]
    return max(kept) if kept and not again else campaign.next_take(scene)


def _unfinished(campaign: Campaign, scene: str | None) -> ScanName:
    unfinished = campaign.unfinished()
    names = [name for name in unfinished if scene in (None, name.scene, str(name))]
    if len({name.scene for name in names}) != 1:
        raise InputError(f"name the scan to resume. Unfinished: {', '.join(map(str, unfinished)) or 'none'}")
    return names[-1]


def _run(job: Scan, campaign: Campaign) -> ScanRecord:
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
            kept = f"{len(entries)} sweeps are kept. To go on, use `scan {job.name.scene} --resume` on this rig"
            raise RigError(f"{error}. {kept}") from None
        raise


def _report(record: ScanRecord, job: Scan, campaign: Campaign) -> None:
    print(campaign.scan_path(job.name))
    for number, verdict in enumerate(record.verdicts, 1):
        basis = f"{verdict.confidence:.0%} {verdict.likeliest}, from {verdict.positions} positions"
        print(f"object {number}: {verdict.label} ({basis})")
    for warning in record.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    if not (row := campaign.sheet().rows[job.name]).use and (record.held or record.is_whole):
        why = "" if record.held else f" ({row.cells['note']})"
        advice = f"Take it again with --again or, to use it all the same, set its 'use' to yes in {campaign.sheet_path}"
        raise RigError(f"'{job.name}' is stored, but not in use{why}. {advice}")
