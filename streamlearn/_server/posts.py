"""/predict and /learn, as bare ASGI: Starlette's requests and responses cost as much as a row."""

import time
from typing import Any

import msgspec
from starlette.types import Receive, Scope, Send

from .._runs.live.requests import Action, Refusal
from .._runs.live.service import Service
from .monitor import Monitor

LARGEST_BODY = 2**20

_OUTCOMES = {2: "ok", 4: "refused", 5: "failed"}  # by the first digit of the status

# For one label that was not taken. In a list, each item has only its status.
_NOT_TAKEN = {
    "unmatched": (404, {"field": "id", "error": "no row with this id waits, or its wait is over"}),
    "conflict": (409, {"field": "id", "error": "this id has had another label"}),
    "over_limit": (422, {"error": "the model is at a limit; see skipped_rows in /status"}),
    "no_room": (503, {"error": "as many rows are waiting as are allowed"}),
}
_TOO_LARGE = 413, {"error": f"a body may have {LARGEST_BODY:,} bytes"}


class Post:
    """It works in the event loop, since handing a row to a thread takes longer than learning it."""

    def __init__(self, action: Action, service: Service, monitor: Monitor) -> None:
        self._action, self._service, self._monitor = action, service, monitor
        self._is_refused = action == "learn" and service.settings.read_only

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body, response = b"", self._refusal(dict(scope["headers"]))
        start = time.perf_counter()
        while response is None:
            message = await receive()
            if message["type"] == "http.disconnect":
                return
            body, start = body + message.get("body", b""), time.perf_counter()
            if len(body) > LARGEST_BODY:
                response = _TOO_LARGE
            elif not message.get("more_body"):
                response = self._response(body)
        status, reply = response
        content, seconds = msgspec.json.encode(reply), time.perf_counter() - start
        headers = [
            (b"content-length", b"%d" % len(content)),
            (b"content-type", b"application/json"),
        ]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": content})
        self._monitor.observe(self._action, _OUTCOMES[status // 100], seconds)

    def _refusal(self, headers: dict[bytes, bytes]) -> tuple[int, Any] | None:
        """No form can send JSON's content type, nor can a page elsewhere without asking first."""
        if self._is_refused:
            return 403, {"error": "this server is read-only"}
        media_type = headers.get(b"content-type", b"").partition(b";")[0]
        if media_type.strip().lower() != b"application/json":
            return 415, {"error": "the header Content-Type must be application/json"}
        return _TOO_LARGE if int(headers.get(b"content-length", 0)) > LARGEST_BODY else None

    def _response(self, body: bytes) -> tuple[int, Any]:
        try:
            reply = self._service.take(self._action, body)
        except Refusal as refusal:
            place = {} if refusal.index is None else {"index": refusal.index}
            return 400, {"error": str(refusal), "field": refusal.field, **place}
        except OSError as fault:
            return 503, {"error": f"nothing was done: {fault.strerror or fault}"}
        if isinstance(reply, dict) and reply.get("status") in _NOT_TAKEN:
            status, cause = _NOT_TAKEN[reply["status"]]
            return status, reply | cause
        return 200, reply
