"""A worker's HTTP port: /metrics, /livez and /readyz."""

import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from copyhound.errors import CopyhoundError
from copyhound_workers.metrics import ServiceCollector
from copyhound_workers.service import Service


def serve(
    host: str, port: int, service: Service, stage: str, live: Callable[[], bool], loaded: Callable[[], bool]
) -> None:
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    registry.register(ServiceCollector(service, stage, loaded))

    def answer(path: str) -> tuple[int, bytes]:
        if path == "/metrics":
            return 200, generate_latest(registry)
        if path == "/livez":
            return (200, b"live\n") if live() else (503, b"stuck\n")
        if path == "/readyz":
            if not service.reachable():
                return 503, b"Redis or the object store does not answer\n"
            return (200, b"ready\n") if loaded() else (503, b"loading\n")
        return 404, b"try /metrics, /livez or /readyz\n"

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            status, body = answer(self.path.partition("?")[0])
            self.send_response(status)
            self.send_header("Content-Type", CONTENT_TYPE_LATEST)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            """Probes would drown the log."""

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise CopyhoundError(f"cannot listen on {host}:{port}: {error.strerror}") from None
    threading.Thread(target=server.serve_forever, daemon=True).start()
