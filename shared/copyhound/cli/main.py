"""The entry point, which finds each command by its module's name."""

import pkgutil
import sys
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points

import click

from copyhound.errors import CopyhoundError


@cache
def _command_modules() -> dict[str, str]:
    packages = [
        "copyhound.cli.commands",
        *(point.value for point in entry_points(group="copyhound.commands")),
    ]
    return {
        module.name.replace("_", "-"): f"{package}.{module.name}"
        for package in packages
        for module in pkgutil.iter_modules(import_module(package).__path__)
    }


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_command_modules())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = _command_modules().get(cmd_name)
        return import_module(module).command if module else None


@click.group(cls=_Commands)
@click.version_option(package_name="copyhound")
def cli() -> None:
    """Find edited copies of registered pictures."""


def main() -> None:
    try:
        cli()
    except CopyhoundError as error:
        click.echo(f"copyhound: {error}", err=True)
        sys.exit(2)
