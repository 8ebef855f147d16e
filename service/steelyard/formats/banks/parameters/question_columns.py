"""Question tables: a stem column, one column per option, and a key column."""

import re
from collections.abc import Collection, Mapping
from functools import cached_property

from steelyard.domain.numeric_answers import Quantity
from steelyard.formats.banks.bank_file import BankFile, BankOptions, InvalidRow, Item, Unsupported
from steelyard.formats.banks.generated_ids import compute_option_ids
from steelyard.formats.banks.parameters import numeric_keys, typed_keys
from steelyard.formats.banks.parameters.decimal_convention import DecimalConvention
from steelyard.formats.banks.parameters.locale_columns import (
    find_language_column,
    find_unit_column,
    split_units,
)
from steelyard.formats.banks.parameters.option_columns import (
    find_distractor_columns,
    find_option_columns,
    iterate_keyed_rows,
)
from steelyard.formats.banks.parameters.option_keys import (
    KeyInterpretation,
    find_correct_options,
    find_interpretations,
    infer_column_interpretation,
)
from steelyard.formats.banks.parameters.rows import Row, build_row_keys, find_id_column
from steelyard.formats.languages import find_language_tag
from steelyard.formats.tables import column_names
from steelyard.formats.tables.cells import is_missing, normalize_column_name
from steelyard.formats.tables.number_formats import is_displayed_unchanged
from steelyard.formats.tables.table_reader import Table, format_name_list, truncate_text

_STEM_COLUMNS = (
    *("stem", "questiontext", "itemtext", "prompt", *column_names.STEMS),
    *("question", *column_names.QUESTIONS, "text"),
)
_KEY_COLUMNS = (
    *("key", "answerkey", "correctanswer", "correctoption", "answer", "correct"),
    *column_names.KEYS,
)
_EXTRA_TEXT_COLUMNS = {"passage": column_names.PASSAGES, "feedback": column_names.FEEDBACK}
_CHOICE_KEY_COLUMNS = ("correctanswers", "rightanswer", "correctchoice", "solution")
_TYPE_COLUMNS = ("type", "questiontype", "itemtype", *column_names.TYPES)
_FORMULA_ERROR = re.compile(r"#(?:N/A|NV|DIV/0!|NAME\?|(?:VALUE|REF|NUM|NULL|WERT|BEZUG|VALEUR)!)")
_FRACTION_WARNING = (
    "A fraction as key accepts every equal number, such as 6/8 or 0.75 for 3/4; to require its "
    "form, add a column `type` with the value text"
)
_INTERPRETATION_BY_COLUMN: dict[str, KeyInterpretation] = {"keylabel": "label", "keytext": "text"}


class QuestionColumns:
    """`column_indices` is empty unless the table has both a stem and a key column."""

    def __init__(
        self,
        table: Table,
        parameter_by_column: Mapping[str, str],
        bank_options: BankOptions,
        bank: BankFile,
    ) -> None:
        self.column_indices: set[int] = set()
        stem, key = table.find(*_STEM_COLUMNS), _find_key_column(table, parameter_by_column)
        if stem is None or key is None:
            return
        keys = build_row_keys(table)
        self._bank = bank
        self._table, self._key_column, self._key = table, key, keys[key]
        self._distractor_columns = find_distractor_columns(table)
        options = (
            {} if self._distractor_columns else find_option_columns(table, key, parameter_by_column)
        )
        self._option_columns = options
        self._options = {
            label: keys[options[label]]
            for label in sorted(options, key=lambda label: (len(label), label))
        }
        self._distractors = [keys[index] for index in self._distractor_columns]
        extra_columns = {
            name: table.find(name, *aliases) for name, aliases in _EXTRA_TEXT_COLUMNS.items()
        }
        text_columns = {
            "stem": stem,
            **{name: index for name, index in extra_columns.items() if index is not None},
        }
        self._texts = {name: keys[index] for name, index in text_columns.items()}
        self.column_indices = {
            key,
            *text_columns.values(),
            *options.values(),
            *self._distractor_columns,
        }
        parameters = {
            index for index, name in enumerate(keys) if name in parameter_by_column
        } - self.column_indices
        self._has_id_column = find_id_column(table, bank_options) is not None
        self._formats = table.formats()
        requested_columns = {
            table.position(name) for name in (*bank_options.tags, *bank_options.features)
        }
        columns = (
            find_unit_column(table, self._has_numeric_key),
            find_language_column(table),
            table.find("tolerance", *column_names.TOLERANCES),
        )
        unit, language, tolerance = (
            None
            if index in requested_columns or (index is not None and ":" in table.header[index])
            else index
            for index in columns
        )
        self._unit = None if unit is None else keys[unit]
        self._language = None if language is None else keys[language]
        self._tolerance = None if tolerance is None else keys[tolerance]
        self.column_indices |= {index for index in (unit, language, tolerance) if index is not None}
        self._number_columns = [key] if tolerance is None else [key, tolerance]
        self._convention = DecimalConvention(
            table,
            parameters,
            self._number_columns,
            [*options.values(), *self._distractor_columns],
            language,
            has_english_header=self._key not in column_names.KEYS,
        )
        type_column = table.find(*_TYPE_COLUMNS)
        self._type = None if type_column is None else keys[type_column]
        if type_column is not None and typed_keys.has_known_type(table, type_column):
            self.column_indices.add(type_column)

    def check_unread_columns(self, read_columns: Collection[int]) -> None:
        if not self.column_indices or self._options or self._distractors or self._key == "keytext":
            return
        names = enumerate(map(normalize_column_name, self._table.header))
        unread_columns = [
            index
            for index, name in names
            if index not in read_columns and name not in _TYPE_COLUMNS
        ]
        typed_keys.reject_unread_options(self._table, self._key_column, unread_columns)

    def parse_row(self, row: Row) -> Item:
        if not self.column_indices:
            return {}
        self._reject_non_question(row)
        if self._formats:
            self._check_formats(row.index)
        content: Item = {name: row[key] for name, key in self._texts.items() if row[key]}
        if not (key := row[self._key]):
            raise InvalidRow("The question has no key.")
        if options := {label: row[name] for label, name in self._options.items() if row[name]}:
            content |= _build_choices(
                options, find_correct_options(key, options, lambda: self._key_interpretation)
            )
        elif distractors := [row[name] for name in self._distractors if row[name]]:
            content |= _build_shuffled_choices(key, distractors)
        else:
            content |= self._read_typed_key(row, key)
        if units := _get_cell(row, self._unit):
            content["units"] = split_units(units)
        if language := _get_cell(row, self._language):
            content["language"] = find_language_tag(language) or language
        return {"content": content}

    def _reject_non_question(self, row: Row) -> None:
        filled_cells = list(filter(None, row.values()))
        has_stem = bool(row[self._texts["stem"]])
        if len(filled_cells) == 1 and (not has_stem or self._has_id_column or self._options):
            raise Unsupported(
                f"The row is a heading: its only cell is {truncate_text(filled_cells[0])!r}."
            )
        if not has_stem:
            raise Unsupported("The question text is empty.")

    def _read_typed_key(self, row: Row, key: str) -> Item:
        stated_type = normalize_column_name(_get_cell(row, self._type))
        is_text = stated_type in typed_keys.TEXT_TYPES
        is_numeric = stated_type in typed_keys.NUMERIC_TYPES
        is_constructed_response = (
            is_text or is_numeric or stated_type in typed_keys.SHORT_ANSWER_TYPES
        )
        if stated_type in typed_keys.CHOICE_TYPES or (
            not is_constructed_response and self._is_option_label(key)
        ):
            raise InvalidRow(
                f"The key {truncate_text(key)!r} names an option, but the row has no options. "
                "If the answer is to be typed, add a column `type` with the value text or numeric."
            )
        if not is_text and _FORMULA_ERROR.fullmatch(key):
            raise InvalidRow(
                f"The key {key!r} is a formula error. If it is the answer, add a column `type` "
                "with the value text."
            )
        units = split_units(_get_cell(row, self._unit))
        cell = row[self._tolerance] if self._tolerance else ""
        has_tolerance = not is_missing(cell) or _FORMULA_ERROR.fullmatch(cell)
        tolerance = numeric_keys.parse_tolerance(cell) if has_tolerance else None
        if tolerance and not tolerance.with_point:
            tolerance = None  # A column may be filled with 0 in rows with text keys too.
        is_numeric = is_numeric or bool(units or tolerance)
        if not is_text and (numbers := numeric_keys.parse_key(key, is_numeric)):
            return self._build_numeric_key(row, numbers, tolerance, units)
        if is_numeric and not is_text:
            raise InvalidRow(
                f"The key {truncate_text(key)!r} is not a number, or numbers in one unit, "
                "but the row's type, unit or tolerance requires that."
            )
        return {"type": "text", "key": numeric_keys.split_key(key)}

    def _build_numeric_key(
        self,
        row: Row,
        numbers: list[numeric_keys.KeyNumber],
        row_tolerance: Quantity | None,
        stated_units: list[str],
    ) -> Item:
        units = numeric_keys.collect_units(numbers, stated_units)
        entries: list[float | Item] = []
        for quantity, own_tolerance in numbers:
            value = self._convention.select_value(quantity, row.index, self._key_column)
            if tolerance := own_tolerance or row_tolerance:
                column = self._key_column if own_tolerance else self._number_columns[-1]
                margin = self._convention.select_value(tolerance, row.index, column)
                entries.append(numeric_keys.build_key_entry(value, margin, tolerance, units))
            else:
                entries.append(value)
            if not quantity.units and "/" in quantity.text and not _get_cell(row, self._type):
                self._bank.add_item_warning(_FRACTION_WARNING, row.id)
        return {"type": "numeric", "key": entries} | ({"units": units} if units else {})

    def _is_option_label(self, key: str) -> bool:
        if self._key == "keytext":
            return False
        if typed_keys.OPTION_LETTERS.fullmatch(key):
            if not self._options:
                return self._has_mostly_letter_keys
            return self._key_interpretation != "text" and "label" in find_interpretations(
                key, self._options
            )
        return key in self._options and self._has_number_labels

    def _has_numeric_key(self, cells: list[str]) -> bool:
        choices = (*self._option_columns.values(), *self._distractor_columns)
        numbers = numeric_keys.parse_key(cells[self._key_column], is_numeric=True)
        return not any(cells[index] for index in choices) and numbers is not None

    @cached_property
    def _has_mostly_letter_keys(self) -> bool:
        keys = list(filter(None, self._table.text(self._key_column)))
        return 2 * sum(bool(typed_keys.OPTION_LETTERS.fullmatch(key)) for key in keys) > len(keys)

    @cached_property
    def _has_number_labels(self) -> bool:
        return self._key_interpretation != "text" and not self._has_mostly_letter_keys

    def _check_formats(self, index: int) -> None:
        line = int(self._table.lines[index])
        for column in sorted(self.column_indices):
            name, cell = self._table.header[column], self._table.rows[index][column]
            code = self._formats.get((line, name))
            if (
                cell
                and code
                and not is_displayed_unchanged(
                    code, cell, value_only=column in self._number_columns
                )
            ):
                raise InvalidRow(
                    f"The column {name} stores {truncate_text(cell)}, but its number format "
                    "displays another value. Format such cells as text and retype them, "
                    "or save as CSV."
                )

    @cached_property
    def _key_interpretation(self) -> KeyInterpretation | None:
        rows = iterate_keyed_rows(self._table, self._key_column, self._option_columns)
        return _INTERPRETATION_BY_COLUMN.get(self._key) or infer_column_interpretation(rows)


def describe_missing_columns(table: Table) -> str:
    """Describe which columns of a question table are missing from `table`."""
    names = {"question": _STEM_COLUMNS, "key": (*_KEY_COLUMNS, *_INTERPRETATION_BY_COLUMN)}
    missing = " or ".join(role for role in names if table.find(*names[role]) is None)
    return (
        f"No {missing} column was recognised in the header: {format_name_list(table.header)}. "
        "Name the question's column question, stem, prompt, Frage, énoncé or pregunta, and the "
        "key's column key, answer, correct answer, Lösung, Antwort, réponse or respuesta."
    )


def _get_cell(row: Mapping[str, str], column: str | None) -> str:
    """Return an empty string if `column` is None or the cell has no value."""
    return "" if column is None or is_missing(row[column]) else row[column]


def _find_key_column(table: Table, parameter_by_column: Mapping[str, str]) -> int | None:
    """Accept names such as `solution` only with option columns: they may be worked answers."""
    key = table.find(*_KEY_COLUMNS, *_INTERPRETATION_BY_COLUMN)
    if key is not None or table.find(*_STEM_COLUMNS) is None:
        return key
    if (key := table.find(*_CHOICE_KEY_COLUMNS)) is None or find_distractor_columns(table):
        return key
    return key if find_option_columns(table, key, parameter_by_column) else None


def _build_choices(options: Mapping[str, str], correct_ids: list[str]) -> Item:
    return {
        "options": [{"id": label, "text": text} for label, text in options.items()],
        "type": "choice" if len(correct_ids) == 1 else "multiple",
        "key": correct_ids[0] if len(correct_ids) == 1 else correct_ids,
    }


def _build_shuffled_choices(correct_text: str, distractors: list[str]) -> Item:
    """Use hashes as ids and sort by them, so that the correct option is not always first."""
    if correct_text in distractors:
        raise InvalidRow(f"The key {truncate_text(correct_text)!r} is also a distractor.")
    texts = [correct_text, *distractors]
    ids = compute_option_ids(texts)
    return _build_choices(dict(sorted(zip(ids, texts, strict=True))), ids[:1]) | {"shuffle": True}
