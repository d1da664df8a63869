"""Turns away the requests of strangers, and of pages in the user's browser."""

import base64
import functools
import hmac
import ipaddress
import re

from starlette.types import ASGIApp, Receive, Scope, Send

from .responses import error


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
        headers, is_reading = dict(scope["headers"]), scope["method"] in ("GET", "HEAD")
        if not is_reading and b"origin" in headers:
            return error(403, "a web page may not post here, and this request has an Origin")
        if self._is_local and not _names_loopback(headers.get(b"host", b"localhost")):
            return error(403, "without a token, Host must be localhost or a loopback address")
        if not self._token or route_of(scope) == "/health":
            return None
        given = _token_in(headers.get(b"authorization", b""), is_reading)
        if hmac.compare_digest(given, self._token):
            return None
        challenge = 'Basic realm="streamlearn"' if is_reading else "Bearer"
        message = "the header Authorization must be Bearer, and then the server's token"
        return error(401, message, headers={"WWW-Authenticate": challenge})


def route_of(scope: Scope) -> str:
    """The path within the app, wherever that is mounted."""
    return scope["path"].removeprefix(scope.get("root_path", ""))


def is_loopback(host: str) -> bool:
    if host.lower() == "localhost":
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


@functools.lru_cache(maxsize=16)
def _names_loopback(header: bytes) -> bool:
    name, colon, port = header.rpartition(b":")
    return is_loopback(
        (name if colon and port.isdigit() else header).strip(b"[]").decode("latin-1")
    )


def _token_in(header: bytes, is_reading: bool) -> bytes:
    """A browser cannot send a bearer token, so one that only reads may give it as a password."""
    scheme, _, credentials = header.partition(b" ")
    if scheme.lower() == b"bearer":
        return credentials.strip()
    if scheme.lower() == b"basic" and is_reading:
        try:
            return base64.b64decode(credentials).partition(b":")[2]
        except ValueError:
            pass
    return b""
