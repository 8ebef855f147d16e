"""The timeout penalty: the test is continued with a score of 0 for every unreached item.

A timeout then has the same result as answering every remaining item incorrectly. That holds for
every stop rule, because the continuation applies the same rules.
"""

from collections.abc import Iterator

from steelyard.adaptive.engine import Engine
from steelyard.adaptive.sessions import Sessions


def record_unreached_items(
    engine: Engine, session: Sessions, pending: int | None = None
) -> Iterator[int]:
    """Record scores of 0 in a batch of one session until a stop rule holds. Yields each item.

    `pending` is the item that was being shown when the time expired.
    """
    if pending is not None:
        engine.record(session, [pending], [0])
        yield pending
    while not (step := engine.step(session)).stop[0]:
        item = int(step.candidates[0, 0])
        engine.record(session, [item], [0])
        yield item
