"""Conjoint checks of a file or a table, for the command and as a job."""

import base64
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import orjson

from steelyard.calibration.conjoint import Checks, CountTable, group_responses
from steelyard.errors import InvalidInput
from steelyard.formats.responses.response_reader import read_responses
from steelyard.formats.tables.table_reader import Table, format_name_list, read_table
from steelyard.formats.text import decode_text
from steelyard.schemas.analysis.conjoint import CountsSchema
from steelyard.schemas.base import load

if TYPE_CHECKING:
    from steelyard.app.jobs import Progress
    from steelyard.app.service import Service


class Counts(NamedTuple):
    table: CountTable
    rows: list[str]
    columns: list[str]
    notes: list[str]


def read_counts(
    data: bytes, options: Mapping[str, Any], difficulties: Mapping[str, float] | None = None
) -> Counts:
    """A table of counts, as JSON or as a sheet with a column of trials; else responses."""
    if is_json(data):
        counts = _from_json(data)
    elif _holds_counts(sheet := read_table(data)):
        counts = _from_sheet(sheet)
    else:
        return _from_responses(data, options, difficulties)
    if difficulties is not None or options.get("rows") or options.get("columns"):
        raise InvalidInput("This is a table of counts already. Only responses can be grouped.")
    return counts


def is_json(data: bytes) -> bool:
    return data.lstrip(b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n").startswith(b"{")


def check(counts: Counts, options: Mapping[str, Any], progress: Progress) -> dict[str, Any]:
    """Rows come out from low ability to high, and columns from hard to easy."""
    rng = np.random.default_rng(options["seed"])
    checks = Checks(counts.table, rng, double=options["axiom"] == "double")
    found = checks.violations(options["submatrices"], progress=lambda done: progress(0.4 * done))
    verdict = checks.verdict(options["replicates"], lambda done: progress(0.4 + 0.6 * done))
    order = np.ix_(checks.row_order, checks.column_order)
    shares = found.cells[order].tolist()
    return {
        "axiom": options["axiom"],
        "verdict": "rejected" if verdict.rejected else "not_rejected",
        "p_value": verdict.p_value,
        "statistic": verdict.statistic,
        "null": {
            "replicates": len(verdict.null),
            "mean": float(verdict.null.mean()),
            "percentile_95": float(np.quantile(verdict.null, 0.95, method="median_unbiased")),
        },
        "violation_rate": found.rate,
        "weighted_violation_rate": found.weighted_rate,
        "submatrices": found.submatrices,
        "flagged_submatrices": found.flagged,
        "rows": [counts.rows[at] for at in checks.row_order],
        "columns": [counts.columns[at] for at in checks.column_order],
        "right": counts.table.right[order].tolist(),
        "trials": counts.table.trials[order].tolist(),
        "cell_violations": [[None if np.isnan(x) else x for x in row] for row in shares],
        "notes": counts.notes,
    }


def submit(service: Service, tenant: str, data: bytes, options: dict[str, Any]) -> dict[str, Any]:
    """JSON is checked at once. Any other file may be slow to read, so that is left to the job."""
    from steelyard.app import jobs

    if not data or is_json(data):
        read_counts(data, options)
    payload = {"file": base64.b64encode(data).decode(), "options": options}
    return jobs.submit(service, tenant, "conjoint", payload)


def job(
    service: Service, tenant: str, payload: dict[str, Any], progress: Progress
) -> dict[str, Any]:
    options = payload["options"]
    return check(read_counts(base64.b64decode(payload["file"]), options), options, progress)


def _numbered(table: CountTable, notes: list[str]) -> Counts:
    rows, columns = ([str(n + 1) for n in range(side)] for side in table.right.shape)
    return Counts(table, rows, columns, notes)


def _from_json(data: bytes) -> Counts:
    try:
        document = orjson.loads(decode_text(data, None))
    except orjson.JSONDecodeError as error:
        raise InvalidInput(f"This is not valid JSON: {error}") from None
    # n and N are what the R package ConjointChecks calls them.
    names = {"n": "right", "N": "trials", "right": "right", "trials": "trials"}
    given = {ours: document[name] for name, ours in names.items() if name in document}
    return _numbered(CountTable.of(**load(CountsSchema(), given)), [])


def _trials_column(sheet: Table) -> int | None:
    return sheet.find("trials", "N")


def _holds_counts(sheet: Table) -> bool:
    column = _trials_column(sheet)
    return column is not None and bool(set(sheet.text(column)) - {"", "0", "1"})


def _from_sheet(sheet: Table) -> Counts:
    """A row for each cell; or for each group, with its label and trials before the successes."""
    trials = _trials_column(sheet)
    assert trials is not None
    cell = [sheet.find("row", "group"), sheet.find("column", "item")]
    right = sheet.find("right", "correct", "successes", "n")
    if cell[0] is not None and cell[1] is not None and right not in (None, trials):
        (rows, row), (columns, column) = (
            sheet.factorize_column(cell[0]),
            sheet.factorize_column(cell[1]),
        )
        if not len(sheet) == len(set(zip(row, column, strict=True))) == len(rows) * len(columns):
            raise InvalidInput(
                "Each pair of row and column must occur once. Give 0 trials for none."
            )
        order = np.lexsort((column, row))
        tables = (sheet.numbers(at or 0)[order].reshape(len(rows), -1) for at in (right, trials))
        return Counts(CountTable.of(*tables), rows, columns, sheet.notes)
    label = sheet.find("row", "group", "score", "")
    if label is None and (trials == 1 or not sheet.is_numeric(0)):
        label = 0
    items = [at for at in range(len(sheet.header)) if at not in (label, trials)]
    table = CountTable.of(np.transpose([sheet.numbers(at) for at in items]), sheet.numbers(trials))
    counts = _numbered(table, sheet.notes)._replace(columns=[sheet.header[at] for at in items])
    return counts if label is None else counts._replace(rows=sheet.text(label))


def _from_responses(
    data: bytes, options: Mapping[str, Any], difficulties: Mapping[str, float] | None
) -> Counts:
    responses = read_responses(data)
    if responses.score.max() > 1:
        raise InvalidInput(
            "Conjoint checks need answers scored 0 or 1. If this is a table of counts, give it a "
            "column called trials."
        )
    stated = None
    if difficulties is not None:
        if unknown := [item for item in responses.items if item not in difficulties]:
            raise InvalidInput(f"The bank gives no difficulty for {format_name_list(unknown)}.")
        stated = [difficulties[item] for item in responses.items]
    grouping = group_responses(
        responses.person,
        responses.item,
        responses.score,
        options.get("rows"),
        options.get("columns"),
        stated,
    )
    notes = list(responses.notes)
    if alike := int((grouping.row < 0).sum()):
        notes.append(f"People whose answers are all alike are left out: {alike:,}.")
    counts = _numbered(grouping.table, notes)
    if len(counts.columns) < len(responses.items):
        return counts
    return counts._replace(columns=[responses.items[at] for at in np.argsort(grouping.column)])
