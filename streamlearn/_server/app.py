"""The routes of a service, and of a training run that is monitored."""

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from .._runs.live.service import Service
from .._runs.report.thresholds import CostSetting
from .._text import without_nan
from .guard import Guard, route_of
from .live_report import LiveReport
from .monitor import Monitor
from .posts import Post
from .responses import http_error

REFRESH_SECONDS = 60


def service_app(service: Service, token: str | None, is_local: bool, costs: CostSetting) -> ASGIApp:
    """`token` and `is_local` are as for `Guard`, and `costs` as for the report."""
    monitor, report = Monitor(service.vitals, lambda: service.fault), LiveReport(service, costs)

    def status(_: Request) -> Response:
        return JSONResponse(without_nan(service.status()))

    def page(_: Request) -> Response:
        return HTMLResponse(report.page(), headers={"Refresh": str(REFRESH_SECONDS)})

    posts = {
        "/predict": Post("predict", service, monitor),
        "/learn": Post("learn", service, monitor),
    }
    routes = [Route(path, post, methods=["POST"]) for path, post in posts.items()]
    others = _routed([*routes, Route("/status", status), Route("/", page), *monitor.routes()])

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        """Posts skip the router and its middleware, to save time."""
        post = posts.get(route_of(scope)) if scope.get("method") == "POST" else None
        await (post or others)(scope, receive, send)

    return Guard(app, token, is_local)


def monitor_app(monitor: Monitor, token: str | None, is_local: bool) -> ASGIApp:
    return Guard(_routed(monitor.routes()), token, is_local)


def _routed(routes: list[Route]) -> Starlette:
    return Starlette(routes=routes, exception_handlers={HTTPException: http_error})
