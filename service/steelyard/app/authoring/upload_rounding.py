"""Recognising numbers that a spreadsheet or a script has rounded."""

from decimal import Decimal
from typing import Any

from steelyard.app.banks.bank_version import Item
from steelyard.app.banks.provenance import (
    CURVE_DEFAULTS,
    PARAMETER_FIELDS,
    Provenance,
    has_fit_statistics,
    is_superseded,
)

# A trailing zero is lost in parsing, so 0.5 is taken as 0.50: it is no rounding of 0.54.
_MIN_DECIMALS = 2


def restore_precision(stored: Item, row: Item) -> Item:
    """Return `row` with the stored value for each number that is a rounding of it."""
    decimals = _get_min_decimals(row)
    exact = {
        name: stored[name]
        for name in PARAMETER_FIELDS
        if name in row and name in stored and _is_rounding(row[name], stored[name], decimals)
    }
    # The reader takes a coarsely rounded prediction for an edited one.
    if "b" in exact and stored.get("predicted") and row.get("predicted") is False:
        exact["predicted"] = True
    if features := {
        name: value
        for name, value in stored.get("features", {}).items()
        if (stated := row.get("features", {}).get(name))
        and _is_rounding(stated, value, _MIN_DECIMALS)
    }:
        exact["features"] = row["features"] | features
    return row | exact if exact else row


def is_superseded_parameter(record: Provenance, row: Item, name: str) -> bool:
    """Return whether the row's value of `name` is an earlier one, or a rounding of one."""
    value, decimals = row.get(name, CURVE_DEFAULTS[name]), _get_min_decimals(row)
    return is_superseded(record, name, value) or any(
        field == name and _is_rounding(value, earlier, decimals)
        for field, earlier in record.get("superseded_numbers", ())
    )


def _get_min_decimals(row: Item) -> int:
    """An estimate whose numbers all have one decimal was rounded to one."""
    if not (has_fit_statistics(row) or "b_sd" in row):
        return _MIN_DECIMALS
    numbers = (row[name] for name in PARAMETER_FIELDS if isinstance(row.get(name), float))
    return 1 if all(round(number, 1) == number for number in numbers) else _MIN_DECIMALS


def _is_rounding(stated: Any, exact: Any, min_decimals: int) -> bool:
    """Return whether `stated` is a rounding of `exact` and not equal to it."""
    if stated == exact:
        return False
    if isinstance(stated, list) and isinstance(exact, list):
        return len(stated) == len(exact) and all(
            new == old or _is_rounding(new, old, min_decimals)
            for new, old in zip(stated, exact, strict=True)
        )
    if type(stated) not in (int, float) or not isinstance(exact, float):
        return False
    decimals = max(min_decimals, -int(Decimal(repr(stated)).as_tuple().exponent))
    # Excel truncates to 15 significant digits when it reads a number.
    return bool(abs(stated - exact) <= 0.5 * 10.0**-decimals + 1e-14 * abs(exact))
