"""Listening for clients."""

import socket

import uvicorn
from fastapi import FastAPI

from ..errors import RigError


class Server:
    """Binds at once, so that its address is known, and a taken port is reported, before anything runs."""

    def __init__(self, app: FastAPI, host: str, port: int) -> None:
        is_v6 = ":" in host
        try:
            self._socket = socket.create_server((host, port), family=socket.AF_INET6 if is_v6 else socket.AF_INET)
        except OSError as error:
            raise RigError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://{f'[{host}]' if is_v6 else host}:{self._socket.getsockname()[1]}"
        self._server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2, ws="none"))

    def run(self) -> None:
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True
