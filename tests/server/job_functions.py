"""Job handlers for tests, in a module that a worker imports quickly."""

import os
import time

from steelyard.errors import InvalidInput


def double(service, tenant, payload, progress):
    progress(0.5)
    return {"twice": 2 * payload["n"], "tenant": tenant, "nan": float("nan"), "report_html": "<p>é"}


def refuse(service, tenant, payload, progress):
    raise InvalidInput.at("/rows", "Too few rows.")


def crash(service, tenant, payload, progress):
    raise KeyError("an internal secret")


def linger(service, tenant, payload, progress):
    """Never reports again, as a long call into numpy would not."""
    service.database.call("SET", payload["note"], f"{os.getpid()} {os.nice(0)}")
    progress(0.25)
    time.sleep(600)


HANDLERS = {
    function.__name__: f"{__name__}:{function.__name__}"
    for function in (double, refuse, crash, linger)
}
