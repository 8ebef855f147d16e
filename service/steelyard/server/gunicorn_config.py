"""gunicorn's settings: `gunicorn -c python:steelyard.server.gunicorn_config`."""

import os
import shutil
import tempfile
from contextlib import suppress
from typing import Any

from steelyard.server.monitoring.counters import FOLDER_VARIABLE

wsgi_app = "steelyard.server.wsgi:app"
worker_class = "steelyard.server.http.http_worker.HttpWorker"
# An examinee's browser may hold its connection between answers.
worker_connections = 25_000
backlog = 4_096
# Longer than a proxy keeps an idle connection (60 s for nginx), so the proxy is the one to close.
keepalive = 75
# As nginx allows. An LTI login carries the platform's hints in its query string.
limit_request_line = 8_190
timeout = 120
graceful_timeout = 20
control_socket_disable = True
# Forwarded headers are read by the application, as STEELYARD_TRUSTED_PROXIES says.
forwarded_allow_ips = ""
logger_class = "steelyard.server.http.http_worker.JsonLogger"
loglevel = "warning"


def on_starting(arbiter: Any) -> None:
    """Give the workers a folder through which to share their metrics."""
    parent = os.environ.get("STEELYARD_RUN_FOLDER")
    folder = os.path.join(parent, "metrics") if parent else tempfile.mkdtemp(prefix="steelyard-")
    shutil.rmtree(folder, ignore_errors=True)
    # On a full disk the API still starts, and each worker reports only its own metrics.
    with suppress(OSError):
        os.mkdir(folder, 0o700)
        os.environ[FOLDER_VARIABLE] = folder


def on_exit(arbiter: Any) -> None:
    if directory := os.environ.get(FOLDER_VARIABLE):
        shutil.rmtree(directory, ignore_errors=True)
