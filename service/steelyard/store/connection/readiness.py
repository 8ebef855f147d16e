"""The readiness check: whether the store can commit responses."""

from steelyard.errors import Unavailable
from steelyard.store.connection.database import Database

RESERVE_REACHED_MESSAGE = (
    "The store is nearly full. Running sessions continue; new sessions and uploads are rejected."
)


def find_degradation(database: Database) -> str | None:
    """Return a description of the degradation if only some writes are rejected, else None.

    Raises `Unavailable` if a shard cannot be reached, or if no shard accepts writes.
    """
    database.ping()
    nodes = database.primaries()
    errors = []
    for node in nodes:
        try:
            node.check_writable()
        except Unavailable as error:
            errors.append(error)
    if len(errors) == len(nodes):
        raise errors[0]
    if errors:
        return f"{len(errors)} of {len(nodes)} shards reject writes. {errors[0]}"
    return RESERVE_REACHED_MESSAGE if database.near_memory_limit() else None
