"""Parameter table rows, and the row iteration that all dialects share."""

from collections.abc import Callable, Iterable, Iterator

from steelyard.errors import InvalidInput, TooLarge
from steelyard.formats.banks.bank_file import (
    MAX_ITEMS,
    BankFile,
    BankOptions,
    InvalidRow,
    Item,
    Skipped,
    Unsupported,
)
from steelyard.formats.tables.cells import normalize_column_name, parse_number
from steelyard.formats.tables.header import ID_COLUMNS
from steelyard.formats.tables.table_reader import Table, truncate_text
from steelyard.pacing import yielding

_MISSING_VALUES = ("", "NA")
_MODEL_ALIASES = {
    **dict.fromkeys(["pc", "partialcredit"], "pcm"),
    **dict.fromkeys(["gpc", "generalizedpartialcredit", "generalisedpartialcredit"], "gpcm"),
    **dict.fromkeys(["gr", "graded", "gradedresponse"], "grm"),
    **{f"{count}plm": f"{count}pl" for count in "1234"},
}


class Row(dict[str, str]):
    """Cells by `normalize_column_name` of their column. Empty cells and R's `NA` are absent."""

    id = ""
    location = ""
    index = 0

    def has_value(self, name: str) -> bool:
        return self.get(name, "") not in _MISSING_VALUES

    def parse_number(self, name: str) -> float:
        if not self.has_value(name):
            raise InvalidRow(f"{name} has no value.")
        if (value := parse_number(self[name])) is None:
            raise InvalidRow(
                f"{name} is {truncate_text(self[name])!r}, which is not a finite number."
            )
        return value

    def parse_numbers(self, **names: str) -> Item:
        """Parse the columns in `names` that have a value, and return them by keyword."""
        return {
            field: self.parse_number(name) for field, name in names.items() if self.has_value(name)
        }

    def parse_series(self, pattern: str, first: int = 1) -> list[float]:
        """Parse the columns `pattern.format(n)` from `n = first`, without trailing empty cells."""
        names: list[str] = []
        while (name := pattern.format(first + len(names))) in self:
            names.append(name)
        while names and not self.has_value(names[-1]):
            names.pop()
        return [self.parse_number(name) for name in names]

    def parse_slope(self, name: str) -> float:
        if (value := self.parse_number(name)) <= 0:
            raise InvalidRow(f"The slope {name} is {value:g}, but must be above 0. Check the key.")
        return value


def iterate_rows(
    table: Table, options: BankOptions, bank: BankFile, *id_names: str
) -> Iterator[Row]:
    if len(table) > MAX_ITEMS:
        raise TooLarge(f"A bank holds at most {MAX_ITEMS:,} items; this has {len(table):,} rows.")
    keys = build_row_keys(table)
    column = find_id_column(table, options, *id_names)
    if column is None:
        bank.warnings.append(
            "There is no id column, so a row's id is a hash of its question, or else its number."
        )
        bank.id_origins = {str(index + 1): "generated" for index in range(len(table))}
    for index, cells in enumerate(table.rows):
        row = Row(zip(keys, cells, strict=True))
        row.id = str(index + 1) if column is None else cells[column]
        row.location, row.index = f"line {table.lines[index]}", index
        yield row


def build_row_keys(table: Table) -> list[str]:
    """Return unique column keys. Of `a` and `A`, the exact match keeps the unsuffixed key."""
    keys = [normalize_column_name(name) for name in table.header]
    return [
        key if table.find(key) == index else f"{key}#{index + 1}" for index, key in enumerate(keys)
    ]


def find_id_column(table: Table, options: BankOptions, *names: str) -> int | None:
    if options.id_column is not None:
        return table.position(options.id_column)
    column = table.find(*names, *ID_COLUMNS)
    # R writes row names under no header, which pandas then calls `Unnamed: 0`.
    return table.find("", "unnamed0", "rownames") if column is None else column


def convert_rows(
    bank: BankFile, rows: Iterable[Row], build_item: Callable[[Row], Item]
) -> BankFile:
    for row in yielding(rows):
        try:
            bank.add_item(row.location, {"id": row.id, **build_item(row)})
        except InvalidRow as error:
            bank.add_row_error(row.location, row.id, str(error))
        except Unsupported as reason:
            bank.skipped.append(Skipped(row.location, row.id, str(reason)))
    return bank


def normalize_model_name(text: str) -> str:
    key = normalize_column_name(text)
    return _MODEL_ALIASES.get(key, key)


def build_step_parameters(model: str, slope: float, steps: list[float]) -> Item:
    """Build polytomous item parameters. With one step, every `model` reduces to the 2PL."""
    if not steps:
        raise InvalidRow("The item has no difficulty and no steps.")
    if len(steps) == 1:
        return {"a": slope, "b": steps[0]}
    if model == "pcm" and slope == 1:
        return {"model": "pcm", "steps": steps}
    return {"model": "gpcm" if model == "pcm" else model, "a": slope, "steps": steps}


def build_multidimensional_error(column: str) -> InvalidInput:
    return InvalidInput(
        f"{column} belongs to a multidimensional model. A bank is unidimensional: "
        "fit each dimension separately."
    )


def set_population(bank: BankFile, mean: float, variance: float) -> None:
    if variance > 0 and (mean, variance) != (0, 1):
        bank.settings["population"] = {"mean": mean, "sd": variance**0.5}
