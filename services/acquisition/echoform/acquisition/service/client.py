"""Ordering a scan from a running service."""

import io
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from typing import Any

import httpx

from echoform.contracts import Data, InputError, load

from ..errors import RigError
from ..order import MAX_VALUES, Order, ScanName
from .access import TOKEN_VARIABLE, find_token
from .messages import Status

_POLL = 0.2  # s
_RECONNECT_FOR = 60.0  # s
_MOST_BYTES = 16 * MAX_VALUES  # twice the largest scan


def acquire(service: str, name: ScanName, order: Order, resume: bool = False, token: str | None = None) -> Data:
    """The scan of this name, with the labels that its campaign gives it now. It is taken only if it does not exist."""
    headers = {"Authorization": f"Bearer {token or find_token()}"}
    # A proxy named in the environment would be shown the token.
    with httpx.Client(base_url=service, headers=headers, timeout=30, trust_env=False) as client:
        path = f"/api/scans/{name.scene}/{name.take}"
        body = order.model_dump(mode="json", include=set(Order.model_fields), exclude_defaults=True)
        status, shown = _status(_request(client, "PUT", path, json=body)), None
        if status.state == "stopped" and resume:
            status = _status(_request(client, "POST", f"{path}/resume"))
        while status.state in ("scanning", "waiting"):
            if status.request and status.request != shown:
                print(f"{name}: {status.request} Then confirm on the page at {service}", file=sys.stderr)
            shown = status.request
            time.sleep(_POLL)
            status = _status(_request(client, "GET", path, patience=_RECONNECT_FOR))
        if status.state == "stopped":
            message = f"'{name}' stopped after {status.sweeps} of {status.total} sweeps: {status.error}."
            if status.sweeps:
                message += " If its objects have not moved, set resume: true; otherwise order a new take"
            raise RigError(message)
        if status.held and not status.use:
            raise RigError(
                f"'{name}' is stored, but not in use. {' '.join(status.warnings)} "
                f"Order a new take, or put this one in use on the page at {service}"
            )
        content = _request(client, "GET", f"{path}/download", patience=_RECONNECT_FOR).content
    for warning in status.warnings:
        print(f"{name}: {warning}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
            raise RigError(f"{service} sent a file that is too large to be a scan")
        archive.extractall(folder)
        return load(Path(folder) / f"{name}.zarr")


def _status(response: httpx.Response) -> Status:
    return Status.model_validate_json(response.content)


def _request(client: httpx.Client, method: str, path: str, patience: float = 0, **options: Any) -> httpx.Response:
    """`patience` is how many seconds to keep trying while the service cannot be reached."""
    deadline = time.monotonic() + patience
    while True:
        try:
            response = client.request(method, path, **options)
            break
        except httpx.TransportError as error:
            if time.monotonic() >= deadline:
                raise RigError(f"cannot reach `acquisition serve` at {client.base_url}: {error}") from None
            time.sleep(1)
    if response.status_code == 401:
        raise InputError(f"the service at {client.base_url} refuses the token. Set {TOKEN_VARIABLE} to the Pi's")
    if not response.is_success:
        is_json = response.headers.get("content-type") == "application/json"
        detail = response.json().get("detail") if is_json else f"status {response.status_code}"
        raise (InputError if response.is_client_error else RigError)(f"{client.base_url}: {detail}")
    return response
