"""Turns each kind of failure into a status and one line: as JSON for the API, as a page for people."""

from urllib.parse import urlencode

import structlog
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from copyhound.errors import CopyhoundError
from copyhound.moderation import OutdatedError, UnknownError
from copyhound.text import for_terminal
from copyhound_workers.console.rendering import render
from copyhound_workers.outages import OUTAGES, describe

EXPECTED = (HTTPException, RequestValidationError, CopyhoundError, *OUTAGES)
_log = structlog.get_logger()


class Problem(BaseModel):
    detail: str


def _as_http(error: Exception) -> HTTPException:
    match error:
        case HTTPException():
            return error
        case RequestValidationError():
            first = error.errors()[0]
            field = ".".join(map(str, first["loc"][1:] or first["loc"]))
            return HTTPException(422, f"{field}: {first['msg'].removeprefix('Value error, ')}")
        case UnknownError():
            return HTTPException(404, str(error))
        case OutdatedError():
            return HTTPException(409, str(error))
        case CopyhoundError():
            return HTTPException(422, str(error))
    _log.warning("outage", error=describe(error))
    return HTTPException(503, "Redis or the object store cannot be reached", {"retry-after": "5"})


def answer(request: Request, error: Exception) -> Response:
    problem, path = _as_http(error), request.scope["path"]
    detail = for_terminal(problem.detail)
    if request.method != "GET" or path.startswith(("/v1/", "/openapi.json", "/healthz")):
        return JSONResponse({"detail": detail}, problem.status_code, problem.headers)
    if problem.status_code == 401:
        wanted = f"{path}?{request.scope['query_string'].decode('latin-1')}".rstrip("?")
        return RedirectResponse(f"/login?{urlencode({'then': wanted})}", 303)
    return render(request, "problem.html", problem.status_code, detail=detail)
