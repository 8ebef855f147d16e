from datetime import UTC, datetime
from pathlib import Path

import click

from steelyard.cli import output
from steelyard.cli.options import data_option
from steelyard.errors import InvalidInput
from steelyard.settings import Settings


@click.command("backup")
@click.argument("file", type=output.output_file)
@data_option
@output.json_option
def command(file: Path, data: Path, as_json: bool) -> None:
    """Save everything in the store to FILE, as it stands at one instant.

    The store is that of STEELYARD_REDIS_URL, or else of --data. The service may be running.
    """
    from steelyard.server.launch import store_of
    from steelyard.store.backups import backup

    if not Settings.from_environment().redis_url and not (data / "appendonlydir").is_dir():
        raise InvalidInput(f"{data} holds no store. Give --data, or set STEELYARD_REDIS_URL.")
    if not file.parent.is_dir():
        raise InvalidInput(f"There is no folder {file.parent}.")
    with store_of(data) as database:
        keys = backup.save_backup(database, file, datetime.now(UTC))
    if as_json:
        output.print_json({"keys": keys, "bytes": file.stat().st_size})
    else:
        click.echo(f"Saved {keys:,} keys to {file}.")
