import random

import pytest

from steelyard.store.connection.large_values import read_in_parts, write_in_parts


@pytest.mark.parametrize("size", [1, 2**21, 2**22 + 1])
def test_value_round_trips_and_expires_until_committed(database, size):
    data = random.Random(0).randbytes(size)
    assert read_in_parts(database, "{a}:value") == b""
    write_in_parts(database, "{a}:value", data)
    assert read_in_parts(database, "{a}:value") == data
    assert database.call("TTL", "{a}:value") > 0
