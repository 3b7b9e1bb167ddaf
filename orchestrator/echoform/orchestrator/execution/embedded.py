"""A private Ray instance that listens on loopback only and contacts nothing.

It lives in a child process, this module run as a program. So it starts while the run goes on checking and planning,
and it ends with everything under it when its standard input closes, even if the run was killed.
"""

import contextlib
import functools
import importlib
import logging
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # under `uv run`, Ray would upload the working directory
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # it prints a stack dump on SIGTERM, which here is an ordinary stop
    "RAY_COLOR_PREFIX": "0",
    "RAY_DEDUP_LOGS": "0",
}
_LEAN = {
    "RAY_enable_worker_prestart": "0",  # such workers lack the tasks' environment, and would never be used
    "RAY_prestart_worker_first_driver": "0",
    "RAY_task_events_report_interval_ms": "0",  # only the dashboard reads them
    "RAY_worker_niceness": "0",  # Ray would let every other program go first
}
_LONGEST_FOLDER = 34  # Ray's sockets lie below it, and a socket's path is limited
_OBJECT_STORE_BYTES = 256 * 2**20  # datasets pass through the store, and only tasks through Ray


@functools.cache
def loopback_environment() -> dict[str, str]:
    """Must be in force before Ray is imported. Ray reads its token once in a process."""
    token = secrets.token_hex(32)
    return QUIET | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token}


@contextlib.contextmanager
def embedded_ray(cpus: int, gpus: int, memory: int) -> Iterator[Callable[[], str]]:
    """Starts the instance, and yields a function that waits for its address."""
    short = len(tempfile.gettempdir()) + len("/ray-12345678/r") <= _LONGEST_FOLDER
    with tempfile.TemporaryDirectory(
        prefix="ray-", dir=None if short else "/tmp", ignore_cleanup_errors=True
    ) as folder:
        # Opted out or not, Ray asks cloud metadata addresses where it runs, unless its home holds this file.
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        variables = {**os.environ, **loopback_environment(), **_LEAN}
        variables |= {"HOME": folder, "PYTHONPATH": os.pathsep.join(sys.path)}
        log = Path(folder, "start.log")
        with log.open("wb") as errors:
            host = subprocess.Popen(
                [sys.executable, "-P", __file__, folder, str(cpus), str(gpus), str(memory)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=variables,
                text=True,
                process_group=0,  # Ctrl-C is for the run, which then ends this in good order
            )

        def wait_for_address() -> str:
            for line in host.stdout or ():
                if line.startswith("address "):
                    return line.split()[1]
            raise OSError(f"Ray did not start; --address none runs without it.\n{log.read_text()[-2000:]}".strip())

        try:
            yield wait_for_address
        finally:
            host.communicate()


def _host(folder: str, cpus: int, gpus: int, memory: int) -> None:
    import ray

    watcher = threading.Thread(target=_end_with_input, args=(folder,))
    watcher.start()
    try:
        context: Any = ray.init(
            address="local",
            include_dashboard=False,
            num_cpus=cpus,
            num_gpus=gpus,
            object_store_memory=_OBJECT_STORE_BYTES,
            _memory=memory,
            log_to_driver=False,
            logging_level=logging.ERROR,
            _temp_dir=f"{folder}/r",  # Ray opens its folder to all users; the one around it stays ours alone
        )
        print("address", context["gcs_address"], flush=True)
    except Exception:
        logging.exception("Ray failed")
        _end()
    watcher.join()


def _end_with_input(folder: str) -> None:
    sys.stdin.read()
    _end(folder)


def _end(folder: str | None = None) -> None:
    psutil = importlib.import_module("psutil")  # Ray brings it along
    # Stopped first, so that none can start another, or react to the death of the rest.
    stopped: set[Any] = set()
    while running := set(psutil.Process().children(recursive=True)) - stopped:
        for process in running:
            with contextlib.suppress(psutil.Error):
                process.suspend()
        stopped |= running
    if folder:
        shutil.rmtree(folder, ignore_errors=True)
    for process in stopped:
        with contextlib.suppress(psutil.Error):
            process.kill()
    os._exit(0)


if __name__ == "__main__":
    _host(sys.argv[1], *map(int, sys.argv[2:]))
