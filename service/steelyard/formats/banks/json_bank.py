"""A bank as JSON: a list of items, or an object with `items` and the bank's settings."""

import json
import re
from collections import Counter
from typing import Any

from steelyard.errors import InvalidInput
from steelyard.formats.banks.bank_file import BankFile
from steelyard.formats.banks.json_limits import check_json_size
from steelyard.formats.tables.table_reader import truncate_text

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def read_json_bank(text: str) -> BankFile:
    document = parse_json(text)
    if isinstance(document, list):
        return BankFile("json", document)
    if not isinstance(document, dict) or not isinstance(document.get("items"), list):
        raise InvalidInput.at("/items", 'Provide `items` as a list: {"items": [...]}.')
    return BankFile("json", document.pop("items"), settings=document)


def parse_json(text: str) -> Any:
    """Parse `text`. NaN is accepted, so that schema validation reports it with the item id."""
    check_json_size(text)
    try:
        document = json.loads(text, object_pairs_hook=_build_json_object)
        if _SURROGATE.search(text):
            json.dumps(document, ensure_ascii=False).encode()
    except InvalidInput:
        raise
    except json.JSONDecodeError as error:
        detail = f"Invalid JSON at column {error.colno}: {error.msg.removesuffix(' at')}."
        raise InvalidInput.at(f"line {error.lineno}", detail) from None
    except RecursionError:
        raise InvalidInput("The JSON is nested too deeply.") from None
    except UnicodeEncodeError:
        raise InvalidInput("A JSON string contains an unpaired surrogate.") from None
    except ValueError:
        raise InvalidInput("A JSON integer exceeds the limit on the digit count.") from None
    return document


def _build_json_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        [(duplicate, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise InvalidInput(f"A JSON object has the field {truncate_text(duplicate)!r} twice.")
    return members
