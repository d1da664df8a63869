"""Turns away the requests of strangers, and of pages in the user's browser."""

import base64
import hmac
import ipaddress
import re

from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from .responses import error, http_error


class Guard:
    """Middleware.

    Args:
        token: which every request but one for /health must then bear.
        is_local: whether requests must be addressed to this machine. A page can reach it under a
            name of the page's own site, once that resolves to loopback, and could read the replies.
    """

    def __init__(self, app: ASGIApp, token: str | None, is_local: bool) -> None:
        self._app, self._token, self._is_local = app, token and token.encode(), is_local

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> ASGIApp | None:
        headers, is_reading = Headers(scope=scope), scope["method"] in ("GET", "HEAD")
        if not is_reading and "origin" in headers:
            return error(403, "a web page may not post here, and this request has an Origin")
        if self._is_local and not is_loopback(_host_name(headers.get("host", "localhost"))):
            return error(403, "without a token, Host must be localhost or a loopback address")
        if not self._token or scope["path"].removeprefix(scope.get("root_path", "")) == "/health":
            return None
        if hmac.compare_digest(
            _token_in(headers.get("authorization", ""), is_reading), self._token
        ):
            return None
        challenge = 'Basic realm="streamlearn"' if is_reading else "Bearer"
        message = "the header Authorization must be Bearer, and then the server's token"
        return error(401, message, headers={"WWW-Authenticate": challenge})


def guarded(routes: list[Route], token: str | None, is_local: bool) -> Starlette:
    """An app with these routes, behind a `Guard`."""
    middleware = [Middleware(Guard, token, is_local)]
    return Starlette(
        routes=routes, middleware=middleware, exception_handlers={HTTPException: http_error}
    )


def is_loopback(host: str) -> bool:
    if host.lower() in ("127.0.0.1", "localhost"):
        return True
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def checked_token(token: str, where: str) -> str:
    """The error does not show it."""
    if not (isinstance(token, str) and re.fullmatch("[!-~]+", token)):
        raise ValueError(f"{where} must hold one word of printable ASCII characters")
    return token


def _host_name(header: str) -> str:
    name, colon, port = header.rpartition(":")
    return (name if colon and port.isdecimal() else header).strip("[]")


def _token_in(header: str, is_reading: bool) -> bytes:
    """A browser cannot send a bearer token, so one that only reads may give it as a password."""
    scheme, _, credentials = header.partition(" ")
    if scheme.lower() == "bearer":
        return credentials.strip().encode("latin-1")
    if scheme.lower() == "basic" and is_reading:
        try:
            return base64.b64decode(credentials).partition(b":")[2]
        except ValueError:
            pass
    return b""
