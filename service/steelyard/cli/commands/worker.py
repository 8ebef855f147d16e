from pathlib import Path

import click

from steelyard.cli.options import data_option


@click.command("worker")
@data_option
def command(data: Path) -> None:
    """Run background work alone: jobs, ratings, webhooks and overdue sessions.

    It uses STEELYARD_REDIS_URL, or else the Redis of the service running on --data.
    """
    from steelyard.server import launch

    launch.work(data, click.echo)
