"""`copyhound console`"""

import click


@click.command("console")
@click.option("--host", default="127.0.0.1", show_default=True, envvar="COPYHOUND_CONSOLE_HOST")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8750, show_default=True, envvar="COPYHOUND_CONSOLE_PORT"
)
def command(host: str, port: int) -> None:
    """Serve the reviewers' console and the HTTP API.

    The first start prints an administrator's token, unless COPYHOUND_CONSOLE_ADMIN_TOKEN gives one.
    """
    from copyhound_workers.console.server import serve

    serve(host, port)
