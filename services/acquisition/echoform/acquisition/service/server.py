"""A station over HTTP: its addresses, the token, and refusals as status codes."""

import secrets
import socket
from collections.abc import Awaitable, Callable
from importlib import metadata, resources

import uvicorn
from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer

from echoform.contracts import InputError

from ..errors import Busy, NameTaken, NoSuchScan, RigError
from ..order import MAX_LABEL, MAX_LABELS, MAX_NOTE
from ..rig_file import MAX_AVERAGES
from .messages import Problem, Status
from .station import ZIP, Station

MAX_BODY = 64 * 2**10
# The page holds no data, and asks for the token itself.
_PAGE = {
    "/": ("page.html", "text/html"),
    "/page.js": ("page.js", "text/javascript"),
    "/search.js": ("search.js", "text/javascript"),
    "/plots.js": ("plots.js", "text/javascript"),
    "/page.css": ("page.css", "text/css"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_STATUS_CODES = {NoSuchScan: 404, NameTaken: 409, Busy: 409, InputError: 422, OSError: 503}
_WOULD_DO = {
    "labels": f"give up to {MAX_LABELS} labels, each of up to {MAX_LABEL} characters",
    "note": f"give a note of up to {MAX_NOTE:,} characters",
    "start": "give a start of 0 or more",
    "step": "give a step of more than 0",
    "positions": "give a whole number of positions, 1 or more",
    "averages": f"give a whole number of averages, from 1 to {MAX_AVERAGES}",
}


class Server:
    """Binds at once, so that its address is known, and a taken port is reported, before anything runs."""

    def __init__(self, station: Station, token: str, host: str, port: int) -> None:
        is_v6 = ":" in host
        try:
            self._socket = socket.create_server((host, port), family=socket.AF_INET6 if is_v6 else socket.AF_INET)
        except OSError as error:
            raise RigError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://{f'[{host}]' if is_v6 else host}:{self._socket.getsockname()[1]}"
        app = create_app(station, token)
        self._server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2, ws="none"))

    def run(self) -> None:
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


def create_app(station: Station, token: str) -> FastAPI:
    # FastAPI's own documentation pages load scripts from a CDN.
    app = FastAPI(title="Echoform acquisition", version=metadata.version("echoform"), docs_url=None, redoc_url=None)
    app.include_router(_routes(station))
    for path, (file, media_type) in _PAGE.items():
        app.add_route(path, _serving((resources.files(__package__) / file).read_bytes(), media_type))

    @app.middleware("http")
    async def admit(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
        """Before routing, so that no route can be left open and no stranger's body is read."""
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        known = scheme.lower() == "bearer" and secrets.compare_digest(offered.encode(), token.encode())
        if not known and request.scope["path"] not in _PAGE:
            response = _problem(401, "a valid token is needed, as 'Authorization: Bearer TOKEN'")
            response.headers["WWW-Authenticate"] = "Bearer"
        elif "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > MAX_BODY:
            response = _problem(413, f"a request must state its length, of {MAX_BODY:,} bytes at most")
        else:
            response = await call_next(request)
        response.headers.update(_HEADERS)
        return response

    @app.exception_handler(InputError)
    @app.exception_handler(OSError)
    def refuse(_: Request, error: Exception) -> Response:
        return _problem(next(code for kind, code in _STATUS_CODES.items() if isinstance(error, kind)), str(error))

    @app.exception_handler(RequestValidationError)
    def refuse_request(_: Request, error: RequestValidationError) -> Response:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"][1:])) or problem["loc"][0]
        if problem["type"] != "value_error" and (advice := _WOULD_DO.get(place.partition(".")[0])):
            return _problem(422, advice)
        return _problem(422, f"{place}: {problem['msg'].removeprefix('Value error, ')}")

    return app


def _routes(station: Station) -> APIRouter:
    documented = [Depends(HTTPBearer(auto_error=False))]  # for the OpenAPI document; `admit` enforces it
    api = APIRouter(prefix="/api", dependencies=documented, responses={"4XX": {"model": Problem}})
    scan = "/scans/{scene}/{take}"
    api.get("/rig")(station.rig)
    api.get("/scans")(station.scans)
    api.get("/revision")(station.revision)
    api.get("/next")(station.next_take)
    # `:path`, so that a name that is empty or holds a slash is told the naming rule.
    begun = {"model": Status, "description": "The scan has begun."}
    api.put("/scans/{scene:path}/{take}", responses={202: begun})(station.start)
    api.get(scan)(station.watch)
    api.patch(scan)(station.edit)
    api.delete(scan, status_code=204)(station.discard)
    api.get(f"{scan}/image")(station.image)
    api.get(f"{scan}/view")(station.view)
    api.post(f"{scan}/cancel")(station.cancel)
    api.post(f"{scan}/resume")(station.resume)
    api.post(f"{scan}/confirm")(station.confirm)
    api.get(f"{scan}/download", response_class=Response, responses={200: {"content": {ZIP: {}}}})(station.download)
    return api


def _serving(content: bytes, media_type: str) -> Callable[[Request], Response]:
    return lambda _: Response(content, media_type=media_type)


def _problem(code: int, detail: str) -> Response:
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, code)
