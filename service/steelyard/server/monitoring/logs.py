"""Log lines: one JSON object each, on standard error."""

import atexit
import logging
import os
import time
from contextlib import suppress
from contextvars import ContextVar

import gevent
import orjson
from gevent.monkey import get_original, is_module_patched

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

BATCH_SECONDS = 0.1
# These fit the 4 KB that a pipe takes whole, so workers' lines do not mingle.
_LINES_AT_ONCE = 12

_pending: list[tuple[str, tuple[object, ...]]] = []
_select = get_original("select", "select")


def write_soon(template: str, values: tuple[object, ...]) -> None:
    """Under gevent, lines are formatted and written in batches, at a fraction of the cost."""
    _pending.append((template, values))
    if len(_pending) == 1:
        if is_module_patched("socket"):
            gevent.spawn_later(BATCH_SECONDS, _flush)
        else:
            _flush()


@atexit.register
def _flush() -> None:
    while _pending:
        batch = _pending[:_LINES_AT_ONCE]
        del _pending[: len(batch)]
        _write("".join([template % values for template, values in batch]).encode())


def _write(lines: bytes) -> None:
    """Drop them if their reader has stalled or gone: an exam must not wait for a log."""
    with suppress(OSError):
        if _select((), (2,), (), 0)[1]:
            os.write(2, lines)


class JsonHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        entry = {
            "time": round(time.time(), 3),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": self.format(record).encode(errors="replace").decode(),
            "pid": record.process,
        }
        if current := request_id.get():
            entry["request_id"] = current
        _write(orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE))


def configure() -> None:
    """Libraries log from warnings up, as their chatter can hold URLs with secrets."""
    logging.basicConfig(level=logging.WARNING, format="%(message)s", handlers=[JsonHandler()])
    logging.getLogger("steelyard").setLevel(logging.INFO)
    logging.captureWarnings(True)
