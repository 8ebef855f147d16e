"""Detection of a parameter table's dialect from its header."""

import re
from collections.abc import Callable
from dataclasses import replace

from steelyard.errors import InvalidInput
from steelyard.formats.banks.bank_file import BankFile, BankOptions
from steelyard.formats.banks.parameters import catquiz, erm, plain, r_packages, winsteps
from steelyard.formats.banks.parameters.rows import build_multidimensional_error
from steelyard.formats.tables.cells import normalize_column_name
from steelyard.formats.tables.table_reader import Table

READERS: dict[str, Callable[[Table, BankOptions], BankFile]] = {
    "table": plain.read_generic_table,
    "catr": r_packages.read_catr,
    "mirt": r_packages.read_mirt,
    "tam": r_packages.read_tam,
    "erm": erm.read_erm,
    "testdesign": r_packages.read_testdesign,
    "catquiz": catquiz.read_catquiz,
    "winsteps": winsteps.read_winsteps_table,
}
_SIGNATURES = [
    ("winsteps", "entry measure"),
    ("catquiz", "catscalename model"),
    ("catquiz", "componentid model"),
    ("testdesign", "model par1"),
    ("mirt", "item class name value"),
    *(("mirt", f"a1 {intercept}") for intercept in ("d", "d1")),
    ("mirt", "a b g u"),
    *(("tam", columns) for columns in ("xsi", "axsicat1", "beta taucat1")),
    *(("catr", columns) for columns in ("alphaj", "deltaj1", "lambdaj", "alpha1 c1")),
]
_HIGHER_DIMENSION_COLUMN = re.compile(r"a[2-9]|bcat\d+dim[2-9]")


def read_parameter_table(table: Table, options: BankOptions) -> BankFile:
    if options.ignore:
        ignored_columns = {table.position(name) for name in options.ignore}
        kept_columns = [
            column for column in range(len(table.header)) if column not in ignored_columns
        ]
        table = replace(
            table,
            header=[table.header[column] for column in kept_columns],
            codes=table.codes[:, kept_columns],
        )
    for name in table.header:
        if _HIGHER_DIMENSION_COLUMN.fullmatch(normalize_column_name(name)):
            raise build_multidimensional_error(f"The column {name}")
    dialect = options.dialect or (
        "erm" if erm.is_erm_table(table, options) else _detect_dialect(table)
    )
    if dialect not in READERS:
        raise InvalidInput.at("/dialect", f"This file is a table, but `dialect` is {dialect}.")
    bank = READERS[dialect](table, options)
    bank.warnings[:0] = table.notes
    return bank


def _detect_dialect(table: Table) -> str:
    keys = {normalize_column_name(name) for name in table.header}
    for dialect, columns in _SIGNATURES:
        if keys.issuperset(columns.split()):
            return dialect
    # These names are generic, so they identify a dialect only if there are no other columns.
    if keys - {"", "guess"} == {"item", "alpha", "beta"}:
        return "tam"
    if {"", "a", "b1", "b2"} <= keys and "model" not in keys:
        return "mirt"
    return "catr" if keys - {"", "group"} == set("abcd") else "table"
