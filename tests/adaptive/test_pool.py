import pytest

from steelyard.adaptive import Pool
from steelyard.errors import InvalidInput


def test_active_item_without_difficulty_is_rejected():
    items = [{"id": "new", "status": "trial"}, {"id": "typo", "difficulty": 1.0}]
    with pytest.raises(InvalidInput, match="'typo'") as raised:
        Pool.from_items(items)
    assert [error.pointer for error in raised.value.errors] == ["/items/1/b"]
