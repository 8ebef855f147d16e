"""Join of a question file and a parameter file on the item id."""

from steelyard.errors import InvalidInput
from steelyard.formats.banks.bank_file import BankFile, Item, Skipped
from steelyard.formats.tables.table_reader import format_name_list

_PARAMETER_FIELDS = {"model", "a", "b", "c", "d", "steps", "b_sd", "predicted"}
_PARAMETER_FIELDS |= {"a_se", "b_se", "c_se", "steps_se"}


def join_parameters(questions: BankFile, parameters: BankFile) -> BankFile:
    """Left-join `parameters` to `questions`. Rows without a question are reported as skipped."""
    joined = BankFile(
        dialect=f"{questions.dialect} + {parameters.dialect}",
        skipped=questions.skipped + parameters.skipped,
        warnings=questions.warnings + parameters.warnings,
        settings=questions.settings | parameters.settings,
        id_origins=dict(questions.id_origins),
        default_status_ids=set(questions.default_status_ids),
    )
    joined.copy_item_warnings(questions)
    joined.copy_item_warnings(parameters)
    row_indices: dict[str | None, list[int]] = {}
    for index, item in enumerate(parameters.items):
        row_indices.setdefault(_get_item_id(item), []).append(index)
    question_ids = {_get_item_id(item) for item in questions.items}
    if questions.items and not (question_ids - {None}) & row_indices.keys():
        raise InvalidInput(
            "No id is in both files. "
            f"The questions have {format_name_list(sorted(filter(None, question_ids)), 5)}; "
            f"the parameters have {format_name_list(filter(None, row_indices), 5)}."
        )
    for index, item in enumerate(questions.items):
        location, item_id = _get_location(questions, index), _get_item_id(item)
        matches = row_indices.get(item_id, []) if item_id else []
        location += "".join(
            f", parameters {_get_location(parameters, row_index)}" for row_index in matches[:5]
        )
        messages = [
            questions.faults.get(index),
            *(parameters.faults.get(row_index) for row_index in matches[:5]),
        ]
        messages.append(
            "The id occurs more than once in `parameters`." if len(matches) > 1 else None
        )
        if message := next(filter(None, messages), None):
            joined.add_row_error(location, item_id or "", message)
        elif matches:
            joined.add_item(location, _merge_parameters(item, parameters.items[matches[0]]))
            if item_id not in parameters.default_status_ids:
                joined.default_status_ids.discard(item["id"])
        else:
            joined.add_item(location, item)
            if item_id:
                joined.add_item_warning("No parameters were given for", item_id)
    for item_id in [item_id for item_id in row_indices if item_id not in question_ids]:
        location = f"parameters {_get_location(parameters, row_indices[item_id][0])}"
        joined.skipped.append(Skipped(location, item_id, "No usable question has this id."))
    return joined


def _merge_parameters(question: Item, row: Item) -> Item:
    item = {name: value for name, value in question.items() if name not in _PARAMETER_FIELDS}
    if item.get("status") == "trial":
        del item["status"]
    for name, value in row.items():
        is_mergeable = name in ("tags", "features") and all(
            isinstance(part, dict) for part in (value, item.get(name))
        )
        item[name] = item[name] | value if is_mergeable else value
    return item


def _get_item_id(item: object) -> str | None:
    item_id = item.get("id") if isinstance(item, dict) else None
    return item_id if isinstance(item_id, str) else None


def _get_location(bank: BankFile, index: int) -> str:
    return bank.locations[index] if bank.locations else f"/items/{index}"
