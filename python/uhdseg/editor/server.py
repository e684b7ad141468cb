"""Serves the page and its API to this computer's own browser, and to nobody else."""

from __future__ import annotations

import mimetypes
import secrets
import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from uhdseg.editor.jobs import explain
from uhdseg.editor.routes import changing, reading
from uhdseg.editor.session import Session
from uhdseg.errors import InputError, UhdsegError

_LOOPBACK = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def serve(session: Session, port: int, on_ready: Callable[[str], None]) -> None:
    """Serve until interrupted. Port 0 is any free one. `on_ready` gets the page's address, with this run's token."""
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another --port.") from None
    with listener:
        # Otherwise the body of each answer waits for the acknowledgement of its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        token = secrets.token_urlsafe(24)
        config = uvicorn.Config(
            make_app(session, token), log_level="warning", ws="none", lifespan="off", timeout_graceful_shutdown=3
        )
        on_ready(f"http://{_LOOPBACK}:{listener.getsockname()[1]}/#{token}")
        uvicorn.Server(config).run([listener])


def make_app(session: Session, token: str) -> ASGIApp:
    # The Windows registry often calls scripts plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    api = FastAPI(openapi_url=None)
    api.include_router(reading(session))
    api.include_router(changing(session))
    for kind in (UhdsegError, RequestValidationError, Exception):
        api.add_exception_handler(kind, _report)
    app = FastAPI(openapi_url=None)
    app.mount("/api", _guarded(api, lambda headers: _without_token(headers, token)))
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return _guarded(app, _foreign)


async def _report(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        error = InputError(f"The value for {'.'.join(map(str, problem['loc'][1:]))} is wrong. {problem['msg']}.")
    return JSONResponse({"error": explain(error)}, 400 if isinstance(error, UhdsegError) else 500)


def _foreign(headers: Headers) -> str | None:
    """Any port may be named, so that a tunnel can forward the page."""
    host = headers.get("host", "")
    if host.partition(":")[0] in (_LOOPBACK, "localhost") and headers.get("origin") in (None, f"http://{host}"):
        return None
    return "The editor answers only its own page. Open the address that `uhdseg edit` printed."


def _without_token(headers: Headers, token: str) -> str | None:
    if secrets.compare_digest(headers.get("authorization", "").encode(), f"Bearer {token}".encode()):
        return None
    return "This address lacks the key to the running editor. Open the whole address that `uhdseg edit` printed."


def _guarded(app: ASGIApp, objection: Callable[[Headers], str | None]) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        reason = objection(Headers(scope=scope))
        await (JSONResponse({"error": reason}, 403) if reason else app)(scope, receive, send_with_headers)

    return guarded
