"""Runs the console as a process."""

import os
import socket

import click
import uvicorn

from copyhound.errors import CopyhoundError
from copyhound_workers import logs
from copyhound_workers.connecting import connected
from copyhound_workers.console.app import create_app
from copyhound_workers.console.tokens import Tokens


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise CopyhoundError(f"cannot listen on {host} port {port}: {error.strerror}") from None
    # Connections inherit this. Without it, each reply would wait 40 ms between its head and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(host: str, port: int) -> None:
    # The port is taken first, so that a start that fails does not use up the one showing of the token.
    with _listen(host, port) as listener, connected() as service:
        logs.configure(service.settings, process="console")
        tokens = Tokens(service.store, os.environ.get("COPYHOUND_CONSOLE_ADMIN_TOKEN", "").strip() or None)
        app = create_app(service, tokens)
        shown = f"[{host}]" if ":" in host else host
        click.echo(f"The console is at http://{shown}:{listener.getsockname()[1]}", err=True)
        if first := tokens.create_first():
            click.echo(f"Sign in with this token, which is shown only once: {first}", err=True)
        else:
            click.echo("For a new token, run: copyhound tokens create NAME --role administrator", err=True)
        config = uvicorn.Config(app, log_config=None, server_header=False, timeout_graceful_shutdown=5)
        uvicorn.Server(config).run([listener])
