"""The `steelyard` command. Each module of `commands` adds the one that it calls `command`."""

import pkgutil
from importlib import import_module
from typing import Any

import click

from steelyard.cli import commands
from steelyard.errors import InvalidInput, SteelyardError

SHOWN_ERRORS = 50


class Commands(click.Group):
    """Imports a command only when it is asked for, and reports faults without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = import_module(f"{commands.__name__}.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (SteelyardError, OSError) as error:
            raise click.ClickException(_describe(error)) from error


def _describe(error: Exception) -> str:
    fields = error.errors if isinstance(error, InvalidInput) else []
    lines = [f"{field.pointer}: {field.detail}" for field in fields[:SHOWN_ERRORS]]
    if len(fields) > SHOWN_ERRORS:
        lines.append(f"and {len(fields) - SHOWN_ERRORS} more")
    # A message that only repeats the first field's is left out.
    if fields and fields[0].detail in str(error):
        return "\n  ".join(lines if len(lines) == 1 else ["The input has faults:", *lines])
    return "\n  ".join([str(error), *lines])


@click.group("steelyard", cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="steelyard")
def main() -> None:
    """Computerized adaptive testing: serve, simulate, calibrate and predict."""
