"""`steelyard conjoint`: test whether ability and difficulty can form one additive scale."""

from pathlib import Path
from typing import Any

import click

from steelyard.cli import output


@click.command("conjoint")
@click.argument("file", type=output.input_file)
@click.option("--axiom", type=click.Choice(["double", "single"]), help="Default: double.")
@click.option("--rows", type=int, help="Ability groups to pool responses into.")
@click.option("--columns", type=int, help="Item groups to pool responses into.")
@click.option(
    "--bank",
    type=output.input_file,
    help="Group items by this bank's difficulties, not the data's.",
)
@click.option("--submatrices", type=int, help="Check at most this many. Default: 2000.")
@click.option("--replicates", type=int, help="Simulated tables behind the verdict. Default: 199.")
@click.option("--seed", type=int)
@output.json_option
def command(file: Path, bank: Path | None, as_json: bool, **given: Any) -> None:
    """Test single and double cancellation.

    FILE is a table of counts (JSON with "right" and "trials", or a sheet with a column of trials),
    or right-or-wrong responses, which are grouped into one.
    """
    from steelyard.app.analysis import conjoint
    from steelyard.schemas.analysis.conjoint import ConjointOptionsSchema
    from steelyard.schemas.base import load

    options = load(ConjointOptionsSchema(), {k: v for k, v in given.items() if v is not None})
    difficulties = None
    if bank is not None:
        from steelyard.app.banks.file_validation import load_bank

        items = load_bank(bank.read_bytes()).items
        difficulties = {item["id"]: item["b"] for item in items if "b" in item}
    counts = conjoint.read_counts(file.read_bytes(), options, difficulties)
    for note in counts.notes:
        output.note(note)
    with output.progress("Sampling") as progress:
        result = conjoint.check(counts, options, progress)
    if as_json:
        output.print_json(result)
    else:
        _show(result)


def _show(result: dict[str, Any]) -> None:
    click.echo("The share of its checks that each cell failed (ability down, easiness across):")
    rows = zip(result["rows"], result["cell_violations"], strict=True)
    output.print_table(["", *result["columns"]], [[name, *cells] for name, cells in rows])
    null = result["null"]
    click.echo(
        f"\nCells violating: {result['violation_rate']:.1%}, in {result['flagged_submatrices']:,} "
        f"of {result['submatrices']:,} submatrices.\n"
        f"Checks failed: {result['statistic']:.1%}, against a mean of {null['mean']:.1%} in "
        f"{null['replicates']:,} additive tables.\n"
        f"{result['axiom'].capitalize()} cancellation is {result['verdict'].replace('_', ' ')} "
        f"(p = {result['p_value']:.3f})."
    )
