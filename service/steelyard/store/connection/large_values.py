"""Large strings, transferred in parts so that no command blocks Redis for long."""

from steelyard.store.connection.database import Database

_PART_BYTES = 2**21
_STAGING_TTL_SECONDS = 3_600


def write_in_parts(database: Database, key: str, data: bytes) -> None:
    """Write a new key. It expires unless the commit that refers to it runs PERSIST."""
    # The last part is written first, so that Redis allocates the string once.
    for start in reversed(range(0, len(data), _PART_BYTES)):
        part = data[start : start + _PART_BYTES]
        database.batch([("SETRANGE", key, start, part), ("EXPIRE", key, _STAGING_TTL_SECONDS)])


def read_in_parts(database: Database, key: str) -> bytes:
    """Read an immutable value. Return b"" if `key` does not exist."""
    return b"".join(
        database.call("GETRANGE", key, start, start + _PART_BYTES - 1)
        for start in range(0, database.call("STRLEN", key), _PART_BYTES)
    )
