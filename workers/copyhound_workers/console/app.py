"""Puts the gate, the API and the pages together."""

from importlib.metadata import version

from fastapi import FastAPI, HTTPException
from fastapi.staticfiles import StaticFiles

from copyhound_workers.console import api, pages
from copyhound_workers.console.backend import Backend
from copyhound_workers.console.gate import Gate
from copyhound_workers.console.problems import EXPECTED, Problem, answer
from copyhound_workers.console.tokens import Tokens
from copyhound_workers.service import Service


def create_app(service: Service, tokens: Tokens) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from other hosts, so only the document is served.
    app = FastAPI(
        title="copyhound",
        version=version("copyhound"),
        summary="Check pictures, read verdicts, decide cases and manage references.",
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.backend = Backend(service, tokens)
    app.add_middleware(Gate, tokens=tokens)
    for kind in EXPECTED:
        app.add_exception_handler(kind, answer)
    for router in api.ROUTERS:
        app.include_router(
            router, prefix="/v1", responses={"4XX": {"model": Problem}, 503: {"model": Problem}}
        )
    for router in pages.ROUTERS:
        app.include_router(router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[("copyhound_workers.console", "static")]))

    @app.get("/healthz", include_in_schema=False)
    def health() -> str:
        if not service.reachable():
            raise HTTPException(503, "Redis or the object store cannot be reached")
        return "ok"

    return app
