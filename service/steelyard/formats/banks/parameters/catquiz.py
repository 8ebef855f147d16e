"""The item parameter file of Moodle's local_catquiz plugin."""

from collections import defaultdict

from steelyard.errors import InvalidInput
from steelyard.formats.banks.bank_file import BankFile, BankOptions, InvalidRow, Item, Unsupported
from steelyard.formats.banks.json_bank import parse_json
from steelyard.formats.banks.parameters.rows import (
    Row,
    build_step_parameters,
    convert_rows,
    iterate_rows,
)
from steelyard.formats.tables.cells import parse_number
from steelyard.formats.tables.table_reader import Table, truncate_text

_STATUSES = {"-5": "retired", "0": "trial"}
_MODELS_WITH_SLOPE = ("raschbirnbaum", "mixedraschbirnbaum", "grmgeneralized", "pcmgeneralized")
_POLYTOMOUS_MODELS = {"grm": "grm", "grmgeneralized": "grm", "pcm": "pcm", "pcmgeneralized": "gpcm"}


def read_catquiz(table: Table, options: BankOptions) -> BankFile:
    bank = BankFile("catquiz")
    rows = list(iterate_rows(table, options, bank, "label", "componentid"))
    # An item may have a row for each model that was fitted; the status ranks them.
    max_ranks: dict[str, float] = defaultdict(lambda: float("-inf"))
    for row in rows:
        row.id = row.id or row.get("componentid", "")
        if not _has_nonpositive_slope(row):
            max_ranks[row.id] = max(max_ranks[row.id], _get_status_rank(row))

    def build_item(row: Row) -> Item:
        if _has_nonpositive_slope(row):
            raise Unsupported(f"The {row['model']} model has a slope of 0 or less.")
        if _get_status_rank(row) < max_ranks[row.id]:
            raise Unsupported("Another row for this item has a higher status.")
        status = _STATUSES.get(row.get("status", ""))
        item = {} if status == "trial" else _parse_parameters(row)
        tag_columns = {"scale": "catscalename", "parent_scales": "parentscalenames"}
        if tags := {tag: row[name] for tag, name in tag_columns.items() if row.get(name)}:
            item["tags"] = tags
        return item | ({"status": status} if status else {})

    return convert_rows(bank, rows, build_item)


def _get_status_rank(row: Row) -> float:
    return parse_number(row.get("status", "")) or 0


def _has_nonpositive_slope(row: Row) -> bool:
    slope = parse_number(row.get("discrimination", ""))
    is_estimated = row.get("status") != "0" and row.get("model", "").lower() in _MODELS_WITH_SLOPE
    return is_estimated and slope is not None and slope <= 0


def _parse_parameters(row: Row) -> Item:
    """Read only the columns that the row's model uses: the others often have values too."""
    model = row.get("model", "").lower()
    slope = row.parse_slope("discrimination") if model in _MODELS_WITH_SLOPE else 1.0
    if model in _POLYTOMOUS_MODELS:
        return build_step_parameters(
            _POLYTOMOUS_MODELS[model], slope, _parse_steps(row.get("json", ""))
        )
    if model == "rasch":
        return {"b": row.parse_number("difficulty")}
    if model not in _MODELS_WITH_SLOPE:
        raise InvalidRow(f"The model {truncate_text(model)!r} is not a catquiz model.")
    guessing = {"c": row.parse_number("guessing")} if model == "mixedraschbirnbaum" else {}
    return {"a": slope, "b": row.parse_number("difficulty"), **guessing}


def _parse_steps(text: str) -> list[float]:
    """Parse steps keyed by score fraction. 0 is a placeholder; `intercepts` are difficulties."""
    try:
        document = parse_json(text)
        values = document.get("difficulties") or document["intercepts"]
        steps = sorted((float(fraction), float(value)) for fraction, value in values.items())
    except InvalidInput, AttributeError, KeyError, TypeError, ValueError, OverflowError:
        raise InvalidRow("The column json must contain `difficulties` or `intercepts`.") from None
    return [value for fraction, value in steps if fraction > 0]
