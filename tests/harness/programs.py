"""Finding programs and ports, and waiting for what they do."""

import os
import random
import shutil
import socket
import time
from contextlib import suppress

import pytest

_random = random.SystemRandom()
_given = set()


def require(*names):
    """The path of the first of these programs. Without one, skip; under CI, fail."""
    for name in names:
        if path := shutil.which(name) or shutil.which(name, path="/usr/sbin"):
            return path
    stop = pytest.fail if os.environ.get("CI") else pytest.skip
    return stop(f"{names[0]} is not installed")


def free_port():
    """Below the range that the system hands out, so it stays free while its server is down."""
    while True:
        port = _random.randrange(20_000, 32_000)
        if port not in _given:
            with suppress(OSError), socket.create_server(("127.0.0.1", port)):
                _given.add(port)
                return port


def wait_until(condition, timeout=60, ignoring=()):
    """The first true value of `condition()`. The exceptions in `ignoring` count as false."""
    deadline, fault = time.monotonic() + timeout, None
    while time.monotonic() < deadline:
        try:
            if value := condition():
                return value
        except ignoring as error:
            fault = error
        time.sleep(0.03)
    raise TimeoutError(f"{condition.__qualname__} did not hold within {timeout} s") from fault
