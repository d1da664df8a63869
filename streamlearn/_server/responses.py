"""Errors, as JSON."""

from collections.abc import Mapping

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse


def error(status: int, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": message}, status, headers)


async def http_error(_: Request, exception: Exception) -> JSONResponse:
    """A handler for Starlette's own errors, such as a route that does not exist."""
    assert isinstance(exception, HTTPException)
    return error(exception.status_code, exception.detail, exception.headers)
