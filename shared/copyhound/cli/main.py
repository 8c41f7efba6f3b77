"""The entry point, which finds each command by its module's name."""

import os
import pkgutil
import signal
import sys
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import click

from copyhound.cli.terminal import say
from copyhound.errors import CopyhoundError
from copyhound.threads import use_one_thread

# These spread one job over the cores with threads. All others use processes of one thread each.
THREADED = ("train", "evaluate", "benchmark")
EXTRAS = {
    **dict.fromkeys(("celery", "fastapi", "minio", "prometheus_client", "pydantic_settings"), "service"),
    **dict.fromkeys(("redis", "structlog", "uvicorn"), "service"),
    **dict.fromkeys(("onnx", "onnxscript", "timm", "torch"), "torch"),
    "pdqhash": "benchmark",
    "skimage": "demo",
}
COULD_NOT_RUN = 2
CLOSED_PIPE = 141


@cache
def _command_modules() -> dict[str, str]:
    packages = [
        "copyhound.cli.commands",
        *(point.value for point in entry_points(group="copyhound.commands")),
    ]
    return {
        module.name.strip("_").replace("_", "-"): f"{package}.{module.name}"
        for package in packages
        for module in pkgutil.iter_modules(import_module(package).__path__)
    }


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_command_modules())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = _command_modules().get(cmd_name)
        return import_module(module).command if module else None

    def invoke(self, ctx: click.Context) -> Any:
        # Click would end these two with status 1, which here means that `--fail-on` found a copy.
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
            return result
        except KeyboardInterrupt:
            ctx.exit(128 + signal.SIGINT)
        except BrokenPipeError:
            # Python flushes once more as it exits, and would complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(CLOSED_PIPE)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="copyhound")
@click.pass_context
def cli(context: click.Context) -> None:
    """Find edited copies of registered pictures."""
    if not str(context.invoked_subcommand).startswith(THREADED):
        use_one_thread()


def _explain(error: Exception) -> str | None:
    """One line for a fault that the user can put right."""
    match error:
        case CopyhoundError():
            return str(error)
        case OSError(filename=filename, strerror=cause) if filename:
            return f"{filename}: {cause}"
        case OSError():
            return str(error)
        case ModuleNotFoundError(name=str(name)) if extra := EXTRAS.get(name.partition(".")[0]):
            return f"this command needs copyhound's `{extra}` extra: pip install '.[{extra}]' in its folder"
    return None


def main() -> None:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # The caller has closed it.
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
    try:
        cli()
    except Exception as error:
        if explanation := _explain(error):
            say(f"copyhound: {explanation}")
        else:
            sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(COULD_NOT_RUN)
