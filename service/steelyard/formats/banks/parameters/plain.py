"""Tables with Steelyard's columns (`id, a, b, c`) or aliases (Item, Difficulty, Guessing)."""

import math
import re
from typing import Any

from steelyard.errors import InvalidInput
from steelyard.formats.banks.bank_file import BankFile, BankOptions, InvalidRow, Item, parse_tags
from steelyard.formats.banks.json_bank import parse_json
from steelyard.formats.banks.parameters.difficulty_ratings import find_rating_column
from steelyard.formats.banks.parameters.question_columns import (
    QuestionColumns,
    describe_missing_columns,
)
from steelyard.formats.banks.parameters.rows import (
    Row,
    build_row_keys,
    build_step_parameters,
    convert_rows,
    find_id_column,
    iterate_rows,
    normalize_model_name,
)
from steelyard.formats.banks.parameters.side_columns import (
    EXACT_COLUMN,
    EXPORTED_ID_FIELD,
    PREDICTED_B_FIELD,
    SideColumns,
    warn_unread_columns,
)
from steelyard.formats.banks.parameters.typed_keys import OPTION_LETTERS
from steelyard.formats.tables import column_names
from steelyard.formats.tables.cells import is_missing, normalize_column_name, parse_number
from steelyard.formats.tables.header import ID_COLUMNS
from steelyard.formats.tables.table_reader import Table, format_name_list, truncate_text

NUMBER_COLUMNS = {
    "a": "a discrimination itemdiscrimination slope irta aparam aparameter aparm parama "
    "discriminationa adiscrimination dscrmn discrim disc alpha a1",
    "b": "b difficulty itemdifficulty irtb bparam bparameter bparm paramb difficultyb bdifficulty "
    "difficultylogit difficultylogits dffclt diff measure location logit beta delta "
    + " ".join(column_names.DIFFICULTIES),
    "c": "c guessing g pseudoguessing lowerasymptote irtc cparam cparameter cparm paramc "
    "guessingc cguessing gussng guess gamma",
    "d": "d u upperasymptote upper irtd",
    "b_sd": "bsd difficultysd",
    "a_se": "ase sea",
    "b_se": "bse seb se difficultyse standarderror",
    "c_se": "cse sec",
}
_PARAMETER_BY_COLUMN = {
    name: field for field, names in NUMBER_COLUMNS.items() for name in names.split()
}
POLYTOMOUS_MODELS = ("pcm", "gpcm", "grm")
_STEP_PREFIXES = ("step", "steps", "b", "threshold", "delta")
_OTHER_COLUMNS = ("model", "status", "set", "enemies", "predicted", "steps", "tags", "content")
_EXACT_COLUMN_KEY = normalize_column_name(EXACT_COLUMN)
_DATE_OR_TIME = re.compile(r"\d\d?[-. ]+[^\W\d]{3,4}\.?|[^\W\d]{3}-\d\d|\d+([-/.:])\d+\1[\d :]+")
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def read_generic_table(table: Table, options: BankOptions) -> BankFile:
    bank = BankFile("table")
    columns = _TableParser(table, options, bank)
    warn_unread_columns(bank, table, columns.read_columns)
    return convert_rows(
        bank, iterate_rows(table, options, bank, *columns.id_names), columns.build_item
    )


class _TableParser:
    def __init__(self, table: Table, options: BankOptions, bank: BankFile) -> None:
        self._bank, self._model = bank, options.model
        self._questions = QuestionColumns(table, _PARAMETER_BY_COLUMN, options, bank)
        self._side_columns = SideColumns(table, options, self._questions.column_indices)
        assigned_columns = self._side_columns.column_indices | self._questions.column_indices
        free_columns = {
            key: index
            for index, key in enumerate(build_row_keys(table))
            if index not in assigned_columns
        }
        self._parameter_keys = _find_parameter_columns(table, free_columns)
        self._rating_key = self._pop_rating_column(table, free_columns)
        self._step_prefix = next(
            (prefix for prefix in _STEP_PREFIXES if f"{prefix}1" in free_columns), None
        )
        self._other_keys = [
            name for name in (*_OTHER_COLUMNS, _EXACT_COLUMN_KEY) if name in free_columns
        ]
        self.id_names = (*ID_COLUMNS, *(["question"] if "question" in free_columns else []))
        step_keys = [
            key
            for key in free_columns
            if self._step_prefix and re.fullmatch(rf"{self._step_prefix}\d+", key)
        ]
        used_keys = (
            *self._parameter_keys.values(),
            *self._other_keys,
            *step_keys,
            *filter(None, [self._rating_key]),
        )
        self.read_columns = {*assigned_columns, *(free_columns[key] for key in used_keys)}
        if (column := find_id_column(table, options, *self.id_names)) is not None:
            self.read_columns.add(column)
        if set(step_keys) != {f"{self._step_prefix}{k + 1}" for k in range(len(step_keys))}:
            raise InvalidInput(
                f"The steps must be numbered from 1 with no gap: {format_name_list(step_keys)}."
            )
        self._validate_columns(table)
        self._questions.check_unread_columns(self.read_columns)

    def _pop_rating_column(self, table: Table, free_columns: dict[str, int]) -> str | None:
        """Return the key of a difficulty column of ratings, which is then not read as `b`."""
        if self._parameter_keys.keys() != {"b"}:
            return None
        column = find_rating_column(table, bool(self._questions.column_indices))
        if column is None or column != free_columns[self._parameter_keys["b"]]:
            return None
        self._bank.warnings.append(
            f"The column {table.header[column]!r} contains ratings, so it becomes a tag and the "
            "items get the status trial. If its values are logits, name it b."
        )
        return self._parameter_keys.pop("b")

    def _validate_columns(self, table: Table) -> None:
        if not self._questions.column_indices and self._has_lettered_options(table):
            raise InvalidInput(
                f"The columns A and B seem to contain options. {describe_missing_columns(table)}"
            )
        has_difficulty = (
            "b" in self._parameter_keys or self._step_prefix or "steps" in self._other_keys
        )
        if self._parameter_keys.get("d") == "d" and not has_difficulty:
            raise InvalidInput.at(
                "/dialect",
                "The column d can be an intercept, an upper asymptote or a difficulty. If it is "
                "an intercept (the logit is a * theta + d), set the option `dialect` to mirt. "
                "If it is the difficulty, rename it to b.",
            )
        if not (
            has_difficulty
            or self._questions.column_indices
            or self._rating_key
            or "status" in self._other_keys
        ):
            raise InvalidInput(
                "No column contains a difficulty: in a parameter table, name it b or difficulty. "
                + describe_missing_columns(table)
            )
        if self._parameter_keys.get("d") == "d":
            values = [value for value in map(parse_number, table.text("d")) if value is not None]
            if 2 * sum(not 0 < value <= 1 for value in values) > len(values):
                raise InvalidInput.at(
                    "/ignore",
                    "With a difficulty column, d is the upper asymptote, but its values are "
                    "not between 0 and 1. If it is an intercept or the constant 1.7, list it in "
                    "the option `ignore`; the constant belongs in the option `metric`.",
                )

    def _has_lettered_options(self, table: Table) -> bool:
        """Whether `a` or `b` contains text, or integers while another column has option letters."""
        unread_columns = [
            index for index in range(len(table.header)) if index not in self.read_columns
        ]
        if not unread_columns or any(self._parameter_keys.get(letter) != letter for letter in "ab"):
            return False
        columns = [
            [value for value in table.factorize_column(name)[0] if not is_missing(value)]
            for name in "ab"
        ]
        if any(
            2 * sum(parse_number(value) is None for value in cells) > len(cells)
            for cells in columns
        ):
            return True
        return (
            len(unread_columns) > 1
            and {"A", "B"} <= set(table.header)
            and all(cell.lstrip("-").isdigit() for cells in columns for cell in cells)
            and any(
                all(map(OPTION_LETTERS.fullmatch, table.factorize_column(index)[0]))
                for index in unread_columns
            )
        )

    def build_item(self, row: Row) -> Item:
        question = self._questions.parse_row(row)
        item = (
            row.parse_numbers(**self._parameter_keys) | self._side_columns.parse_row(row) | question
        )
        for name in self._other_keys:
            if row.has_value(name) or (name in ("set", "enemies") and row[name]):
                _read_other_field(item, name, row[name])
        if self._rating_key and row.has_value(self._rating_key):
            tag_name = "difficulty" if "level" in row or "taglevel" in row else "level"
            _merge_fields(item, {"tags": {tag_name: row[self._rating_key]}})
        if self._step_prefix and (steps := row.parse_series(self._step_prefix + "{}")):
            item["steps"] = steps
        if "steps" in item and "b" in item:
            raise InvalidRow(
                "The row has both a difficulty and steps. Keep only the steps, in logits."
            )
        if "steps" in item and "model" not in item:
            item |= self._apply_model_option(item.get("a", 1), item.pop("steps"))
        if _EXACT_COLUMN_KEY in self._other_keys:
            return _restore_id(_clear_edited_prediction(item), row)
        if not item.keys() & {"b", "steps", "status"} and (question or self._rating_key):
            item["status"] = "trial"
            self._bank.default_status_ids.add(row.id)
        if "b" in item and "a" in self._parameter_keys and not item.keys() & {"a", "model"}:
            self._bank.add_item_warning("An empty slope is read as 1", row.id)
        return item

    def _apply_model_option(self, slope: float, steps: Any) -> Item:
        if not isinstance(steps, list):
            raise InvalidRow(f"steps is {truncate_text(repr(steps))}; expected a list of numbers.")
        if len(steps) > 1 and self._model not in POLYTOMOUS_MODELS:
            raise InvalidInput.at(
                "/model",
                "Graded and partial credit items have the same columns, and the file does not "
                "specify which. Set the option `model` to grm, gpcm or pcm, or add that column.",
            )
        return build_step_parameters(self._model or "", slope, steps)


def _restore_id(item: Item, row: Row) -> Item:
    """Undo a spreadsheet's conversion of the id, but keep a new id that the user typed."""
    exported_id = item.pop(EXPORTED_ID_FIELD, None)
    if not isinstance(exported_id, str):
        return item
    if (number := parse_number(exported_id)) is None:
        is_converted = bool(_DATE_OR_TIME.fullmatch(row.id))
    else:
        tolerance = 1e-5 if "E" in row.id else 1e-14
        is_converted = math.isclose(parse_number(row.id) or 0, number, rel_tol=tolerance)
    return item | {"id": exported_id} if is_converted else item


def _clear_edited_prediction(item: Item) -> Item:
    """A `b` that was edited after the export is not a prediction, and its `b_sd` is stale."""
    exported_b = item.pop(PREDICTED_B_FIELD, None)
    if not (isinstance(exported_b, int | float) and "b" in item):
        return item
    # Spreadsheets save fewer digits than they read.
    if math.isclose(item["b"], exported_b, abs_tol=1e-4):
        return item
    return {name: value for name, value in item.items() if name != "b_sd"} | {"predicted": False}


def _find_parameter_columns(table: Table, free_columns: dict[str, int]) -> dict[str, str]:
    """Map parameters to column keys. The canonical name has priority; two aliases conflict."""
    columns = {}
    for field, names in NUMBER_COLUMNS.items():
        candidates = [name for name in names.split() if name in free_columns]
        if len(candidates) > 1 and candidates[0] != normalize_column_name(field):
            candidates = [
                name
                for name in candidates
                if table.compute_numeric_fraction(free_columns[name]) > 0.5
            ] or candidates[:1]
            if len(candidates) > 1:
                conflicting_names = " and ".join(
                    table.header[free_columns[name]] for name in candidates
                )
                detail = (
                    f"{conflicting_names} could each be {field}. "
                    "List the unused one in the option `ignore`."
                )
                raise InvalidInput.at("/ignore", detail)
        if candidates:
            columns[field] = candidates[0]
    return columns


def _read_other_field(item: Item, name: str, cell: str) -> None:
    if name == "model":
        # A common slope other than 1 is still called 1PL.
        item["model"] = "2pl" if (model := normalize_model_name(cell)) == "1pl" else model
    elif name == "status":
        item["status"] = normalize_column_name(cell)
    elif name == "predicted":
        item["predicted"] = _BOOLEANS.get(cell.lower(), cell)
    elif name == "enemies":
        item["enemies"] = (
            _parse_json_cell(name, cell) if cell[0] == "[" else _split_cell(cell, r"[|;,]")
        )
    elif name == "steps":
        separator = "," if cell[0] == "[" else r"[|;]|,?\s"
        item["steps"] = [parse_number(part) for part in _split_cell(cell.strip("[]"), separator)]
        if None in item["steps"]:
            raise InvalidRow(
                f"steps is {truncate_text(cell)!r}; expected numbers separated by | or spaces."
            )
    elif name == "content" and cell[0] != "{":
        item["tags"] = item.get("tags", {}) | {"content": cell}
    elif name == "content":
        item["content"] = _parse_json_cell(name, cell)
    elif name == "tags":
        _merge_fields(
            item,
            {
                "tags": _parse_json_cell(name, cell)
                if cell[0] == "{"
                else parse_tags(_split_cell(cell, "[|;,]"))
            },
        )
    elif name == _EXACT_COLUMN_KEY:
        _merge_fields(item, _parse_json_cell(EXACT_COLUMN, cell))
    else:
        item[name] = cell


def _split_cell(cell: str, separator: str) -> list[str]:
    return [part.strip() for part in re.split(separator, cell) if part.strip()]


def _parse_json_cell(name: str, cell: str) -> Any:
    try:
        return parse_json(cell)
    except InvalidInput as error:
        raise InvalidRow(f"{name}: {error}") from None


def _merge_fields(item: Item, fields: Any) -> None:
    if not isinstance(fields, dict):
        raise InvalidRow(f"{EXACT_COLUMN} must be a JSON object.")
    for name, value in fields.items():
        is_mergeable = isinstance(value, dict) and isinstance(item.get(name), dict)
        item[name] = item[name] | value if is_mergeable else value
