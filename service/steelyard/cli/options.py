"""Options that several commands share."""

from pathlib import Path

import click

data_option = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    default=".steelyard",
    envvar="STEELYARD_DATA",
    show_default=True,
    help="The folder of the private Redis and the admin key.",
)
