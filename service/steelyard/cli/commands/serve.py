from pathlib import Path

import click

from steelyard.cli.options import data_option


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65_535), default=8000, show_default=True)
@data_option
@click.option("--workers", type=click.IntRange(1, 256), help="HTTP workers.  [default: one a core]")
@click.option("--demo", is_flag=True, help="Add a bank and a test, both named demo.")
@click.option("--api-only", is_flag=True, help="Leave background work to `steelyard worker`.")
def command(
    host: str, port: int, data: Path, workers: int | None, demo: bool, api_only: bool
) -> None:
    """Run the service: HTTP, background work and Redis.

    With STEELYARD_REDIS_URL set, that Redis is used and none is started. SIGHUP reloads the HTTP
    workers; SIGTERM or Ctrl-C stops everything.
    """
    from steelyard.server import launch

    workers = workers or launch.default_workers()
    launch.serve(host, port, data, workers, demo=demo, background=not api_only, say=click.echo)
