"""`steelyard link`: one calibration on the scale of another."""

from pathlib import Path
from typing import Any

import click

from steelyard.cli import output
from steelyard.cli.commands.calibrate import print_items, read_items, read_scale


@click.command("link")
@click.argument("source", type=output.input_file)
@click.argument("target", type=output.input_file)
@click.option(
    "--method",
    type=click.Choice(["stocking-lord", "mean-sigma", "mean-mean"], case_sensitive=False),
    default="stocking-lord",
    show_default=True,
)
@click.option("--exclude", metavar="ITEM", multiple=True, help="A common item not to link by.")
@output.json_option
def command(
    source: Path, target: Path, method: str, exclude: tuple[str, ...], as_json: bool
) -> None:
    """Put the items of SOURCE on the scale of TARGET, through the items that they share.

    Both are bank files, such as `calibrate --json` writes. So is the output of --json, which
    also has the population of SOURCE on the new scale.
    """
    from steelyard.calibration import Population, compute_displacements, link
    from steelyard.calibration.types import add_item_location
    from steelyard.errors import InvalidInput

    (new, people), old = read_scale(source), read_items(target)
    if unknown := set(exclude) - {item["id"] for item in new}:
        raise InvalidInput(f"SOURCE has no item {min(unknown)!r} to exclude.")
    found = link(new, [item for item in old if item["id"] not in exclude], method)
    moved = compute_displacements(found, new, old)
    items = [add_item_location(found.item(item)) for item in new]
    settings: dict[str, Any] = {"metric": 1}
    if people:
        mean, sd, *_ = found.population(Population(people["mean"], people["sd"]))
        settings["population"] = {"mean": mean, "sd": sd}
    else:
        output.note("SOURCE states no population, so none is carried to the new scale.")
    if as_json:
        summary: dict[str, Any] = {"method": method, "slope": found.slope}
        summary |= {"intercept": found.intercept, "common": found.common, "moved": moved}
        output.print_json({"items": items, **settings, "link": summary})
        return
    print_items([item | {"moved": moved.get(item["id"])} for item in items])
    click.echo(
        f"\ntarget = {found.slope:.4f} x source {found.intercept:+.4f}, by {method} on "
        f"{len(found.common):,} common items."
    )
    if people:
        click.echo(f"Ability has mean {mean:.3f} and SD {sd:.3f}.")
