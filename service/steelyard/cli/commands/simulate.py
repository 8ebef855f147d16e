"""`steelyard simulate`: try test designs on a bank before anyone sits them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from steelyard.cli import output
from steelyard.cli.commands.bank import ReadsBankFile, load_files, parameters_option, report

if TYPE_CHECKING:
    from steelyard.adaptive import Engine
    from steelyard.formats.banks.bank_file import BankFile

_OWN_OPTIONS = ("examinees", "seed", "mean", "sd", "together")


@click.command("simulate", cls=ReadsBankFile)
@click.argument("bank_file", type=output.input_file)
@click.option(
    "--design",
    "designs",
    type=output.input_file,
    multiple=True,
    help="A test design in JSON. Repeat it to compare designs.  [default: the default design]",
)
@click.option("--examinees", type=int, help="How many to generate.  [default: 2000]")
@click.option("--seed", type=int, help="Decides abilities, draws and answers.  [default: 0]")
@click.option("--mean", type=float, help="Of the generated abilities.  [default: the bank's]")
@click.option("--sd", type=float, help="Of the generated abilities.  [default: the bank's]")
@click.option("--responses", type=output.input_file, help="Replay the real people of this file.")
@click.option("--together", type=int, help="How many sit at the same time.  [default: a cohort]")
@click.option("--report", "report_file", type=output.output_file, help="Write an HTML report.")
@parameters_option
@output.json_option
def command(
    bank_file: Path,
    designs: Sequence[Path],
    responses: Path | None,
    report_file: Path | None,
    parameters: Path | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Try test designs on a bank before anyone sits them.

    BANK_FILE is any file that `steelyard bank read` takes, with the same reading options.
    """
    from steelyard.app.analysis.comparisons import compare, located
    from steelyard.formats.responses.response_reader import read_responses
    from steelyard.schemas.analysis.simulations import MAX_DESIGNS, SimulationRequestSchema
    from steelyard.schemas.base import load

    given = {name: value for name in _OWN_OPTIONS if (value := flags.pop(name)) is not None}
    asked = load(SimulationRequestSchema(), given | ({"responses": ""} if responses else {}))
    if len(designs) > MAX_DESIGNS:
        raise click.UsageError(f"At most {MAX_DESIGNS} designs can be compared at once.")
    if report_file and not report_file.parent.is_dir():
        raise click.UsageError(f"There is no folder {report_file.parent} for the report.")
    bank = load_files(bank_file, parameters, flags)
    report(bank)
    # HiGHS prints debugging lines whatever its options say.
    with output.native_output_dropped():
        engines = _engines(bank, designs)
        mean, sd = engines[0][1].design.population
        with located(f"{responses} "):
            answers = read_responses(responses.read_bytes()) if responses else None
        with output.progress("Simulating") as progress:
            found = compare(engines, {"mean": mean, "sd": sd, **asked}, answers, progress)
    for message in found.notes:
        output.note(f"Warning: {message}")
    if report_file:
        report_file.write_text(found.html(f"Simulation on {bank_file.name}"), encoding="utf-8")
    if as_json:
        output.print_json(found.document())
    else:
        _print(found.population, found.summaries)


def _engines(bank: BankFile, files: Sequence[Path]) -> list[tuple[str, Engine]]:
    import orjson

    from steelyard.adaptive import Pool
    from steelyard.app.analysis.comparisons import checked_engine, located
    from steelyard.errors import InvalidInput
    from steelyard.formats.text import decode_text
    from steelyard.schemas.analysis.simulations import SimulatedDesignSchema
    from steelyard.schemas.base import load

    pool = Pool.from_items(bank.items, metric=bank.settings.get("metric") or 1.0)
    population = bank.settings.get("population") or {"mean": 0.0, "sd": 1.0}
    prior = (population["mean"], population["sd"])
    engines = []
    for file in files:
        with located(f"{file} "):
            try:
                design = load(SimulatedDesignSchema(), orjson.loads(decode_text(file.read_bytes())))
            except orjson.JSONDecodeError as error:
                raise InvalidInput(f"{file} is not valid JSON: {error}") from None
            engines.append((design.get("title", file.stem), checked_engine(pool, design, prior)))
    return engines or [("default", checked_engine(pool, {}, prior))]


def _print(population: str, summaries: list[dict[str, Any]]) -> None:
    from steelyard.reports.simulation_tables import build_ability_table, build_metrics_table

    click.echo(f"{population}\n")
    output.print_table(*build_metrics_table(summaries))
    for summary in summaries:
        click.echo(f"\n{output.printable(summary['name'])}, by true ability")
        output.print_table(*build_ability_table(summary))
