"""What commands print: tables for people, one JSON document for scripts, progress aside."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
import orjson

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
input_file = click.Path(exists=True, dir_okay=False, path_type=Path)
output_file = click.Path(dir_okay=False, writable=True, path_type=Path)

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def print_json(document: Any) -> None:
    click.echo(orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY))


@contextmanager
def native_output_dropped() -> Iterator[None]:
    """Keep what compiled libraries print, past `sys.stdout`, out of standard output."""
    import ctypes

    sys.stdout.flush()
    kept = os.dup(1)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 1)
        yield
    finally:
        # C buffers its output to a pipe, and would otherwise write it at exit.
        ctypes.CDLL(None).fflush(None)
        os.dup2(kept, 1)
        os.close(kept)


def printable(value: object) -> str:
    """A value as terminal text, in which users' escape sequences have no effect."""
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.3f}"
    return _CONTROL_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", str(value))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Align columns, numbers to the right. Plain padding keeps 40,000 rows quick."""
    from rich.cells import cell_len

    values = list(rows)
    numeric = [any(isinstance(row[i], int | float) for row in values) for i in range(len(header))]
    cells = [[printable(value).replace("\n", " ") for value in row] for row in [header, *values]]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def line(row: list[str]) -> str:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        padded = zip(row, gaps, numeric, strict=True)
        return "  ".join(gap + cell if right else cell + gap for cell, gap, right in padded)

    click.secho(line(cells[0]).rstrip(), bold=True)
    if values:
        click.echo("\n".join(line(row).rstrip() for row in cells[1:]))


def note(message: str) -> None:
    click.echo(printable(message), err=True)


@contextmanager
def progress(description: str) -> Iterator[Callable[[float], None]]:
    """A bar on standard error. The callback takes the share done, from 0 to 1."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(description, total=1)
        yield lambda share: bar.update(task, completed=share)
