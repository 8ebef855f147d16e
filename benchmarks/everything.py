"""Every endpoint and command, at a usual size and at ten times that. Needs Linux.

The exit status is 1 if an endpoint or a command was not timed.
"""

import sys
import tempfile
from itertools import chain
from pathlib import Path

import click
import httpx

from benchmarks.timing import commands, endpoints
from benchmarks.timing.inputs import Inputs
from benchmarks.timing.stopwatch import Stopwatch
from steelyard import cli
from steelyard.api import declared_routes
from steelyard.api.cat import operations
from steelyard.cli.output import note, print_table
from tests.harness import Server
from tests.receivers import Receiver

NAMES = {"bank": "bank", "test": "test", "item": "q0", "examinee": "e0"}
NAMES |= {"predictor": "predictor", "webhook": "hook"}


def every_route():
    yield from (f"{route.method} {route.path}" for route in declared_routes())
    for path, resource in operations.RESOURCES.items():
        template = operations.BASE + path.replace("<", "{").replace(">", "}")
        yield from (f"{method} {template}" for method in resource.handlers)
    yield from ("POST /oauth/token", "GET /metrics")


def every_command(command=cli.main, name="steelyard"):
    if not isinstance(command, click.Group):
        yield name
        return
    context = click.Context(command)
    for child in command.list_commands(context):
        yield from every_command(command.get_command(context, child), f"{name} {child}")


def measure(scale):
    with (
        tempfile.TemporaryDirectory() as folder,
        Receiver() as receiver,
        Server(allow_private_destinations=True) as server,
    ):
        server.client.timeout = httpx.Timeout(600)
        watch, inputs = Stopwatch(server, Path(folder)), Inputs(scale, server, receiver)
        watch.names = NAMES | {"session": inputs.fill_bank()}
        inputs.fill_lists()
        for stage in (*endpoints.STAGES, *commands.STAGES, endpoints.deleting):
            note(f"Size x{scale}: {stage.__name__}")
            stage(watch, inputs)
    return watch.costs


def milliseconds(seconds):
    return round(1000 * seconds)


def main():
    usual, tenfold = measure(1), measure(10)
    rows = []
    for key, cost in usual.items():
        figures = chain.from_iterable(zip(cost, tenfold[key], strict=True))
        rows.append([", ".join(filter(None, key)), *map(milliseconds, figures)])
    print_table(["In ms", "CPU", "x10", "Wall", "x10"], rows)
    if missing := {*every_route(), *every_command()} - {name for name, _ in usual}:
        sys.exit(f"Not timed: {', '.join(sorted(missing))}")


if __name__ == "__main__":
    main()
