"""Item parameters from a QTI usage data file."""

from collections import defaultdict
from xml.etree.ElementTree import Element

from steelyard.errors import InvalidInput
from steelyard.formats.banks.bank_file import BankFile, Item, build_bank_error
from steelyard.formats.safe_xml import get_element_text, parse_xml
from steelyard.formats.tables.cells import normalize_column_name, parse_number
from steelyard.formats.tables.table_reader import truncate_text

_PARAMETER_FIELDS = {"aparm": "a", "bparm": "b", "cparm": "c"}


def read_usage_data(data: bytes) -> list[Item]:
    bank = parse_usage_data(parse_xml(data, "The usage data"))
    if bank.faults:
        raise build_bank_error(
            bank, [bank.error(index, message) for index, message in bank.faults.items()]
        )
    return bank.items


def parse_usage_data(root: Element) -> BankFile:
    if root.tag != "usageData":
        raise InvalidInput(f"The root element must be usageData, not {truncate_text(root.tag)}.")
    items: dict[str, Item] = defaultdict(dict)
    errors = {}
    for statistic in root:
        name = normalize_column_name(statistic.get("name", ""))
        text = get_element_text(statistic.find("value"))
        for target in statistic.findall("targetObject"):
            item_id = target.get("identifier", "")
            if name == "dparm":
                items[item_id] = {}
                errors[item_id] = (
                    "D-Parm contains category values, whose sign convention QTI does not define. "
                    "Provide this item's steps in a table or in JSON."
                )
            elif name in _PARAMETER_FIELDS:
                value = parse_number(text)
                if items[item_id].setdefault(_PARAMETER_FIELDS[name], value) != value:
                    errors[item_id] = f"{statistic.get('name')} has conflicting values."
                elif value is None:
                    errors[item_id] = (
                        f"{statistic.get('name')} {truncate_text(text)!r} is not a number."
                    )
    bank = BankFile("qti-usage-data")
    for item_id, parameters in items.items():
        if item_id in errors:
            bank.add_row_error("usage data", item_id, errors[item_id])
        else:
            bank.add_item("usage data", {"id": item_id, **parameters})
    return bank
