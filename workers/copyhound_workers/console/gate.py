"""What every request passes before any of its body is read: origin, token and size."""

import secrets

from fastapi import HTTPException, Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from copyhound.pictures import MOST_BYTES
from copyhound_workers.console.problems import answer
from copyhound_workers.console.tokens import Caller, Tokens, csrf_token
from copyhound_workers.outages import OUTAGES

COOKIE = "copyhound_session"
MOST_OTHER_BYTES = 1_000_000
MOST_PUBLIC_BYTES = 4_000
_READING = ("GET", "HEAD")
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cache-control": "no-store",
}


def _is_public(path: str) -> bool:
    return path in ("/healthz", "/login") or path.startswith("/static/")


def _takes_picture(request: Request) -> bool:
    path = request.scope["path"]
    if request.method == "PUT":
        return bool(path.startswith("/v1/references/"))
    return request.method == "POST" and path in ("/v1/checks", "/v1/uploads", "/check")


def _is_cross_site(request: Request) -> bool:
    """Another port of this host counts as another site, though browsers send it the same cookies."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")


def _too_large(limit: int) -> HTTPException:
    return HTTPException(413, f"the body may have at most {limit:,} bytes", {"connection": "close"})


class Gate:
    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app = app
        self._tokens = tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, received = Request(scope), 0

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise _too_large(limit)
            return message

        try:
            limit = await self._admit(request)
        except (HTTPException, *OUTAGES) as refusal:
            return await answer(request, refusal)(scope, receive, send_with_headers)
        return await self._app(scope, receive_within_limit, send_with_headers)

    async def _admit(self, request: Request) -> int:
        """Note the caller, and return how large the body may be."""
        if request.method not in _READING and _is_cross_site(request):
            raise HTTPException(403, "requests from other sites are refused")
        if _is_public(request.scope["path"]):
            limit = MOST_PUBLIC_BYTES
        else:
            request.state.caller = await run_in_threadpool(self._identify, request)
            limit = MOST_OTHER_BYTES + (MOST_BYTES if _takes_picture(request) else 0)
        if int(request.headers.get("content-length", 0)) > limit:
            raise _too_large(limit)
        return limit

    def _identify(self, request: Request) -> Caller:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        caller = None
        if scheme.lower() == "bearer":
            caller = self._tokens.by_token(token.strip())
        elif session := request.cookies.get(COOKIE):
            caller = self._tokens.by_session(session)
            request.state.csrf = csrf_token(session)
            given = request.headers.get("x-csrf-token", "").encode()
            forged = not secrets.compare_digest(given, request.state.csrf.encode())
            if caller and forged and request.method not in _READING:
                raise HTTPException(403, "this request did not come from the console's own page")
        if caller is None:
            raise HTTPException(401, "a valid token is needed", {"www-authenticate": "Bearer"})
        return caller
