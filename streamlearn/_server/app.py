"""The routes of a service."""

import time
from collections.abc import Awaitable, Callable

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from .._runs.live.requests import Action, Refusal
from .._runs.live.service import Service
from .._runs.report.thresholds import CostSetting
from .._text import without_nan
from .guard import guarded
from .live_report import LiveReport
from .monitor import Monitor
from .responses import error

LARGEST_BODY = 2**20
REFRESH_SECONDS = 60
_OUTCOMES = {2: "ok", 4: "refused", 5: "failed"}  # by the first digit of the status

# For one label that was not taken. In a list, each item has only its status.
_NOT_TAKEN = {
    "unmatched": (404, {"field": "id", "error": "no row with this id waits, or its wait is over"}),
    "conflict": (409, {"field": "id", "error": "this id has had another label"}),
    "over_limit": (422, {"error": "the model is at a limit; see skipped_rows in /status"}),
    "no_room": (503, {"error": "as many rows are waiting as are allowed"}),
}


def app(service: Service, token: str | None, is_local: bool, costs: CostSetting) -> Starlette:
    """`token` and `is_local` are as for `Guard`, and `costs` as for the report."""
    monitor, report = Monitor(service.vitals, lambda: service.fault), LiveReport(service, costs)

    def status(_: Request) -> Response:
        return JSONResponse(without_nan(service.status()))

    def page(_: Request) -> Response:
        return HTMLResponse(report.page(), headers={"Refresh": str(REFRESH_SECONDS)})

    routes = [
        Route("/predict", _endpoint(service, "predict", monitor), methods=["POST"]),
        Route("/learn", _endpoint(service, "learn", monitor), methods=["POST"]),
        Route("/status", status),
        Route("/", page),
    ]
    return guarded([*routes, *monitor.routes()], token, is_local)


def _endpoint(
    service: Service, action: Action, monitor: Monitor
) -> Callable[[Request], Awaitable[Response]]:
    """It works in the event loop, since handing a row to a thread takes longer than learning it."""

    async def respond(request: Request) -> Response:
        if action == "learn" and service.settings.read_only:
            return error(403, "this server is read-only")
        body = await _json_body(request)
        start = time.perf_counter()
        response = _response(service, action, body)
        monitor.observe(action, _OUTCOMES[response.status_code // 100], time.perf_counter() - start)
        return response

    return respond


def _response(service: Service, action: Action, body: bytes) -> Response:
    try:
        reply = service.take(action, body)
    except Refusal as refusal:
        facts = {"error": str(refusal), "field": refusal.field}
        place = {} if refusal.index is None else {"index": refusal.index}
        return JSONResponse(facts | place, 400)
    except OSError as fault:
        return error(503, f"nothing was done: {fault.strerror or fault}")
    if isinstance(reply, dict) and reply.get("status") in _NOT_TAKEN:
        code, cause = _NOT_TAKEN[reply["status"]]
        return JSONResponse(reply | cause, code)
    return JSONResponse(reply)


async def _json_body(request: Request) -> bytes:
    """No form can send JSON's content type, and no script on another site without asking first."""
    headers, body = request.headers, b""
    if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise HTTPException(415, "the header Content-Type must be application/json")
    _check_size(int(headers.get("content-length", 0)))
    try:
        async for chunk in request.stream():
            _check_size(len(body := body + chunk))
    except ClientDisconnect:
        raise HTTPException(400, "the body was cut short") from None
    return body


def _check_size(n_bytes: int) -> None:
    if n_bytes > LARGEST_BODY:
        raise HTTPException(413, f"a body may have {LARGEST_BODY:,} bytes")
