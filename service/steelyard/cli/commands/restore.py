from pathlib import Path

import click

from steelyard.cli import output
from steelyard.cli.options import data_option


@click.command("restore")
@click.argument("file", type=output.input_file)
@data_option
@output.json_option
def command(file: Path, data: Path, as_json: bool) -> None:
    """Load the backup in FILE into an empty store.

    The store is that of STEELYARD_REDIS_URL, or else of --data. If the restore is interrupted, run
    it again.
    """
    from steelyard.server.launch import store_of
    from steelyard.store.backups import backup

    with store_of(data) as database:
        keys = backup.restore_backup(database, file)
    if as_json:
        output.print_json({"keys": keys})
    else:
        click.echo(f"Restored {keys:,} keys from {file}.")
