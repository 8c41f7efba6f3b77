"""Signing in and out."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from copyhound_workers.console.backend import TheBackend
from copyhound_workers.console.gate import COOKIE
from copyhound_workers.console.rendering import render
from copyhound_workers.console.tokens import SESSION_LIFE

router = APIRouter()
_OWN_PAGE = re.compile(r"/[a-z][!-~]*")


@router.get("/login")
def ask_for_token(request: Request, then: str = "") -> Response:
    return render(request, "login.html", then=then, refusal=None)


@router.post("/login")
def sign_in(
    request: Request,
    backend: TheBackend,
    token: Annotated[str, Form()] = "",
    then: Annotated[str, Form()] = "",
) -> Response:
    caller = backend.tokens.by_token(token.strip())
    if caller is None or caller.role == "platform":
        refusal = "A platform's token cannot open the console." if caller else "That token is not valid."
        return render(request, "login.html", 403, then=then, refusal=refusal)
    response = RedirectResponse(then if _OWN_PAGE.fullmatch(then) else "/cases", 303)
    response.set_cookie(
        COOKIE,
        backend.tokens.open_session(token.strip()),
        max_age=int(SESSION_LIFE.total_seconds()),
        httponly=True,
        samesite="lax",
        # Behind a proxy that ends TLS, only the browser knows the scheme.
        secure=request.headers.get("origin", "").startswith("https:"),
    )
    return response


@router.post("/logout", status_code=204)
def sign_out(request: Request, response: Response, backend: TheBackend) -> None:
    backend.tokens.close_session(request.cookies.get(COOKIE, ""))
    response.delete_cookie(COOKIE)
