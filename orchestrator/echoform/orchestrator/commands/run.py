"""`run`: a pipeline's progress, summary and exit code."""

import contextlib
import json
import os
import signal
import sys
from collections.abc import Iterator
from typing import Any

import typer
from rich.console import Console

from echoform.contracts import InputError

from .. import summary
from ..run import RunResult, run_pipeline
from . import BAD_INPUT, FAILED


def run_and_print(source: Any, *, dry_run: bool = False, as_json: bool = False, **options: Any) -> RunResult:
    """`run_pipeline`, which returns only if every variant was made. SIGTERM stops it as Ctrl-C does."""
    on_terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with _output_to_stderr():
            result = run_pipeline(source, dry_run=dry_run, **options)
    except KeyboardInterrupt:
        print(f"Stopped. {summary.RESUME}", file=sys.stderr)
        raise typer.Exit(FAILED) from None
    finally:
        signal.signal(signal.SIGTERM, on_terminate)
    if as_json:
        print(json.dumps(summary.as_json(result)))
    else:
        summary.print_summary(result, Console())
    places = [] if dry_run else [f"Outputs: {result.store}/latest", *(f"Report: {page}" for page in result.reports)]
    if result.outdated:
        stale = ", ".join(result.outdated)
        places[0] = (
            f"The store is read-only, so latest/ shows another run for {stale}. --json lists this run's outputs."
        )
    for place in places:
        print(place, file=sys.stderr if as_json else sys.stdout)
    if result.failures:
        summary.print_failures(result, Console(stderr=True))
        raise typer.Exit(BAD_INPUT if all(failure.bad_input for *_, failure in result.failures) else FAILED)
    return result


def run_for_plugin(source: Any, *, quiet: bool = False, **options: Any) -> dict[str, Any]:
    result = run_pipeline(source, console=Console(quiet=True), **options) if quiet else run_and_print(source, **options)
    for *_, failure in result.failures:
        raise (InputError if failure.bad_input else OSError)(failure.message)
    return summary.as_json(result) | {"reports": result.reports}


@contextlib.contextmanager
def _output_to_stderr() -> Iterator[None]:
    """Whatever plugins, their libraries and workers print must stay out of the result."""
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)
