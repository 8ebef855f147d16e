"""The tables of mirt, TAM, catR and TestDesign, converted to slopes and difficulties."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import pairwise

from steelyard.errors import InvalidInput
from steelyard.formats.banks.bank_file import BankFile, BankOptions, InvalidRow, Item
from steelyard.formats.banks.parameters.plain import read_generic_table
from steelyard.formats.banks.parameters.rows import (
    Row,
    build_multidimensional_error,
    build_step_parameters,
    convert_rows,
    iterate_rows,
    normalize_model_name,
    set_population,
)
from steelyard.formats.banks.parameters.side_columns import SideColumns, warn_unread_columns
from steelyard.formats.tables.cells import normalize_column_name, parse_number
from steelyard.formats.tables.header import ID_COLUMNS
from steelyard.formats.tables.table_reader import Table, truncate_text

_NOMINAL_MODEL_MESSAGE = "Category-specific slopes (a nominal model) are not supported."
_MIRT_CLASSES = ("dich", "graded", "gpcm")
_PARAMETER_COLUMN = re.compile(
    r"a1?|d|g|u|n|m|xsiitem|alphaj?|beta|guess|bj|lambdaj|model|bcat\d+dim1"
    r"|(?:d|ak|axsicat|taucat|betaj|deltaj?|c|par)\d+"
)
_TAM_STEP = re.compile(r"(.+)_Cat(\d{1,3})")


def _read_table(
    bank: BankFile, table: Table, options: BankOptions, parse_parameters: Callable[[Row], Item]
) -> BankFile:
    side_columns = SideColumns(table, options)
    keys = enumerate(map(normalize_column_name, table.header))
    read_columns = {
        index for index, key in keys if _PARAMETER_COLUMN.fullmatch(key) or key in ID_COLUMNS
    }
    warn_unread_columns(bank, table, read_columns | side_columns.column_indices)
    return convert_rows(
        bank,
        iterate_rows(table, options, bank),
        lambda row: parse_parameters(row) | side_columns.parse_row(row),
    )


def read_mirt(table: Table, options: BankOptions) -> BankFile:
    if table.find("class") is not None and table.find("value") is not None:
        bank = BankFile("mirt-mod2values")
        return convert_rows(
            bank, _pivot_rows(iterate_rows(table, options, bank, "item"), bank), _parse_mirt_item
        )
    if table.find("b", "b1") is not None and table.find("a1") is None:
        return replace(read_generic_table(table, options), dialect="mirt-irtpars")
    return _read_table(BankFile("mirt-slope-intercept"), table, options, _parse_mirt_item)


def _parse_mirt_item(row: Row) -> Item:
    """mirt's logit is a1 theta + d, so b = -d / a1; partial-credit intercepts are cumulative."""
    if row.get("class", "dich") not in _MIRT_CLASSES:
        raise InvalidRow(f"mirt's item class {truncate_text(row['class'])!r} is not supported.")
    slope = row.parse_slope("a1" if "a1" in row else "a")
    if row.has_value("d"):
        return {"a": slope, "b": -row.parse_number("d") / slope, **row.parse_numbers(c="g", d="u")}
    if not row.has_value("d0"):
        return build_step_parameters("grm", slope, [-d / slope for d in row.parse_series("d{}")])
    if (scoring_coefficients := row.parse_series("ak{}", first=0)) != list(
        range(len(scoring_coefficients))
    ):
        raise InvalidRow(_NOMINAL_MODEL_MESSAGE)
    intercepts = row.parse_series("d{}", first=0)
    return build_step_parameters(
        "gpcm", slope, [(low - high) / slope for low, high in pairwise(intercepts)]
    )


def _pivot_rows(rows: Iterable[Row], bank: BankFile) -> list[Row]:
    """Pivot parameter rows to item rows. A second group's items yield duplicate ids."""
    items: dict[tuple[str, str], Row] = defaultdict(Row)
    population = {}
    for row in rows:
        name = normalize_column_name(row.get("name", ""))
        if name == "a2":
            raise build_multidimensional_error("The parameter a2")
        if row["class"] == "GroupPars":
            population[name] = parse_number(row["value"])
            continue
        item = items[row.get("group", ""), row.id]
        item.id, item.location = row.id, item.location or row.location
        item.update({name: row["value"], "class": row["class"]})
    set_population(bank, population.get("mean1") or 0, population.get("cov11") or 1)
    return list(items.values())


def read_tam(table: Table, options: BankOptions) -> BankFile:
    if table.find("axsicat1") is not None:
        bank, build_item = BankFile("tam-item"), _parse_tam_item
    elif table.find("beta") is not None:
        bank, build_item = BankFile("tam-item-irt"), _parse_tam_irt_item
    else:
        return _read_tam_xsi(table, options)
    return _read_table(bank, table, options, build_item)


def _parse_tam_item(row: Row) -> Item:
    """Category k has the logit B_k theta - AXsi_k."""
    slope, cumulative_steps = row.parse_slope("bcat1dim1"), row.parse_series("axsicat{}")
    for score in range(2, len(cumulative_steps) + 1):
        if not math.isclose(
            row.parse_number(f"bcat{score}dim1"), score * slope, abs_tol=0.01 * score
        ):
            raise InvalidRow(_NOMINAL_MODEL_MESSAGE)
    steps = [(high - low) / slope for low, high in pairwise([0, *cumulative_steps])]
    return build_step_parameters("pcm", slope, steps) | row.parse_numbers(c="guess")


def _parse_tam_irt_item(row: Row) -> Item:
    steps = [row.parse_number("beta") + tau for tau in row.parse_series("taucat{}") or [0]]
    return build_step_parameters("pcm", row.parse_slope("alpha"), steps) | row.parse_numbers(
        c="guess"
    )


def _read_tam_xsi(table: Table, options: BankOptions) -> BankFile:
    if options.model not in ("rasch", "pcm"):
        raise InvalidInput.at(
            "/model",
            "This is TAM's xsi table, whose columns do not identify the model. For a Rasch or "
            "partial credit fit, set the option `model` to rasch or pcm. For a fit with slopes, "
            "xsi is slope times difficulty: export `item_irt` instead.",
        )
    bank = BankFile("tam-xsi")
    items: list[Row] = []
    for row in iterate_rows(table, options, bank):
        step = _TAM_STEP.fullmatch(row.id)
        if not (step and items and items[-1].id == step[1] and f"xsi{step[2]}" not in items[-1]):
            items.append(row)
            row.id = step[1] if step else row.id
        items[-1][f"xsi{step[2] if step else 1}"] = row.get("xsi", "")

    def build_item(row: Row) -> Item:
        if re.search(r"(^|:)step\d", row.id):
            raise InvalidRow(
                f"{truncate_text(row.id)!r} is a rating scale or facets step. Export `item_irt`."
            )
        steps = row.parse_series("xsi{}")
        if len(steps) != sum(name[3:].isdigit() for name in row if name.startswith("xsi")):
            raise InvalidRow("The xsi value of a step is missing.")
        if len(steps) == 1:
            return {"b": steps[0], **row.parse_numbers(b_se="sexsi")}
        return build_step_parameters("pcm", 1, steps)

    return convert_rows(bank, items, build_item)


def read_catr(table: Table, options: BankOptions) -> BankFile:
    if table.find("alpha1") is not None:
        raise InvalidInput("The column alpha1 indicates catR's unsupported nominal response model.")
    if table.find("alphaj", "deltaj1", "lambdaj") is None:
        return replace(read_generic_table(table, options), dialect="catr")
    return _read_table(BankFile("catr-polytomous"), table, options, _parse_catr_item)


def _parse_catr_item(row: Row) -> Item:
    slope = row.parse_slope("alphaj") if "alphaj" in row else 1.0
    if "betaj1" in row:
        return build_step_parameters("grm", slope, row.parse_series("betaj{}"))
    if "bj" in row:
        return build_step_parameters(
            "grm", slope, [row.parse_number("bj") - c for c in row.parse_series("c{}")]
        )
    if "lambdaj" in row:
        return build_step_parameters(
            "pcm", slope, [row.parse_number("lambdaj") + d for d in row.parse_series("delta{}")]
        )
    return build_step_parameters(
        "gpcm" if "alphaj" in row else "pcm", slope, row.parse_series("deltaj{}")
    )


def read_testdesign(table: Table, options: BankOptions) -> BankFile:
    return _read_table(BankFile("testdesign"), table, options, _parse_testdesign_item)


def _parse_testdesign_item(row: Row) -> Item:
    model, values = normalize_model_name(row.get("model", "")), row.parse_series("par{}")
    if names := {"1pl": "b", "2pl": "ab", "3pl": "abc"}.get(model):
        if len(values) != len(names):
            raise InvalidRow(f"A {model} item has {len(names)} parameters, not {len(values)}.")
        return dict(zip(names, values, strict=True))
    if model == "pcm":
        return build_step_parameters(model, 1, values)
    if model in ("gpcm", "grm"):
        return build_step_parameters(model, row.parse_slope("par1"), values[1:])
    raise InvalidRow(
        f"The model {truncate_text(model)!r} is none of 1PL, 2PL, 3PL, PC, GPC and GR."
    )
